// Printing from a kernel. A launch's output appears when it ends, core by core.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

struct PrintArgument {
  Type type;  // `other` for a pointer
  uint64_t bits;
};

struct Dump {
  Type type;
  Memory memory;
  uint64_t address;
  uint32_t count;
  uint32_t label;
  uint32_t rank;  // 0 for a flat list
  const uint32_t* shape;
};

}  // namespace uncanny::isa

extern "C" {

// Host code may call this too, since `using namespace AscendC` hides the C library's printf. A core prints only
// if `from_cores` is set.
UNCANNY_INSTRUCTION void uncanny_core_print(const char* format, const uncanny::isa::PrintArgument* arguments,
                                            uint32_t count, bool from_cores);
UNCANNY_INSTRUCTION void uncanny_core_dump(const uncanny::isa::Dump* dump);

// Prints the device's line for a failed assertion, with a formatted message, and traps.
[[noreturn]] UNCANNY_INSTRUCTION __attribute__((cold)) void uncanny_core_assert_failed(
    const char* file, int line, const char* condition, const char* format, const uncanny::isa::PrintArgument* arguments,
    uint32_t count);
}

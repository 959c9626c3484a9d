// An instruction as the timing model knows it. Those of one site with the same operands on chip share a step.
#pragma once

#include <array>

#include "aicore/observer.h"
#include "profile/costs.h"

namespace uncanny::profile {

using aicore::Site;
using isa::Pipe;

// Bytes on chip. The top byte is the memory, so that extents in different memories never meet.
struct Extent {
  static constexpr uint32_t kMemoryShift = 24;

  uint32_t begin = 0, end = 0;

  static Extent of(isa::Memory memory, uint64_t offset, uint64_t bytes) {
    const auto first = static_cast<uint32_t>(static_cast<uint64_t>(memory) << kMemoryShift | offset);
    return {first, static_cast<uint32_t>(first + bytes)};
  }
  bool is_empty() const { return begin == end; }
  bool meets(Extent other) const { return begin < other.end && other.begin < end; }
  isa::Memory memory() const { return static_cast<isa::Memory>(begin >> kMemoryShift); }
  uint32_t offset() const { return begin & ((1U << kMemoryShift) - 1); }
  auto operator<=>(const Extent&) const = default;
};

// Of global memory, from an address that each execution gives.
struct Rows {
  uint32_t count = 0, bytes = 0;
  uint64_t pitch = 0;
};

enum Conflict : uint8_t { kReadRead = 1, kReadWrite = 2, kStride = 4 };

// Sums over a launch's executions.
struct Tally {
  uint64_t count = 0;
  Cycles busy = 0;
  Cycles waited = 0;     // with its pipe idle, for a flag or an earlier result
  Cycles contended = 0;  // the part of `busy` that other cores' traffic caused
  uint64_t traffic = 0, missed = 0;
};

struct Step {
  // The three that reach global memory come first.
  enum class Kind : uint8_t { load, store, scalar_global, scalar_local, on_chip, barrier, cross_set, cross_wait };

  bool has_address() const { return kind <= Kind::scalar_global; }
  bool depends_on(const Step& earlier) const {
    return earlier.written.meets(read[0]) || earlier.written.meets(read[1]) || earlier.written.meets(written) ||
           written.meets(earlier.read[0]) || written.meets(earlier.read[1]);
  }

  Kind kind = Kind::on_chip;
  Pipe pipe = Pipe::s;
  uint8_t interlocks = 0;  // a bit for each pipe whose work on the same bytes it waits for with no flag
  uint8_t conflicts = 0;
  uint32_t cycles = 0;  // for which it holds its pipe, apart from any traffic with global memory
  uint32_t latency = 0;
  float cycles_per_byte = 0;  // of that traffic
  Extent written = {};
  std::array<Extent, 2> read = {};
  Rows rows = {};
  Tally tally = {};
  const Step* follows = nullptr;  // the last vector instruction whose result it waited for

  // Of a flag between cores. A wait for one of Matmul's doorbells knows which member of the block rang it.
  isa::CrossCoreMode mode = {};
  uint8_t flag = 0, ringer = 0;

  bool is_assumed = false, is_librarys = false;
  uint32_t overhead = 0;  // the part of `cycles` and `latency` that does not grow with its size
  uint32_t conflict_cycles = 0;
  uint64_t bytes = 0, operations = 0;
  Site site = nullptr;
  const char* name = "";
};

}  // namespace uncanny::profile

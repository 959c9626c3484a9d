// What the host and a kernel on the GPU agree on.
#pragma once

#include <cstdint>

// The dialect's keywords and CUDA's cannot be in one file.
namespace uncanny::isa {
enum class Fault : uint8_t;
struct Kernel;
}  // namespace uncanny::isa

namespace uncanny::gpucore {

// A thread block is one vector core. Its last thread runs the kernel's scalar code, and the others its instructions.
inline constexpr uint32_t kWarpThreads = 32;
inline constexpr uint32_t kWorkers = 512;
inline constexpr uint32_t kThreads = kWorkers + 1;

// UB is the block's dynamic shared memory.
inline constexpr uint32_t kUbBytes = 192 << 10;
// For the variables of scalar code that cannot stay in registers.
inline constexpr uint32_t kFrameBytes = 16 << 10;
inline constexpr uint32_t kMostArgumentBytes = 3968;

// Its parameters are a Launch and the packed arguments.
inline constexpr char kKernelName[] = "ascendc_kernel";

struct Window {
  constexpr bool covers(uint64_t address, uint64_t length) const {
    return address - begin <= bytes && length <= bytes - (address - begin);
  }

  uint64_t begin;
  uint64_t bytes;
};

// The first fault of a queue's kernels, in host memory.
struct Report {
  uint32_t is_raised;
  isa::Fault kind;
  uint32_t core;
  uint32_t site;
  const void* kernel;
  Window stray;  // if it has bytes, the host ends the text with what it knows of this address
  char text[400];
};

// What a queue's kernels share, in device memory.
struct Board {
  const Window* allocations;  // in order
  uint32_t allocation_count;
  uint32_t report_is_taken;
  uint32_t overdue_launch;
};

struct Launch {
  Board* board;
  Report* report;
  const void* kernel;  // for the report
  uint64_t nanoseconds;
  uint32_t serial;  // never 0
  uint32_t blocks;
  uint32_t capacity[7];  // as CoreState has it
};

}  // namespace uncanny::gpucore

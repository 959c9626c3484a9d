// All that this folder's code needs of the GPU and of the compiler's pass. The rest is plain C++, built as bitcode for
// the host so that it has the kernel's calling convention; the pass moves both to the GPU. Tests run it on fibers.
#pragma once

#include <cstdint>

#include "ascendc/isa/core.h"
#include "gpucore/launch.h"

// A pointer into global memory. The host ignores the mark.
#define UNCANNY_GLOBAL __attribute__((address_space(1)))

namespace uncanny::gpucore {

// The lanes of src/simd's Map or Formula with some key. `count` is always 4.
using Piece = void (*)(uint8_t* dst, const uint8_t* a, const uint8_t* b, uint64_t scalar, size_t count);

// What every worker does for one instruction. The pass compiles it once for each key.
using Job = void (*)(const void* fields, uint32_t key, Piece piece);

static_assert(sizeof(Launch::capacity) == sizeof(isa::CoreState::capacity));

struct Trail {
  Window window;
  uint64_t last;
};

}  // namespace uncanny::gpucore

extern "C" {

// machine.cpp has these.
__attribute__((const)) uint32_t uncanny_gpu_thread();
__attribute__((const)) uint32_t uncanny_gpu_block();
// `threads` counts whole warps.
void uncanny_gpu_arrive(uint32_t barrier, uint32_t threads);
void uncanny_gpu_arrive_and_wait(uint32_t barrier, uint32_t threads);
// In each turn of a loop that waits for other threads.
void uncanny_gpu_relax();
// For all threads of a warp. The first gives the value of the thread whose number differs in these bits.
uint32_t uncanny_gpu_exchange(uint32_t value, uint32_t bits);
uint32_t uncanny_gpu_ballot(bool vote);
// 4, 8 or 16 aligned bytes from global memory to UB.
void uncanny_gpu_begin_copy(void* to, uint64_t from, uint32_t bytes);
void uncanny_gpu_await_copies();
// Both are multiples of 16.
void uncanny_gpu_prefetch(uint64_t address, uint32_t bytes);
uint32_t uncanny_gpu_compare_and_swap(uint32_t* word, uint32_t expected, uint32_t desired);
// Orders this thread's accesses, and those that it has waited for, as other blocks and the host see them.
void uncanny_gpu_fence();
uint64_t uncanny_gpu_nanoseconds();
[[noreturn]] void uncanny_gpu_exit();

// The pass replaces these.
alignas(128) extern uint8_t uncanny_gpu_ub[uncanny::gpucore::kUbBytes];
// The kernel's own constants, up to an empty one.
extern const uncanny::gpucore::Window uncanny_gpu_constants[];
// A number for the source line of the instruction that asks.
__attribute__((nomerge)) uint32_t uncanny_gpu_site();
// Each call in the kernel has its own, at first zero.
uncanny::gpucore::Trail* uncanny_gpu_trail();
// A number for the job, which uncanny_gpu_run takes. The arguments must turn out to be constants.
__attribute__((const, nomerge)) uint32_t uncanny_gpu_job(uncanny::gpucore::Job job, uint32_t key, bool needs_piece);
void uncanny_gpu_run(uint32_t job, const void* fields);
void uncanny_gpu_program(const void* arguments);

// The pass calls these. The first is each thread's whole life, and the next two enclose the program.
void uncanny_gpu_main(const uncanny::gpucore::Launch* launch, const void* arguments);
void uncanny_gpu_begin();
void uncanny_gpu_end();
// On each turn of a loop.
void uncanny_gpu_tick(uint32_t site);
// In place of a trap, or of code that cannot be reached.
[[noreturn]] void uncanny_gpu_trap(uint32_t site);
// Before each access of scalar code that may not be to `home`, which is a variable of its own.
void uncanny_gpu_guard(const void* address, uint64_t bytes, uint32_t alignment, bool writes, const void* home,
                       uint32_t home_bytes, uint32_t site);
}

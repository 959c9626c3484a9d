#include "threads.h"

#include <array>
#include <bit>
#include <boost/context/fiber.hpp>
#include <optional>
#include <random>

#include "base/error.h"

namespace uncanny::cuda {
namespace {

namespace context = boost::context;

constexpr unsigned kWarp = 32, kLargestBlock = 1024;

struct Thread {
  context::fiber own, scheduler;
  std::optional<uint32_t> barrier;  // none if it has ended
};

// Fibers are kept from one block to the next.
auto& block = *new std::array<Thread, kLargestBlock>;
const std::function<void()>* running;

void resume(Thread& thread) {
  if (!thread.own) {
    thread.own = context::fiber([&thread](context::fiber&& scheduler) -> context::fiber {
      for (thread.scheduler = std::move(scheduler);; thread.scheduler = std::move(thread.scheduler).resume()) {
        (*running)();
        thread.barrier.reset();
      }
    });
  }
  thread.own = std::move(thread.own).resume();
}

void in_either_order(unsigned& index, unsigned count, const auto& visit) {
  static std::minstd_rand chance;
  const bool is_backwards = chance() % 2 == 0;
  for (unsigned i = 0; i < count; ++i) index = is_backwards ? count - 1 - i : i, visit();
}

// Whether any thread waits. Those that it waits for must all do the same.
bool meet_at_barriers() {
  bool is_any = false;
  for (unsigned i = 0; i < blockDim.x; ++i) {
    const std::optional<uint32_t> lanes = block[i].barrier;
    if (!lanes) continue;
    is_any = true;
    // Each looks at the next of its group, in a ring.
    unsigned next = (i + 1) % blockDim.x;
    if (*lanes != kWholeBlock) {
      require((*lanes >> i % kWarp & 1) != 0, Status::internal, "thread {} waits for the lanes {:#x}", i, *lanes);
      next = i / kWarp * kWarp + (i + 1 + std::countr_zero(std::rotr(*lanes, static_cast<int>(i + 1)))) % kWarp;
    }
    require(block[next].barrier == lanes, Status::internal, "thread {} does not reach the barrier of {}", next, i);
  }
  return is_any;
}

void run_block() {
  bool is_first = true;
  do {
    in_either_order(threadIdx.x, blockDim.x, [&] {
      if (is_first || block[threadIdx.x].barrier) resume(block[threadIdx.x]);
    });
    is_first = false;
  } while (meet_at_barriers());
}

}  // namespace

void wait_at_barrier(uint32_t lanes) {
  Thread& thread = block[threadIdx.x];
  thread.barrier = lanes;
  thread.scheduler = std::move(thread.scheduler).resume();
}

void run_on_host(unsigned blocks, unsigned threads, bool has_barriers, const std::function<void()>& kernel) {
  require(blocks != 0 && threads != 0 && threads <= kLargestBlock, Status::internal,
          "CUDA would refuse {} blocks of {} threads", blocks, threads);
  blockDim.x = threads;
  running = &kernel;
  in_either_order(blockIdx.x, blocks,
                  [&] { has_barriers ? run_block() : in_either_order(threadIdx.x, threads, kernel); });
}

}  // namespace uncanny::cuda

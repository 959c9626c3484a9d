#include "gpucore/block.h"

#include <array>
#include <boost/context/fiber.hpp>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "gpucore/mailbox.h"

using namespace uncanny::gpucore;

namespace {

namespace context = boost::context;

constexpr uint32_t kScalarThread = kWorkers;
constexpr uint32_t kHardwareBarriers = 16;

struct Barrier {
  uint32_t arrived = 0;
  std::vector<uint32_t> waiting;
};

// Stacks are kept from block to block.
struct Stack {
  context::stack_context allocate() const {
    memory->resize(bytes);
    context::stack_context stack;
    stack.size = bytes;
    stack.sp = memory->data() + bytes;
    return stack;
  }
  void deallocate(context::stack_context& /*stack*/) noexcept {}

  std::vector<char>* memory;
  size_t bytes;
};

struct Block {
  uint32_t number = 0;
  uint32_t running = 0;
  uint32_t live = kThreads;
  std::array<context::fiber, kThreads> threads;
  context::fiber scheduler;
  std::vector<uint32_t> ready;
  std::array<Barrier, kHardwareBarriers + kWorkers / kWarpThreads> barriers;
  std::array<uint32_t, kWorkers> offered = {};
  std::array<uint32_t, kWorkers> exchanged = {};
};

Block* block = nullptr;

struct Exit {};

void give_way() { block->scheduler = std::move(block->scheduler).resume(); }

// True for the last to come.
bool arrive(Barrier& barrier, uint32_t threads, bool waits) {
  barrier.arrived += block->running == kScalarThread ? kWarpThreads : 1;
  if (waits) barrier.waiting.push_back(block->running);
  if (barrier.arrived < threads) return false;
  block->ready.insert(block->ready.end(), barrier.waiting.begin(), barrier.waiting.end());
  barrier.waiting.clear();
  barrier.arrived = 0;
  return true;
}

// The values of the warp's threads.
const uint32_t* share(uint32_t value) {
  const uint32_t first = block->running / kWarpThreads * kWarpThreads;
  block->offered.at(block->running) = value;
  if (arrive(block->barriers.at(kHardwareBarriers + first / kWarpThreads), kWarpThreads, true)) {
    std::memcpy(&block->exchanged[first], &block->offered[first], kWarpThreads * sizeof value);
  }
  give_way();
  return &block->exchanged[first];
}

}  // namespace

bool fibers::run_block(uint32_t number, const std::function<void()>& thread) {
  static std::array<std::vector<char>, kThreads> stacks;
  static std::minstd_rand random;
  Block own;
  block = &own;
  own.number = number;
  for (uint32_t i = 0; i < kThreads; ++i) {
    const Stack stack{&stacks[i], i == kScalarThread ? size_t{1} << 20 : (size_t{32} << 10) + i * 64};
    own.threads[i] = context::fiber(std::allocator_arg, stack, [&](context::fiber&& scheduler) {
      own.scheduler = std::move(scheduler);
      try {
        thread();
      } catch (const Exit&) {  // NOLINT(bugprone-empty-catch): the thread has ended
      }
      --own.live;
      return std::move(own.scheduler);
    });
    own.ready.push_back(i);
  }
  // Workers run in any order, so that a missing barrier shows.
  bool scalar_is_ready = false;
  while (!own.ready.empty() || scalar_is_ready) {
    if (own.ready.empty()) {
      own.running = kScalarThread;
      scalar_is_ready = false;
    } else {
      std::swap(own.ready[random() % own.ready.size()], own.ready.back());
      own.running = own.ready.back();
      own.ready.pop_back();
      scalar_is_ready |= own.running == kScalarThread;
      if (own.running == kScalarThread) continue;
    }
    own.threads[own.running] = std::move(own.threads[own.running]).resume();
  }
  return own.live == 0;
}

uint32_t uncanny_gpu_thread() { return block->running; }
uint32_t uncanny_gpu_block() { return block->number; }

void uncanny_gpu_relax() {
  block->ready.push_back(block->running);
  give_way();
}

void uncanny_gpu_arrive(uint32_t barrier, uint32_t threads) {
  arrive(block->barriers.at(barrier), threads, false);
  uncanny_gpu_relax();
}

void uncanny_gpu_arrive_and_wait(uint32_t barrier, uint32_t threads) {
  arrive(block->barriers.at(barrier), threads, true);
  give_way();
}

uint32_t uncanny_gpu_exchange(uint32_t value, uint32_t bits) {
  const uint32_t lane = block->running % kWarpThreads;
  return share(value)[lane ^ bits];
}

uint32_t uncanny_gpu_ballot(bool vote) {
  const uint32_t* votes = share(vote ? 1 : 0);
  uint32_t bits = 0;
  for (uint32_t lane = 0; lane < kWarpThreads; ++lane) bits |= votes[lane] << lane;
  return bits;
}

void uncanny_gpu_begin_copy(void* to, uint64_t from, uint32_t bytes) {
  if ((reinterpret_cast<uint64_t>(to) | from) % bytes != 0) std::abort();
  std::memcpy(to, reinterpret_cast<const void*>(from), bytes);
}

void uncanny_gpu_await_copies() {}

void uncanny_gpu_prefetch(uint64_t address, uint32_t bytes) {
  if ((address | bytes) % 16 != 0) std::abort();
}

uint32_t uncanny_gpu_compare_and_swap(uint32_t* word, uint32_t expected, uint32_t desired) {
  const uint32_t found = *word;
  if (found == expected) *word = desired;
  return found;
}

void uncanny_gpu_fence() {}

uint64_t uncanny_gpu_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void uncanny_gpu_exit() { throw Exit(); }

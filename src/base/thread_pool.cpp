#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "base/error.h"

namespace uncanny {
namespace {

uint32_t wanted_threads() {
  const char* setting = std::getenv("UNCANNY_THREADS");
  if (setting == nullptr || *setting == '\0') {
    cpu_set_t cpus;
    const bool known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    return std::clamp<uint32_t>(known ? CPU_COUNT(&cpus) : std::thread::hardware_concurrency(), 1,
                                ThreadPool::kMaxThreads);
  }
  const std::string_view text = setting;
  uint32_t count = 0;
  const char* end = std::from_chars(text.begin(), text.end(), count).ptr;
  require(end == text.end() && count >= 1 && count <= ThreadPool::kMaxThreads, Status::invalid_parameter,
          "UNCANNY_THREADS is \"{}\"; it must be a number from 1 to {}", text, ThreadPool::kMaxThreads);
  return count;
}

// Waking a thread takes about 50 µs, so it pays to spin for a few times that first.
template <typename Done>
uint32_t await(std::atomic<uint32_t>& state, const Done& done) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kSpin = std::chrono::microseconds(300);
  Clock::time_point give_up;
  for (uint32_t turn = 1;; ++turn) {
    const uint32_t seen = state.load(std::memory_order_acquire);
    if (done(seen)) return seen;
    relax_cpu();
    if (turn == 64) give_up = Clock::now() + kSpin;
    if (turn % 64 == 0 && Clock::now() > give_up) {
      state.wait(seen, std::memory_order_acquire);
      turn = 0;
    }
  }
}

}  // namespace

ThreadPool::ThreadPool() : threads_(wanted_threads()) {
  for (uint32_t worker = 1; worker < threads_; ++worker) {
    std::thread thread([this, worker] { work(worker); });
    pthread_setname_np(thread.native_handle(), "uncanny-worker");
    thread.detach();
  }
}

bool ThreadPool::offer(Job& job) {
  if (threads_ == 1 || owned_.exchange(true, std::memory_order_acquire)) return false;
  job_ = &job;
  state_.fetch_add(kSerial | kOpen);
  state_.notify_all();
  return true;
}

void ThreadPool::withdraw() {
  if ((state_.fetch_sub(kOpen) & kInside) != 0) await(state_, [](uint32_t state) { return (state & kInside) == 0; });
  owned_.store(false, std::memory_order_release);
}

void ThreadPool::work(uint32_t worker) {
  uint32_t helped = 0;
  for (;;) {
    uint32_t state = await(state_, [&](uint32_t seen) { return (seen & kOpen) != 0 && seen / kSerial != helped; });
    if (!state_.compare_exchange_weak(state, state + 1, std::memory_order_acquire)) continue;
    helped = state / kSerial;
    job_->help(worker);
    if ((state_.fetch_sub(1) & (kOpen | kInside)) == 1) state_.notify_all();
  }
}

}  // namespace uncanny

#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "runtime/accelerator.h"
#include "runtime/capture.h"
#include "runtime/handle_table.h"
#include "runtime/observer.h"
#include "runtime/task.h"

namespace uncanny::runtime {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// Freeing waits for no stream, so a task's memory may have gone since it was enqueued.
void check_accesses(Task& task);
void check_and_run(Task& task);

// A queue of tasks that run in order, one at a time.
//
// Handing a task to another thread costs more than a small kernel does. So a thread that waits for tasks runs them
// itself, and the stream's driver thread takes only those that nobody came for within a nap. A thread that merely
// enqueues runs only what cannot block: its kernel may poll for work that the same thread has yet to enqueue.
//
// With an accelerator, a task has finished once it has handed its work to the stream's Queue.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  static constexpr const char* kKind = "stream";
  static constexpr size_t kCapacity = 2048;

  enum class Kind { created, default_of_context };
  Stream(int device, Handle context, Kind kind = Kind::created);
  ~Stream();

  Handle handle() const { return handle_; }
  Handle context() const { return context_; }
  int device() const { return device_; }
  int id() const { return id_; }
  bool is_default() const { return kind_ == Kind::default_of_context; }

  // Builds a Callable in the queue. Blocks while the queue is full. A captured task gets the ticket 0.
  template <typename Callable, typename... Args>
  Ticket emplace(Args&&... args) {
    Lock lock(mutex_);
    return add<Callable>(lock, /*may_block=*/true, std::forward<Args>(args)...);
  }
  template <typename Callable>
  Ticket enqueue(Callable&& callable) {
    return emplace<std::decay_t<Callable>>(std::forward<Callable>(callable));
  }

  // For a task that waits for nothing, and whose memory has just been checked. An idle stream runs it here and now,
  // and keeps its error as if it had been queued.
  template <typename Callable>
  Ticket run_or_enqueue(Callable&& callable) {
    Lock lock(mutex_);
    if (depth() != 0 || is_captured() || has_stopped() || is_closed()) [[unlikely]] {
      return add<std::decay_t<Callable>>(lock, /*may_block=*/false, std::forward<Callable>(callable));
    }
    if (is_default()) Capture::check_default_stream(context_);
    const Ticket ticket = submitted_.load(std::memory_order_relaxed) + 1;
    tell(&Observer::enqueues, *this, ticket);
    tell(&Observer::begins, *this, ticket);
    try {
      const QueueScope scope(queue_.get());
      callable();
      tell(&Observer::ends, nullptr);
    } catch (...) {
      const Error error = current_error();
      tell(&Observer::ends, &error);
      record(error, ticket);
    }
    claimed_.store(ticket, std::memory_order_relaxed);
    finished_.store(ticket, std::memory_order_release);
    submitted_.store(ticket, std::memory_order_release);
    return ticket;
  }

  // The capture that takes this stream's tasks, or null.
  std::shared_ptr<Capture> capture();
  // False if the stream is in another.
  bool enter(const std::shared_ptr<Capture>& capture);
  // `what` completes "... is not allowed".
  void refuse_if_captured(const char* what);

  // Waits for all tasks so far, and throws the first error among them. The error is then forgotten, unless the stream
  // stops on failure.
  void synchronize(Deadline deadline = {});

  // False if the deadline came first. With a deadline, only other threads run tasks, since a task cannot be left.
  bool wait(Ticket ticket, Deadline deadline = {});

  // Waits for the work that finished tasks have handed to the accelerator. False if the deadline came first.
  bool drain(Deadline deadline = {});

  // Whether all tasks and their work are done. It is for polling.
  bool is_idle();

  // Throws the stream's error, if a task up to this one raised it, and leaves it for `synchronize`.
  void throw_error_up_to(Ticket ticket);

  Ticket last_ticket() const { return submitted_.load(std::memory_order_acquire); }
  bool has_finished(Ticket ticket) const { return finished_.load(std::memory_order_acquire) >= ticket; }

  // `has_finished` for a caller that will ask again and never wait: it sets the driver to work at once.
  bool poll(Ticket ticket);

  // Prints the error and keeps it as if a task had raised it.
  void report(const Error& error);

  void set_stop_on_failure(bool stop);

  // Refuses new tasks, and finishes or drops the queued ones.
  enum class Pending { finish, drop };
  void close(Pending pending);
  bool is_closed() const { return closed_.load(std::memory_order_relaxed); }

  // Whether the calling thread is inside one of this stream's tasks.
  bool is_running_here() const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  enum class Driver : uint8_t { absent, awake, asleep };
  enum class Role : uint8_t { bystander, helper, driver };
  struct Failure {
    Error error;
    Ticket ticket;
  };
  static constexpr Ticket kNever = UINT64_MAX;

  size_t depth() const {
    return submitted_.load(std::memory_order_relaxed) - finished_.load(std::memory_order_relaxed);
  }
  bool has_stopped() const { return stop_on_failure_ && failure_; }

  template <typename Callable, typename... Args>
  Ticket add(Lock& lock, bool may_block, Args&&... args) {
    if (is_captured()) [[unlikely]] {
      capture_->emplace<Callable>(*this, may_block, std::forward<Args>(args)...);
      return 0;
    }
    new (free_slot(lock)) Task(std::in_place_type<Callable>, std::forward<Args>(args)...);
    return submit(lock);
  }

  bool is_captured() {
    if (capture_ && capture_->has_ended()) capture_.reset();
    return capture_ != nullptr;
  }
  void* free_slot(Lock& lock);
  Ticket submit(Lock& lock);
  bool wait(Lock& lock, Ticket ticket, Deadline deadline, Role role);
  void run(Lock& lock, Ticket last, Role role);
  void record(const Error& error, Ticket ticket);
  void collect_fault(Ticket ticket);

  void drive();
  void hurry_driver();
  void ring(bool& reason);

  const Handle handle_ = new_handle();
  const Handle context_;
  const int device_;
  const int id_;
  const Kind kind_;
  const std::unique_ptr<Queue> queue_;

  // Guards the members down to the doorbell. The atomics are written under it and may be read without.
  std::mutex mutex_;
  Task* const slots_;
  size_t first_slot_ = 0;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> finished_ = 0;
  std::atomic<Ticket> claimed_ = 0;  // the running thread will go on to this one
  std::atomic<pthread_t> runner_{};
  std::atomic<bool> closed_ = false;
  bool dropping_ = false;
  bool stop_on_failure_ = false;
  std::optional<Failure> failure_;
  Ticket first_awaited_ = kNever;
  std::condition_variable progress_;
  Driver driver_ = Driver::absent;
  std::shared_ptr<Capture> capture_;

  // Apart from the rest, so that a napping driver never contends with a launch.
  struct alignas(64) {
    std::mutex mutex;
    std::condition_variable rung;
    bool woken = false;
    bool hurried = false;
  } doorbell_;
};

}  // namespace uncanny::runtime

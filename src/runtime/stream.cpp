#include "runtime/stream.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "runtime/memory.h"
#include "runtime/per_process.h"

namespace uncanny::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kNap = 1ms;
constexpr int kIdleNapsBeforeSleep = 64;

// At this depth the enqueuer is plainly not about to wait, and the tasks are worth a thread's wake-up.
constexpr size_t kDeepQueue = 64;

// Once the process exits, what queued tasks refer to is being destroyed, so drivers start no more of them.
struct Exit {
  std::atomic<bool> begun = false;
  std::atomic<int> busy_drivers = 0;
};

bool exiting() { return per_process<Exit>().begun.load(); }

void stop_drivers() {
  Exit& exit = per_process<Exit>();
  exit.begun = true;
  // Bounded, since a task may be polling for something that will now never come.
  const auto deadline = Clock::now() + 250ms;
  while (exit.busy_drivers > 0 && Clock::now() < deadline) std::this_thread::sleep_for(kNap);
}

int next_id() {
  static std::atomic<int> next = 0;
  return next++;
}

std::optional<Error> attempt(Task& task, Queue* queue) noexcept {
  try {
    const QueueScope scope(queue);
    check_and_run(task);
    return std::nullopt;
  } catch (...) {
    return current_error();
  }
}

}  // namespace

void check_accesses(Task& task) {
  for (const Access& access : task.accesses()) {
    check_range(access.begin, access.bytes, access.writes ? "queued task's destination" : "queued task's source");
  }
}

void check_and_run(Task& task) {
  check_accesses(task);
  task.run();
}

Stream::Stream(int device, Handle context, Kind kind)
    : context_(context),
      device_(device),
      id_(next_id()),
      kind_(kind),
      queue_(accelerator() != nullptr ? accelerator()->make_queue() : nullptr),
      slots_(std::allocator<Task>().allocate(kCapacity)) {}

Stream::~Stream() {
  for (size_t index = 0; index < depth(); ++index) std::destroy_at(&slots_[(first_slot_ + index) % kCapacity]);
  std::allocator<Task>().deallocate(slots_, kCapacity);
}

void* Stream::free_slot(Lock& lock) {
  while (depth() == kCapacity) [[unlikely]] {
    require(!is_running_here(), Status::rt_stream_full, "a task has filled its own stream");
    wait(lock, finished_ + kCapacity / 2, {}, Role::bystander);
  }
  require(!is_closed(), Status::rt_invalid_handle, "the stream has been destroyed");
  if (is_default()) Capture::check_default_stream(context_);
  if (has_stopped()) [[unlikely]] {
    fail(failure_->error.status(), "the stream has stopped on a failure: {}", failure_->error.what());
  }
  if (driver_ == Driver::absent) [[unlikely]] {
    [[maybe_unused]] static const int registered = std::atexit(stop_drivers);
    std::thread([self = shared_from_this()] { self->drive(); }).detach();
    driver_ = Driver::awake;
  }
  return &slots_[(first_slot_ + depth()) % kCapacity];
}

Ticket Stream::submit(Lock& lock) {
  const Ticket ticket = submitted_.load(std::memory_order_relaxed) + 1;
  tell(&Observer::enqueues, *this, ticket);
  submitted_.store(ticket, std::memory_order_release);
  const bool asleep = std::exchange(driver_, Driver::awake) == Driver::asleep;
  const bool deep = depth() == kDeepQueue;
  lock.unlock();
  if (asleep) ring(doorbell_.woken);
  if (deep) hurry_driver();
  return ticket;
}

std::shared_ptr<Capture> Stream::capture() {
  const Lock lock(mutex_);
  return is_captured() ? capture_ : nullptr;
}

bool Stream::enter(const std::shared_ptr<Capture>& capture) {
  const Lock lock(mutex_);
  if (!is_captured()) capture_ = capture;
  return capture_ == capture;
}

void Stream::refuse_if_captured(const char* what) {
  if (const auto current = capture()) {
    current->refuse(Status::rt_capture_stream_captured,
                    fmt::format("{} is not allowed while stream {} is captured", what, id_));
  }
}

void Stream::synchronize(Deadline deadline) {
  Lock lock(mutex_);
  if (is_captured()) [[unlikely]] {
    lock.unlock();
    return refuse_if_captured("synchronizing");
  }
  const Ticket last = submitted_;
  require(wait(lock, last, deadline, deadline ? Role::bystander : Role::helper), Status::rt_stream_timeout,
          "timed out with {} tasks of stream {} unfinished", depth(), id_);
  if (queue_) {
    lock.unlock();
    require(drain(deadline), Status::rt_stream_timeout, "timed out with work of stream {} unfinished", id_);
    lock.lock();
    collect_fault(last);
  }
  tell(&Observer::host_awaited, *this, last);
  if (failure_) [[unlikely]] {
    const Error error = failure_->error;
    if (!stop_on_failure_) failure_.reset();
    throw Error(error);
  }
}

bool Stream::is_idle() {
  const Ticket last = last_ticket();
  if (!poll(last) || (queue_ && !queue_->is_idle())) return false;
  tell(&Observer::host_awaited, *this, last);
  return true;
}

bool Stream::drain(Deadline deadline) {
  if (!queue_) return true;
  if (deadline) return queue_->drain_by(*deadline);
  queue_->drain();
  return true;
}

// The accelerator does not tell which task's work raised it, so it counts as that of the one that was waited for.
void Stream::collect_fault(Ticket ticket) {
  try {
    if (queue_) queue_->throw_fault();
  } catch (const Error& error) {
    record(error, ticket);
  }
}

bool Stream::wait(Ticket ticket, Deadline deadline) {
  if (has_finished(ticket)) return true;
  Lock lock(mutex_);
  return wait(lock, ticket, deadline, deadline ? Role::bystander : Role::helper);
}

bool Stream::wait(Lock& lock, Ticket ticket, Deadline deadline, Role role) {
  while (!has_finished(ticket)) {
    if (runner_.load(std::memory_order_relaxed) == pthread_t{}) {
      if (role == Role::helper || exiting()) {
        run(lock, ticket, Role::helper);
        return true;
      }
      hurry_driver();
    }
    require(!is_running_here(), Status::rt_invalid_parameter, "a task of stream {} cannot wait for that stream", id_);
    first_awaited_ = std::min(first_awaited_, ticket);
    if (!deadline) {
      progress_.wait(lock);
    } else if (progress_.wait_until(lock, *deadline) == std::cv_status::timeout) {
      return has_finished(ticket);
    }
  }
  return true;
}

void Stream::run(Lock& lock, Ticket last, Role role) {
  const auto wake_waiters = [&] {
    first_awaited_ = kNever;
    progress_.notify_all();
  };

  runner_.store(pthread_self(), std::memory_order_relaxed);
  claimed_.store(last, std::memory_order_relaxed);
  while (!has_finished(last) && !(role == Role::driver && exiting())) {
    const Ticket ticket = finished_.load(std::memory_order_relaxed) + 1;
    const bool skip = dropping_ || has_stopped();
    Task& task = slots_[first_slot_];

    lock.unlock();
    tell(&Observer::begins, *this, ticket);
    const std::optional<Error> error = skip ? std::nullopt : attempt(task, queue_.get());
    tell(&Observer::ends, error ? &*error : nullptr);
    std::destroy_at(&task);
    lock.lock();

    if (error) record(*error, ticket);
    finished_.store(ticket, std::memory_order_release);
    // Starting over whenever the queue empties keeps a shallow one in the cache, and most of its pages untouched.
    first_slot_ = depth() == 0 ? 0 : (first_slot_ + 1) % kCapacity;
    if (ticket >= first_awaited_) wake_waiters();
  }
  runner_.store(pthread_t{}, std::memory_order_relaxed);
  if (first_awaited_ != kNever) wake_waiters();
}

void Stream::record(const Error& error, Ticket ticket) {
  // A loop that launches one bad kernel many times is reported once.
  if (!failure_ || std::string_view(failure_->error.what()) != error.what()) print_error(error);
  if (!failure_) failure_ = {error, ticket};
}

void Stream::report(const Error& error) {
  const Lock lock(mutex_);
  record(error, submitted_ + 1);
}

void Stream::throw_error_up_to(Ticket ticket) {
  const Lock lock(mutex_);
  collect_fault(ticket);
  if (failure_ && (failure_->ticket <= ticket || stop_on_failure_)) throw Error(failure_->error);
}

bool Stream::poll(Ticket ticket) {
  if (has_finished(ticket)) return true;
  if (exiting()) return wait(ticket);
  if (claimed_.load(std::memory_order_relaxed) < ticket) hurry_driver();
  return false;
}

void Stream::set_stop_on_failure(bool stop) {
  const Lock lock(mutex_);
  stop_on_failure_ = stop;
}

bool Stream::is_running_here() const { return runner_.load(std::memory_order_relaxed) == pthread_self(); }

void Stream::close(Pending pending) {
  Lock lock(mutex_);
  closed_ = true;
  if (is_captured()) std::exchange(capture_, nullptr)->abandon(*this);
  dropping_ = pending == Pending::drop;
  const bool finishes = !dropping_ && !is_running_here();
  if (finishes) wait(lock, submitted_, {}, Role::helper);
  hurry_driver();
  tell(&Observer::host_awaited, *this, submitted_.load());
  if (!finishes) return;
  drain();
  collect_fault(submitted_);
}

void Stream::hurry_driver() { ring(doorbell_.hurried); }

void Stream::ring(bool& reason) {
  Lock lock(doorbell_.mutex);
  if (std::exchange(reason, true)) return;
  lock.unlock();
  doorbell_.rung.notify_one();
}

void Stream::drive() {
  pthread_setname_np(pthread_self(), "uncanny-stream");
  Exit& exit = per_process<Exit>();
  bool asleep = false;
  for (int idle_naps = 0; !exit.begun;) {
    Lock bell(doorbell_.mutex);
    if (asleep) doorbell_.rung.wait(bell, [&] { return std::exchange(doorbell_.woken, false) || doorbell_.hurried; });
    const Ticket before_nap = last_ticket();
    doorbell_.rung.wait_for(bell, kNap, [&] { return doorbell_.hurried; });
    const bool hurried = std::exchange(doorbell_.hurried, false);
    bell.unlock();

    const bool overdue = claimed_.load(std::memory_order_relaxed) < before_nap;
    idle_naps = hurried || overdue || asleep || last_ticket() != before_nap ? 0 : idle_naps + 1;
    asleep = false;
    if (!hurried && !overdue && idle_naps < kIdleNapsBeforeSleep) continue;

    Lock lock(mutex_);
    ++exit.busy_drivers;
    while (runner_.load() == pthread_t{} && depth() > 0 && !exit.begun) run(lock, submitted_, Role::driver);
    --exit.busy_drivers;

    if (claimed_ < submitted_) continue;
    if (is_closed()) return;
    asleep = idle_naps >= kIdleNapsBeforeSleep;
    driver_ = asleep ? Driver::asleep : Driver::awake;
  }
  // Whoever is waiting for this thread must now run the tasks itself.
  const Lock lock(mutex_);
  progress_.notify_all();
}

}  // namespace uncanny::runtime

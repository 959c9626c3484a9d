#include "runtime/notify.h"

namespace uncanny::runtime {

// A record's task. It is counted for as long as it exists, since a stream may drop it and a model may keep it.
class Notify::PendingRecord {
 public:
  explicit PendingRecord(std::shared_ptr<Notify> notify) : notify_(std::move(notify)) { count(1); }
  PendingRecord(const PendingRecord&) = delete;
  PendingRecord& operator=(const PendingRecord&) = delete;
  ~PendingRecord() { count(-1); }

  void operator()() const {
    drain_current_queue();
    const std::scoped_lock lock(notify_->mutex_);
    notify_->is_set_ = true;
    notify_->changed_.notify_all();
  }

 private:
  void count(int step) const {
    const std::scoped_lock lock(notify_->mutex_);
    notify_->pending_records_ += step;
    notify_->changed_.notify_all();
  }

  const std::shared_ptr<Notify> notify_;
};

void Notify::record(const std::shared_ptr<Stream>& stream) {
  const Ticket ticket = stream->emplace<PendingRecord>(shared_from_this());
  if (ticket == 0) return;
  // A waiter does not run this stream's tasks, as one for an event would.
  stream->poll(ticket);
  const std::scoped_lock lock(mutex_);
  recorder_ = stream;
  recorded_at_ = ticket;
  tell_order();
}

void Notify::wait_and_reset(const std::shared_ptr<Stream>& stream, std::optional<Clock::duration> timeout) {
  if (!stream->capture()) {
    const std::scoped_lock lock(mutex_);
    waiter_ = stream;
    tell_order();
  }
  stream->enqueue([self = shared_from_this(), timeout] { self->take(timeout); });
}

void Notify::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

void Notify::take(std::optional<Clock::duration> timeout) {
  std::unique_lock lock(mutex_);
  const auto is_decided = [&] { return is_set_ || (is_closed_ && pending_records_ == 0); };
  if (timeout) {
    require(changed_.wait_for(lock, *timeout, is_decided), Status::rt_event_timeout,
            "timed out before the notify was recorded");
  } else {
    changed_.wait(lock, is_decided);
  }
  require(std::exchange(is_set_, false), Status::rt_invalid_handle, "the notify was destroyed before it was recorded");
}

void Notify::tell_order() {
  if (!recorder_ || !waiter_) return;
  if (recorder_ != waiter_) tell(&Observer::orders, *waiter_, *recorder_, recorded_at_);
  recorder_ = waiter_ = nullptr;
}

}  // namespace uncanny::runtime

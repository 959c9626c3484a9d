#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/stream.h"

namespace uncanny::runtime {

// Tasks that run in the order in which they were enqueued, whatever their streams. Ranks pair their collectives by
// that order. A captured task has no place in it, since its turn comes with each replay.
class Sequence {
 public:
  // `on_failure` is for a task that stops halfway, whose peers would otherwise wait for the rest.
  explicit Sequence(std::function<void(const std::string& reason)> on_failure) : on_failure(std::move(on_failure)) {}

  template <typename Callable>
  Ticket enqueue(Stream& stream, Callable&& callable) {
    const std::scoped_lock lock(mutex_);
    if (stream.capture()) return stream.enqueue(std::forward<Callable>(callable));
    const std::shared_ptr<Stream> earlier = stream_.lock();
    if (earlier && earlier.get() != &stream && !earlier->has_finished(ticket_)) {
      stream.enqueue([earlier, ticket = ticket_] { earlier->wait(ticket); });
    }
    ticket_ = stream.enqueue(std::forward<Callable>(callable));
    stream_ = stream.weak_from_this();
    return ticket_;
  }

  // Waits for the last task.
  void finish() {
    const std::scoped_lock lock(mutex_);
    if (const std::shared_ptr<Stream> stream = stream_.lock()) stream->wait(ticket_);
  }

  const std::function<void(const std::string& reason)> on_failure;

 private:
  std::mutex mutex_;
  std::weak_ptr<Stream> stream_;
  Ticket ticket_ = 0;
};

}  // namespace uncanny::runtime

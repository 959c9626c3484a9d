#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "runtime/stream.h"

namespace uncanny::runtime {

// One bit, which a stream sets and another waits for and clears. Unlike an event's, a wait may be enqueued before the
// record that ends it.
class Notify : public std::enable_shared_from_this<Notify> {
 public:
  static constexpr const char* kKind = "notify";

  void record(const std::shared_ptr<Stream>& stream);
  // The time counts from when the stream reaches the wait.
  void wait_and_reset(const std::shared_ptr<Stream>& stream, std::optional<Clock::duration> timeout);
  // No more records will come, so a wait that the queued ones cannot end fails.
  void close();

 private:
  class PendingRecord;

  void take(std::optional<Clock::duration> timeout);
  void tell_order();

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_set_ = false;
  bool is_closed_ = false;
  int pending_records_ = 0;

  // The calls that observers have yet to hear of as a pair.
  std::shared_ptr<Stream> recorder_, waiter_;
  Ticket recorded_at_ = 0;
};

}  // namespace uncanny::runtime

#include "runtime/event.h"

#include <algorithm>

namespace uncanny::runtime {
namespace {

std::atomic<std::chrono::seconds> wait_limit;

}  // namespace

void Event::limit_waits(std::chrono::seconds limit) { wait_limit = limit; }

bool Event::Record::has_happened() const {
  return place.stream && place.stream->poll(place.ticket) && (marker() == nullptr || marker()->has_happened());
}

bool Event::Record::query() const {
  if (!has_happened()) return false;
  tell(&Observer::host_awaited, *place.stream, place.ticket);
  return true;
}

Event::Record Event::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

Event::Record Event::latest_uncaptured() const {
  const Record record = latest();
  if (record.mark.capture) {
    record.mark.capture->refuse(Status::rt_capture_event_captured,
                                "an event that was recorded in a capture never happens");
  }
  return record;
}

void Event::record(const std::shared_ptr<Stream>& stream) {
  if (const auto capture = stream->capture()) {
    const Capture::Mark mark = capture->mark(*stream);
    const std::scoped_lock lock(mutex_);
    latest_ = {{}, nullptr, mark};
    return;
  }
  const auto stamp = abilities_.timed || accelerator() != nullptr ? std::make_shared<Stamp>() : nullptr;
  const Ticket ticket = stream->run_or_enqueue([stamp, timed = abilities_.timed] {
    if (Queue* queue = current_queue()) {
      stamp->marker = queue->mark(timed);
    } else if (timed) {
      stamp->time = Clock::now();
    }
  });
  const std::scoped_lock lock(mutex_);
  latest_ = {{stream, ticket}, stamp};
}

void Event::reset() {
  require(abilities_.resettable, Status::rt_unsupported, "an event from aclrtCreateEventExWithFlag cannot be reset");
  const std::scoped_lock lock(mutex_);
  latest_ = {};
}

void Event::block(const std::shared_ptr<Stream>& stream) {
  const auto [place, stamp, mark] = latest();
  if (mark.capture) return mark.capture->await(*stream, mark.segment);
  if (!place.stream) return;
  if (const auto capture = stream->capture()) {
    capture->refuse(Status::rt_capture_dependency,
                    "a captured stream cannot wait for an event from outside the capture");
  }
  if (place.stream == stream) return;
  tell(&Observer::orders, *stream, *place.stream, place.ticket);
  // Whoever runs this task also runs the other stream up to the record, unless a thread is at it already.
  const auto await = [place, stamp, limit = wait_limit.load()] {
    const Deadline deadline = limit.count() != 0 ? Deadline(Clock::now() + limit) : std::nullopt;
    require(place.stream->wait(place.ticket, deadline), Status::rt_event_timeout,
            "stream {} did not reach the event within the {} s of aclrtSetOpWaitTimeout", place.stream->id(),
            limit.count());
    if (stamp && stamp->marker) current_queue()->await(*stamp->marker);
  };
  const Ticket ticket =
      place.stream->has_finished(place.ticket) ? stream->run_or_enqueue(await) : stream->enqueue(await);

  const std::scoped_lock lock(mutex_);
  std::erase_if(waits_, [&](const Record& wait) {
    return wait.place.stream == stream || (wait.place.stream->has_finished(wait.place.ticket) && wait.has_happened());
  });
  waits_.push_back({{stream, ticket}, stamp});
}

void Event::synchronize(Deadline deadline) const {
  const Record record = latest_uncaptured();
  const auto& [stream, ticket] = record.place;
  if (!stream) return;
  const auto await_marker = [&] {
    if (record.marker() == nullptr) return true;
    if (deadline) return record.marker()->wait_until(*deadline);
    record.marker()->wait();
    return true;
  };
  require(stream->wait(ticket, deadline) && await_marker(), Status::rt_event_timeout,
          "timed out before stream {} reached the event", stream->id());
  tell(&Observer::host_awaited, *stream, ticket);
  stream->throw_error_up_to(ticket);
}

bool Event::has_happened() const { return latest_uncaptured().query(); }

bool Event::waits_have_ended() const {
  std::unique_lock lock(mutex_);
  const std::vector<Record> waits = waits_;
  lock.unlock();
  return std::ranges::all_of(waits, &Record::query);
}

Clock::time_point Event::time() const {
  require(abilities_.timed, Status::rt_no_timestamp, "the event was created without ACL_EVENT_TIME_LINE");
  const Record record = latest_uncaptured();
  require(record.place.stream != nullptr, Status::rt_no_timestamp, "the event has not been recorded");
  if (record.has_happened()) {
    if (record.marker() != nullptr) return record.marker()->time();
    if (const std::optional<Clock::time_point> time = record.stamp->time) return *time;
  }
  fail(Status::rt_no_timestamp, "the stream has not reached the event; synchronize first");
}

}  // namespace uncanny::runtime

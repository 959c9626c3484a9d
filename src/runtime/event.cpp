#include "runtime/event.h"

#include <algorithm>

namespace uncanny::runtime {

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
  const auto time = abilities_.timed ? std::make_shared<std::optional<Clock::time_point>>() : nullptr;
  const Ticket ticket = stream->run_or_enqueue([time] {
    if (time) *time = Clock::now();
  });
  const std::scoped_lock lock(mutex_);
  latest_ = {{stream, ticket}, time};
}

void Event::reset() {
  require(abilities_.resettable, Status::rt_unsupported, "an event from aclrtCreateEventExWithFlag cannot be reset");
  const std::scoped_lock lock(mutex_);
  latest_ = {};
}

void Event::block(const std::shared_ptr<Stream>& stream) {
  const auto [place, time, mark] = latest();
  if (mark.capture) return mark.capture->await(*stream, mark.segment);
  if (!place.stream) return;
  if (const auto capture = stream->capture()) {
    capture->refuse(Status::rt_capture_dependency,
                    "a captured stream cannot wait for an event from outside the capture");
  }
  if (place.stream == stream) return;
  // Whoever runs this task also runs the other stream up to the record, unless a thread is at it already.
  const auto await = [place] { place.stream->wait(place.ticket); };
  const Ticket ticket =
      place.stream->has_finished(place.ticket) ? stream->run_or_enqueue(await) : stream->enqueue(await);

  const std::scoped_lock lock(mutex_);
  std::erase_if(waits_,
                [&](const Place& wait) { return wait.stream == stream || wait.stream->has_finished(wait.ticket); });
  waits_.push_back({stream, ticket});
}

void Event::synchronize(Deadline deadline) const {
  const auto [stream, ticket] = latest_uncaptured().place;
  if (!stream) return;
  require(stream->wait(ticket, deadline), Status::rt_event_timeout, "timed out before stream {} reached the event",
          stream->id());
  stream->throw_error_up_to(ticket);
}

bool Event::has_happened() const {
  const auto [stream, ticket] = latest_uncaptured().place;
  return stream && stream->poll(ticket);
}

bool Event::waits_have_ended() const {
  std::unique_lock lock(mutex_);
  const std::vector<Place> waits = waits_;
  lock.unlock();
  return std::ranges::all_of(waits, [](const Place& wait) { return wait.stream->poll(wait.ticket); });
}

Clock::time_point Event::time() const {
  require(abilities_.timed, Status::rt_no_timestamp, "the event was created without ACL_EVENT_TIME_LINE");
  const auto [place, time, mark] = latest_uncaptured();
  require(place.stream != nullptr, Status::rt_no_timestamp, "the event has not been recorded");
  require(place.stream->poll(place.ticket) && time->has_value(), Status::rt_no_timestamp,
          "the stream has not reached the event; synchronize first");
  return **time;
}

}  // namespace uncanny::runtime

#include "profile/signals.h"

namespace uncanny::profile {

using aicore::kFirstDoorbell;
using isa::CrossCoreMode;

void Signals::set(Core setter, const Step& step, Cycles arrival) {
  const auto post = [&](uint32_t member) {
    inbox_of({setter.block, member}, step.flag).from[setter.member].push_back(arrival);
  };
  if (step.flag >= kFirstDoorbell) {
    post(step.flag - kFirstDoorbell);
  } else if (step.mode == CrossCoreMode::same_kind) {
    Meeting& meeting = meetings_[{setter.member == 0, step.flag, inbox_of(setter, step.flag).meetings_joined++}];
    ++meeting.arrivals;
    meeting.last_arrival = std::max(meeting.last_arrival, arrival);
  } else if (step.mode == CrossCoreMode::cube_and_vectors && setter.member != 0) {
    post(0);
  } else if (step.mode == CrossCoreMode::cube_and_vectors || setter.member != 0) {
    for (uint32_t member = 1; member <= shape_.vector_cores; ++member) post(member);
  }
}

std::optional<Cycles> Signals::leave_meeting(Core waiter, uint32_t flag, Inbox& inbox) {
  const auto meeting = meetings_.find({waiter.member == 0, flag, inbox.meetings_left});
  if (meeting == meetings_.end() || meeting->second.arrivals != cores_like(waiter)) return std::nullopt;
  ++inbox.meetings_left;
  const Cycles time = meeting->second.last_arrival;
  if (++meeting->second.departures == cores_like(waiter)) meetings_.erase(meeting);
  return time;
}

std::optional<Cycles> Signals::take(Core waiter, const Step& step) {
  Inbox& inbox = inbox_of(waiter, step.flag);
  const auto take_from = [&](uint32_t first, uint32_t count) -> std::optional<Cycles> {
    const auto senders = std::span(inbox.from).subspan(first, count);
    if (senders.empty() || std::ranges::any_of(senders, &std::deque<Cycles>::empty)) return std::nullopt;
    Cycles time = 0;
    for (std::deque<Cycles>& sent : senders) {
      time = std::max(time, sent.front());
      sent.pop_front();
    }
    return time;
  };
  if (step.flag >= kFirstDoorbell) return take_from(step.ringer, 1);
  if (const auto time = take_from(0, 1)) return time;
  if (const auto time = take_from(1, shape_.vector_cores)) return time;
  return leave_meeting(waiter, step.flag, inbox);
}

}  // namespace uncanny::profile

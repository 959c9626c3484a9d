#pragma once

#include <functional>

#include "collectives/call.h"
#include "collectives/group.h"

namespace uncanny::collectives {

// One wait for other ranks. UCC has nothing to sleep on, so it spins, then yields, then takes ever longer naps.
class Patience {
 public:
  // A wait for ranks to come to a call, which may be long, or for data that they are known to be sending.
  static Patience for_ranks(Group& group, Kind call, std::chrono::seconds timeout) {
    return {group, call, timeout, /*bytes=*/std::nullopt};
  }
  static Patience for_data(Group& group, Kind call, std::chrono::seconds timeout, size_t bytes) {
    return {group, call, timeout, bytes};
  }

  // Throws if any rank has failed, if one of those awaited has gone, or at the timeout.
  void pause(const std::function<Ranks()>& awaited);

 private:
  Patience(Group& group, Kind call, std::chrono::seconds timeout, std::optional<size_t> bytes)
      : group_(&group), call_(call), timeout_(timeout), bytes_(bytes) {}
  void look_around(Clock::time_point now, const Ranks& awaited);

  Group* group_;
  Kind call_;
  std::chrono::seconds timeout_;
  std::optional<size_t> bytes_;
  uint32_t turns_ = 0;
  Clock::time_point start_, last_look_;
  std::optional<Clock::time_point> noticed_departure_;
};

}  // namespace uncanny::collectives

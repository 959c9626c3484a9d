// When the flags between cores arrive. The rules are those of aicore/instructions/cross_flags.cpp.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "profile/recording.h"

namespace uncanny::profile {

class Signals {
 public:
  struct Core {
    uint32_t block, member;
  };

  Signals(aicore::BlockShape shape, uint32_t blocks) : shape_(shape), blocks_(blocks) {}

  void set(Core setter, const Step& step, Cycles arrival);
  // Empty until the cores that it waits for have got that far.
  std::optional<Cycles> take(Core waiter, const Step& step);

 private:
  struct Inbox {
    std::array<std::deque<Cycles>, kMembers> from;
    uint64_t meetings_joined = 0, meetings_left = 0;
  };
  // Of all cores of one kind.
  struct Meeting {
    uint32_t arrivals = 0, departures = 0;
    Cycles last_arrival = 0;
  };

  Inbox& inbox_of(Core core, uint32_t flag) { return inboxes_[(core.block * kMembers + core.member) << 8 | flag]; }
  uint32_t cores_like(Core core) const { return blocks_ * (core.member == 0 ? 1 : shape_.vector_cores); }
  std::optional<Cycles> leave_meeting(Core waiter, uint32_t flag, Inbox& inbox);

  aicore::BlockShape shape_;
  uint32_t blocks_;
  std::unordered_map<uint32_t, Inbox> inboxes_;
  std::map<std::tuple<bool, uint32_t, uint64_t>, Meeting> meetings_;  // by kind of core, flag and round
};

}  // namespace uncanny::profile

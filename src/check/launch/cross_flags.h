// What cross-core flags tell, and which of them are never awaited.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "ascendc/isa/sync.h"
#include "check/findings.h"
#include "check/launch/view.h"

namespace uncanny::check {

class CrossFlags {
 public:
  CrossFlags(uint32_t blocks, uint32_t cube_cores, uint32_t vector_cores)
      : blocks_(blocks), cube_cores_(cube_cores), vector_cores_(vector_cores) {}

  struct Set {
    View told;
    Site site;
    Time time;  // of its issue
  };
  void set(Rank setter, isa::CrossCoreMode mode, uint32_t id, const Set& set);
  // Returns the set that has overflowed the flag's counter, if one is sure to have come before this wait.
  Site await(Rank waiter, uint32_t id, View& view);

  // The cores that have yet to set the flag, for this one to go on.
  std::vector<Rank> awaited_by(Rank waiter, uint32_t id) const;

  struct Leftover {
    uint32_t id;
    Rank setter;
    std::optional<Rank> receiver;  // unless it is all cores of the setter's kind
    Site site;
  };
  std::vector<Leftover> leftovers() const;

 private:
  // From each member of the receiver's block.
  using Inbox = std::array<std::deque<Set>, kBlockRanks>;

  struct Round {
    View told;
    uint32_t arrivals = 0, departures = 0;
    Rank setter = 0;
    Site site = nullptr;
  };
  struct Meeting {
    std::map<uint64_t, Round> rounds;
    std::map<Rank, uint64_t> sets, waits;
  };

  uint32_t cores_like(Rank core) const { return blocks_ * (core % kBlockRanks == 0 ? 1 : vector_cores_); }
  bool await_meeting(Rank waiter, uint32_t id, View& view);

  const uint32_t blocks_, cube_cores_, vector_cores_;
  std::mutex mutex_;
  std::map<std::pair<Rank, uint32_t>, Inbox> inboxes_;     // by receiver and id
  std::map<std::pair<bool, uint32_t>, Meeting> meetings_;  // by whether it is of cube cores, and id
};

}  // namespace uncanny::check

// The server of each communicator counts as one more core, whose scalar pipe does a round at each tick.
#pragma once

#include <map>
#include <mutex>

#include "aicore/observer.h"
#include "check/launch/log.h"

namespace uncanny::check {

class Transfers {
 public:
  explicit Transfers(uint32_t blocks) : blocks_(blocks) {}

  bool is_server(Rank rank) const { return rank >= blocks_ * kBlockRanks; }

  void commit(Site site, const aicore::Transfer& transfer, const View& told);
  void await(aicore::Transfer::Id id, View& view);

  // Once no core runs.
  void move_logs_to(std::vector<CoreLog>& logs);

 private:
  struct Server {
    CoreLog log;
    View view;
    std::map<uint32_t, View> told_by_round;
  };

  Rank rank_of(uint32_t group) const { return (blocks_ + group) * kBlockRanks; }
  View told_by(aicore::Transfer::Id id);

  const uint32_t blocks_;
  std::mutex mutex_;
  std::map<uint32_t, Server> servers_;
};

}  // namespace uncanny::check

#include "check/launch/cross_flags.h"

#include "aicore/cross_core.h"

namespace uncanny::check {

using aicore::kFirstDoorbell;
using isa::CrossCoreMode;

void CrossFlags::set(Rank setter, CrossCoreMode mode, uint32_t id, const Set& set) {
  const std::scoped_lock lock(mutex_);
  const Rank member = setter % kBlockRanks;
  const auto post = [&](Rank receiver) { inboxes_[{setter - member + receiver, id}][member].push_back(set); };
  if (id >= kFirstDoorbell) {
    post(id - kFirstDoorbell);
  } else if (mode == CrossCoreMode::same_kind) {
    Meeting& meeting = meetings_[{member == 0, id}];
    Round& round = meeting.rounds[meeting.sets[setter]++];
    round.told.learn(set.told);
    ++round.arrivals;
    round.setter = setter;
    round.site = set.site;
  } else if (mode == CrossCoreMode::cube_and_vectors && member != 0) {
    if (cube_cores_ != 0) post(0);
  } else if (mode == CrossCoreMode::cube_and_vectors || member != 0) {
    for (Rank receiver = 1; receiver <= vector_cores_; ++receiver) post(receiver);
  }
}

bool CrossFlags::await_meeting(Rank waiter, uint32_t id, View& view) {
  const auto found = meetings_.find({waiter % kBlockRanks == 0, id});
  if (found == meetings_.end()) return false;
  Meeting& meeting = found->second;
  const auto round = meeting.rounds.find(meeting.waits[waiter]);
  if (round == meeting.rounds.end() || round->second.arrivals != cores_like(waiter)) return false;
  view.learn(round->second.told);
  ++meeting.waits[waiter];
  if (++round->second.departures == cores_like(waiter)) meeting.rounds.erase(round);
  return true;
}

Site CrossFlags::await(Rank waiter, uint32_t id, View& view) {
  const std::scoped_lock lock(mutex_);
  if (id < kFirstDoorbell && await_meeting(waiter, id, view)) return nullptr;
  Inbox& inbox = inboxes_[{waiter, id}];
  Site overflow = nullptr;
  for (Rank member = 0; member < kBlockRanks && id < kFirstDoorbell; ++member) {
    if (inbox[member].size() <= aicore::kMostCrossSets) continue;
    const Set& extra = inbox[member][aicore::kMostCrossSets];
    if (view.knows(waiter - waiter % kBlockRanks + member, Pipe::s, extra.time)) overflow = extra.site;
  }
  const auto take = [&](Rank member) {
    if (inbox[member].empty()) return false;
    view.learn(inbox[member].front().told);
    inbox[member].pop_front();
    return true;
  };
  // Matmul's doorbells do not say who rang, so an answer goes for all that have.
  if (id >= kFirstDoorbell) {
    for (Rank member = 0; member < kBlockRanks; ++member) {
      while (take(member)) {
      }
    }
  } else if (!take(0)) {
    for (Rank member = 1; member <= vector_cores_; ++member) take(member);
  }
  return overflow;
}

std::vector<Rank> CrossFlags::awaited_by(Rank waiter, uint32_t id) const {
  std::vector<Rank> late;
  const Rank member = waiter % kBlockRanks;
  if (const auto found = meetings_.find({member == 0, id}); found != meetings_.end()) {
    const auto count_in = [](const std::map<Rank, uint64_t>& counts, Rank core) {
      return counts.contains(core) ? counts.at(core) : 0;
    };
    for (Rank core = 0; core < blocks_ * kBlockRanks; ++core) {
      const Rank other = core % kBlockRanks;
      const bool takes_part = member == 0 ? other == 0 : other != 0 && other <= vector_cores_;
      if (takes_part && count_in(found->second.sets, core) <= count_in(found->second.waits, waiter))
        late.push_back(core);
    }
    return late;
  }
  const auto inbox = inboxes_.find({waiter, id});
  const auto has_set = [&](Rank other) { return inbox != inboxes_.end() && !inbox->second[other].empty(); };
  if (member != 0 && cube_cores_ != 0 && !has_set(1) && !has_set(2)) return {waiter - member};
  for (Rank other = 1; other <= vector_cores_; ++other) {
    if (!has_set(other)) late.push_back(waiter - member + other);
  }
  return late;
}

std::vector<CrossFlags::Leftover> CrossFlags::leftovers() const {
  std::vector<Leftover> all;
  for (const auto& [key, inbox] : inboxes_) {
    const auto [receiver, id] = key;
    for (Rank member = 0; member < kBlockRanks && id < kFirstDoorbell; ++member) {
      if (inbox[member].empty()) continue;
      all.push_back({id, receiver - receiver % kBlockRanks + member, receiver, inbox[member].back().site});
    }
  }
  for (const auto& [key, meeting] : meetings_) {
    if (meeting.rounds.empty()) continue;
    const Round& round = meeting.rounds.rbegin()->second;
    all.push_back({key.second, round.setter, std::nullopt, round.site});
  }
  return all;
}

}  // namespace uncanny::check

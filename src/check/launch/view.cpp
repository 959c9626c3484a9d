#include "check/launch/view.h"

#include <algorithm>

namespace uncanny::check {
namespace {

// More than any chip runs at once. A chain of signals through thousands of blocks would otherwise take quadratic space.
constexpr size_t kMostFollowed = 128;

}  // namespace

bool Horizon::join(const Horizon& other) {
  const auto before = times;
  for (size_t i = 0; i < times.size(); ++i) times[i] = std::max(times[i], other.times[i]);
  return times != before;
}

View View::with(Rank own, const Horizon& horizon) const {
  View told = *this;
  told.near_[own % kBlockRanks] = horizon;
  return told;
}

View::SharedFar View::merged(const SharedFar& a, const SharedFar& b) {
  if (a == b || !b) return a;
  if (!a) return b;
  Far both{{}, std::max(a->first_followed, b->first_followed)};
  bool a_adds = a->first_followed > b->first_followed;
  bool b_adds = b->first_followed > a->first_followed;
  auto i = a->cores.begin();
  auto j = b->cores.begin();
  while (i != a->cores.end() || j != b->cores.end()) {
    if (j == b->cores.end() || (i != a->cores.end() && i->first < j->first)) {
      both.cores.push_back(*i++);
      a_adds = true;
    } else if (i == a->cores.end() || j->first < i->first) {
      both.cores.push_back(*j++);
      b_adds = true;
    } else {
      b_adds |= both.cores.emplace_back(*i++).second.join(j->second);
      a_adds |= both.cores.back().second.times != j++->second.times;
    }
  }
  if (!a_adds || !b_adds) return a_adds ? a : b;
  if (both.cores.size() > kMostFollowed) {
    both.cores.erase(both.cores.begin(), both.cores.end() - kMostFollowed);
    both.first_followed = both.cores.front().first;
  }
  return std::make_shared<Far>(std::move(both));
}

void View::learn(const View& told) {
  depth_ = std::max(depth_, told.depth_) + 1;
  far_ = merged(far_, told.far_);
  if (told.block_ == kNoBlock) return;
  if (told.block_ == block_) {
    for (Rank member = 0; member < kBlockRanks; ++member) near_[member].join(told.near_[member]);
    return;
  }
  Far theirs;
  for (Rank member = 0; member < kBlockRanks; ++member) {
    const Horizon& horizon = told.near_[member];
    if (horizon.times[0] != 0) theirs.cores.emplace_back(told.block_ * kBlockRanks + member, horizon);
  }
  far_ = merged(far_, std::make_shared<Far>(std::move(theirs)));
}

bool View::knows(Rank core, Pipe pipe, Time time) const {
  const size_t lane = Horizon::lane_of(pipe);
  if (core / kBlockRanks == block_ && near_[core % kBlockRanks].times[lane] >= time) return true;
  if (!far_) return false;
  const auto found = std::ranges::lower_bound(far_->cores, core, {}, &std::pair<Rank, Horizon>::first);
  return core < far_->first_followed ||
         (found != far_->cores.end() && found->first == core && found->second.times[lane] >= time);
}

}  // namespace uncanny::check

#include "check/host/poison.h"

#include <map>
#include <mutex>

#include "runtime/per_process.h"

namespace uncanny::check {
namespace {

// Poison makes pages resident, which a program that reserves far more than it uses could not afford.
constexpr uint64_t kLargestPoisoned = 32 << 20;
constexpr uint64_t kMostPoisoned = 64 << 20;

struct State {
  void erase(Range range) {
    for (auto next = unwritten.upper_bound(range.begin); next != unwritten.end() && next->second < range.end;) {
      const auto [end, begin] = *next;
      next = unwritten.erase(next);
      if (begin < range.begin) unwritten.emplace(range.begin, begin);
      if (end > range.end) unwritten.emplace(end, range.end);
      snapshot.reset();
    }
  }

  std::mutex mutex;
  std::map<uint64_t, uint64_t> poisoned;   // the end of each allocation, by its beginning
  std::map<uint64_t, uint64_t> unwritten;  // the beginning of each range, by its end
  uint64_t poisoned_bytes = 0;
  Unwritten::Ranges snapshot;
};

State& state() { return runtime::per_process<State>(); }

}  // namespace

void poison(Range allocation) {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  if (allocation.size() > kLargestPoisoned || all.poisoned_bytes + allocation.size() > kMostPoisoned) return;
  std::fill_n(reinterpret_cast<uint32_t*>(allocation.begin), allocation.size() / 4, kPoison);
  all.poisoned.emplace(allocation.begin, allocation.end);
  all.poisoned_bytes += allocation.size();
  all.unwritten.emplace(allocation.end, allocation.begin);
  all.snapshot.reset();
}

void forget_allocation(uint64_t begin) {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.poisoned.extract(begin);
  if (!found) return;
  all.poisoned_bytes -= found.mapped() - begin;
  all.erase({begin, found.mapped()});
}

void note_used(Range range) {
  const std::scoped_lock lock(state().mutex);
  state().erase(range);
}

Unwritten unwritten_now() {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  if (!all.snapshot) {
    std::vector<Range> ranges;
    for (const auto [end, begin] : all.unwritten) ranges.push_back({begin, end});
    all.snapshot = std::make_shared<std::vector<Range>>(std::move(ranges));
  }
  return Unwritten(all.snapshot);
}

bool Unwritten::meets(Range range) const {
  if (!ranges_) return false;
  const auto next = std::ranges::upper_bound(*ranges_, range.begin, {}, &Range::end);
  return next != ranges_->end() && next->begin < range.end;
}

}  // namespace uncanny::check

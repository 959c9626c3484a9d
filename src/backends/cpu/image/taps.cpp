#include "backends/cpu/image/taps.h"

#include <deque>
#include <numeric>
#include <tuple>

#include "backends/taps.h"
#include "runtime/per_thread.h"

namespace uncanny::cpu {
namespace {

constexpr size_t kKeptTables = 24;
constexpr int64_t kMostKeptTaps = 1 << 18;

auto fields_of(const TapTable::Key& key) {
  const auto& [kind, aligns_corners, scale, window] = key.taps;
  return std::tuple(key.reads, key.writes, key.lanes, key.transposed, kind, aligns_corners, scale, window.size,
                    window.stride, window.dilation, window.before, window.after);
}

struct RecentTables {
  std::deque<std::pair<TapTable::Key, std::shared_ptr<const TapTable>>> entries;
};

}  // namespace

std::shared_ptr<const TapTable> TapTable::of(const Key& key) {
  auto& recent = runtime::per_thread<RecentTables>().entries;
  for (const auto& [known, table] : recent) {
    if (fields_of(known) == fields_of(key)) return table;
  }
  auto table = std::make_shared<const TapTable>(key);
  if (std::ssize(table->taps_) + key.writes <= kMostKeptTaps) recent.emplace_front(key, table);
  if (recent.size() > kKeptTables) recent.pop_back();
  return table;
}

TapTable::TapTable(const Key& key) {
  const auto keep = [&](int64_t source, float weight) { taps_.push_back({source, weight}); };
  const prim::TapLister<decltype(keep)> lister = {key.taps, key.transposed ? key.writes : key.reads,
                                                  key.transposed ? key.reads : key.writes, keep};
  for (int64_t position = 0; position < lister.out; ++position) {
    lister.list_taps(position);
    firsts_.push_back(std::ssize(taps_));
  }
  if (key.transposed) transpose(key.writes);
  if (key.lanes != 0) find_shuffles(key.lanes);
}

void TapTable::transpose(int64_t columns) {
  std::vector<int64_t> firsts(columns + 2);
  for (const Tap& tap : taps_) ++firsts[tap.source + 2];
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  std::vector<Tap> taps(taps_.size());
  for (int64_t row = 0; row + 1 < std::ssize(firsts_); ++row) {
    for (const Tap& tap : (*this)[row]) taps[firsts[tap.source + 1]++] = {row, tap.weight};
  }
  firsts.pop_back();
  taps_ = std::move(taps), firsts_ = std::move(firsts);
}

void TapTable::find_shuffles(int64_t lanes) {
  const int64_t positions = std::ssize(firsts_) - 1;
  for (int64_t first = 0; first < positions; first += lanes) {
    std::array<std::span<const Tap>, Shuffle::kMostLanes> left;
    for (int64_t lane = 0; lane < std::min(lanes, positions - first); ++lane) left[lane] = (*this)[first + lane];
    for (;;) {
      int64_t start = INT64_MAX;
      for (const auto& taps : left) start = taps.empty() ? start : std::min(start, taps[0].source);
      if (start == INT64_MAX) break;
      starts_.push_back(start);
      Shuffle& shuffle = shuffles_.emplace_back();
      for (int64_t lane = 0; lane < lanes; ++lane) {
        if (left[lane].empty() || left[lane][0].source - start >= 2 * lanes) continue;
        shuffle.lanes[lane] = static_cast<int32_t>(left[lane][0].source - start);
        shuffle.weights[lane] = left[lane][0].weight;
        left[lane] = left[lane].subspan(1);
      }
    }
    first_shuffles_.push_back(std::ssize(starts_));
  }
}

}  // namespace uncanny::cpu

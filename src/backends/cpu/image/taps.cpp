// Positions are computed in floats, as PyTorch's are, so that the same elements are chosen.
#include "backends/cpu/image/taps.h"

#include <cmath>
#include <deque>
#include <numeric>
#include <tuple>

#include "backends/reach.h"
#include "runtime/per_thread.h"

namespace uncanny::cpu {
namespace {

using Kind = prim::Taps::Kind;
using Tap = TapTable::Tap;

constexpr size_t kKeptTables = 24;
constexpr int64_t kMostKeptTaps = 1 << 18;

float triangle(float distance) { return std::max(1 - std::abs(distance), 0.0F); }

// Keys's kernel, whose slope at 1 is `a`.
float cubic(float distance, float a) {
  const float x = std::abs(distance);
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

struct Lister {
  void add(int64_t source, float weight) const {
    if (weight != 0) list.push_back({std::clamp<int64_t>(source, 0, in - 1), weight});
  }
  void add_evenly(int64_t first, int64_t count, int64_t step, int64_t divisor) const {
    for (int64_t i = 0; i < count; ++i) add(first + i * step, 1 / static_cast<float>(divisor));
  }
  static int64_t floor_within(double position, int64_t least, int64_t most) {
    return static_cast<int64_t>(
        std::clamp(std::floor(position), static_cast<double>(least), static_cast<double>(most)));
  }

  void interpolate(float at) const {
    const float centre = taps.aligns_corners ? taps.scale * at : std::fma(taps.scale, at + 0.5F, -0.5F);
    const bool is_linear = taps.kind == Kind::linear;
    const int64_t below = floor_within(centre, is_linear ? 0 : -1, in - 1);
    const float past = std::clamp(centre - static_cast<float>(below), 0.0F, 1.0F);
    if (is_linear) return add(below, 1 - past), add(below + 1, past);
    for (const int i : {-1, 0, 1, 2}) add(below + i, cubic(past - static_cast<float>(i), -0.75F));
  }

  // The kernel widens as the image shrinks.
  void smooth(float at) const {
    const bool is_linear = taps.kind == Kind::smooth_linear;
    const float width = std::max(taps.scale, 1.0F), reach = is_linear ? width : 2 * width;
    const float centre = taps.scale * (at + 0.5F);
    const size_t first = list.size();
    const int64_t end = floor_within(centre + reach + 0.5, 0, in);
    float total = 0;
    for (int64_t i = floor_within(centre - reach + 0.5, 0, in); i < end; ++i) {
      const float distance = (static_cast<float>(i) - centre + 0.5F) / width;
      const float weight = is_linear ? triangle(distance) : cubic(distance, -0.5F);
      add(i, weight);
      total += weight;
    }
    for (Tap& tap : std::span(list).subspan(first)) tap.weight /= total != 0 ? total : 1;
  }

  void list_taps(int64_t position) const {
    const prim::Window& window = taps.window;
    const auto at = static_cast<float>(position);
    switch (taps.kind) {
      case Kind::sum:
      case Kind::mean:
      case Kind::mean_with_padding: {
        const prim::Reach reach(window, position, in,
                                taps.kind == Kind::mean ? prim::Pool::Kind::mean : prim::Pool::Kind::mean_with_padding);
        return add_evenly(reach.first, reach.count, window.dilation, taps.kind == Kind::sum ? 1 : reach.counted);
      }
      case Kind::patches: {
        const int64_t windows = out / window.size;
        const int64_t source =
            position % windows * window.stride + position / windows * window.dilation - window.before;
        return add(source, source >= 0 && source < in ? 1 : 0);
      }
      case Kind::reflect:
        return add(in - 1 - std::abs(in - 1 - std::abs(position - window.before)), 1);
      case Kind::replicate:
        return add(position - window.before, 1);
      case Kind::adaptive_mean: {
        const auto first = static_cast<int64_t>(__int128{position} * in / out);
        const auto count = static_cast<int64_t>((__int128{position + 1} * in + out - 1) / out) - first;
        return add_evenly(first, count, 1, count);
      }
      case Kind::nearest:
        return add(floor_within(at * taps.scale, 0, in), 1);
      case Kind::nearest_exact:
        return add(floor_within((at + 0.5F) * taps.scale, 0, in), 1);
      case Kind::linear:
      case Kind::cubic:
        return interpolate(at);
      case Kind::smooth_linear:
      case Kind::smooth_cubic:
        return smooth(at);
    }
  }

  const prim::Taps& taps;
  int64_t in, out;
  std::vector<Tap>& list;
};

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
  const Lister lister = {key.taps, key.transposed ? key.writes : key.reads, key.transposed ? key.reads : key.writes,
                         taps_};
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

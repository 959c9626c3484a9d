// What the kernels for a few queries share. They are bound by memory, so each tile of keys and values is read once for
// all the queries, and the next is prefetched meanwhile, in the order in which it lies.
#if defined(UNCANNY_CPU_ATTENTION_NARROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_ATTENTION_NARROW_INL_H
#undef UNCANNY_CPU_ATTENTION_NARROW_INL_H
#else
#define UNCANNY_CPU_ATTENTION_NARROW_INL_H
#endif

#include "backends/cpu/attention/cache.h"
#include "backends/cpu/attention/tile-inl.h"
#include "backends/cpu/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {

using lanes::as;
using lanes::Words;
using matmul::HWY_NAMESPACE::with_constant;

// The registers hold four vectors of sums for each of a group's queries.
inline constexpr int64_t kMostInGroup = HWY_REGISTERS >= 32 ? 4 : 2;
inline constexpr int64_t kSums = 4;

// Prefetches a forecast a few cache lines at a time, evenly over the work on the tile before it.
class Fetcher {
 public:
  // `work` is the sum of the `bytes` of all the calls to come.
  Fetcher(Forecast& forecast, int64_t work)
      : stripes_(forecast.stripes),
        pace_(std::min(kFullPace, forecast.bytes * kFullPace / std::max<int64_t>(work, 1) + 1)) {
    // It ends on memory that is at hand.
    forecast.stripes[forecast.count] = {reinterpret_cast<const uint8_t*>(&forecast), sizeof forecast, 0, INT64_MAX};
    begin_stripes();
  }

  template <int64_t bytes>
  HWY_INLINE void fetch() {
    for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(at_ + i);
    at_ += (bytes * pace_ + kFullPace - 1) / kFullPace;
    if (HWY_LIKELY(at_ < end_)) return;
    if (--left_ == 0) return ++stripes_, begin_stripes();
    end_ += stripes_->pitch;
    at_ = end_ - stripes_->bytes;
  }

  static void fetch_all(const Forecast& forecast) {
    for (const Stripes& stripes : std::span(forecast.stripes, forecast.count)) {
      for (int64_t row = 0; row < stripes.count; ++row) {
        for (int64_t i = 0; i < stripes.bytes; i += 64) __builtin_prefetch(stripes.first + row * stripes.pitch + i);
      }
    }
  }

 private:
  static constexpr int64_t kFullPace = 256;

  HWY_INLINE void begin_stripes() {
    at_ = stripes_->first;
    end_ = at_ + stripes_->bytes;
    left_ = stripes_->count;
  }

  const Stripes* stripes_;
  const uint8_t *at_, *end_;
  int64_t left_, pace_;
};

// One head's tile, as its groups of queries get it.
struct Visit {
  const Piece& piece;
  const Sight<kMostNarrowQueries>& sight;
  TileRows rows;
  Fetcher& ahead;
  int64_t head, tile;  // the head's place in the bundle, and the tile's first key
};

// Clears the tallies, and calls `absorb(visit)` for each part of a tile, and each head, that the queries see.
HWY_INLINE void walk(std::span<const Piece> bundle, Dtype dtype, const auto& absorb) {
  const Piece& lead = bundle[0];
  const int64_t count = std::ssize(lead.queries), heads = std::ssize(bundle);
  for (const Piece& piece : bundle) {
    for (int64_t query = 0; query < count; ++query) {
      piece.tallies.peak(query) = -INFINITY;
      piece.tallies.total(query) = 0;
      std::fill_n(piece.tallies.sums(query), in_whole_vectors(piece.value_width), 0.0F);
    }
  }
  const int64_t step = keys_at_a_time(lead);
  const int64_t work =
      heads * divided_up(count, kMostInGroup) * step * (lead.key_width + lead.value_width) * bytes_of(dtype);
  const TileReader reader(lead, dtype);
  Sight<kMostNarrowQueries> sight;
  Forecast next, now;
  bool was_foreseen = false;
  for (int64_t first = lead.first_key & -step; first < lead.end_key; first += step) {
    const int64_t tile = first & -kTileKeys;
    foresee(bundle, first + step, first + 2 * step, next);
    Fetcher ahead(next, work);
    bool is_fetched = std::exchange(was_foreseen, false), sees = false;
    for (int64_t head = 0; head < heads; ++head) {
      const Piece& piece = bundle[head];
      if (head == 0 || !std::ranges::equal(piece.views, bundle[head - 1].views)) {
        with_float(piece.dtype, [&]<typename T>(T) HWY_ATTR { sees = sight.look<T>(piece, piece.views, tile); });
        sight.first = std::max(sight.first, first - tile);
        sight.end = std::min(sight.end, first - tile + step);
        sees = sees && sight.first < sight.end;
      }
      if (!sees) continue;
      if (!std::exchange(is_fetched, true)) {
        foresee(bundle, tile + sight.first, tile + sight.end, now);
        Fetcher::fetch_all(now);
      }
      was_foreseen = true;
      const auto [keys, values] = reader.read(piece, first, step);
      absorb(Visit{piece, sight, {keys.from(tile - first), values.from(tile - first)}, ahead, head, tile});
    }
  }
}

// Halves the lanes of both by adding neighbours.
template <class V>
HWY_INLINE V joined(V low, V high) {
  return hn::Add(evens(low, high), odds(low, high));
}

// Calls `put(query, key, dots)` for each vector of keys in sight. Those out of it are stood in for by the nearest
// within it. A Format gives a row's words, of which each query has `words`, in whole vectors.
template <class Format, int64_t count>
HWY_INLINE void take_dots(const Visit& visit, const float* queries, int64_t words, Fetcher& fetcher, const auto& put) {
  using Sums = hn::Vec<typename Format::Products::Sums>;
  const int64_t pitch = in_whole_vectors(words), first = visit.sight.first, last = visit.sight.end - 1;
  const Rows rows = visit.rows.keys;
  for (int64_t first_key = first & -kLanes; first_key <= last; first_key += kLanes) {
    Sums partials[count][kLanes / kSums];
    HWY_UNROLL(1)
    for (int64_t step = 0; step < kLanes / kSums; ++step) {
      uint8_t* keys[kSums];
      Sums sums[count][kSums] = {};
      for (int64_t k = 0; k < kSums; ++k) keys[k] = rows[std::clamp(first_key + step * kSums + k, first, last)];
      for_vectors(words, [&](auto at) UNCANNY_IN_LOOP {
        if constexpr (requires { Format::get(keys[0], at); }) {
          fetcher.fetch<kSums * kLanes * Format::kWordBytes>();
          for (int64_t k = 0; k < kSums; ++k) {
            const Words key = Format::get(keys[k], at);
            for (int64_t q = 0; q < count; ++q) {
              sums[q][k] = Format::Products::add(key, as<uint32_t>(load(queries + q * pitch + at.index)), sums[q][k]);
            }
          }
        }
      });
      for (int64_t q = 0; q < count; ++q) {
        partials[q][step] = joined(joined(sums[q][0], sums[q][1]), joined(sums[q][2], sums[q][3]));
      }
    }
    for (int64_t q = 0; q < count; ++q) {
      for (int64_t left = kLanes / kSums / 2; left != 0; left /= 2) {
        for (int64_t i = 0; i < left; ++i) partials[q][i] = joined(partials[q][2 * i], partials[q][2 * i + 1]);
      }
      put(q, first_key, partials[q][0]);
    }
  }
}

// Turns a query's scores into weights, in the vectors that are in sight. Returns the factor by which the earlier ones
// shrink.
inline HWY_NOINLINE float weigh(const Visit& visit, int64_t query, float* scores) {
  const Floats d;
  const auto& sight = visit.sight;
  const Tallies& tallies = visit.piece.tallies;
  const int64_t first = sight.first & -kLanes, end = sight.end;
  const uint64_t in_sight = bits_between(sight.first, end);
  const Vector old_peak = all(tallies.peak(query));
  Vector peak = old_peak;
  HWY_UNROLL(1)
  for (int64_t key = first; key < end; key += kLanes) {
    const Vector score = load(scores + key);
    const Vector counted = sight.has_penalties
                               ? penalised(score, load(sight.penalties[query] + key))
                               : hn::IfThenElse(lanes::mask_from(d, in_sight >> key), score, minus_infinity());
    store(counted, scores + key);
    peak = lanes::larger(counted, peak);
  }
  peak = hn::MaxOfLanes(d, peak);
  const Vector origin = origin_for(peak);
  Vector total = all(0);
  HWY_UNROLL(1)
  for (int64_t key = first; key < end; key += kLanes) {
    const Vector weight = weight_of(load(scores + key), origin);
    store(weight, scores + key);
    total = hn::Add(total, weight);
  }
  const float rescale = hn::GetLane(weight_of(old_peak, origin));
  tallies.peak(query) = hn::GetLane(peak);
  tallies.total(query) = tallies.total(query) * rescale + hn::ReduceSum(d, total);
  return rescale;
}

}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

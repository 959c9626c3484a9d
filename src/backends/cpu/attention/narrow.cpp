// Attention for a few queries. It is bound by memory, so each tile of keys and values is fetched once for all of them,
// and ahead of its use: the values while the keys are multiplied, and the next keys while the values are.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/narrow.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/attention/tile-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

// The registers hold four vectors of sums for each of a group's queries.
constexpr int64_t kMostInGroup = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr int64_t kSums = 4;

HWY_INLINE void prefetch(const uint8_t* first, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(first + i, 0, 2);
}

// Halves the lanes of both by adding neighbours.
HWY_INLINE Vector joined(Vector low, Vector high) { return hn::Add(evens(low, high), odds(low, high)); }

// One tile of keys, for `count` queries from `first_query` on.
template <typename T, int64_t count>
struct Group {
  const Piece& piece;
  const Tallies& tallies;
  const Sight<kMostNarrowQueries>& sight;
  const float* all_queries;
  int64_t tile, first_query;

  HWY_NOINLINE void absorb() const {
    HWY_ALIGN float weights[count][kTileKeys];
    const int64_t first = sight.first & -kLanes;
    for (int64_t key = first; key < sight.end; key += kLanes) score(key, weights);

    float rescales[count];
    for (int64_t q = 0; q < count; ++q) rescales[q] = weigh(first_query + q, first, weights[q]);

    const size_t width = piece.value_width;
    size_t i = 0;
    for (; i + kSums * kLanes <= width; i += kSums * kLanes) add_values<kSums>(Whole{i}, weights, rescales);
    for (; i + 2 * kLanes <= width; i += 2 * kLanes) add_values<2>(Whole{i}, weights, rescales);
    for (; i < width; i += kLanes) add_values<1>(Part{i, width - i}, weights, rescales);
  }

  // Of one vector of keys. Those out of sight are stood in for by the nearest within it.
  HWY_INLINE void score(int64_t first_key, float (&scores)[count][kTileKeys]) const {
    const int64_t pitch = in_whole_vectors(piece.key_width);
    const float* queries = all_queries + first_query * pitch;
    Vector partials[count][kLanes / kSums];
    HWY_UNROLL(1)
    for (int64_t step = 0; step < kLanes / kSums; ++step) {
      uint8_t* keys[kSums];
      Vector sums[count][kSums] = {};
      for (int64_t k = 0; k < kSums; ++k) {
        const int64_t key = tile + std::clamp(first_key + step * kSums + k, sight.first, sight.end - 1);
        keys[k] = piece.keys[key];
        if (first_query == 0) prefetch(piece.values[key], piece.value_width * sizeof(T));
      }
      for_vectors(piece.key_width, [&](auto at) UNCANNY_IN_LOOP {
        for (int64_t k = 0; k < kSums; ++k) {
          const Vector key = Row<T>(keys[k]).get(at);
          for (int64_t q = 0; q < count; ++q) {
            sums[q][k] = hn::MulAdd(key, load(queries + q * pitch + at.index), sums[q][k]);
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
      store(hn::Mul(partials[q][0], all(piece.scale)), scores[q] + first_key);
    }
  }

  // Turns scores into weights. Returns the factor by which the earlier ones shrink.
  HWY_INLINE float weigh(int64_t query, int64_t first, float* scores) const {
    const Floats d;
    const uint64_t in_sight = bits_between(sight.first, sight.end);
    const Vector old_peak = all(tallies.peak(query));
    Vector peak = old_peak;
    HWY_UNROLL(1)
    for (int64_t key = first; key < sight.end; key += kLanes) {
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
    for (int64_t key = first; key < sight.end; key += kLanes) {
      const Vector weight = weight_of(load(scores + key), origin);
      store(weight, scores + key);
      total = hn::Add(total, weight);
    }
    const float rescale = hn::GetLane(weight_of(old_peak, origin));
    tallies.peak(query) = hn::GetLane(peak);
    tallies.total(query) = tallies.total(query) * rescale + hn::ReduceSum(d, total);
    return rescale;
  }

  template <int64_t vectors>
  HWY_INLINE void add_values(auto at, const float (&weights)[count][kTileKeys], const float* rescales) const {
    Vector sums[count][vectors] = {};
    const Rows values = {piece.values[tile], piece.values.pitch};
    // Where there is nothing to fetch, the values themselves serve.
    const bool fetches = first_query == 0 && tile + kTileKeys < piece.end_key;
    const Rows ahead = fetches ? Rows{piece.keys[tile + kTileKeys], piece.keys.pitch} : values;
    HWY_UNROLL(1)
    for (int64_t key = sight.first, end = sight.end; key < end; ++key) {
      prefetch(ahead[key] + at.index * sizeof(T), vectors * kLanes * sizeof(T));
      for (int64_t v = 0; v < vectors; ++v) {
        const Vector value = Row<T>(values[key] + v * kLanes * sizeof(T)).get(at);
        for (int64_t q = 0; q < count; ++q) sums[q][v] = hn::MulAdd(value, all(weights[q][key]), sums[q][v]);
      }
    }
    for (int64_t q = 0; q < count; ++q) {
      for (int64_t v = 0; v < vectors; ++v) {
        float* earlier = tallies.sums(first_query + q) + at.index + v * kLanes;
        store(hn::MulAdd(load(earlier), all(rescales[q]), sums[q][v]), earlier);
      }
    }
  }
};

template <typename T, int64_t most = kMostInGroup>
HWY_INLINE void absorb(int64_t count, const auto&... members) {
  if (count >= most) return Group<T, most>{members...}.absorb();
  if constexpr (most > 1) absorb<T, most - 1>(count, members...);
}

template <typename T>
void attend_as(const Piece& piece, const Tallies& tallies) {
  const int64_t count = std::ssize(piece.queries), pitch = in_whole_vectors(piece.key_width);
  const Scratch scratch(count * pitch * sizeof(float));
  auto* const queries = scratch.as<float>();
  for (int64_t query = 0; query < count; ++query) {
    widen_row<T>(piece.queries[query], piece.key_width, queries + query * pitch);
    tallies.peak(query) = -INFINITY;
    tallies.total(query) = 0;
    std::fill_n(tallies.sums(query), in_whole_vectors(piece.value_width), 0.0F);
  }
  Sight<kMostNarrowQueries> sight;
  for (int64_t tile = piece.first_key & -kTileKeys; tile < piece.end_key; tile += kTileKeys) {
    if (!sight.look<T>(piece, piece.views, tile)) continue;
    for (int64_t query = 0; query < count; query += kMostInGroup) {
      absorb<T>(count - query, piece, tallies, sight, queries, tile, query);
    }
  }
}

void narrow(const Piece& piece, const Tallies& tallies) {
  with_float(piece.dtype, [&]<typename T>(T) HWY_ATTR { attend_as<T>(piece, tallies); });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(narrow);
void attend_narrow(const Piece& piece, const Tallies& tallies) { HWY_DYNAMIC_DISPATCH(narrow)(piece, tallies); }
}  // namespace uncanny::cpu::attention
#endif

// Attention for a few queries. It is bound by memory, so each tile of keys and values is read once for all of them, and
// the next is prefetched meanwhile, in the order in which it lies.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/narrow.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/attention/tile-inl.h"
#include "backends/cpu/matmul/tile-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

// The registers hold four vectors of sums for each of a group's queries.
constexpr int64_t kMostInGroup = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr int64_t kSums = 4;

// Prefetches rows a few cache lines at a time, and stays at the last.
class Fetcher {
 public:
  Fetcher(const Rows& rows, int64_t first, int64_t end, int64_t bytes)
      : row_(rows[std::min(first, end - 1)]), last_(rows[end - 1]), pitch_(rows.pitch), bytes_(bytes) {}

  template <int64_t bytes>
  HWY_INLINE void fetch() {
    for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(row_ + done_ + i);
    done_ += bytes;
    if (done_ < bytes_) return;
    done_ = 0;
    row_ = std::min(row_ + pitch_, last_);
  }

  void fetch_rows(int64_t count) {
    for (int64_t lines = count * ((bytes_ + 63) / 64); lines != 0; --lines) fetch<64>();
  }

 private:
  const uint8_t *row_, *last_;
  int64_t pitch_, bytes_, done_ = 0;
};

struct Fetchers {
  Fetcher keys, values;
};

// Halves the lanes of both by adding neighbours.
HWY_INLINE Vector joined(Vector low, Vector high) { return hn::Add(evens(low, high), odds(low, high)); }

// One tile of keys, for `count` queries from `first_query` on.
template <typename T, int64_t count>
struct Group {
  const Piece& piece;
  Fetchers& ahead;
  const Sight<kMostNarrowQueries>& sight;
  const float* all_queries;
  int64_t tile, first_query;

  HWY_NOINLINE void absorb() const {
    HWY_ALIGN float weights[count][kTileKeys];
    const int64_t first = sight.first & -kLanes;
    Fetcher keys = ahead.keys, values = ahead.values;  // so that they stay in registers
    for (int64_t key = first; key < sight.end; key += kLanes) score(key, weights, keys);

    float rescales[count];
    for (int64_t q = 0; q < count; ++q) rescales[q] = weigh(first_query + q, first, weights[q]);

    const size_t width = piece.value_width;
    size_t i = 0;
    for (; i + kSums * kLanes <= width; i += kSums * kLanes) add_values<kSums>(Whole{i}, weights, rescales, values);
    for (; i + 2 * kLanes <= width; i += 2 * kLanes) add_values<2>(Whole{i}, weights, rescales, values);
    for (; i < width; i += kLanes) add_values<1>(Part{i, width - i}, weights, rescales, values);
    ahead = {keys, values};
  }

  // Of one vector of keys. Those out of sight are stood in for by the nearest within it.
  HWY_INLINE void score(int64_t first_key, float (&scores)[count][kTileKeys], Fetcher& fetcher) const {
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
      }
      for_vectors(piece.key_width, [&](auto at) UNCANNY_IN_LOOP {
        fetcher.fetch<kSums * kLanes * sizeof(T)>();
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
    const Tallies& tallies = piece.tallies;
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
  HWY_INLINE void add_values(auto at, const float (&weights)[count][kTileKeys], const float* rescales,
                             Fetcher& fetcher) const {
    Vector sums[count][vectors] = {};
    const Rows values = {piece.values[tile], piece.values.pitch};
    HWY_UNROLL(1)
    for (int64_t key = sight.first, end = sight.end; key < end; ++key) {
      fetcher.fetch<vectors * kLanes * sizeof(T)>();
      for (int64_t v = 0; v < vectors; ++v) {
        const Vector value = Row<T>(values[key] + v * kLanes * sizeof(T)).get(at);
        for (int64_t q = 0; q < count; ++q) sums[q][v] = hn::MulAdd(value, all(weights[q][key]), sums[q][v]);
      }
    }
    for (int64_t q = 0; q < count; ++q) {
      for (int64_t v = 0; v < vectors; ++v) {
        float* earlier = piece.tallies.sums(first_query + q) + at.index + v * kLanes;
        store(hn::MulAdd(load(earlier), all(rescales[q]), sums[q][v]), earlier);
      }
    }
  }
};

template <typename T>
void attend_as(std::span<const Piece> bundle) {
  const Piece& lead = bundle[0];
  const int64_t count = std::ssize(lead.queries), pitch = in_whole_vectors(lead.key_width), heads = std::ssize(bundle);
  const Scratch scratch(heads * count * pitch * sizeof(float));
  const auto queries_of = [&](int64_t head) { return scratch.as<float>() + head * count * pitch; };
  for (int64_t head = 0; head < heads; ++head) {
    const Piece& piece = bundle[head];
    for (int64_t query = 0; query < count; ++query) {
      widen_row<T>(piece.queries[query], piece.key_width, queries_of(head) + query * pitch);
      piece.tallies.peak(query) = -INFINITY;
      piece.tallies.total(query) = 0;
      std::fill_n(piece.tallies.sums(query), in_whole_vectors(piece.value_width), 0.0F);
    }
  }
  const auto fetchers_from = [&](int64_t key) {
    const int64_t end = std::min(key + kTileKeys, lead.end_key), size = heads * sizeof(T);
    return Fetchers{{lead.keys, key, end, lead.key_width * size}, {lead.values, key, end, lead.value_width * size}};
  };

  Sight<kMostNarrowQueries> sight;
  bool was_foreseen = false;
  for (int64_t tile = lead.first_key & -kTileKeys; tile < lead.end_key; tile += kTileKeys) {
    Fetchers ahead = fetchers_from(tile + kTileKeys);
    bool is_fetched = std::exchange(was_foreseen, false), sees = false;
    for (int64_t head = 0; head < heads; ++head) {
      const Piece& piece = bundle[head];
      if (head == 0 || !std::ranges::equal(piece.views, bundle[head - 1].views)) {
        sees = sight.look<T>(piece, piece.views, tile);
      }
      if (!sees) continue;
      if (!std::exchange(is_fetched, true)) {
        Fetchers now = fetchers_from(tile + sight.first);
        now.keys.fetch_rows(sight.end - sight.first);
        now.values.fetch_rows(sight.end - sight.first);
      }
      was_foreseen = true;
      for (int64_t query = 0; query < count; query += kMostInGroup) {
        matmul::HWY_NAMESPACE::with_constant<kMostInGroup>(count - query, [&]<int size>() HWY_ATTR {
          Group<T, size>{piece, ahead, sight, queries_of(head), tile, query}.absorb();
        });
      }
    }
  }
}

void narrow(std::span<const Piece> bundle) {
  with_float(bundle[0].dtype, [&]<typename T>(T) HWY_ATTR { attend_as<T>(bundle); });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(narrow);
void attend_narrow(std::span<const Piece> bundle) { HWY_DYNAMIC_DISPATCH(narrow)(bundle); }
}  // namespace uncanny::cpu::attention
#endif

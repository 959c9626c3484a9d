#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/selected/dots/scoring.cpp"
#include "backends/cpu/attention/selected/scoring.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/attention/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

// Here each lane is a key, so that the sum over the heads never works across lanes.
template <int64_t packed>
HWY_NOINLINE void score_panel(const Scoring& scoring, const float* queries, int64_t query_pitch, const float* panel,
                              float* scores, int64_t pitch) {
  const int64_t count = std::ssize(scoring.queries), depth = divided_up(scoring.width, packed);
  Vector totals[kVectors] = {};
  for (int64_t first = 0, left = scoring.group; first < count; first += kRows) {
    Sums sums = {};
    multiply<packed>(queries + first * query_pitch, query_pitch, 1, panel, depth, sums);
    HWY_UNROLL(8)
    for (int64_t r = 0; r < kRows; ++r) {
      if (first + r == count) break;
      for (int64_t v = 0; v < kVectors; ++v) {
        const Vector product = hn::Mul(sums[r][v], all(scoring.scale));
        const Vector term = scoring.shifts == nullptr ? lanes::larger(all(0), product)
                                                      : weight_of(product, all(scoring.shifts[first + r]));
        totals[v] = hn::MulAdd(term, all(scoring.weights[first + r]), totals[v]);
      }
      if (--left != 0) continue;
      for (int64_t v = 0; v < kVectors; ++v) store(std::exchange(totals[v], all(0)), scores + v * kLanes);
      scores += pitch;
      left = scoring.group;
    }
  }
}

template <typename T>
void score_as(const Scoring& scoring, float* scores, int64_t pitch) {
  const int64_t count = std::ssize(scoring.queries), words = words_for<kPacked<T>>(scoring.width);
  const WordRows turner(words);
  const Scratch panel(words * kPanel * sizeof(float)), memory((count + kRows) * turner.pitch * sizeof(float));
  float* queries = memory.as<float>();
  for (int64_t i = 0; i < count; ++i) to_words<T>(scoring.queries[i], scoring.width, queries + i * turner.pitch);
  std::fill_n(queries + count * turner.pitch, kRows * turner.pitch, 0.0F);
  for (int64_t first = 0; first < scoring.key_count; first += kPanel) {
    uint8_t* rows[kPanel];
    const std::span keys(rows, std::min(kPanel, scoring.key_count - first));
    for (int64_t i = 0; i < std::ssize(keys); ++i) keys[i] = scoring.keys[first + i];
    turner.turn<T>(keys, scoring.width, panel.as<float>());
    score_panel<kPacked<T>>(scoring, queries, turner.pitch, panel.as<float>(), scores + first, pitch);
  }
}

// Here each lane is a head, as in attention's gradient. It has room for a panel of them.
struct Heads {
  HWY_ALIGN float weights[kPanel] = {}, weight_gradients[kPanel] = {};
  float *queries, *strips, *sums;
};

template <int64_t packed>
HWY_NOINLINE void differentiate_tile(const WordRows& keys, const WordRows& keys_across, int64_t width, int64_t count,
                                     const float* score_slopes, Heads& heads, KeySums sums) {
  Sight<kPanel> sight;
  sight.first = 0;
  sight.end = count;
  const int64_t end = (count + kRows - 1) & -kRows;
  HWY_ALIGN float slopes[kTileKeys * kPanel], across[kTileKeys / 2 * kPanel];
  take_dots<packed>(keys, width, heads.queries, sight, 1, slopes);
  for (int64_t i = 0; i < kPanel; i += kLanes) {
    Vector gradient = load(heads.weight_gradients + i);
    for (int64_t key = 0; key < end; ++key) {
      const Vector product = load(slopes + key * kPanel + i);
      const Vector slope = hn::IfThenElseZero(hn::Gt(product, all(0)), all(score_slopes[key]));
      gradient = hn::MulAdd(slope, product, gradient);
      store(hn::Mul(slope, load(heads.weights + i)), slopes + key * kPanel + i);
    }
    store(gradient, heads.weight_gradients + i);
  }
  if constexpr (packed == 2) {
    pair_keys(0, end, slopes, across);
    pair_queries(0, end, slopes);
  }
  const Vector ones[kVectors] = {all(1), all(1)};
  add_weighted<packed>(packed == 1 ? keys : keys_across, width, packed == 1 ? slopes : across, sight, ones, heads.sums);
  add_to_keys<packed>(slopes, 0, end, heads.strips, width, 1, sums.first, sums.pitch);
}

template <typename T>
void differentiate_as(const Scoring& scoring, const float* slopes, std::span<uint8_t* const> query_gradients,
                      float* weight_gradients, KeySums sums) {
  constexpr int64_t packed = kPacked<T>;
  const int64_t width = scoring.width, words = words_for<packed>(width), floats = words_for<1>(width);
  const WordRows keys(words), keys_across(packed == 1 ? 0 : floats);
  const Scratch memory((kPanel * (words + floats) + strip_floats<packed>(width)) * sizeof(float));
  for (int64_t first = 0; first < scoring.group; first += kPanel) {
    const int64_t count = std::min(kPanel, scoring.group - first);
    Heads heads = {.queries = memory.as<float>(),
                   .strips = memory.as<float>() + kPanel * (words + floats),
                   .sums = memory.as<float>() + kPanel * words};
    std::copy_n(scoring.weights + first, count, heads.weights);
    std::fill_n(heads.sums, kPanel * floats, 0.0F);
    keys.turn<T>(scoring.queries.subspan(first, count), width, heads.queries);
    to_strips<T>(scoring.queries.subspan(first, count), width, heads.strips);
    for (int64_t tile = 0; tile < scoring.key_count; tile += kTileKeys) {
      const int64_t rows = std::min(kTileKeys, scoring.key_count - tile);
      keys.fill_along<T>(scoring.keys, tile, rows, width);
      if constexpr (packed == 2) keys_across.fill_across<T>(scoring.keys, tile, rows, width);
      differentiate_tile<packed>(keys, keys_across, width, rows, slopes + tile, heads,
                                 {sums.first + tile * sums.pitch, sums.pitch});
    }
    std::copy_n(heads.weight_gradients, count, weight_gradients + first);
    from_panel(heads.sums, count, 0, width, [&](int64_t i, int64_t at, Vector row) HWY_ATTR {
      Row<T>(query_gradients[first + i]).put(Part(at, width - at), row);
    });
  }
}

void score_any(const Scoring& scoring, float* scores, int64_t pitch) {
  with_float(scoring.dtype, [&]<typename T>(T) HWY_ATTR { score_as<T>(scoring, scores, pitch); });
}

void differentiate_any(const Scoring& scoring, const float* slopes, std::span<uint8_t* const> query_gradients,
                       float* weight_gradients, KeySums keys) {
  with_float(scoring.dtype, [&]<typename T>(T) HWY_ATTR {
    differentiate_as<T>(scoring, slopes, query_gradients, weight_gradients, keys);
  });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(score_any);
void score_keys(const Scoring& scoring, float* scores, int64_t pitch) {
  HWY_DYNAMIC_DISPATCH(score_any)(scoring, scores, pitch);
}
HWY_EXPORT(differentiate_any);
void differentiate_scores(const Scoring& scoring, const float* slopes, std::span<uint8_t* const> query_gradients,
                          float* weight_gradients, KeySums keys) {
  HWY_DYNAMIC_DISPATCH(differentiate_any)(scoring, slopes, query_gradients, weight_gradients, keys);
}
}  // namespace uncanny::cpu::attention
#endif

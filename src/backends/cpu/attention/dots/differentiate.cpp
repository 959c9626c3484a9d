// The gradient of attention, for a panel of queries and a tile of keys at a time. The weights are computed again from
// each query's peak and total. A score's slope is the gradient with respect to it.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/dots/differentiate.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/attention/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

struct Panel {
  // Lanes without a query have 0 in all three, and so weights of 0.
  HWY_ALIGN float origins[kPanel] = {}, reciprocals[kPanel] = {}, alignments[kPanel] = {};
  float *queries, *gradients;  // of the results
  float *query_strips, *gradient_strips;
  float* sums;
  std::span<const View> views;
  std::span<Feedback> feedback;
};

struct Tile {
  WordRows keys, values, keys_across;
};

template <int64_t packed>
struct Step {
  const Piece& piece;
  float kept_scale;
  const Tile& tile;
  const Sight<kPanel>& sight;
  const Panel& panel;
  int64_t first_key;

  HWY_NOINLINE void take(KeySums keys, KeySums values) const {
    const int64_t first = sight.first & -kRows, end = (sight.end + kRows - 1) & -kRows;
    HWY_ALIGN float weights[kTileKeys * kPanel], slopes[kTileKeys * kPanel], across[kTileKeys / 2 * kPanel];
    score<packed>(piece, tile.keys, panel.queries, sight, std::ssize(panel.views), weights);
    hide_rest(sight, first, end, weights);
    take_dots<packed>(tile.values, piece.value_width, panel.gradients, sight, kept_scale, slopes);
    piece.kept.empty() ? weigh(KeepsAll(), first, end, weights, slopes)
                       : weigh(Kept(piece, panel.views, first_key), first, end, weights, slopes);
    if (panel.feedback[0].score_gradients != nullptr) write_slopes(slopes);
    if constexpr (packed == 2) {
      pair_keys(first, end, slopes, across);
      pair_queries(first, end, slopes);
      pair_queries(first, end, weights);
    }

    const Vector ones[kVectors] = {all(1), all(1)};
    add_weighted<packed>(packed == 1 ? tile.keys : tile.keys_across, piece.key_width, packed == 1 ? slopes : across,
                         sight, ones, panel.sums);
    add_to_keys<packed>(slopes, first, end, panel.query_strips, piece.key_width, piece.scale,
                        keys.first + first_key * keys.pitch, keys.pitch);
    add_to_keys<packed>(weights, first, end, panel.gradient_strips, piece.value_width, kept_scale,
                        values.first + first_key * values.pitch, values.pitch);
  }

  // Turns scores into the weights that are kept, and the weights' gradients into slopes.
  HWY_INLINE void weigh(const auto& kept, int64_t first, int64_t end, float* weights, float* slopes) const {
    for (int64_t v = 0; v < kVectors; ++v) {
      const Vector origin = load(panel.origins + v * kLanes), reciprocal = load(panel.reciprocals + v * kLanes);
      const Vector alignment = load(panel.alignments + v * kLanes);
      HWY_UNROLL(2)
      for (int64_t key = first; key < end; ++key) {
        const int64_t i = key * kPanel + v * kLanes;
        // A score's rounding may differ from the one that gave the peak.
        const Vector weight = hn::Mul(weight_of(lanes::smaller(origin, load(weights + i)), origin), reciprocal);
        store(hn::Mul(weight, hn::Sub(kept(key, v, load(slopes + i)), alignment)), slopes + i);
        store(kept(key, v, weight), weights + i);
      }
    }
  }

  HWY_NOINLINE void write_slopes(const float* slopes) const {
    from_panel(
        slopes, std::ssize(panel.views), sight.first, sight.end, [&](int64_t i, int64_t at, Vector row) HWY_ATTR {
          const Vector seen = hn::IfThenZeroElse(hn::FirstN(Floats(), std::max<int64_t>(sight.first - at, 0)), row);
          Row<float>(panel.feedback[i].score_gradients).put(Part(first_key + at, sight.end - at), seen);
        });
  }
};

template <typename T>
HWY_NOINLINE void prepare(const Piece& piece, const Tile& tile, std::span<uint8_t* const> queries, Panel& panel) {
  uint8_t* rows[kPanel];
  const std::span gradients(rows, queries.size());
  for (size_t i = 0; i < queries.size(); ++i) {
    Feedback& own = panel.feedback[i];
    Vector products = all(0);
    for_vectors(piece.value_width, [&](auto at) UNCANNY_IN_LOOP {
      products = hn::MulAdd(Row<T>(own.result).get(at), Row<T>(own.result_gradient).get(at), products);
    });
    panel.alignments[i] = own.alignment = hn::ReduceSum(Floats(), products);
    panel.origins[i] = own.peak == -INFINITY ? 0 : own.peak;
    panel.reciprocals[i] = own.total == 0 ? 0 : 1 / own.total;
    gradients[i] = own.result_gradient;
  }
  tile.keys.turn<T>(queries, piece.key_width, panel.queries);
  tile.values.turn<T>(gradients, piece.value_width, panel.gradients);
  to_strips<T>(queries, piece.key_width, panel.query_strips);
  to_strips<T>(gradients, piece.value_width, panel.gradient_strips);
}

template <typename T>
void differentiate_as(const Piece& piece, float kept_scale, std::span<Feedback> feedback, KeySums keys,
                      KeySums values) {
  constexpr int64_t packed = kPacked<T>;
  const int64_t queries = std::ssize(piece.queries), panel_count = divided_up(queries, kPanel);
  const int64_t key_words = words_for<packed>(piece.key_width), value_words = words_for<packed>(piece.value_width);
  const int64_t key_floats = words_for<1>(piece.key_width);
  const Tile tile = {WordRows(key_words), WordRows(value_words), WordRows(packed == 1 ? 0 : key_floats)};

  const int64_t key_strips = strip_floats<packed>(piece.key_width),
                value_strips = strip_floats<packed>(piece.value_width);
  const int64_t panel_floats = kPanel * (key_words + value_words + key_floats) + key_strips + value_strips;
  const Scratch memory(panel_count * panel_floats * sizeof(float));
  Panel panels[kMostGradientQueries / kPanel];
  for (int64_t p = 0; p < panel_count; ++p) {
    Panel& panel = panels[p];
    const int64_t count = std::min(kPanel, queries - p * kPanel);
    panel.views = piece.views.subspan(p * kPanel, count);
    panel.feedback = feedback.subspan(p * kPanel, count);
    panel.queries = memory.as<float>() + p * panel_floats;
    panel.gradients = panel.queries + kPanel * key_words;
    panel.query_strips = panel.gradients + kPanel * value_words;
    panel.gradient_strips = panel.query_strips + key_strips;
    panel.sums = panel.gradient_strips + value_strips;
    std::fill_n(panel.sums, kPanel * key_floats, 0.0F);
    prepare<T>(piece, tile, piece.queries.subspan(p * kPanel, count), panel);
  }

  Sight<kPanel> sight;
  for (int64_t first_key = piece.first_key & -kTileKeys; first_key < piece.end_key; first_key += kTileKeys) {
    bool is_filled = false;
    for (const Panel& panel : std::span(panels, panel_count)) {
      if (!sight.look<T>(piece, panel.views, first_key)) continue;
      if (!std::exchange(is_filled, true)) {
        const int64_t count = std::min(kTileKeys, piece.end_key - first_key);
        tile.keys.fill_along<T>(piece.keys, first_key, count, piece.key_width);
        tile.values.fill_along<T>(piece.values, first_key, count, piece.value_width);
        if constexpr (packed == 2) tile.keys_across.fill_across<T>(piece.keys, first_key, count, piece.key_width);
      }
      Step<packed>{piece, kept_scale, tile, sight, panel, first_key}.take(keys, values);
    }
  }
  for (const Panel& panel : std::span(panels, panel_count)) {
    from_panel(
        panel.sums, std::ssize(panel.views), 0, piece.key_width, [&](int64_t i, int64_t at, Vector row) HWY_ATTR {
          Row<T>(panel.feedback[i].query_gradient).put(Part(at, piece.key_width - at), hn::Mul(row, all(piece.scale)));
        });
  }
}

void differentiate(const Piece& piece, float kept_scale, std::span<Feedback> feedback, KeySums keys, KeySums values) {
  with_float(piece.dtype,
             [&]<typename T>(T) HWY_ATTR { differentiate_as<T>(piece, kept_scale, feedback, keys, values); });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(differentiate);
void differentiate(const Piece& piece, float kept_scale, std::span<Feedback> feedback, KeySums keys, KeySums values) {
  HWY_DYNAMIC_DISPATCH(differentiate)(piece, kept_scale, feedback, keys, values);
}
}  // namespace uncanny::cpu::attention
#endif

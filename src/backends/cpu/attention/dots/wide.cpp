// Attention for many queries, which go in panels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/dots/wide.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/attention/cache.h"
#include "backends/cpu/attention/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

// The words of a key run along its width, and those of the values across keys.
struct Tile {
  WordRows keys, values;
};

// Its matrices have a row of kPanel lanes for each word of the queries, and for each element of the sums.
struct Panel {
  Vector peak[kVectors], total[kVectors];
  float *queries, *sums;
  std::span<const View> views;
};

template <int64_t packed>
struct Step {
  const Piece& piece;
  const Tile& tile;
  const Sight<kPanel>& sight;
  Panel& panel;
  int64_t first_key;

  HWY_NOINLINE void absorb() const {
    HWY_ALIGN float scores[kTileKeys * kPanel];
    Vector rescales[kVectors];
    score<packed>(piece, tile.keys, panel.queries, sight, std::ssize(panel.views), scores);
    piece.kept.empty() ? weigh(scores, KeepsAll(), rescales)
                       : weigh(scores, Kept(piece, panel.views, first_key), rescales);
    add_weighted<packed>(tile.values, piece.value_width, scores, sight, rescales, panel.sums);
  }

  // Turns the scores into words of weights, and gives the factors by which the earlier ones shrink.
  HWY_INLINE void weigh(float* scores, const auto& kept, Vector (&rescales)[kVectors]) const {
    const int64_t first = sight.first & -packed, end = (sight.end + packed - 1) & -packed;
    hide_rest(sight, first, end, scores);
    for (int64_t v = 0; v < kVectors; ++v) {
      float* column = scores + v * kLanes;
      Vector peak = panel.peak[v], total = all(0);
      for (int64_t key = first; key < end; ++key) peak = lanes::larger(load(column + key * kPanel), peak);
      const Vector origin = origin_for(peak);
      const auto weight = [&](int64_t key) UNCANNY_IN_LOOP {
        const Vector exact = weight_of(load(column + key * kPanel), origin);
        total = hn::Add(total, exact);
        return kept(key, v, exact);
      };
      HWY_UNROLL(2)
      for (int64_t word = first / packed; word < end / packed; ++word) {
        const Vector low = weight(word * packed);
        store(packed == 1 ? low : rounded_pair(low, weight(word * packed + 1)), column + word * kPanel);
      }
      rescales[v] = weight_of(panel.peak[v], origin);
      panel.peak[v] = peak;
      panel.total[v] = hn::MulAdd(panel.total[v], rescales[v], total);
    }
  }
};

HWY_NOINLINE void write_tallies(const Panel& panel, int64_t value_width, const Tallies& tallies, int64_t first_query) {
  for (int64_t i = 0; i < std::ssize(panel.views); ++i) {
    tallies.peak(first_query + i) = hn::ExtractLane(panel.peak[i / kLanes], i % kLanes);
    tallies.total(first_query + i) = hn::ExtractLane(panel.total[i / kLanes], i % kLanes);
  }
  from_panel(panel.sums, std::ssize(panel.views), 0, value_width,
             [&](int64_t i, int64_t at, Vector row)
                 UNCANNY_IN_LOOP { store(row, tallies.sums(first_query + i) + at); });
}

template <typename T>
void attend_as(const Piece& piece) {
  const int64_t queries = std::ssize(piece.queries), panel_count = (queries + kPanel - 1) / kPanel;
  const int64_t key_words = words_for<kPacked<T>>(piece.key_width), value_words = words_for<1>(piece.value_width);
  const Tile tile = {WordRows(key_words), WordRows(value_words)};

  const Scratch panel_memory(panel_count * kPanel * (key_words + value_words) * sizeof(float));
  Panel panels[kMostWideQueries / kPanel];
  for (int64_t p = 0; p < panel_count; ++p) {
    Panel& panel = panels[p];
    const int64_t count = std::min(kPanel, queries - p * kPanel);
    panel.views = piece.views.subspan(p * kPanel, count);
    panel.queries = panel_memory.as<float>() + p * kPanel * (key_words + value_words);
    panel.sums = panel.queries + kPanel * key_words;
    std::ranges::fill(panel.peak, minus_infinity());
    std::ranges::fill(panel.total, all(0));
    std::fill_n(panel.sums, kPanel * value_words, 0.0F);
    tile.keys.turn<T>(piece.queries.subspan(p * kPanel, count), piece.key_width, panel.queries);
  }

  const TileReader reader(piece, piece.dtype);
  Sight<kPanel> sight;
  for (int64_t first_key = piece.first_key & -kTileKeys; first_key < piece.end_key; first_key += kTileKeys) {
    bool is_filled = false;
    for (Panel& panel : std::span(panels, panel_count)) {
      if (!sight.look<T>(piece, panel.views, first_key)) continue;
      if (!std::exchange(is_filled, true)) {
        const int64_t count = std::min(kTileKeys, piece.end_key - first_key);
        const TileRows rows = reader.read(piece, first_key);
        tile.keys.fill_along<T>(rows.keys, 0, count, piece.key_width);
        tile.values.fill_across<T>(rows.values, 0, count, piece.value_width);
      }
      Step<kPacked<T>>{piece, tile, sight, panel, first_key}.absorb();
    }
  }
  for (int64_t p = 0; p < panel_count; ++p) write_tallies(panels[p], piece.value_width, piece.tallies, p * kPanel);
}

void wide(const Piece& piece) {
  with_float(piece.dtype, [&]<typename T>(T) HWY_ATTR { attend_as<T>(piece); });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(wide);
void attend_wide(const Piece& piece) { HWY_DYNAMIC_DISPATCH(wide)(piece); }
}  // namespace uncanny::cpu::attention
#endif

// Attention for many queries. They go in panels, one to a lane, so the softmax never works across lanes, and keys and
// values are never transposed: both products broadcast their elements, a word at a time. A word is a float, or two
// bfloat16 where the CPU multiplies those.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/dots/wide.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/attention/tile-inl.h"
#include "backends/cpu/matmul/tile-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

using lanes::as;

// The registers hold the sums of kRows rows of a panel.
constexpr int64_t kVectors = 2;
constexpr int64_t kPanel = kVectors * kLanes;
constexpr int64_t kRows = HWY_REGISTERS >= 32 ? 8 : 4;

// The elements of a word.
template <typename T>
constexpr int64_t kPacked = std::is_same_v<T, BF16> && lanes::Bfloat16Words::kParts == 1 ? 2 : 1;

using Sums = Vector[kRows][kVectors];

// Adds the product of kRows rows of words and a panel. Unlike matmul::Tile, it can read those rows down a column.
template <int64_t packed>
HWY_INLINE void multiply(const float* rows, int64_t row_step, int64_t depth_step, const float* panel, int64_t depth,
                         Sums& sums) {
  using Products = std::conditional_t<packed == 2, lanes::Bfloat16Products, lanes::FloatProducts>;
  HWY_UNROLL(2)
  for (int64_t i = 0; i < depth; ++i, rows += depth_step, panel += kPanel) {
    HWY_UNROLL(8)
    for (int64_t r = 0; r < kRows; ++r) {
      const auto word = as<uint32_t>(all(rows[r * row_step]));
      for (int64_t v = 0; v < kVectors; ++v) {
        sums[r][v] = Products::add(word, as<uint32_t>(load(panel + v * kLanes)), sums[r][v]);
      }
    }
  }
}

// Transposes the square whose rows `get` gives, and hands its new rows to `put`.
HWY_INLINE void transpose(const auto& get, const auto& put) {
  lanes::Words square[kLanes];
  for (int64_t i = 0; i < kLanes; ++i) square[i] = as<uint32_t>(get(i));
  matmul::HWY_NAMESPACE::transpose(square);
  for (int64_t i = 0; i < kLanes; ++i) put(i, as<float>(square[i]));
}

// From a row for each query to a panel. Lanes past `count` repeat the last query.
HWY_NOINLINE void to_panel(const float* const* rows, int64_t count, int64_t first, int64_t end, float* panel) {
  for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
    for (int64_t at = first & -kLanes; at < end; at += kLanes) {
      transpose([&](int64_t i) UNCANNY_IN_LOOP { return load(rows[std::min(lane + i, count - 1)] + at); },
                [&](int64_t i, Vector row) UNCANNY_IN_LOOP { store(row, panel + (at + i) * kPanel + lane); });
    }
  }
}

// Takes the upper halves of two vectors' lanes.
HWY_INLINE Vector paired(Vector first, Vector second) {
  return as<float>(hn::OddEven(as<uint16_t>(second), as<uint16_t>(hn::ShiftRight<16>(as<uint32_t>(first)))));
}

// Fills the last vector up with zeros.
template <typename T>
HWY_INLINE void to_words(uint8_t* row, int64_t length, float* words) {
  if constexpr (kPacked<T> == 1) return widen_row<T>(row, length, words);
  const hn::ScalableTag<uint16_t> d;
  const auto* halves = reinterpret_cast<const uint16_t*>(row);
  int64_t i = 0;
  for (; i + 2 * kLanes <= length; i += 2 * kLanes) store(as<float>(hn::LoadU(d, halves + i)), words + i / 2);
  if (i < length) store(as<float>(hn::LoadN(d, halves + i, length - i)), words + i / 2);
}

// A tile of keys and values, as words. Those of a key run along its width, and those of the values across keys.
struct Tile {
  template <typename T>
  HWY_NOINLINE void fill(const Piece& piece, int64_t tile) const {
    const int64_t count = std::min(kTileKeys, piece.end_key - tile);
    for (int64_t key = 0; key < count; ++key) {
      to_words<T>(piece.keys[tile + key], piece.key_width, keys + key * key_pitch);
    }
    for (int64_t key = 0; key < count; key += kPacked<T>) {
      float* words = values + key / kPacked<T> * value_pitch;
      for_vectors(piece.value_width, [&](auto at) UNCANNY_IN_LOOP {
        Vector value = Row<T>(piece.values[tile + key]).get(at);
        if constexpr (kPacked<T> == 2) {
          value = paired(value, key + 1 < count ? Row<T>(piece.values[tile + key + 1]).get(at) : all(0));
        }
        store(value, words + at.index);
      });
    }
    // The products take whole steps of rows.
    std::fill_n(keys + count * key_pitch, (-count & (kRows - 1)) * key_pitch, 0.0F);
  }

  float *keys, *values;
  int64_t key_pitch, value_pitch;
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

  HWY_NOINLINE void absorb() const {
    HWY_ALIGN float scores[kTileKeys * kPanel];
    Vector rescales[kVectors];
    score(scores);
    weigh(scores, rescales);
    add_values(scores, rescales);
  }

  HWY_INLINE void score(float* scores) const {
    const int64_t depth = (piece.key_width + packed - 1) / packed;
    for (int64_t key = sight.first & -kRows; key < sight.end; key += kRows) {
      Sums sums = {};
      multiply<packed>(tile.keys + key * tile.key_pitch, tile.key_pitch, 1, panel.queries, depth, sums);
      for (int64_t r = 0; r < kRows; ++r) {
        for (int64_t v = 0; v < kVectors; ++v) {
          store(hn::Mul(sums[r][v], all(piece.scale)), scores + (key + r) * kPanel + v * kLanes);
        }
      }
    }
    if (!sight.has_penalties) return;
    HWY_ALIGN float penalties[kTileKeys * kPanel];
    to_panel(sight.penalties, std::ssize(panel.views), sight.first, sight.end, penalties);
    for (int64_t i = sight.first * kPanel, end = sight.end * kPanel; i < end; i += kLanes) {
      store(penalised(load(scores + i), load(penalties + i)), scores + i);
    }
  }

  // Turns the scores into words of weights, and gives the factors by which the earlier ones shrink.
  HWY_INLINE void weigh(float* scores, Vector (&rescales)[kVectors]) const {
    const int64_t first = sight.first & -packed, end = (sight.end + packed - 1) & -packed;
    std::fill(scores + first * kPanel, scores + sight.first * kPanel, -INFINITY);
    std::fill(scores + sight.end * kPanel, scores + end * kPanel, -INFINITY);
    for (int64_t v = 0; v < kVectors; ++v) {
      float* column = scores + v * kLanes;
      Vector peak = panel.peak[v], total = all(0);
      for (int64_t key = first; key < end; ++key) peak = lanes::larger(load(column + key * kPanel), peak);
      const Vector origin = origin_for(peak);
      const auto weight = [&](int64_t key) UNCANNY_IN_LOOP {
        const Vector exact = weight_of(load(column + key * kPanel), origin);
        total = hn::Add(total, exact);
        // Half of bfloat16's last place, since `paired` truncates.
        return packed == 1 ? exact : as<float>(hn::Add(as<uint32_t>(exact), hn::Set(lanes::WordTag(), 0x8000)));
      };
      HWY_UNROLL(2)
      for (int64_t word = first / packed; word < end / packed; ++word) {
        const Vector low = weight(word * packed);
        store(packed == 1 ? low : paired(low, weight(word * packed + 1)), column + word * kPanel);
      }
      rescales[v] = weight_of(panel.peak[v], origin);
      panel.peak[v] = peak;
      panel.total[v] = hn::MulAdd(panel.total[v], rescales[v], total);
    }
  }

  HWY_INLINE void add_values(const float* weights, const Vector (&rescales)[kVectors]) const {
    const int64_t first = sight.first / packed, depth = (sight.end + packed - 1) / packed - first;
    for (int64_t column = 0; column < piece.value_width; column += kRows) {
      Sums sums = {};
      const float* values = tile.values + first * tile.value_pitch + column;
      multiply<packed>(values, 1, tile.value_pitch, weights + first * kPanel, depth, sums);
      float* earlier = panel.sums + column * kPanel;
      for (int64_t r = 0; r < kRows; ++r) {
        for (int64_t v = 0; v < kVectors; ++v, earlier += kLanes) {
          store(hn::MulAdd(load(earlier), rescales[v], sums[r][v]), earlier);
        }
      }
    }
  }
};

HWY_NOINLINE void write_tallies(const Panel& panel, int64_t value_width, const Tallies& tallies, int64_t first_query) {
  for (int64_t lane = 0; lane < std::ssize(panel.views); lane += kLanes) {
    const int64_t first = first_query + lane, count = std::min(kLanes, std::ssize(panel.views) - lane);
    for (int64_t i = 0; i < count; ++i) {
      tallies.peak(first + i) = hn::ExtractLane(panel.peak[lane / kLanes], i);
      tallies.total(first + i) = hn::ExtractLane(panel.total[lane / kLanes], i);
    }
    for (int64_t at = 0; at < value_width; at += kLanes) {
      transpose([&](int64_t i) UNCANNY_IN_LOOP { return load(panel.sums + (at + i) * kPanel + lane); },
                [&](int64_t i, Vector row) UNCANNY_IN_LOOP {
                  if (i < count) store(row, tallies.sums(first + i) + at);
                });
    }
  }
}

template <typename T>
void attend_as(const Piece& piece) {
  const int64_t queries = std::ssize(piece.queries), panel_count = (queries + kPanel - 1) / kPanel;
  const int64_t key_words = in_whole_vectors((piece.key_width + kPacked<T> - 1) / kPacked<T>);
  const int64_t value_words = in_whole_vectors(piece.value_width);
  // An odd number of vectors spreads a tile's rows over the cache's sets.
  const int64_t key_pitch = key_words | kLanes, value_pitch = value_words | kLanes;
  const Scratch tile_memory(kTileKeys * (key_pitch + value_pitch) * sizeof(float));
  const Tile tile = {tile_memory.as<float>(), tile_memory.as<float>() + kTileKeys * key_pitch, key_pitch, value_pitch};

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
    float* rows[kPanel];
    for (int64_t i = 0; i < count; ++i) {
      rows[i] = tile.keys + i * key_pitch;
      to_words<T>(piece.queries[p * kPanel + i], piece.key_width, rows[i]);
    }
    to_panel(rows, count, 0, key_words, panel.queries);
  }

  Sight<kPanel> sight;
  for (int64_t first_key = piece.first_key & -kTileKeys; first_key < piece.end_key; first_key += kTileKeys) {
    bool is_filled = false;
    for (Panel& panel : std::span(panels, panel_count)) {
      if (!sight.look<T>(piece, panel.views, first_key)) continue;
      if (!std::exchange(is_filled, true)) tile.fill<T>(piece, first_key);
      Step<kPacked<T>>{piece, tile, sight, panel}.absorb();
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

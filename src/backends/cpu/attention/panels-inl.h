// What attention for many queries shares with its gradient. Queries go in panels, one to a lane, so the softmax never
// works across lanes, and keys and values are never transposed: products broadcast their elements, a word at a time. A
// word is a float, or two bfloat16 where the CPU multiplies those.
#if defined(UNCANNY_CPU_ATTENTION_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_ATTENTION_PANELS_INL_H
#undef UNCANNY_CPU_ATTENTION_PANELS_INL_H
#else
#define UNCANNY_CPU_ATTENTION_PANELS_INL_H
#endif

#include <cstring>

#include "backends/cpu/attention/tile-inl.h"
#include "backends/cpu/matmul/tile-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {

using lanes::as;

// The registers hold the sums of kRows rows of a panel.
inline constexpr int64_t kVectors = 2;
inline constexpr int64_t kPanel = kVectors * kLanes;
inline constexpr int64_t kRows = HWY_REGISTERS >= 32 ? 8 : 4;

// The elements of a word.
template <typename T>
inline constexpr int64_t kPacked = std::is_same_v<T, BF16> && lanes::Bfloat16Words::kParts == 1 ? 2 : 1;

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
inline HWY_NOINLINE void to_panel(const float* const* rows, int64_t count, int64_t first, int64_t end, float* panel) {
  for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
    for (int64_t at = first & -kLanes; at < end; at += kLanes) {
      transpose([&](int64_t i) UNCANNY_IN_LOOP { return load(rows[std::min(lane + i, count - 1)] + at); },
                [&](int64_t i, Vector row) UNCANNY_IN_LOOP { store(row, panel + (at + i) * kPanel + lane); });
    }
  }
}

// The other way: calls `put(query, at, vector)` for the rows from `first` to `end`, in whole vectors.
HWY_INLINE void from_panel(const float* panel, int64_t count, int64_t first, int64_t end, const auto& put) {
  for (int64_t lane = 0; lane < count; lane += kLanes) {
    for (int64_t at = first & -kLanes; at < end; at += kLanes) {
      HWY_ALIGN float square[kLanes][kLanes];
      transpose([&](int64_t i) UNCANNY_IN_LOOP { return load(panel + (at + i) * kPanel + lane); },
                [&](int64_t i, Vector row) UNCANNY_IN_LOOP { store(row, square[i]); });
      HWY_UNROLL(1)
      for (int64_t i = 0; i < std::min(kLanes, count - lane); ++i) put(lane + i, at, load(square[i]));
    }
  }
}

// Takes the upper halves of two vectors' lanes.
HWY_INLINE Vector paired(Vector first, Vector second) {
  return as<float>(hn::OddEven(as<uint16_t>(second), as<uint16_t>(hn::ShiftRight<16>(as<uint32_t>(first)))));
}

HWY_INLINE Vector rounded_pair(Vector first, Vector second) {
  const auto half_place = hn::Set(lanes::WordTag(), 0x8000);
  return paired(as<float>(hn::Add(as<uint32_t>(first), half_place)),
                as<float>(hn::Add(as<uint32_t>(second), half_place)));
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

// In whole vectors, and whole steps of rows.
template <int64_t packed>
constexpr int64_t words_for(int64_t width) {
  constexpr int64_t kUnit = std::max(kLanes, kRows);
  return ((width + packed - 1) / packed + kUnit - 1) & -kUnit;
}

// A tile of keys or of values, as words.
class WordRows {
 public:
  // An odd number of vectors spreads the rows over the cache's sets.
  explicit WordRows(int64_t words) : pitch(words | kLanes), memory_(kTileKeys * pitch * sizeof(float)) {}

  float* operator[](int64_t row) const { return memory_.as<float>() + row * pitch; }

  // A word holds neighbours along the width. The products take whole steps of rows.
  template <typename T>
  HWY_NOINLINE void fill_along(Rows rows, int64_t first, int64_t count, int64_t width) const {
    for (int64_t i = 0; i < count; ++i) to_words<T>(rows[first + i], width, (*this)[i]);
    std::fill_n((*this)[count], (-count & (kRows - 1)) * pitch, 0.0F);
  }

  // A word holds the elements of neighbouring rows.
  template <typename T>
  HWY_NOINLINE void fill_across(Rows rows, int64_t first, int64_t count, int64_t width) const {
    for (int64_t i = 0; i < count; i += kPacked<T>) {
      float* words = (*this)[i / kPacked<T>];
      for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
        Vector value = Row<T>(rows[first + i]).get(at);
        if constexpr (kPacked<T> == 2)
          value = paired(value, i + 1 < count ? Row<T>(rows[first + i + 1]).get(at) : all(0));
        store(value, words + at.index);
      });
    }
  }

  // Makes a panel of some queries' rows, by way of this tile's memory.
  template <typename T>
  HWY_NOINLINE void turn(std::span<uint8_t* const> rows, int64_t width, float* panel) const {
    float* words[kPanel];
    for (int64_t i = 0; i < std::ssize(rows); ++i) to_words<T>(rows[i], width, words[i] = (*this)[i]);
    to_panel(words, std::ssize(rows), 0, (width + kPacked<T> - 1) / kPacked<T>, panel);
  }

  const int64_t pitch;

 private:
  Scratch memory_;
};

// Gives a row of the panel's dot products, times `scale`, for each key in sight and for the rest of their steps.
template <int64_t packed>
HWY_NOINLINE void take_dots(const WordRows& tile, int64_t width, const float* panel, const Sight<kPanel>& sight,
                            float scale, float* dots) {
  const int64_t depth = (width + packed - 1) / packed;
  for (int64_t key = sight.first & -kRows, end = sight.end; key < end; key += kRows) {
    Sums sums = {};
    multiply<packed>(tile[key], tile.pitch, 1, panel, depth, sums);
    for (int64_t r = 0; r < kRows; ++r) {
      for (int64_t v = 0; v < kVectors; ++v)
        store(hn::Mul(sums[r][v], all(scale)), dots + (key + r) * kPanel + v * kLanes);
    }
  }
}

template <int64_t packed>
HWY_INLINE void score(const Piece& piece, const WordRows& keys, const float* queries, const Sight<kPanel>& sight,
                      int64_t count, float* scores) {
  take_dots<packed>(keys, piece.key_width, queries, sight, piece.scale, scores);
  if (!sight.has_penalties) return;
  HWY_ALIGN float penalties[kTileKeys * kPanel];
  to_panel(sight.penalties, count, sight.first, sight.end, penalties);
  for (int64_t i = sight.first * kPanel, end = sight.end * kPanel; i < end; i += kLanes) {
    store(penalised(load(scores + i), load(penalties + i)), scores + i);
  }
}

// Hides the keys from `first` to `end` that are out of sight.
HWY_INLINE void hide_rest(const Sight<kPanel>& sight, int64_t first, int64_t end, float* scores) {
  std::fill(scores + first * kPanel, scores + sight.first * kPanel, -INFINITY);
  std::fill(scores + sight.end * kPanel, scores + end * kPanel, -INFINITY);
}

// Rescales a panel's sums, and adds the tile's rows, each by its weights. Words of both run across keys.
template <int64_t packed>
HWY_NOINLINE void add_weighted(const WordRows& tile, int64_t width, const float* weights, const Sight<kPanel>& sight,
                               const Vector (&rescales)[kVectors], float* earlier) {
  const int64_t first = sight.first / packed, depth = (sight.end + packed - 1) / packed - first;
  for (int64_t column = 0; column < width; column += kRows) {
    Sums sums = {};
    multiply<packed>(tile[first] + column, 1, tile.pitch, weights + first * kPanel, depth, sums);
    for (int64_t r = 0; r < kRows; ++r) {
      for (int64_t v = 0; v < kVectors; ++v, earlier += kLanes) {
        store(hn::MulAdd(load(earlier), rescales[v], sums[r][v]), earlier);
      }
    }
  }
}

// Each of these two takes a vector of a panel's numbers for one key of a tile, and zeroes those that are dropped.
struct KeepsAll {
  HWY_INLINE Vector operator()(int64_t /*key*/, int64_t /*vector*/, Vector values) const { return values; }
};

class Kept {
 public:
  HWY_NOINLINE Kept(const Piece& piece, std::span<const View> views, int64_t tile) {
    for (size_t i = 0; i < views.size(); ++i) {
      const auto bit = static_cast<size_t>(views[i].first_kept + tile);
      const uint8_t* from = piece.kept.data() + bit / 8;
      const size_t rest = piece.kept.size() - bit / 8;
      unsigned __int128 bits = 0;
      rest >= sizeof bits ? std::memcpy(&bits, from, sizeof bits) : std::memcpy(&bits, from, rest);
      bits >>= bit % 8;
      halves_[0][i] = static_cast<uint32_t>(bits);
      halves_[1][i] = static_cast<uint32_t>(bits >> 32);
    }
  }

  HWY_INLINE Vector operator()(int64_t key, int64_t vector, Vector values) const {
    const lanes::WordTag d;
    const auto is_kept = hn::TestBit(hn::Load(d, halves_[key >> 5] + vector * kLanes), hn::Set(d, 1U << (key & 31)));
    return hn::IfThenElseZero(hn::RebindMask(Floats(), is_kept), values);
  }

 private:
  HWY_ALIGN uint32_t halves_[2][kPanel] = {};
};

}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

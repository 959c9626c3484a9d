// Attention for a few queries, where floats would not keep up with memory. A word is two 16-bit numbers: neighbours
// along a key, or one element of two neighbouring values.
//
// An integer cache is multiplied as it is, and its scales go to the queries, the weights or the sums. Each query, and
// each tile of its weights, is rounded to 15 bits below its largest number.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/dots/pairs.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "backends/cpu/attention/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

using Shorts = hn::ScalableTag<int16_t>;

constexpr int64_t kWidthUnit = 32;
constexpr int64_t kMostIntegerWidth = 512;  // a wider dot product could overflow

struct Integers {
  using Products = lanes::Int16Products;
  static constexpr int64_t kWordBytes = 2;
  static HWY_INLINE Words get(const uint8_t* row, Whole at) {
    return as<uint32_t>(hn::PromoteTo(Shorts(), lanes::load(hn::Rebind<int8_t, Shorts>(), row, 2 * at.index)));
  }
};

struct Bfloat16s {
  using Products = lanes::Bfloat16Products;
  [[maybe_unused]] static constexpr int64_t kWordBytes = 4;
  [[maybe_unused]] static HWY_INLINE Words get(const uint8_t* row, Whole at) {
    return lanes::load(lanes::WordTag(), row, at.index);
  }
};

// Rounds whole vectors of floats to INT16. Returns what 1 stands for.
HWY_INLINE float round_to_shorts(const float* from, int64_t first, int64_t end, uint8_t* to) {
  Vector largest = all(0x1p-110F);
  HWY_UNROLL(1)
  for (int64_t i = first; i < end; i += kLanes) largest = lanes::larger(hn::Abs(load(from + i)), largest);
  largest = hn::MaxOfLanes(Floats(), largest);
  const Vector factor = hn::Div(all(INT16_MAX), largest);
  const hn::Rebind<int16_t, Floats> d;
  HWY_UNROLL(1)
  for (int64_t i = first; i < end; i += kLanes) {
    lanes::store(hn::DemoteTo(d, hn::NearestInt(hn::Mul(load(from + i), factor))), d, to, i);
  }
  return hn::GetLane(largest) * (1.0F / INT16_MAX);
}

// With integer keys, a score is (unit dot + shift + sum offset) scale, where the last two are the key's own.
struct Query {
  float unit, shift, sum;
};

// What a tile's products with its values stand for: unit product + shift.
struct Weights {
  HWY_ALIGN uint8_t pairs[2 * (kTileKeys + kLanes)];
  float rescale, unit, shift;
};

struct Factors {
  const KeyFactors *keys = nullptr, *values = nullptr;
};

template <class Format>
HWY_NOINLINE void prepare_weights(const Visit& visit, int64_t query, const KeyFactors* factors, float* scores,
                                  Weights& weights) {
  const int64_t first = visit.sight.first & -kLanes, end = in_whole_vectors(visit.sight.end);
  weights.rescale = weigh(visit, query, scores);
  std::memset(weights.pairs + 2 * end, 0, 2);  // the last key may have no neighbour
  if constexpr (std::is_same_v<Format, Bfloat16s>) {
    HWY_UNROLL(1)
    for (int64_t key = first; key < end; key += kLanes) Row<BF16>(weights.pairs).put(Whole(key), load(scores + key));
  } else {
    weights.shift = 0;
    if (factors != nullptr) {
      Vector shift = all(0);
      HWY_UNROLL(1)
      for (int64_t key = first; key < end; key += kLanes) {
        const auto is_hidden = hn::Eq(load(scores + key), all(0));
        const Vector weight = hn::IfThenZeroElse(is_hidden, hn::Mul(load(scores + key), load(factors->scales + key)));
        shift = hn::MulAdd(weight, hn::IfThenZeroElse(is_hidden, load(factors->offsets + key)), shift);
        store(weight, scores + key);
      }
      weights.shift = hn::ReduceSum(Floats(), shift);
    }
    weights.unit = round_to_shorts(scores, first, end, weights.pairs);
  }
}

// Interleaving works within blocks of 16 bytes. These are the lanes of two such vectors that come first, and second.
constexpr auto kInOrder = [] {
  std::array<int32_t, 2 * kLanes> order{};
  for (int32_t i = 0; i < 2 * kLanes; ++i) order[i] = static_cast<int32_t>(i / 4 % 2 * kLanes + i / 8 * 4 + i % 4);
  return order;
}();

// One tile of keys, for `count` queries from `first_query` on.
template <class Format, int64_t count>
struct Group {
  static constexpr bool kIsWhole = std::is_same_v<Format, Integers>;

  const Visit& visit;
  const float* words;
  const Query* queries;
  Factors factors;
  int64_t first_query;

  HWY_NOINLINE void absorb() const {
    HWY_ALIGN float scores[count][kTileKeys];
    Fetcher fetcher = visit.ahead;  // so that it stays in registers
    take_dots<Format, count>(visit, words, visit.piece.key_width / 2, fetcher,
                             [&](int64_t q, int64_t key, auto dots)
                                 UNCANNY_IN_LOOP { store(score(q, key, dots), scores[q] + key); });
    Weights weights[count];
    for (int64_t q = 0; q < count; ++q) {
      prepare_weights<Format>(visit, first_query + q, factors.values, scores[q], weights[q]);
    }
    const int64_t width = visit.piece.value_width;
    int64_t i = 0;
    for (; i + kSums * kLanes <= width; i += kSums * kLanes) add_values<kSums / 2>(i, weights, fetcher);
    if (kSums * kLanes > kWidthUnit && i < width) add_values<1>(i, weights, fetcher);
    visit.ahead = fetcher;
  }

  HWY_INLINE Vector score(int64_t q, int64_t key, auto dots) const {
    if constexpr (kIsWhole) {
      const Vector plain = hn::MulAdd(hn::ConvertTo(Floats(), dots), all(queries[q].unit), all(queries[q].shift));
      if (factors.keys == nullptr) return plain;
      return hn::Mul(hn::MulAdd(all(queries[q].sum), load(factors.keys->offsets + key), plain),
                     load(factors.keys->scales + key));
    } else {
      return hn::Mul(dots, all(visit.piece.scale));
    }
  }

  // Of so many vectors of words from a column on. Each gives two of sums.
  template <int64_t vectors>
  HWY_INLINE void add_values(int64_t column, const Weights (&weights)[count], Fetcher& fetcher) const {
    HWY_ALIGN static constexpr uint8_t kZeros[vectors * kLanes * Format::kWordBytes] = {};
    hn::Vec<typename Format::Products::Sums> sums[count][2 * vectors] = {};
    const Rows values = {visit.rows.values.first + column * Format::kWordBytes / 2, visit.rows.values.pitch};
    HWY_UNROLL(1)
    for (int64_t key = visit.sight.first, end = visit.sight.end; key < end; key += 2) {
      fetcher.fetch<2 * vectors * kLanes * Format::kWordBytes>();
      const uint8_t *first = values[key], *second = key + 1 < end ? first + values.pitch : kZeros;
      for (int64_t v = 0; v < vectors; ++v) {
        const auto a = as<int16_t>(Format::get(first, Whole(v * kLanes)));
        const auto b = as<int16_t>(Format::get(second, Whole(v * kLanes)));
        const Words low = as<uint32_t>(hn::InterleaveLower(Shorts(), a, b));
        const Words high = as<uint32_t>(hn::InterleaveUpper(Shorts(), a, b));
        for (int64_t q = 0; q < count; ++q) {
          uint32_t pair;
          std::memcpy(&pair, weights[q].pairs + 2 * key, sizeof pair);
          sums[q][2 * v] = Format::Products::add(low, hn::Set(lanes::WordTag(), pair), sums[q][2 * v]);
          sums[q][2 * v + 1] = Format::Products::add(high, hn::Set(lanes::WordTag(), pair), sums[q][2 * v + 1]);
        }
      }
    }
    for (int64_t q = 0; q < count; ++q) {
      for (int64_t v = 0; v < 2 * vectors; ++v) {
        const auto order = hn::SetTableIndices(Floats(), kInOrder.data() + v % 2 * kLanes);
        Vector sum = hn::TwoTablesLookupLanes(Floats(), as<float>(sums[q][v & -2]), as<float>(sums[q][v | 1]), order);
        if constexpr (kIsWhole) {
          sum = hn::MulAdd(hn::ConvertTo(Floats(), as<int32_t>(sum)), all(weights[q].unit), all(weights[q].shift));
        }
        float* earlier = visit.piece.tallies.sums(first_query + q) + column + v * kLanes;
        store(hn::MulAdd(load(earlier), all(weights[q].rescale), sum), earlier);
      }
    }
  }
};

HWY_INLINE Vector load_or(const float* factors, int64_t index, float otherwise) {
  return factors != nullptr ? hn::LoadU(Floats(), factors + index) : all(otherwise);
}

HWY_NOINLINE Query prepare_query(const Piece& piece, int64_t query, float* words) {
  const Store& keys = piece.cache->stores.keys;
  const float *scales = keys.channel_scales(piece.key_head), *offsets = keys.channel_offsets(piece.key_head);
  HWY_ALIGN float row[kMostIntegerWidth];
  Vector sum = all(0), shift = all(0);
  with_float(piece.dtype, [&]<typename T>(T) HWY_ATTR {
    HWY_UNROLL(1)
    for (int64_t i = 0; i < piece.key_width; i += kLanes) {
      const Vector scaled = hn::Mul(Row<T>(piece.queries[query]).get(Whole(i)), load_or(scales, i, 1));
      sum = hn::Add(sum, scaled);
      shift = hn::MulAdd(scaled, load_or(offsets, i, 0), shift);  // even without offsets, it carries NaN
      store(scaled, row + i);
    }
  });
  const float unit = round_to_shorts(row, 0, piece.key_width, reinterpret_cast<uint8_t*>(words));
  return {unit * piece.scale, hn::ReduceSum(Floats(), shift) * piece.scale, hn::ReduceSum(Floats(), sum) * piece.scale};
}

HWY_NOINLINE void scale_channels(const Piece& piece) {
  const Store& values = piece.cache->stores.values;
  const float *scales = values.channel_scales(piece.key_head), *offsets = values.channel_offsets(piece.key_head);
  for (int64_t query = 0; query < std::ssize(piece.queries); ++query) {
    float* sums = piece.tallies.sums(query);
    HWY_UNROLL(1)
    for (int64_t i = 0; i < piece.value_width; i += kLanes) {
      const Vector shifted = hn::MulAdd(load_or(offsets, i, 0), all(piece.tallies.total(query)), load(sums + i));
      store(hn::Mul(shifted, load_or(scales, i, 1)), sums + i);
    }
  }
}

template <class Format>
void attend_as(std::span<const Piece> bundle) {
  constexpr bool kIsWhole = std::is_same_v<Format, Integers>;
  const Piece& lead = bundle[0];
  const int64_t count = std::ssize(lead.queries), pitch = lead.key_width / 2;
  const Scratch words(bundle.size() * count * pitch * sizeof(float));
  Query queries[kMostBundled * kMostNarrowQueries];
  for (int64_t i = 0; const Piece& piece : bundle) {
    for (int64_t query = 0; query < count; ++query, ++i) {
      if constexpr (kIsWhole) {
        queries[i] = prepare_query(piece, query, words.as<float>() + i * pitch);
      } else {
        std::memcpy(words.as<float>() + i * pitch, piece.queries[query], pitch * sizeof(float));
      }
    }
  }
  KeyFactors of_keys, of_values;
  walk(bundle, kIsWhole ? Dtype::i8 : Dtype::bf16, [&](const Visit& visit) HWY_ATTR {
    const auto read = [&](const Store& store, KeyFactors& to) -> const KeyFactors* {
      if (!store.has_scales_by_key()) return nullptr;
      lead.cache->read_factors(store, visit.piece.key_head, visit.tile, visit.sight.end, to);
      return &to;
    };
    const Factors factors =
        kIsWhole ? Factors{read(lead.cache->stores.keys, of_keys), read(lead.cache->stores.values, of_values)}
                 : Factors{};
    for (int64_t query = 0; query < count; query += kMostInGroup) {
      const int64_t i = visit.head * count + query;
      with_constant<kMostInGroup>(count - query, [&]<int size>() HWY_ATTR {
        Group<Format, size>{visit, words.as<float>() + i * pitch, queries + i, factors, query}.absorb();
      });
    }
  });
  if constexpr (kIsWhole) std::ranges::for_each(bundle, scale_channels);
}

bool in_pairs(std::span<const Piece> bundle) {
  const Piece& lead = bundle[0];
  if (lead.key_width % kWidthUnit != 0 || lead.value_width % kWidthUnit != 0) return false;
  if (lead.cache != nullptr && lead.cache->stores.keys.is_quantized()) {
    if (lead.cache->stores.tails.width != 0 || lead.key_width > kMostIntegerWidth) return false;
    return attend_as<Integers>(bundle), true;
  }
#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16
  constexpr int64_t kLeastQueries = 3;  // fewer are bound by memory in floats too, which round no weight
  if (lead.dtype == Dtype::bf16 && std::ssize(lead.queries) >= kLeastQueries) return attend_as<Bfloat16s>(bundle), true;
#endif
  return false;
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(in_pairs);
bool attend_in_pairs(std::span<const Piece> bundle) { return HWY_DYNAMIC_DISPATCH(in_pairs)(bundle); }
}  // namespace uncanny::cpu::attention
#endif

// The matrix product. A is expanded once, B a panel at a time, and a tile of sums stays in registers over all of K.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/cube/multiply.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "simd/cube/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::kFractalRows;

constexpr size_t kLanes = hn::MaxLanes(WordTag());
constexpr size_t kVectorBytes = 4 * kLanes;
constexpr size_t kTileRows = kLanes == 16 ? 8 : 4;
constexpr size_t kTileVectors = 2;

// A step along K takes one part of each word of a block.
constexpr size_t kStepWords = kBlockBytes / 4;
constexpr size_t kAStepBytes = kTileRows * kBlockBytes;

// The bits of K's last block that count, twice over. What follows them may be anything, NaN included.
struct LastBlock {
  explicit LastBlock(size_t bits) {
    for (size_t i = 0; i < kStepWords; ++i) {
      const size_t kept = std::min<size_t>(32, bits - std::min(bits, 32 * i));
      words[i] = words[i + kStepWords] = static_cast<uint32_t>((uint64_t{1} << kept) - 1);
    }
  }
  uint32_t words[2 * kStepWords];
};

template <class Format>
void pack_a(Byte* packed, const Product& product, size_t blocks, const LastBlock& last) {
  const WordTag d;
  const size_t across_pitch = product.a_across_pitch;
  const auto pack_block = [&](const Byte* src, bool is_last) HWY_ATTR {
    HWY_UNROLL(8)
    for (size_t i = 0; i < kAStepBytes / 4; i += kLanes) {
      const Words words =
          is_last ? hn::And(load(d, src, i), hn::LoadU(d, last.words + i % kStepWords)) : load(d, src, i);
      for (size_t part = 0; part < Format::kParts; ++part) {
        const Words biased = hn::Xor(Format::part(words, part), hn::Set(d, Format::Products::kBiasOfA));
        store(biased, d, packed + part * kAStepBytes, i);
      }
    }
    packed += Format::kParts * kAStepBytes;
  };
  for (size_t row = 0; row < product.m; row += kTileRows) {
    const Byte* src = product.a + row / kFractalRows * product.a_down_pitch + row % kFractalRows * kBlockBytes;
    for (size_t block = 1; block < blocks; ++block, src += across_pitch) pack_block(src, false);
    pack_block(src, true);
  }
}

// Where a vector's columns start, in a matrix of strips.
constexpr size_t column_offset(size_t column, size_t strip_pitch) {
  return column / kFractalRows * strip_pitch + column % kFractalRows * 4;
}

// Leaves in `start` what the columns' sums start from.
template <class Format, size_t vectors>
HWY_INLINE void pack_b(Byte* packed, Byte* start, const Product& product, size_t column, size_t blocks,
                       const LastBlock& last) {
  using Products = typename Format::Products;
  const WordTag d;
  const typename Products::Sums sums;
  constexpr size_t kStepBytes = kStepWords * vectors * kVectorBytes;
  const size_t down_pitch = isa::fractals_for(product.n) * size_t{kFractalBytes};
  for (size_t vector = 0; vector < vectors; ++vector) {
    Byte* dst = packed + vector * kVectorBytes;
    auto even_excess = hn::Zero(sums);
    auto odd_excess = hn::Zero(sums);
    const auto pack_block = [&](const Byte* src, bool is_last) HWY_ATTR {
      HWY_UNROLL(8)
      for (size_t word = 0; word < kStepWords; ++word) {
        Words words = load(d, src + word * kLineBytes, 0);
        if (is_last) words = hn::And(words, hn::Set(d, last.words[word]));
        for (size_t part = 0; part < Format::kParts; ++part) {
          store(Format::part(words, part), d, dst + part * kStepBytes, word * vectors * kLanes);
          if constexpr (Products::kBiasOfA != 0) {
            auto& excess = word % 2 == 0 ? even_excess : odd_excess;
            excess = Products::add(hn::Set(d, Products::kBiasOfA), Format::part(words, part), excess);
          }
        }
      }
      dst += Format::kParts * kStepBytes;
    };
    const Byte* src = product.b + column_offset(column + vector * kLanes, kFractalBytes);
    for (size_t block = 1; block < blocks; ++block, src += down_pitch) pack_block(src, false);
    pack_block(src, true);
    store(hn::Sub(hn::Zero(sums), hn::Add(even_excess, odd_excess)), sums, start, vector * kLanes);
  }
}

// All rows of one panel of columns.
template <class Products, size_t vectors>
HWY_NOINLINE void multiply_panel(const Product& product, size_t column, const Byte* a, const Byte* panel,
                                 const Byte* start, size_t steps) {
  const WordTag d;
  const typename Products::Sums d_sums;
  HWY_ALIGN static constexpr Byte kZeros[kVectorBytes] = {};
  const size_t initial_pitch = product.initial != nullptr ? product.initial_row_pitch : 0;
  Byte* c[vectors];
  const Byte* initial[vectors];
  for (size_t v = 0; v < vectors; ++v) {
    c[v] = product.c + column_offset(column + v * kLanes, product.c_strip_pitch);
    initial[v] = product.initial != nullptr
                     ? product.initial + column_offset(column + v * kLanes, product.initial_strip_pitch)
                     : kZeros;
  }
  for (size_t row = 0, rows = product.m; row < rows; row += kTileRows) {
    hn::Vec<decltype(d_sums)> sums[kTileRows][vectors];
    HWY_UNROLL(8)
    for (size_t r = 0; r < kTileRows; ++r) {
      for (size_t v = 0; v < vectors; ++v) {
        sums[r][v] = Products::kBiasOfA != 0 ? load(d_sums, start, v * kLanes) : hn::Zero(d_sums);
        __builtin_prefetch(c[v] + (row + r) * kLineBytes, 1);
      }
    }
    const Byte* b = panel;
    HWY_UNROLL(1)
    for (size_t step = 0; step < steps; ++step, a += kAStepBytes) {
      HWY_UNROLL(8)
      for (size_t word = 0; word < kStepWords; ++word, b += vectors * kVectorBytes) {
        HWY_UNROLL(8)
        for (size_t r = 0; r < kTileRows; ++r) {
          const Words left = hn::Set(d, reinterpret_cast<const uint32_t*>(a)[r * kStepWords + word]);
          for (size_t v = 0; v < vectors; ++v) sums[r][v] = Products::add(left, load(d, b, v * kLanes), sums[r][v]);
        }
      }
    }
    HWY_UNROLL(8)
    for (size_t r = 0; r < kTileRows; ++r) {
      for (size_t v = 0; v < vectors; ++v) {
        const auto earlier = load(d_sums, initial[v] + (row + r) * initial_pitch, 0);
        store(hn::Add(earlier, sums[r][v]), d_sums, c[v] + (row + r) * kLineBytes, 0);
      }
    }
  }
}

template <class A, class B = A>
void multiply_as(const Product& product) {
  const size_t bits = product.k * isa::bits_of(product.a_type);
  const size_t blocks = isa::whole_blocks((bits + 7) / 8) / kBlockBytes;
  const size_t steps = blocks * A::kParts;
  const LastBlock last(bits - (blocks - 1) * 8 * kBlockBytes);
  Byte* const start = product.workspace;
  Byte* const a = start + kTileVectors * kLineBytes;
  Byte* const panel = a + (product.m + kTileRows - 1) / kTileRows * steps * kAStepBytes;
  pack_a<A>(a, product, blocks, last);
  const auto do_panel = [&]<size_t vectors>(size_t column) HWY_ATTR {
    pack_b<B, vectors>(panel, start, product, column, blocks, last);
    multiply_panel<typename A::Products, vectors>(product, column, a, panel, start, steps);
  };
  size_t column = 0;
  for (; column + (kTileVectors - 1) * kLanes < product.n; column += kTileVectors * kLanes) {
    do_panel.template operator()<kTileVectors>(column);
  }
  for (; column < product.n; column += kLanes) do_panel.template operator()<1>(column);
}

void multiply(const Product& product) {
  using isa::Type;
  switch (product.a_type) {
    case Type::f16:
      return multiply_as<HalfWords>(product);
    case Type::bf16:
      return multiply_as<Bfloat16Words>(product);
    case Type::i4:
      return multiply_as<Int4Words>(product);
    case Type::i8:
      return multiply_as<Int8Words>(product);
    case Type::u8:
      return product.b_type == Type::u8 ? multiply_as<Uint8Words>(product)
                                        : multiply_as<Uint8Words, WidenedInt8Words>(product);
    default:
      if (product.hf32 == isa::Hf32::off) return multiply_as<FloatWords>(product);
      return product.hf32 == isa::Hf32::to_even ? multiply_as<Hf32Words<true>>(product)
                                                : multiply_as<Hf32Words<false>>(product);
  }
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(multiply);
void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply)(product); }
}  // namespace uncanny::simd
#endif

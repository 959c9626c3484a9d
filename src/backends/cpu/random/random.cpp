// Makes a tile of random words, turns them into numbers where they lie, and copies those out.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/random/random.cpp"
#include "primitives/random.h"

#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include <numbers>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/random/philox-inl.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::random {
namespace {

using Kind = prim::Random::Kind;

template <typename T>
using Words = hn::ScalableTag<hwy::MakeUnsigned<T>>;

template <typename T>
HWY_INLINE auto all(double value) {
  return hn::Set(hn::ScalableTag<T>(), static_cast<T>(value));
}

template <typename T>
HWY_INLINE auto words_at(const uint64_t* tile, size_t index) {
  return hn::Load(Words<T>(), reinterpret_cast<const hwy::MakeUnsigned<T>*>(tile) + index);
}

// In [0, 1], from so many of the high bits. It reaches 1 only if they are more than T holds.
template <typename T, int bits>
HWY_INLINE auto fraction(hn::Vec<Words<T>> words) {
  const hn::ScalableTag<T> d;
  const auto whole = hn::BitCast(hn::RebindToSigned<decltype(d)>(), hn::ShiftRight<8 * sizeof(T) - bits>(words));
  return hn::Mul(hn::ConvertTo(d, whole), all<T>(1.0 / static_cast<double>(uint64_t{1} << bits)));
}

template <typename T>
HWY_INLINE auto uniform(hn::Vec<Words<T>> words) {
  return fraction<T, std::numeric_limits<T>::digits>(words);
}

// Minus the logarithm of a number in (0, 1) that is finest near 0, so that the tail is long.
template <typename T>
HWY_INLINE auto exponential(hn::Vec<Words<T>> words) {
  constexpr int kBits = 8 * sizeof(T) - 1;
  const auto centred = hn::Add(fraction<T, kBits>(words), all<T>(0.5 / static_cast<double>(uint64_t{1} << kBits)));
  const auto inside = hn::Min(centred, all<T>(1 - std::numeric_limits<T>::epsilon() / 2.0));
  return hn::Neg(hn::Log(hn::ScalableTag<T>(), inside));
}

template <typename T>
void to_reals(const prim::Random& random, uint64_t* tile, size_t count) {
  const hn::ScalableTag<T> d;
  constexpr size_t n = hn::MaxLanes(d);
  const auto shift = all<T>(random.shift), scale = all<T>(random.scale), highest = all<T>(random.highest);
  auto* values = reinterpret_cast<T*>(tile);
  if (random.kind == Kind::uniform) {
    // In two halves, since the whole width of the range may overflow.
    const auto half = all<T>(random.scale / 2);
    for (size_t i = 0; i < count; i += n) {
      const auto u = uniform<T>(words_at<T>(tile, i));
      hn::Store(hn::Min(hn::MulAdd(u, half, hn::MulAdd(u, half, shift)), highest), d, values + i);
    }
  } else if (random.kind == Kind::exponential) {
    for (size_t i = 0; i < count; i += n)
      hn::Store(hn::Mul(exponential<T>(words_at<T>(tile, i)), scale), d, values + i);
  } else {
    for (size_t i = 0; i < count; i += 2 * n) {
      const auto low = words_at<T>(tile, i), high = words_at<T>(tile, i + n);
      const auto squares = hn::Mul(exponential<T>(hn::ConcatEven(Words<T>(), high, low)), all<T>(2));
      const auto radius = hn::Mul(hn::Sqrt(squares), scale);
      const auto angle = hn::Mul(uniform<T>(hn::ConcatOdd(Words<T>(), high, low)), all<T>(2 * std::numbers::pi));
      hn::Vec<decltype(d)> sine, cosine;
      hn::SinCos(d, angle, sine, cosine);
      hn::StoreInterleaved2(hn::MulAdd(radius, cosine, shift), hn::MulAdd(radius, sine, shift), d, values + i);
    }
  }
}

void to_whole_numbers(const prim::Random& random, uint64_t* tile, size_t count) {
  const Words<int64_t> d;
  const auto least = hn::Set(d, random.least), span = hn::Set(d, random.span);
  for (size_t i = 0; i < count; i += hn::MaxLanes(d)) {
    hn::Store(hn::Add(least, hn::MulHigh(hn::Load(d, tile + i), span)), d, tile + i);
  }
}

void to_trials(const prim::Random& random, uint64_t* tile, size_t count) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> di;
  constexpr size_t n = hn::MaxLanes(d);
  const auto last = hn::Set(di, static_cast<int32_t>(std::llround(random.chance * 0x1p31) - 1));
  const auto succeeds = [&](size_t i) HWY_ATTR {
    return hn::RebindMask(d, hn::Le(hn::BitCast(di, hn::ShiftRight<1>(words_at<float>(tile, i))), last));
  };
  if (random.kind == Kind::trials) {
    auto* values = reinterpret_cast<float*>(tile);
    for (size_t i = 0; i < count; i += n) hn::Store(hn::IfThenElseZero(succeeds(i), all<float>(1)), d, values + i);
    return;
  }
  for (size_t i = 0; i < count; i += 64) {
    uint64_t bits = 0;
    HWY_UNROLL(16)
    for (size_t k = 0; k < 64; k += n) bits |= hn::BitsFromMask(d, succeeds(i + k)) << k;
    tile[i / 64] = bits;
  }
}

// How a tile is turned into elements.
struct Recipe {
  void (*turn)(const prim::Random& random, uint64_t* tile, size_t count);
  Dtype dtype;
  int64_t words, numbers = 1;  // in each element
};

Recipe recipe_for(Kind kind, Dtype out) {
  if (kind == Kind::whole) return {to_whole_numbers, Dtype::i64, 2};
  if (kind == Kind::trials) return {to_trials, Dtype::f32, 1};
  if (kind == Kind::bits) return {to_trials, Dtype::u8, 8, 8};
  return out == Dtype::f64 ? Recipe{to_reals<double>, Dtype::f64, 2} : Recipe{to_reals<float>, Dtype::f32, 1};
}

void fill(const prim::Random& random, Operands inputs, Operands outputs) {
  constexpr int64_t kTileWords = 2048;
  static_assert(kTileWords % Philox::kWordsAtOnce == 0);
  const Tensor &seed = inputs[0], &offset = inputs[1], &out = outputs[0];
  const Philox philox(seed ? *seed.as<uint64_t>() : random.seed, random.offset + (offset ? *offset.as<uint64_t>() : 0));
  const Recipe recipe = recipe_for(random.kind, out.dtype);
  const int64_t count = out.count(), tile_elements = kTileWords / recipe.words;
  const Plane all_out = Plane::dense(out.data, out.dtype, count);
  const bool streams = count * bytes_of(out.dtype) >= kLeastStreamedBytes;
  parallel_for((count + tile_elements - 1) / tile_elements, 24 * kTileWords, [&](int64_t begin, int64_t end) HWY_ATTR {
    alignas(64) uint64_t tile[kTileWords / 2];
    for (int64_t first = begin * tile_elements; first < end * tile_elements; first += tile_elements) {
      const int64_t length = std::min(tile_elements, count - first);
      philox.write(first * recipe.words, hwy::RoundUpTo(length * recipe.words, 64), tile);
      recipe.turn(random, tile, length * recipe.numbers);
      copy_plane(all_out.from(0, first), Plane::dense(tile, recipe.dtype, length), 1, length, streams);
    }
    if (streams) hwy::FlushStream();
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::random
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(fills, random::fill);

void run(const prim::Random& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(fills)(primitive, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Random);

}  // namespace uncanny::cpu
#endif

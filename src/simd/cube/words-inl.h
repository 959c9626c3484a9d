// How each element type is multiplied. A word is 32 bits of consecutive elements along K. It expands into parts, which
// are words of the type that the CPU multiplies; A and B expand alike, so the order within a word does not matter.
#if defined(UNCANNY_SIMD_CUBE_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_CUBE_WORDS_INL_H
#undef UNCANNY_SIMD_CUBE_WORDS_INL_H
#else
#define UNCANNY_SIMD_CUBE_WORDS_INL_H
#endif

#include "simd/cube/cube.h"
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

using WordTag = hn::ScalableTag<uint32_t>;
using Words = hn::Vec<WordTag>;

template <typename T, class V>
HWY_INLINE auto as(V bits) {
  return hn::BitCast(hn::ScalableTag<T>(), bits);
}

// Each way to multiply adds the dot products of two vectors of words to a vector of sums.

struct FloatProducts {
  using Sums = Floats;
  static constexpr uint32_t kBiasOfA = 0;
  static HWY_INLINE hn::Vec<Sums> add(Words a, Words b, hn::Vec<Sums> sums) {
    return hn::MulAdd(as<float>(a), as<float>(b), sums);
  }
};

struct Int16Products {
  using Sums = hn::ScalableTag<int32_t>;
  static constexpr uint32_t kBiasOfA = 0;
  static HWY_INLINE hn::Vec<Sums> add(Words a, Words b, hn::Vec<Sums> sums) {
    return hn::Add(sums, hn::WidenMulPairwiseAdd(Sums(), as<int16_t>(a), as<int16_t>(b)));
  }
};

// The instruction wants A unsigned, so each of its bytes is raised by 128, and the excess is taken off the sums.
struct Int8Products {
  using Sums = hn::ScalableTag<int32_t>;
  static constexpr uint32_t kBiasOfA = 0x80808080;
  static HWY_INLINE hn::Vec<Sums> add(Words a, Words b, hn::Vec<Sums> sums) {
    return hn::SumOfMulQuadAccumulate(Sums(), as<uint8_t>(a), as<int8_t>(b), sums);
  }
};

struct Bfloat16Products {
  using Sums = Floats;
  static constexpr uint32_t kBiasOfA = 0;
  static HWY_INLINE hn::Vec<Sums> add(Words a, Words b, hn::Vec<Sums> sums) {
    auto unused = hn::Zero(Sums());  // where there is such an instruction
    return hn::ReorderWidenMulAccumulate(Sums(), as<BF16>(a), as<BF16>(b), sums, unused);
  }
};

// Each element type says how it is multiplied, and gives the parts of its words.

template <class Method>
struct Unchanged {
  using Products = Method;
  static constexpr size_t kParts = 1;
  static HWY_INLINE Words part(Words words, int /*index*/) { return words; }
};

// HF32 keeps 11 bits of the fraction.
template <bool ties_to_even>
struct Hf32Words : Unchanged<FloatProducts> {
  static HWY_INLINE Words part(Words words, int /*index*/) {
    const WordTag d;
    const Words odd = hn::And(hn::ShiftRight<12>(words), hn::Set(d, ties_to_even ? 1 : 0));
    const Words rounded = hn::AndNot(hn::Set(d, 0xfff), hn::Add(hn::Add(words, odd), hn::Set(d, 0x7ff)));
    return hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(as<float>(words))), words, rounded);
  }
};

struct HalfWords {
  using Products = FloatProducts;
  static constexpr size_t kParts = 2;
  static HWY_INLINE Words part(Words words, int index) {
    const auto halves = hn::TruncateTo(hn::Rebind<uint16_t, WordTag>(), hn::ShiftRightSame(words, 16 * index));
    return as<uint32_t>(widen<F16>(Floats(), halves));
  }
};

struct WidenedBfloat16Words {
  using Products = FloatProducts;
  static constexpr size_t kParts = 2;
  static HWY_INLINE Words part(Words words, int index) {
    return index == 0 ? hn::ShiftLeft<16>(words) : hn::And(words, hn::Set(WordTag(), 0xffff0000));
  }
};

// Elements of `bits`, each in a `Lane` whose sign they share.
template <class Method, typename Lane, int bits>
struct IntegerWords {
  using Products = Method;
  static constexpr int kSpareBits = 8 * sizeof(Lane) - bits;
  static constexpr size_t kParts = 8 * sizeof(Lane) / bits;
  static HWY_INLINE Words part(Words words, int index) {
    return as<uint32_t>(hn::ShiftRight<kSpareBits>(hn::ShiftLeftSame(as<Lane>(words), kSpareBits - bits * index)));
  }
};

using FloatWords = Unchanged<FloatProducts>;
using WidenedInt8Words = IntegerWords<Int16Products, int16_t, 8>;
using Uint8Words = IntegerWords<Int16Products, uint16_t, 8>;

#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16
using Bfloat16Words = Unchanged<Bfloat16Products>;
#else
using Bfloat16Words = WidenedBfloat16Words;
#endif

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
using Int8Words = Unchanged<Int8Products>;
using Int4Words = IntegerWords<Int8Products, int8_t, 4>;
#else
using Int8Words = WidenedInt8Words;
using Int4Words = IntegerWords<Int16Products, int16_t, 4>;
#endif

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Random numbers, from the same words as on the CPU, and dropout.
#include <numbers>

#include "backends/cuda/portable/operands.cuh"
#include "primitives/random.h"

namespace uncanny::cuda::portable::random {
namespace {

using Kind = prim::Random::Kind;

// Philox 4x32-10.
class Stream {
 public:
  Stream(const prim::Random& random, Operands inputs)
      : seed_(random.seed),
        offset_(random.offset),
        given_seed_(data_of<uint64_t>(inputs[0])),
        given_offset_(data_of<uint64_t>(inputs[1])) {}

  __device__ std::array<uint32_t, 4> words(uint64_t block) const {
    const uint64_t seed = given_seed_ != nullptr ? *given_seed_ : seed_;
    const uint64_t offset = offset_ + (given_offset_ != nullptr ? *given_offset_ : 0);
    std::array<uint32_t, 4> x = {low(block), high(block), low(offset), high(offset)};
    unrolled<10>([&](uint32_t round) {
      const uint64_t first = uint64_t{x[0]} * 0xd2511f53, second = uint64_t{x[2]} * 0xcd9e8d57;
      x = {high(second) ^ x[1] ^ (low(seed) + round * 0x9e3779b9), low(second),
           high(first) ^ x[3] ^ (high(seed) + round * 0xbb67ae85), low(first)};
    });
    return x;
  }

  __device__ std::array<uint64_t, 2> wide_words(uint64_t block) const {
    const auto x = words(block);
    return {x[0] | uint64_t{x[1]} << 32, x[2] | uint64_t{x[3]} << 32};
  }

 private:
  __device__ static uint32_t low(uint64_t both) { return static_cast<uint32_t>(both); }
  __device__ static uint32_t high(uint64_t both) { return static_cast<uint32_t>(both >> 32); }

  uint64_t seed_, offset_;
  const uint64_t *given_seed_, *given_offset_;
};

// In [0, 1], from so many of the high bits.
template <typename T, int bits = std::numeric_limits<T>::digits, typename Word>
__device__ T fraction(Word word) {
  return static_cast<T>(word >> (8 * sizeof(T) - bits)) * (T{1} / static_cast<T>(uint64_t{1} << bits));
}

template <typename T, typename Word>
__device__ T exponential(Word word) {
  constexpr int kBits = 8 * sizeof(T) - 1;
  const T centred = fraction<T, kBits>(word) + T{0.5} / static_cast<T>(uint64_t{1} << kBits);
  return -log(fmin(centred, 1 - std::numeric_limits<T>::epsilon() / 2));
}

template <typename T>
struct Distribution {
  explicit Distribution(const prim::Random& random)
      : kind(random.kind), shift(random.shift), scale(random.scale), half(random.scale / 2), highest(random.highest) {}

  template <typename Word>
  __device__ void make_two(Word first, Word second, T* values) const {
    if (kind == Kind::normal) {
      const T radius = sqrt(2 * exponential<T>(first)) * scale;
      const T angle = fraction<T>(second) * static_cast<T>(2 * std::numbers::pi);
      values[0] = fma(radius, cos(angle), shift);
      values[1] = fma(radius, sin(angle), shift);
    } else {
      values[0] = make_one(first);
      values[1] = make_one(second);
    }
  }

  template <typename Word>
  __device__ T make_one(Word word) const {
    if (kind == Kind::exponential) return exponential<T>(word) * scale;
    // In two halves, since the whole width of the range may overflow.
    return fmin(fma(fraction<T>(word), half, fma(fraction<T>(word), half, shift)), highest);
  }

  Kind kind;
  T shift, scale, half, highest;
};

struct Trial {
  explicit Trial(double chance) : successes(static_cast<uint32_t>(std::llround(chance * 0x1p31))) {}
  __device__ bool operator()(uint32_t word) const { return word >> 1 < successes; }

  uint32_t successes;
};

void fill_bits(Step& step, const Stream& stream, const Trial& succeeds, const Tensor& out) {
  uint8_t* bytes = out.data;
  for_each(step, out.count(), [=] __device__(int64_t index) {
    unsigned bits = 0;
    unrolled<2>([&](int half) {
      const auto words = stream.words(2 * index + half);
      unrolled<4>([&](int i) { bits |= unsigned{succeeds(words[i])} << (4 * half + i); });
    });
    bytes[index] = static_cast<uint8_t>(bits);
  });
}

void fill_floats(Step& step, const Stream& stream, const prim::Random& random, const Tensor& out) {
  const Distribution<float> distribution(random);
  const Trial succeeds(random.chance);
  const Floats results(out);
  const int64_t count = out.count();
  for_each(step, stretches_in(count), [=] __device__(int64_t block) {
    const auto words = stream.words(block);
    Floats::Four values;
    if (distribution.kind == Kind::trials) {
      unrolled<4>([&](int i) { values[i] = succeeds(words[i]) ? 1 : 0; });
    } else {
      unrolled<2>([&](int pair) { distribution.make_two(words[2 * pair], words[2 * pair + 1], &values[2 * pair]); });
    }
    results.put(Stretch::of(block, count), values);
  });
}

// For DOUBLE and INT64.
void fill_wide(Step& step, const Stream& stream, const prim::Random& random, const Tensor& out) {
  const Distribution<double> distribution(random);
  const uint64_t least = random.least, span = random.span;
  uint8_t* results = out.data;
  const int64_t count = out.count();
  for_each(step, divide_up(count, 2), [=] __device__(int64_t block) {
    const auto words = stream.wide_words(block);
    const auto put = [&]<typename T>(T first, T second) {
      reinterpret_cast<T*>(results)[2 * block] = first;
      if (2 * block + 1 < count) reinterpret_cast<T*>(results)[2 * block + 1] = second;
    };
    if (distribution.kind == Kind::whole) {
      return put(least + __umul64hi(words[0], span), least + __umul64hi(words[1], span));
    }
    double values[2];
    distribution.make_two(words[0], words[1], values);
    put(values[0], values[1]);
  });
}

void run(Step& step, const prim::Random& random, Operands inputs, Operands outputs) {
  const Stream stream(random, inputs);
  const Tensor& out = outputs[0];
  if (random.kind == Kind::bits) return fill_bits(step, stream, Trial(random.chance), out);
  const bool keeps_dtype = (random.kind == Kind::trials ? kFloats : kReals).has(out.dtype);
  const Dtype dtype = random.kind == Kind::whole ? Dtype::i64 : keeps_dtype ? out.dtype : Dtype::f32;
  const Tensor made = dtype == out.dtype ? out : step.temporary(out.shape, dtype);
  (kFloats.has(dtype) ? fill_floats : fill_wide)(step, stream, random, made);
  if (dtype != out.dtype) copy(step, made, out);
}

void run(Step& step, const prim::DropOut& drop, Operands inputs, Operands outputs) {
  const Floats x(inputs[0]), y(outputs[0]);
  const uint8_t* mask = inputs[1].data;
  const int64_t count = outputs[0].count();
  for_each(step, stretches_in(count), [=] __device__(int64_t number) {
    const Stretch at = Stretch::of(number, count);
    const unsigned bits = mask[at.first >> 3] >> (at.first & 7);
    auto values = x.get(at);
    unrolled<Stretch::kMost>([&](int i) { values[i] *= (bits >> i & 1) != 0 ? drop.scale : 0; });
    y.put(at, values);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Random);
UNCANNY_IMPLEMENT(DropOut);

}  // namespace uncanny::cuda::portable::random

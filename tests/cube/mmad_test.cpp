#include <cmath>

#include "cube/fixture.h"

namespace cube {
namespace {

enum class Start : uint8_t { zero, accumulates, bias, other_sums };

// Operands whose padding is noise, NaN included.
struct Operands {
  Operands(Random& random, const Dtype& a_type, const Dtype& b_type) : block(256 / a_type.bits) {
    m = random.one_in(6) ? 1 : random.between(2, 50);
    n = random.between(1, 100);
    k = random.between(1, 7 * block);
    pairs = a_type.bits == 32 && random.one_in(2);
    across = pairs ? 2 * divide_up(k, 2 * block) : divide_up(k, block);
    a = Bytes::noise(random, divide_up(m, 16) * across * kFractal);
    b = Bytes::noise(random, divide_up(n, 16) * divide_up(k, block) * kFractal);
    for (uint32_t i = 0; i < k && a_type.is_float(); ++i) {
      for (uint32_t row = 0; row < m; ++row) a.set(a_type, in_a(row, i), random.value(a_type, Values::moderate));
      for (uint32_t column = 0; column < n; ++column)
        b.set(b_type, in_b(i, column), random.value(b_type, Values::moderate));
    }
  }

  uint32_t in_a(uint32_t row, uint32_t i) const {
    return m == 1 ? i : ((row / 16 * across + i / block) * 16 + row % 16) * block + i % block;
  }
  uint32_t in_b(uint32_t i, uint32_t column) const {
    return (i / block * divide_up(n, 16) * 16 + column) * block + i % block;
  }
  uint32_t rows() const { return divide_up(m, 16) * 16; }

  uint32_t block, m, n, k, across;
  bool pairs;
  Bytes a, b;
};

// Each sum may be off by the roundings of a sum of floats, in any order.
void expect_product(const Operands& o, const Dtype& c_type, const Dtype& a_type, const Dtype& b_type, const Bytes& got,
                    const std::function<Real(uint32_t, uint32_t)>& initial, const std::function<Real(Real)>& input) {
  std::vector<double> left, right;
  for (uint32_t i = 0; i < o.m * o.k; ++i)
    left.push_back(input(a_type.decode(o.a.get(a_type, o.in_a(i / o.k, i % o.k)))));
  for (uint32_t i = 0; i < o.n * o.k; ++i)
    right.push_back(input(b_type.decode(o.b.get(b_type, o.in_b(i % o.k, i / o.k)))));
  for (uint32_t row = 0; row < o.m; ++row) {
    for (uint32_t column = 0; column < o.n; ++column) {
      const uint32_t index = (column / 16 * o.rows() + row) * 16 + column % 16;
      double sum = initial(index, column);
      double size = std::abs(sum);
      for (uint32_t i = 0; i < o.k; ++i) {
        sum += left[row * o.k + i] * right[column * o.k + i];
        size += std::abs(left[row * o.k + i] * right[column * o.k + i]);
      }
      if (c_type.bits == 16) sum = std::clamp(sum, -65504.0, 65504.0);
      const double leeway = c_type.is_float() ? size * (0x1p-21 + std::ldexp(0.5, -c_type.fraction_bits)) : 0;
      ASSERT_NEAR(c_type.decode(got.get(c_type, index)), sum, leeway)
          << o.m << "x" << o.k << "x" << o.n << " at " << row << ", " << column;
    }
  }
}

template <typename C, typename A, typename B = A>
void try_mmad(Random& random, const std::function<void()>& set_up, const std::function<Real(Real)>& input) {
  constexpr uint32_t kOtherSums = 64 << 10;
  const Operands o(random, dtype<A>, dtype<B>);
  const auto start = static_cast<Start>(random.between(0, uncanny::isa::kIs310P ? 1 : 3));
  const uint32_t strips = divide_up(o.n, 16);
  const uint32_t address = start == Start::other_sums ? kOtherSums : 0;
  const uint32_t bias_address = random.among({0, 64});
  Bytes bias(strips * 64);
  for (uint32_t i = 0; i < o.n; ++i) bias.set(dtype<C>, i, dtype<C>.encode(random.between(0, 2000) / 8.0L));
  MmadParams params(o.m, o.n, o.k, random.among<uint8_t>({0, 2, 3}), false, start == Start::zero);
  params.kDirectionAlign = o.pairs;
  if (start == Start::accumulates && random.one_in(2)) params.cmatrixInitVal = params.isBias = true;
  Bytes before, got;
  ASSERT_EQ(run([&] {
              write_sums(dtype<C>, random, o.rows(), strips + 1);
              before = read_sums(o.rows(), strips + 1);
              write(TPosition::A2, o.a, kFractal);
              write(TPosition::B2, o.b, 2 * kFractal);
              set_up();
              const auto c = at<C>(TPosition::CO1, address);
              const auto a = at<A>(TPosition::A2, kFractal);
              const auto b = at<B>(TPosition::B2, 2 * kFractal);
              if (start == Start::bias) write(TPosition::C2, bias, bias_address);
              params.cmatrixSource = start == Start::bias && bias_address == 0;
              if (start <= Start::accumulates || params.cmatrixSource) {
                Mmad(c, a, b, params);
              } else {
#if !UNCANNY_310P
                Mmad(c, a, b, start == Start::bias ? at<C>(TPosition::C2, bias_address) : at<C>(TPosition::CO1),
                     params);
#endif
              }
              got = read_sums(o.rows(), strips + 1, address);
            }),
            "");
  const Dtype& sums = std::is_same_v<C, uint32_t> ? dtype<int32_t> : dtype<C>;
  expect_product(
      o, sums, dtype<A>, dtype<B>, got,
      [&](uint32_t index, uint32_t column) {
        return start == Start::zero
                   ? 0
                   : sums.decode(start == Start::bias ? bias.get(sums, column) : before.get(sums, index));
      },
      input);
  const size_t end = size_t{o.rows()} * strips * 64;
  EXPECT_TRUE(address != 0 || std::equal(got.begin() + end, got.end(), before.begin() + end))
      << "it wrote past the result";
}

template <typename C, typename A, typename B = A>
void try_type() {
  for_seeds(30, [](Random& random) { try_mmad<C, A, B>(random, [] {}, [](Real x) { return x; }); });
}

TEST(Mmad, Half) { try_type<float, half>(); }
TEST(Mmad, Int8) { try_type<int32_t, int8_t>(); }
TEST(Mmad, Int4) { try_type<int32_t, int4b_t>(); }

#if UNCANNY_310P
TEST(Mmad, Uint8) {
  try_type<uint32_t, uint8_t>();
  try_type<int32_t, uint8_t, int8_t>();
}

TEST(Mmad, SumsOfHalves) {
  for_seeds(10, [](Random& random) {
    const Operands o(random, dtype<half>, dtype<half>);
    Bytes first, second;
    ASSERT_EQ(run([&] {
                write(TPosition::A2, o.a);
                write(TPosition::B2, o.b);
                for (Bytes* result : {&first, &second}) {
                  Mmad(at<half>(TPosition::CO1), at<half>(TPosition::A2), at<half>(TPosition::B2),
                       MmadParams(o.m, o.n, o.k, 0, false, result == &first));
                  *result = read_sums(o.rows(), divide_up(o.n, 16));
                }
              }),
              "");
    const Dtype& type = dtype<half>;
    const auto same = [](Real x) { return x; };
    expect_product(o, type, type, type, first, [](uint32_t, uint32_t) { return 0; }, same);
    expect_product(
        o, type, type, type, second, [&](uint32_t index, uint32_t) { return type.decode(first.get(type, index)); },
        same);
  });
}
#else
TEST(Mmad, Bfloat16) { try_type<float, bfloat16_t>(); }
TEST(Mmad, Float) { try_type<float, float>(); }

Real to_hf32(Real x, bool ties_to_zero) {
  int exponent = 0;
  const Real scaled = std::ldexp(std::frexp(std::abs(x), &exponent), 12);
  return std::copysign(std::ldexp(ties_to_zero ? std::ceil(scaled - 0.5L) : std::nearbyint(scaled), exponent - 12), x);
}

TEST(Mmad, Hf32) {
  for_seeds(20, [](Random& random) {
    const bool ties_to_zero = random.one_in(2);
    try_mmad<float, float>(
        random,
        [&] {
          SetHF32Mode(true);
          SetHF32TransMode(ties_to_zero);
          ties_to_zero ? SetMMRowMajor() : SetMMColumnMajor();
          SetMMLayoutTransform(ties_to_zero);
        },
        [&](Real x) { return to_hf32(x, ties_to_zero); });
  });
}

// The product of two 1 x 1 matrices.
template <typename T>
float product_of(T left, T right, const std::function<void()>& set_up = [] {}) {
  float result = 0;
  EXPECT_EQ(run([&] {
              InitConstValue(at<T>(TPosition::A2), InitConstValueParams<T>(1, left));
              InitConstValue(at<T>(TPosition::B2), InitConstValueParams<T>(1, right));
              set_up();
              Mmad(at<float>(TPosition::CO1), at<T>(TPosition::A2), at<T>(TPosition::B2), {1, 1, 1, 0, false, true});
              result = from_bits<float>(read_sums(16, 1).get(dtype<float>, 0));
            }),
            "");
  return result;
}

TEST(Mmad, Hf32Ties) {
  const auto with = [](HF32TransMode mode) { return [=] { SetHF32Mode(HF32Mode::ENABLE), SetHF32TransMode(mode); }; };
  EXPECT_EQ(product_of(0x1.003p0F, 1.0F, with(HF32TransMode::NEAREST_EVEN)), 0x1.004p0F);
  EXPECT_EQ(product_of(0x1.003p0F, 1.0F, with(HF32TransMode::NEAREST_ZERO)), 0x1.002p0F);
  EXPECT_TRUE(std::isnan(product_of(from_bits<float>(0x7fffffff), 1.0F, with(HF32TransMode::NEAREST_EVEN))));
}

TEST(Mmad, SpecialValues) {
  EXPECT_EQ(product_of<half>(from_bits<half>(0x7c00), -2), -INFINITY);
  EXPECT_TRUE(std::isnan(product_of<half>(from_bits<half>(0x7c00), 0)));
  EXPECT_EQ(product_of(from_bits<half>(1), from_bits<half>(1)), 0x1p-48F);
  EXPECT_EQ(product_of(from_bits<bfloat16_t>(0x7f80), from_bits<bfloat16_t>(0x3f80)), INFINITY);
}

TEST(Mmad, BiasFromHalves) {
  Random random(0);
  Bytes halves(256);
  for (uint32_t i = 0; i < 128; ++i) halves.set(dtype<half>, i, random.value(dtype<half>, Values::moderate));
  Bytes got;
  ASSERT_EQ(run([&] {
              write(TPosition::A1, halves);
              DataCopy(at<float>(TPosition::C2), at<half>(TPosition::C1), {2, 1, 1, 0});
              InitConstValue(at<half>(TPosition::A2), {1, 0});
              InitConstValue(at<half>(TPosition::B2), {4, 0});
              Mmad(at<float>(TPosition::CO1), at<half>(TPosition::A2), at<half>(TPosition::B2),
                   {16, 64, 16, 0, true, false});
              got = read_sums(16, 4);
            }),
            "");
  for (uint32_t i = 0; i < 64; ++i) {
    EXPECT_EQ(dtype<float>.decode(got.get(dtype<float>, i / 16 * 256 + 80 + i % 16)),
              dtype<half>.decode(halves.get(dtype<half>, i + i / 32 * 16)));
  }
}
#endif

// The operands fill L0A or L0B, and expand the most.
TEST(Mmad, LargestOperands) {
  for (const auto& [m, k, n] : {std::array<uint16_t, 3>{32, 4095, 32}, {2048, 64, 16}, {16, 64, 2048}}) {
    Bytes got;
    ASSERT_EQ(run([&] {
                InitConstValue(at<uint16_t>(TPosition::A2), {128, 0x8888});
                InitConstValue(at<uint16_t>(TPosition::B2), {128, 0x7777});
                Mmad(at<int32_t>(TPosition::CO1), at<int4b_t>(TPosition::A2), at<int4b_t>(TPosition::B2),
                     {m, n, k, 0, false, true});
                got = read_sums(m, n / 16);
              }),
              "");
    for (uint32_t i = 0; i < uint32_t{m} * n; ++i)
      ASSERT_EQ(dtype<int32_t>.decode(got.get(dtype<int32_t>, i)), -56 * k);
  }
}

TEST(Mmad, Faults) {
  using testing::HasSubstr;
  const auto multiply = [](const MmadParams& params, TPosition left = TPosition::A2) {
    return run([&] { Mmad(at<float>(TPosition::CO1), at<half>(left), at<half>(TPosition::B2), params); });
  };
  EXPECT_EQ(multiply({0, 16, 16, 0, false, true}), "");
  EXPECT_THAT(multiply({16, 16, 4096, 0, false, true}), HasSubstr("Mmad's k is 4096; it must be 0 to 4095"));
  EXPECT_THAT(multiply({256, 16, 256, 0, false, true}), HasSubstr("reads the left matrix over 131072 bytes"));
  EXPECT_THAT(multiply({512, 256, 16, 0, false, true}), HasSubstr("writes the result over 524288 bytes"));
  EXPECT_THAT(multiply({16, 512, 16, 0, true, false}), HasSubstr("of the bias table"));
  EXPECT_THAT(multiply({16, 16, 16, 1, false, true}), HasSubstr("unitFlag is 1"));
  EXPECT_THAT(multiply({16, 16, 16, 0, false, true}, TPosition::A1), HasSubstr("must be in A2"));
}

}  // namespace
}  // namespace cube

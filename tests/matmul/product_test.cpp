// One product at a time, on every chip: types, formats, transposes, bias and scales.
#include "matmul/matrices.h"

namespace model {
namespace {

constexpr CubeFormat ND = CubeFormat::ND;
constexpr CubeFormat NZ = CubeFormat::NZ;

// A seeded product, whose matrices are the corners of larger ones, with a tiling that cuts every axis.
struct Case {
  Case(uint64_t seed, const Dtype& type, bool c_is_nz, uint32_t c_strip) : random(seed) {
    const uint32_t unit = std::max(16U, 256 / type.bits);
    const auto even = [&](uint32_t length) { return type.bits == 4 ? length + length % 2 : length; };
    const auto length = [&] {
      return even(random.one_in(6) ? random.between(1, 2) : random.between(1, 4 * unit + 20));
    };
    const auto base = [&](uint32_t step) {
      return random.one_in(5) ? -1 : static_cast<int32_t>(step * random.between(1, 2));
    };
    m = length();
    n = c_is_nz ? c_strip * random.between(1, 4) : length();
    k = length();
    tiling = tiling_for(type, m, n, k, {base(unit), base(std::max(unit, c_strip)), base(unit)});
    if (c_is_nz) tiling.baseN = divide_up(tiling.baseN, c_strip) * c_strip;
    for (int32_t* original : {&tiling.M, &tiling.N, &tiling.Ka, &tiling.Kb})
      *original += even(random.among({0, 0, 3, 40}));
    for (int32_t* steps : {&tiling.stepKa, &tiling.stepKb}) *steps = random.between(1, 3);
    for (int32_t* depth : {&tiling.depthA1, &tiling.depthB1}) *depth = random.between(1, 9);
    tiling.dbL0A = random.between(1, 2);
    tiling.iterateOrder = random.between(0, 1);
    transposes_a = random.one_in(2);
    transposes_b = random.one_in(2);
    has_bias = random.one_in(2);
  }

  Random random;
  uint32_t m, n, k;
  tiling::TCubeTiling tiling;
  bool transposes_a, transposes_b, has_bias;
};

Storage input_storage(const Dtype& type, CubeFormat format, uint32_t rows, uint32_t columns, bool transposed) {
  return {transposed ? columns : rows, transposed ? rows : columns, format == NZ ? 256 / type.bits : 0};
}

uint64_t scale_word(float scale) { return to_bits(scale); }

template <typename T, typename C, typename Bias, CubeFormat input = ND, CubeFormat output = ND>
void check_products() {
  constexpr bool scales = sizeof(C) == 1 || (sizeof(T) == 1 && sizeof(C) == 2);
  constexpr uint32_t c_strip = sizeof(C) == 1 ? 32 : 16;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Case c(seed, dtype<T>, output == NZ, c_strip);
    const auto& t = c.tiling;
    SCOPED_TRACE(testing::Message() << dtype<T>.name << " to " << dtype<C>.name << ", seed " << seed << ": " << c.m
                                    << " x " << c.n << " x " << c.k);
    const Dense a(c.random, c.m, c.k), b(c.random, c.k, c.n), bias(c.random, 1, c.n);
    const Buffer a_buffer(dtype<T>, a.transposed(c.transposes_a),
                          input_storage(dtype<T>, input, t.M, t.Ka, c.transposes_a));
    const Buffer b_buffer(dtype<T>, b.transposed(c.transposes_b),
                          input_storage(dtype<T>, input, t.Kb, t.N, c.transposes_b));
    const Buffer bias_buffer(dtype<Bias>, bias);
    Dense wanted = c.has_bias ? a * b + bias : a * b;
    const bool by_column = seed % 2 == 0;
    const auto scale_of = [&](size_t column) { return by_column ? 1.0F + column % 3 : 2.0F; };
    Buffer words(dtype<uint64_t>, c.n);
    for (uint32_t column = 0; column < c.n; ++column) words.set(column, scale_word(scale_of(column)));
    words.upload();
    for (size_t i = 0; scales && i < wanted.values.size(); ++i) wanted.values[i] *= scale_of(i % c.n);
    const Storage storage{static_cast<uint32_t>(t.M), static_cast<uint32_t>(t.N), output == NZ ? c_strip : 0};
    Buffer result(dtype<C>, storage.count());
    result.expect(wanted, storage);

    const auto kernel = [&] {
      TPipe pipe;
      Matmul<InGm<T, input>, InGm<T, input>, InGm<C, output>, InGm<Bias>> mm;
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
      if (GetBlockIdx() != 0) return;
      mm.SetTensorA(a_buffer.tensor<T>(), c.transposes_a);
      mm.SetTensorB(b_buffer.tensor<T>(), c.transposes_b);
      if (c.has_bias) mm.SetBias(bias_buffer.tensor<Bias>());
      if (scales) by_column ? mm.SetQuantVector(words.tensor<uint64_t>()) : mm.SetQuantScalar(scale_word(2));
      if (seed % 3 != 0) return mm.IterateAll(result.tensor<C>());
      while (mm.Iterate()) mm.GetTensorC(result.tensor<C>());
      mm.End();
    };
    ASSERT_EQ(seed < 12 ? launch_watched(1, kernel) : launch(1, kernel), "");
    ASSERT_EQ(result.difference(), "");
  }
}

TEST(Product, OfHalves) {
  check_products<half, float, float>();
  check_products<half, half, half, NZ, NZ>();
}

TEST(Product, OfBytes) {
  check_products<int8_t, int32_t, int32_t>();
  check_products<int8_t, half, int32_t, NZ>();
  check_products<int8_t, int8_t, int32_t, ND, NZ>();
  check_products<int8_t, int8_t, int32_t>();
}

#if UNCANNY_310P
template <CubeFormat format>
void check_widening() {
  constexpr uint32_t m = 20, n = 80, k = 70;
  Random random(5);
  const Dense a(random, m, k), b(random, k, n), offsets(random, 1, n), scales(random, 1, n);
  const Buffer a_buffer(dtype<half>, a), offset_buffer(dtype<half>, offsets), scale_buffer(dtype<half>, scales);
  const tiling::TCubeTiling tiling = tiling_for(dtype<half>, m, n, k, {16, 64, 32});
  for (const auto [transposed, by_column] : {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
    const Buffer b_buffer(dtype<int8_t>, b.transposed(transposed),
                          input_storage(dtype<int8_t>, format, k, n, transposed));
    Dense wide = b;
    for (size_t i = 0; i < wide.values.size(); ++i) {
      wide.values[i] = by_column ? (b.values[i] + offsets(0, i % n)) * scales(0, i % n) : (b.values[i] + 1) / 2;
    }
    Buffer result(dtype<float>, m * n);
    result.expect(a * wide, {m, n});
    const auto kernel = [&] {
      TPipe pipe;
      Matmul<InGm<half>, InGm<int8_t, format>, InGm<float>> mm;
      REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
      const auto table = allocate<half>(pipe, 2 * n);
      copy_now(table, offset_buffer.tensor<half>(), n);
      copy_now(table[n], scale_buffer.tensor<half>(), n);
      mm.SetLocalWorkspace(allocate<uint8_t>(pipe, 2048));
      by_column ? mm.SetAntiQuantVector(table, table[n]) : mm.SetAntiQuantScalar(1, 0.5);
      mm.SetTensorA(a_buffer.tensor<half>());
      mm.SetTensorB(b_buffer.tensor<int8_t>(), transposed);
      mm.IterateAll(result.tensor<float>());
    };
    EXPECT_EQ(launch_watched(1, kernel), "");
    EXPECT_EQ(result.difference(), "") << transposed << by_column;
  }
}

TEST(Product, OfHalvesAndBytes) {
  check_widening<ND>();
  check_widening<NZ>();
}
#else
TEST(Product, OfOtherTypes) {
  check_products<bfloat16_t, bfloat16_t, float>();
  check_products<float, float, float>();
  check_products<float, float, half, NZ, NZ>();
  check_products<int4b_t, int32_t, int32_t>();
  check_products<half, int8_t, float>();
}
#endif

// With the planner's own large tiles, and a K that passes through L1 in several chunks.
TEST(Product, OfLargeMatrices) {
  constexpr uint32_t m = 130, n = 260, k = 1500;
  Random random(6);
  const Dense a(random, m, k), b(random, k, n);
  const Buffer a_buffer(dtype<half>, a), b_buffer(dtype<half>, b);
  Buffer result(dtype<float>, m * n);
  result.expect(a * b, {m, n});
  const tiling::TCubeTiling tiling = tiling_for(dtype<half>, m, n, k);
  const auto kernel = [&] {
    MatmulImpl<InGm<half>, InGm<half>, InGm<float>> mm;
    mm.Init(&tiling);
    mm.SetTensorA(a_buffer.tensor<half>());
    mm.SetTensorB(b_buffer.tensor<half>());
    mm.IterateAll(result.tensor<float>());
  };
  EXPECT_EQ(launch(1, kernel), "");
  EXPECT_EQ(result.difference(), "");
}

}  // namespace
}  // namespace model

#include "data/matrices.h"
#include "lib/quantization/ascend_antiquant.h"

using namespace model;
using namespace AscendC;

namespace {

Real as_half(Real value) { return dtype<half>.result(value); }

template <typename T>
void check_quantize() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Dtype& type = dtype<T>;
    const auto [rows, columns] = Sides(trial, 6000, trial.among({1, 32}));
    const uint32_t count = rows * columns;
    const uint32_t form = trial.between(0, 5);
    const uint32_t src = trial.ub.take(type, count, trial.among({Values::moderate, Values::any}));
    const uint32_t scales = trial.ub.take(columns * sizeof(T)),
                   offsets = trial.ub.take(type, columns, Values::moderate);
    const uint32_t dst = trial.ub.take(count);
    for (uint32_t i = 0; i < columns; ++i) trial.ub.set(type, scales, i, type.encode(trial.between(1, 9000) / 100.0));
    const T scale = from_bits<T>(trial.ub.get(type, scales)), offset = from_bits<T>(trial.ub.get(type, offsets));
    trial.note("form:", {form});
    trial.run([&] {
      const auto y = local<int8_t>(dst);
      const auto x = sized<T>(src, count), a = sized<T>(scales, columns), b = sized<T>(offsets, columns);
      const auto scratch = local<uint8_t>(0);
      // clang-format off
      switch (form) {
        case 0: return AscendQuant(y, local<T>(src), scale, offset, count);
        case 1: return AscendQuant(y, x, scratch, scale, offset);
        case 2: return AscendQuant(y, local<T>(src), scratch, local<T>(scales), offset, columns, count);
        case 3: return AscendQuant(y, x, a, offset);
        case 4: return AscendQuant(y, local<T>(src), local<T>(scales), local<T>(offsets), columns, columns, count);
        default: return AscendQuant(y, x, scratch, a, b);
      }
      // clang-format on
    });
    for (uint32_t i = 0; i < count; ++i) {
      const Real a = as_half(trial.ub.value(type, scales, form < 2 ? 0 : i % columns));
      const Real b = as_half(trial.ub.value(type, offsets, form < 4 ? 0 : i % columns));
      trial.ub.set(dtype<int8_t>, dst, i,
                   dtype<int8_t>.encode(as_half(as_half(as_half(trial.ub.value(type, src, i)) * a) + b)));
    }
  });
}

template <typename To, typename Scale>
void check_dequantize() {
  for_all_trials(std::string(dtype<To>.name) + dtype<Scale>.name, [](Trial& trial) {
    enum Form { tensor, scalar, one_row, counted, whole };
    constexpr bool is_word = sizeof(Scale) == 8;
    const Dtype& scale_type = is_word ? dtype<float> : dtype<Scale>;
    const Form form = trial.among({tensor, is_word ? tensor : scalar, one_row, counted, whole});
    const auto [rows, n] = Sides(trial, 6000, form <= scalar ? 8 : 16);
    const uint32_t columns = form <= scalar ? trial.between(1, n) : n;
    const uint32_t pitch = padded(dtype<To>, n);
    const uint32_t src = trial.ub.take(dtype<int32_t>, rows * n, trial.among({Values::moderate, Values::any}));
    const uint32_t scales = trial.ub.take(scale_type, columns * (1 + is_word), Values::moderate);
    const uint32_t dst = trial.ub.take(rows * pitch * sizeof(To));
    const auto scale = from_bits<Scale>(trial.ub.get(dtype<Scale>, scales));
    trial.note("form, calCount:", {static_cast<uint64_t>(form), columns});
    trial.run([&] {
      const auto y = local<To>(dst);
      const auto x = sized<int32_t>(src, rows * n);
      const auto a = sized<Scale>(scales, columns);
      // clang-format off
      switch (form) {
        case tensor: return AscendDequant<To, Scale, DeQuantMode::DEQUANT_WITH_MULTI_ROW>(y, x, a, local<uint8_t>(0), {rows, n, columns});
        case scalar: return AscendDequant(y, x, scale, {rows, n, columns});
        case one_row: return AscendDequant(y, x, a, {1, rows * n, n});
        case counted: return AscendDequant(y, local<int32_t>(src), a, rows * n);
        case whole: return AscendDequant(y, x, a);
      }
      // clang-format on
    });
    // A single row whose length is a multiple of calCount is scaled all along.
    const bool is_folded = form == scalar && rows == 1 && columns % per_block(dtype<To>) == 0 && n % columns == 0;
    for (uint32_t i = 0; i < rows * n; ++i) {
      if (i % n >= columns && !is_folded) continue;
      const Real a = trial.ub.value(scale_type, scales, form == scalar ? 0 : i % n * (1 + is_word));
      const Real product = dtype<float>.result(dtype<float>.result(trial.ub.value(dtype<int32_t>, src, i)) * a);
      trial.ub.set(dtype<To>, dst, i / n * pitch + i % n, dtype<To>.encode(product));
    }
  });
}

template <typename From, typename To, bool transposed>
void check_antiquantize() {
  for_all_trials(std::string(dtype<From>.name) + dtype<To>.name, [](Trial& trial) {
    const Dtype& type = dtype<To>;
    const uint32_t group = transposed ? 2 * trial.between(1, 40) : trial.between(1, 8);
    const uint32_t groups = trial.between(1, 4), k = group * groups, n = 2 * trial.between(1, transposed ? 10 : 90);
    const uint32_t form = trial.between(0, 4);
    const uint32_t src = trial.ub.take(k * n * dtype<From>.bits / 8), dst = trial.ub.take(k * n * sizeof(To));
    const uint32_t scales = trial.ub.take(type, groups * n, Values::moderate),
                   offsets = trial.ub.take(type, groups * n, Values::moderate);
    const To scale = from_bits<To>(trial.ub.get(type, scales)), offset = from_bits<To>(trial.ub.get(type, offsets));
    trial.note("form, groups, K, n:", {form, groups, k, n});
    trial.run([&] {
      const auto y = local<To>(dst);
      const auto x = sized<From>(src, k * n);
      const uint32_t sides[] = {transposed ? n : groups, transposed ? groups : n};
      auto a = local<To>(scales);
      const auto b = local<To>(offsets);
      if (form == 1) a.SetShapeInfo(ShapeInfo(2, sides));
      // clang-format off
      switch (form) {
        case 0: return AscendAntiQuant<From, To, transposed>(y, local<From>(src), b, a, k, {sides[0], sides[1], sides[0], sides[1]});
        case 1: return AscendAntiQuant<From, To, transposed>(y, x, b, a, local<uint8_t>(0), k);
        case 2: return AscendAntiQuant<From, To, transposed>(y, x, sized<To>(scales, groups * n), k);
        case 3: return AscendAntiQuant<From, To, transposed>(y, x, offset, scale, k);
        default: return AscendAntiQuant<From, To, transposed>(y, x, scale, local<uint8_t>(0), k);
      }
      // clang-format on
    });
    const Dtype& step = std::is_same_v<To, half> ? dtype<half> : dtype<float>;
    for (uint32_t i = 0; i < k * n; ++i) {
      const uint32_t which = form >= 3 ? 0 : transposed ? i / k * groups + i % k / group : i / n / group * n + i % n;
      const Real shifted = step.result(trial.ub.value(dtype<From>, src, i) +
                                       (form == 2 || form == 4 ? 0 : trial.ub.value(type, offsets, which)));
      trial.ub.set(type, dst, i, type.encode(step.result(shifted * trial.ub.value(type, scales, which))));
    }
  });
}

}  // namespace

TEST(AscendQuant, RoundsEachStepToHalf) {
  check_quantize<half>();
  check_quantize<float>();
}

TEST(AscendQuant, TakesItsCountsFromAConfig) {
  static constexpr AscendQuantConfig kTwoRows{64, 0, 32, 0};
  std::vector<int> results(2);
  EXPECT_EQ(run_kernel(1,
                       [&] {
                         Duplicate(local<half>(0), half{2}, 128);
                         Arange(local<half>(256), half{0}, half{1}, 64);
                         local<int8_t>(512).SetValue(64, -1);
                         AscendQuant<half, false, kTwoRows>(local<int8_t>(512), local<half>(0), local<half>(256),
                                                            half{1});
                         results = {local<int8_t>(512).GetValue(63), local<int8_t>(512).GetValue(64)};
                       }),
            0);
  EXPECT_EQ(results, (std::vector{2 * 31 + 1, -1}));
}

TEST(AscendDequant, ScalesInFloat) {
  check_dequantize<half, uint64_t>();
  check_dequantize<float, bfloat16_t>();
  check_dequantize<bfloat16_t, float>();
}

TEST(AscendAntiQuant, ByTensorChannelAndGroup) {
  check_antiquantize<int8_t, half, false>();
  check_antiquantize<int8_t, bfloat16_t, true>();
  check_antiquantize<int4b_t, half, true>();
  check_antiquantize<int4b_t, bfloat16_t, false>();
}

#include "cube/fixture.h"

namespace cube {
namespace {

constexpr uint32_t kSeenBytes = 48 * kFractal;

// Fills the memory and L1 with noise, runs the load, and compares all bytes with what `apply` makes of them.
void try_load(Random& random, TPosition position, const std::function<void(const Buffer&)>& load,
              const std::function<void(Bytes&, const Bytes&)>& apply) {
  const Bytes source = Bytes::noise(random, 4 * kSeenBytes);
  const Buffer global(source);
  Bytes wanted = Bytes::noise(random, kSeenBytes);
  Bytes got;
  ASSERT_EQ(run([&] {
              write(TPosition::A1, source);
              write(position, wanted);
              load(global);
              got = read(position, kSeenBytes);
            }),
            "");
  apply(wanted, source);
  EXPECT_EQ(first_difference(got, wanted), "");
}

template <typename T>
void try_nd_to_nz(Random& random) {
  constexpr uint32_t block = 32 / sizeof(T);
  Nd2NzParams params;
  params.SetNdNum(random.between(0, 2));
  params.SetNValue(random.between(1, 19));
  params.SetDValue(random.between(1, 7 * block));
  params.SetSrcDValue(params.dValue + random.between(0, 9));
  params.SetSrcNdMatrixStride(random.between(0, 999));
  params.SetDstNzNStride(random.among({1, 1, 2}));
  params.SetDstNzC0Stride(params.nValue * params.dstNzNStride + random.between(0, 3));
  params.SetDstNzMatrixStride(7 * params.dstNzC0Stride * block);
  try_load(
      random, TPosition::A1, [&](const Buffer& global) { DataCopy(at<T>(TPosition::B1), global.at<T>(0), params); },
      [&](Bytes& l1, const Bytes& source) {
        for (uint32_t i = 0; i < uint32_t{params.ndNum} * params.nValue; ++i) {
          const uint32_t matrix = i / params.nValue, row = i % params.nValue;
          for (uint32_t column = 0; column < divide_up(params.dValue, block) * block; ++column) {
            const uint32_t from = matrix * params.srcNdMatrixStride + row * params.srcDValue + column;
            l1.set(dtype<T>,
                   matrix * params.dstNzMatrixStride +
                       (column / block * params.dstNzC0Stride + row * params.dstNzNStride) * block + column % block,
                   column < params.dValue ? source.get(dtype<T>, from) : 0);
          }
        }
      });
}

TEST(Load, NdToNz) {
  for_seeds(30, try_nd_to_nz<int8_t>);
  for_seeds(30, try_nd_to_nz<half>);
  for_seeds(30, try_nd_to_nz<float>);
}

// A square's fractals lie one under another, except that those of 32-bit elements lie side by side.
void apply_squares(Bytes& dst, const Bytes& src, const Dtype& type, bool transposes,
                   const LoadData2dTransposeParams& params) {
  const uint32_t block = 256 / type.bits;
  const uint32_t side = std::max(block, 16U);
  const auto place = [&](uint32_t row, uint32_t column, uint32_t fractal_stride) {
    return ((row / 16 + column / block) * fractal_stride * 16 + row % 16) * block + column % block;
  };
  for (int repeat = 0; repeat < params.repeatTimes; ++repeat) {
    const uint32_t square = params.startIndex + (params.addrMode == dec ? -repeat : repeat) * params.srcStride;
    for (uint32_t i = 0; i < side * side; ++i) {
      const uint32_t from = transposes ? place(i % side, i / side, 1) : i;
      dst.set(type, repeat * (params.dstGap + 1) * 16 * block + place(i / side, i % side, params.dstFracGap + 1),
              src.get(type, square * side * side + from));
    }
  }
}

TEST(Load, Fractals) {
  for_seeds(80, [](Random& random) {
    const bool from_global = random.one_in(3);
    const TPosition position =
        from_global && random.one_in(3) ? TPosition::A1 : random.among({TPosition::A2, TPosition::B2});
    const LoadData2dParams params(random.between(30, 40), random.between(0, 9), random.between(0, 3), 0,
                                  random.between(0, 3), !from_global && random.one_in(2),
                                  random.among({inc, inc, dec}));
    try_load(
        random, position,
        [&](const Buffer& global) {
          if (from_global) return LoadData(at<half>(position), global.at<half>(0), params);
          LoadData(at<half>(position), at<half>(TPosition::A1), params);
        },
        [&](Bytes& dst, const Bytes& src) {
          apply_squares(dst, src, dtype<half>, params.ifTranspose,
                        {params.startIndex, params.repeatTimes, params.srcStride, params.dstGap, 0, params.addrMode});
        });
  });
}

#if !UNCANNY_310P
template <typename T>
void try_transposing(Random& random) {
  const TPosition position = random.among({TPosition::A2, TPosition::B2});
  LoadData2dTransposeParams params(random.between(12, 16), random.between(1, 6), random.between(0, 2), 0, 0,
                                   random.among({inc, dec}));
  if (random.one_in(2)) {
    params.dstGap = random.between(3, 5);
  } else {
    params.dstFracGap = params.repeatTimes - 1 + random.between(0, 2);
  }
  try_load(
      random, position, [&](const Buffer&) { LoadDataWithTranspose(at<T>(position), at<T>(TPosition::B1), params); },
      [&](Bytes& dst, const Bytes& src) { apply_squares(dst, src, dtype<T>, true, params); });
}

TEST(Load, WithTranspose) {
  for_seeds(12, try_transposing<int4b_t>);
  for_seeds(12, try_transposing<int8_t>);
  for_seeds(12, try_transposing<bfloat16_t>);
  for_seeds(12, try_transposing<float>);
}
#endif

template <typename T>
void try_filling(Random& random) {
  constexpr bool is_310p = uncanny::isa::kIs310P;
  const TPosition position = random.among({TPosition::A1, TPosition::A2, TPosition::B2});
  const Bits value = random.value(dtype<T>, Values::ordered);
  const InitConstValueParams<T> params(random.between(0, 5), random.between(1, 4), random.between(0, 3),
                                       from_bits<T>(value));
  const uint32_t unit = (position == TPosition::A1 && !is_310p ? 32 : kFractal) / sizeof(T);
  const uint32_t length = (is_310p ? 1 : params.blockNum) * unit;
  try_load(
      random, position,
      [&](const Buffer&) {
        random.one_in(2) ? InitConstValue(at<T>(position), params) : Fill(at<T>(position), params);
      },
      [&](Bytes& dst, const Bytes&) {
        for (uint32_t i = 0; i < params.repeatTimes * length; ++i) {
          dst.set(dtype<T>, i + (is_310p ? 0 : i / length * params.dstGap * unit), value);
        }
      });
}

TEST(Load, Constants) {
  for_seeds(15, try_filling<half>);
  for_seeds(15, try_filling<uint32_t>);
}

TEST(Load, Faults) {
  using testing::HasSubstr;
  const LoadData2DParams two(0, 2, 1, 0, 0, false, 0);
  const LoadData2DParams transposed(0, 2, 1, 0, 0, true, 0);
  const auto l1 = at<half>(TPosition::A1);
  const Buffer global{Bytes(kFractal)};
  EXPECT_THAT(run([&] { LoadData(at<half>(TPosition::A2, 65024), l1, two); }),
              HasSubstr("LoadData writes dst over 1024 bytes from offset 65024 of L0A, which has 65536 bytes"));
  EXPECT_THAT(run([&] { LoadData(at<half>(TPosition::B2, 32), l1, two); }), HasSubstr("not aligned to 512 bytes"));
  EXPECT_THAT(run([&] { LoadData(at<half>(TPosition::CO1), l1, two); }), HasSubstr("no path from L1 to L0C"));
  EXPECT_THAT(run([&] { LoadData(at<half>(TPosition::A2), global.at<half>(0), two); }), HasSubstr("overruns it"));
  EXPECT_THAT(run([&] { LoadData(at<half>(TPosition::A2), global.at<half>(0), transposed); }),
              HasSubstr("a transposing LoadData has no path from GM"));
  EXPECT_THAT(run([&] { LoadData(at<float>(TPosition::A2), at<float>(TPosition::A1), transposed); }),
              HasSubstr("ifTranspose needs elements of 16 bits"));
  EXPECT_THAT(run([&] { LoadData(at<half>(TPosition::A2), l1, {0, 2, 1, 0, 0, false, dec}); }),
              HasSubstr("offset -512 of L1"));
  EXPECT_THAT(run([&] { DataCopy(l1, global.at<half>(0), Nd2NzParams(1, 3, 16, 0, 200, 16, 1, 0)); }),
              HasSubstr("overruns it"));
}

}  // namespace
}  // namespace cube

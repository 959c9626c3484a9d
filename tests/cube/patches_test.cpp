#include "cube/fixture.h"

namespace cube {
namespace {

constexpr uint32_t kMapBytes = 64 << 10;
constexpr uint32_t kLoadedBytes = 60 * kFractal;

// The im2col matrix, one element at a time.
template <typename T>
struct Convolution {
  static constexpr uint32_t kBlock = 256 / dtype<T>.bits;

  Convolution(Random& random, bool has_narrow_plane) : map(Bytes::noise(random, kMapBytes)) {
    const bool is_plain = random.one_in(4);
    for (uint8_t& pad : p.padList) pad = is_plain ? 0 : random.between(0, 2);
    for (uint8_t* size : {&p.filterH, &p.filterW}) *size = is_plain ? 1 : random.between(1, 3);
    for (uint8_t* step : {&p.strideH, &p.strideW, &p.dilationFilterH, &p.dilationFilterW})
      *step = is_plain ? 1 : random.between(1, 2);
    p.l1H = random.between(5, 12);
    p.l1W = random.between(5, 22);
    p.channelSize = random.between(has_narrow_plane ? 0 : 1, 3) * kBlock +
                    (has_narrow_plane ? kBlock / random.among({2, sizeof(T) == 4 ? 2 : 4}) : 0);
    padding = random.value(dtype<T>, Values::ordered);
    p.padValue = from_bits<T>(padding);
    across = (p.l1W + p.padList[0] + p.padList[1] - p.dilationFilterW * (p.filterW - 1) - 1) / p.strideW + 1;
    rows = across * ((p.l1H + p.padList[2] + p.padList[3] - p.dilationFilterH * (p.filterH - 1) - 1) / p.strideH + 1);
    columns = p.filterH * p.filterW * p.channelSize;
  }

  Bits element(uint32_t row, uint32_t column, uint32_t boundary = kMapBytes) const {
    const uint32_t plane = column / (p.filterH * p.filterW * kBlock);
    const uint32_t channels = std::min(kBlock, p.channelSize - plane * kBlock);
    const uint32_t within = column - plane * p.filterH * p.filterW * kBlock;
    const uint32_t y = row / across * p.strideH + within / channels / p.filterW * p.dilationFilterH - p.padList[2];
    const uint32_t x = row % across * p.strideW + within / channels % p.filterW * p.dilationFilterW - p.padList[0];
    if (y >= p.l1H || x >= p.l1W) return padding;
    return map.get(dtype<T>, (plane * p.l1H * p.l1W * kBlock + (y * p.l1W + x) * channels + within % channels) %
                                 (boundary / 32 * kBlock));
  }

  Bytes load(TPosition position, const std::function<void(const LocalTensor<T>&, const LocalTensor<T>&)>& call) const {
    Bytes got;
    EXPECT_EQ(run([&] {
                write(TPosition::A1, map);
                call(at<T>(position), at<T>(TPosition::A1));
                got = read(position, kLoadedBytes);
              }),
              "");
    return got;
  }

  Bytes map;
  LoadData3DParamsV2<T> p;
  Bits padding;
  uint32_t across, rows, columns;
};

// Where an element of a matrix with that many columns is in L0A, and where one of its transpose is in L0B.
uint32_t in_l0a(uint32_t row, uint32_t column, uint32_t columns, uint32_t block) {
  return ((row / 16 * divide_up(columns, block) + column / block) * 16 + row % 16) * block + column % block;
}
uint32_t in_l0b(uint32_t k, uint32_t n, uint32_t columns, uint32_t block) {
  return (k / block * divide_up(columns, 16) * 16 + n) * block + k % block;
}

template <typename T>
void try_v2(Random& random) {
  constexpr uint32_t block = Convolution<T>::kBlock;
  static constexpr IsResetLoad3dConfig kFromRegisters{false, false};
  Convolution<T> c(random, random.one_in(3));
  LoadData3DParamsV2<T>& p = c.p;
  const TPosition position = sizeof(T) > 1 && random.one_in(3) ? TPosition::B2 : TPosition::A2;
  p.enTranspose = sizeof(T) > 1 && random.one_in(2);
  p.mStartPt = random.between(0, c.rows - 1);
  p.mExtension = random.between(1, std::min(60U, c.rows - p.mStartPt));
  p.kStartPt = random.between(0, (c.columns - 1) / block) * block;
  p.kExtension = random.between(1, std::min(6 * block, c.columns - p.kStartPt));
  p.fMatrixCtrl = random.one_in(2);
  const uint32_t form = random.between(0, 2);
  const Bytes got = c.load(position, [&](const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    if (form == 0) return LoadData(dst, src, p);
    SetFmatrix(p.l1H, p.l1W, p.padList, p.fMatrixCtrl ? FmatrixMode::FMATRIX_RIGHT : FmatrixMode::FMATRIX_LEFT);
    SetLoadDataPaddingValue(p.padValue);
    if (form == 1) {
      return LoadData<T, kFromRegisters>(
          dst, src,
          LoadData3DParamsV2<T>({}, 0, 0, p.channelSize, p.kExtension, p.mExtension, p.kStartPt, p.mStartPt, p.strideW,
                                p.strideH, p.filterW, p.filterH, p.dilationFilterW, p.dilationFilterH, p.enTranspose,
                                false, T{}, false, false, p.fMatrixCtrl));
    }
    const uint64_t extent =
        p.kExtension | uint64_t{p.mExtension} << 16 | uint64_t{p.kStartPt} << 32 | uint64_t{p.mStartPt} << 48;
    uint64_t filter = 0;
    for (const uint8_t field : {p.dilationFilterH, p.dilationFilterW, p.filterH, p.filterW, p.strideH, p.strideW})
      filter = filter << 8 | field;
    LoadData(dst, src,
             LoadData3DParamsV2Pro(p.channelSize, p.enTranspose, false, false, false, p.fMatrixCtrl, extent, filter));
  });
  for (uint32_t m = 0; m < p.mExtension && !got.empty(); ++m) {
    for (uint32_t k = 0; k < p.kExtension; ++k) {
      const uint32_t index = position == TPosition::B2 ? in_l0b(m, k, p.kExtension, block)
                             : p.enTranspose           ? in_l0a(k, m, divide_up(p.mExtension, 16) * 16, block)
                                                       : in_l0a(m, k, p.kExtension, block);
      ASSERT_EQ(got.get(dtype<T>, index), c.element(p.mStartPt + m, p.kStartPt + k)) << m << ", " << k;
    }
  }
}

TEST(Patches, V2) {
  for_seeds(25, try_v2<int4b_t>);
  for_seeds(25, try_v2<int8_t>);
  for_seeds(70, try_v2<half>);
#if !UNCANNY_310P
  for_seeds(70, try_v2<float>);
#endif
}

#if UNCANNY_310P
TEST(Patches, V1) {
  for_seeds(40, [](Random& random) {
    const Convolution<half> c(random, false);
    const LoadData3DParamsV2<half>& p = c.p;
    const bool descends = random.one_in(2);
    const uint32_t row = random.between(0, c.rows - 1);
    const uint32_t tap = random.between(0, c.columns / 16 - 1);
    const uint32_t repeats =
        random.between(1, std::min(9U, descends ? divide_up(c.rows - row, 16) : c.columns / 16 - tap));
    const LoadData3DParamsV1<half> params(
        p.padList, p.l1H, p.l1W, tap / p.filterW / p.filterH, tap % p.filterW, tap / p.filterW % p.filterH,
        static_cast<int16_t>(row % c.across * p.strideW - p.padList[0]),
        static_cast<int16_t>(row / c.across * p.strideH - p.padList[2]), p.strideW, p.strideH, p.filterW, p.filterH,
        p.dilationFilterW, p.dilationFilterH, random.between(1, 3), descends, repeats, 0, p.padValue);
    const Bytes got = c.load(TPosition::A2, [&](const auto& dst, const auto& src) { LoadData(dst, src, params); });
    for (uint32_t i = 0; i < repeats * 256 && !got.empty(); ++i) {
      const uint32_t m = row + (descends ? i / 16 : i / 16 % 16);
      if (m >= c.rows) continue;
      ASSERT_EQ(got.get(dtype<half>, i / 256 * params.jumpStride * 256 + i % 256),
                c.element(m, (tap + (descends ? 0 : i / 256)) * 16 + i % 16))
          << i;
    }
  });
}
#else
TEST(Patches, RepeatsAndWrapsAround) {
  for_seeds(30, [](Random& random) {
    Convolution<half> c(random, false);
    const LoadDataRepeatParam repeat(random.between(1, 2), random.between(1, 3), random.between(0, 1));
    const uint32_t boundary = random.one_in(2) ? 1024 : 0;
    c.p.mExtension = c.p.kExtension = 16;
    const Bytes got = c.load(TPosition::A2, [&](const auto& dst, const auto& src) {
      SetLoadDataRepeat(repeat);
      SetLoadDataBoundary(boundary);
      LoadData(dst, src, c.p);
    });
    for (uint32_t i = 0; i < repeat.repeatTime * 256U && !got.empty(); ++i) {
      const uint32_t step = i / 256 * repeat.repeatStride * 16;
      const uint32_t m = i / 16 % 16 + (repeat.repeatMode == 0 ? step : 0),
                     k = i % 16 + (repeat.repeatMode == 0 ? 0 : step);
      if (m >= c.rows || k >= c.columns) continue;
      ASSERT_EQ(got.get(dtype<half>, i), c.element(m, k, boundary != 0 ? boundary : kMapBytes)) << i;
    }
  });
}
#endif

TEST(Patches, Faults) {
  using testing::HasSubstr;
  const auto load = [](const auto& change) {
    LoadData3DParamsV2<half> p({0, 0, 0, 0}, 4, 4, 16, 16, 16, 0, 0, 1, 1, 1, 1, 1, 1, false, false, 0);
    change(p);
    return run([&] { LoadData(at<half>(TPosition::A2), at<half>(TPosition::A1), p); });
  };
  EXPECT_THAT(load([](auto& p) { p.strideW = 0; }), HasSubstr("a filter's stride is 0"));
  EXPECT_THAT(load([](auto& p) { p.filterH = 5; }), HasSubstr("larger than the padded feature map"));
  EXPECT_THAT(load([](auto& p) { p.channelSize = 19; }), HasSubstr("channelSize is 19"));
  EXPECT_THAT(load([](auto& p) { p.kStartPt = 8; }), HasSubstr("kStartPt is 8"));
  EXPECT_THAT(load([](auto& p) { p.mExtension = 4096; }), HasSubstr("of L0A, which has 65536 bytes"));
  EXPECT_THAT(load([](auto& p) { p.l1H = p.l1W = 32767, p.channelSize = 32, p.kStartPt = 16; }),
              HasSubstr("of L1, which has"));
}

}  // namespace
}  // namespace cube

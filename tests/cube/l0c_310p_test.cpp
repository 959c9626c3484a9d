#include "cube/quantise.h"

namespace cube {
namespace {

constexpr uint32_t kUbBytes = 32 << 10;
constexpr uint32_t kTableInUb = 128 << 10;

template <typename T, typename U>
void try_scales(std::initializer_list<DeqScale> scales) {
  for_seeds(20, [&](Random& random) {
    const Dtype &to = dtype<T>, &from = dtype<U>;
    const DataCopyParams p(random.between(1, 3), random.between(1, 3), random.between(0, 2), random.between(0, 3));
    DataCopyEnhancedParams e(random.among({BlockMode::BLOCK_MODE_MATRIX, BlockMode::BLOCK_MODE_VECTOR}),
                             random.among(scales), random_word(random), random.between(0, 2), random.one_in(2),
                             pad_t::PAD_NONE, 0);
    const bool has_halves = e.deqScale == DeqScale::DEQ || e.deqScale == DeqScale::VDEQ;
    const bool has_table =
        e.deqScale == DeqScale::VDEQ || e.deqScale == DeqScale::VDEQ8 || e.deqScale == DeqScale::VDEQ16;
    Bytes table(128);
    std::vector<uint64_t> words;
    for (uint32_t i = 0; i < 16; ++i) {
      const Bits scale = dtype<half>.encode(random.between(1, 999) / 4096.0L);
      words.push_back(has_halves ? dtype<float>.encode(dtype<half>.decode(scale)) : random_word(random));
      table.set(has_halves ? dtype<half> : dtype<uint64_t>, i, has_halves ? scale : words[i]);
    }
    e.deqValue = table.get(has_halves ? dtype<half> : dtype<uint64_t>, 0);
    Bytes wanted = Bytes::noise(random, kUbBytes);
    Bytes sums, got;
    ASSERT_EQ(run([&] {
                write_sums(from, random, 16, 16);
                sums = read_sums(16, 16);
                write(TPosition::VECIN, wanted);
                write(TPosition::VECIN, table, kTableInUb);
                e.deqTensorAddr = reinterpret_cast<uint64_t>(at<uint8_t>(TPosition::VECIN, kTableInUb).GetPhyAddr());
                DataCopy(at<T>(TPosition::CO2), at<U>(TPosition::CO1), p, e);
                got = read(TPosition::VECIN, kUbBytes);
              }),
              "");
    const uint32_t rows = e.blockMode == BlockMode::BLOCK_MODE_MATRIX ? 16 : 1;
    const bool fills_half = to.bits == 8 && e.sidStoreMode < 2;
    const uint32_t row_elements = fills_half ? 32 : 16;
    for (uint32_t i = 0; i < p.blockCount * p.blockLen * rows * 16; ++i) {
      const uint32_t row = i / 16, burst = row / rows / p.blockLen;
      const Real sum = from.decode(sums.get(from, (row / rows + burst * p.srcStride) * 256 + row % rows * 16 + i % 16));
      const auto word = e.deqScale == DeqScale::DEQ_NONE ? std::nullopt : std::optional(words[has_table ? i % 16 : 0]);
      wanted.set(
          to,
          row * row_elements + burst * p.dstStride * 32 / to.bytes() + (fills_half ? 16 * e.sidStoreMode : 0) + i % 16,
          drained(to, sum, e.isRelu, word));
    }
    EXPECT_EQ(first_difference(got, wanted), "") << from.name << " to " << to.name;
  });
}

TEST(L0c, ToUb) {
  try_scales<float, float>({DeqScale::DEQ_NONE});
  try_scales<half, float>({DeqScale::DEQ_NONE});
  try_scales<int32_t, int32_t>({DeqScale::DEQ_NONE});
  try_scales<half, int32_t>({DeqScale::DEQ, DeqScale::VDEQ, DeqScale::DEQ16, DeqScale::VDEQ16});
  try_scales<int16_t, int32_t>({DeqScale::DEQ16, DeqScale::VDEQ16});
  try_scales<int8_t, int32_t>({DeqScale::DEQ8, DeqScale::VDEQ8});
}

TEST(L0c, FromUb) {
  Random random(0);
  const Bytes ub = Bytes::noise(random, 8 << 10);
  Bytes copied, broadcast;
  ASSERT_EQ(run([&] {
              DataCopyEnhancedParams by_fractals;
              by_fractals.blockMode = BlockMode::BLOCK_MODE_MATRIX;
              write(TPosition::VECIN, ub);
              DataCopy(at<int32_t>(TPosition::CO1), at<int32_t>(TPosition::VECIN), {2, 2, 3, 1}, by_fractals);
              copied = read_sums(16, 5);
              write(TPosition::VECIN, ub);
              BroadCastVecToMM(at<int32_t>(TPosition::CO1), at<int32_t>(TPosition::VECIN), 2, 2, 3, 1);
              broadcast = read_sums(16, 5);
            }),
            "");
  const Dtype& type = dtype<int32_t>;
  for (uint32_t i = 0; i < 1024; ++i) {
    const uint32_t burst = i / 512;
    ASSERT_EQ(copied.get(type, i + burst * 256), ub.get(type, i + burst * 24));
    ASSERT_EQ(broadcast.get(type, i + burst * 256), ub.get(type, (i / 256 + burst * 3) * 16 + i % 16));
  }
}

TEST(L0c, HalvesSaturate) {
  Bytes got;
  ASSERT_EQ(run([&] {
              DataCopyEnhancedParams by_fractals;
              by_fractals.blockMode = BlockMode::BLOCK_MODE_MATRIX;
              InitConstValue(at<half>(TPosition::A2), {1, 1000});
              InitConstValue(at<half>(TPosition::B2), {1, -1000});
              Mmad(at<float>(TPosition::CO1), at<half>(TPosition::A2), at<half>(TPosition::B2),
                   {16, 16, 16, 0, false, true});
              DataCopy(at<half>(TPosition::CO2), at<float>(TPosition::CO1), {1, 1, 0, 0}, by_fractals);
              got = read(TPosition::VECIN, kFractal);
            }),
            "");
  EXPECT_EQ(dtype<half>.decode(got.get(dtype<half>, 255)), -65504);
}

TEST(L0c, NeedsABlockMode) {
  EXPECT_THAT(run([] { DataCopy(at<float>(TPosition::CO2), at<float>(TPosition::CO1), {1, 1, 0, 0}); }),
              testing::HasSubstr("BLOCK_MODE_MATRIX"));
}

}  // namespace
}  // namespace cube

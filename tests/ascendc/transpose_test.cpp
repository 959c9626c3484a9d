#include <gtest/gtest.h>

#include <array>

#include "ascendc/trial.h"

using namespace model;
using AscendC::TransposeType;

namespace {

void expect_transposed(Image& ub, const Dtype& type, uint32_t dst, uint32_t src, uint32_t rows, uint32_t columns) {
  std::vector<Bits> elements;
  for (uint32_t i = 0; i < rows * columns; ++i) elements.push_back(ub.get(type, src, i));
  for (uint32_t i = 0; i < rows * columns; ++i) ub.set(type, dst, i % columns * rows + i / columns, elements[i]);
}

template <typename T>
void check_square() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const uint32_t src = trial.ub.take(512);
    const uint32_t dst = trial.one_in(2) ? src : trial.ub.take(512);
    const bool by_params = trial.one_in(2);
    trial.run([&] {
      by_params
          ? AscendC::Transpose(local<T>(dst), local<T>(src), {}, {1, 1, 16, 16, TransposeType::TRANSPOSE_ND2ND_B16})
          : AscendC::Transpose(local<T>(dst), local<T>(src));
    });
    expect_transposed(trial.ub, dtype<T>, dst, src, 16, 16);
  });
}

template <typename T>
void transpose(uint32_t dst, uint32_t src, uint32_t scratch, const AscendC::TransposeParamsExt& params) {
  AscendC::Transpose(local<T>(dst), local<T>(src), local<uint8_t>(scratch), params);
}

void check_layouts(const Dtype& type, decltype(&transpose<float>) call) {
  for_all_trials(type.name, [&](Trial& trial) {
    const auto layout = trial.among({TransposeType::TRANSPOSE_NCHW2NHWC, TransposeType::TRANSPOSE_NHWC2NCHW});
    const AscendC::TransposeParamsExt params(trial.between(1, 3), trial.among({16U, 32U, trial.between(1, 40)}),
                                             trial.between(1, 8), trial.among({8U, 16U, trial.between(1, 16)}), layout);
    const uint32_t pixels = params.hSize * params.wSize;
    const uint32_t bytes = pixels * params.cSize * type.bytes();
    const uint32_t src = trial.ub.take(params.nSize * bytes);
    const uint32_t dst = trial.ub.take(params.nSize * bytes);
    const uint32_t scratch = trial.ub.take(bytes);
    trial.note("n, c, pixels, layout:", {params.nSize, params.cSize, pixels, static_cast<uint64_t>(layout)});
    trial.run([&] { call(dst, src, scratch, params); });
    trial.ub.unspecified(dtype<uint8_t>, scratch, 0, bytes);
    const uint32_t rows = layout == TransposeType::TRANSPOSE_NCHW2NHWC ? params.cSize : pixels;
    for (uint32_t n = 0; n < params.nSize; ++n) {
      expect_transposed(trial.ub, type, dst + n * bytes, src + n * bytes, rows, pixels * params.cSize / rows);
    }
  });
}

enum class Lists : uint8_t { of_tensors, of_addresses, in_tensors };

struct BlockLists {
  std::array<uint32_t, 16> dst, src;
  Lists form;
  uint32_t scratch;
  AscendC::TransDataTo5HDParams params;
};

template <typename T>
void transpose_blocks(const BlockLists& c) {
  AscendC::LocalTensor<T> dst[16], src[16];
  uint64_t dst_addresses[16], src_addresses[16];
  const auto lists = local<uint64_t>(c.scratch);
  for (uint32_t i = 0; i < 16; ++i) {
    dst[i] = local<T>(c.dst[i]);
    src[i] = local<T>(c.src[i]);
    lists.SetValue(i, dst_addresses[i] = reinterpret_cast<uint64_t>(dst[i].GetPhyAddr()));
    lists.SetValue(16 + i, src_addresses[i] = reinterpret_cast<uint64_t>(src[i].GetPhyAddr()));
  }
  if (c.form == Lists::of_tensors) AscendC::TransDataTo5HD(dst, src, c.params);
  if (c.form == Lists::of_addresses) AscendC::TransDataTo5HD<T>(dst_addresses, src_addresses, c.params);
  if (c.form == Lists::in_tensors) AscendC::TransDataTo5HD<T>(lists, lists[16], c.params);
}

// Sixteen rows that share no block in any repeat, sometimes shuffled. Returns their repeat stride.
uint16_t place_rows(Trial& trial, std::array<uint32_t, 16>& rows, uint32_t repeats) {
  const bool side_by_side = trial.one_in(2);
  const uint32_t gap = repeats > 8 ? 0 : trial.between(0, 2);
  const uint32_t stride = side_by_side ? 1 + gap : 16 + gap;
  const uint32_t pitch = side_by_side ? (repeats + 1) * stride : 1;
  const uint32_t first = trial.ub.take((15 * pitch + repeats * stride + 1) * kBlock);
  const uint32_t shuffle = trial.among({1, 1, 7, 15});
  for (uint32_t i = 0; i < 16; ++i) rows[i] = first + i * shuffle % 16 * pitch * kBlock;
  return stride;
}

void expect_repeat(Image& ub, const Dtype& type, const BlockLists& c, uint32_t steps) {
  struct Write {
    uint32_t row, index;
    Bits value;
  };
  std::vector<Write> writes;
  for (uint32_t k = 0; k < 16; ++k) {
    const uint32_t src = c.src[k] + steps * c.params.srcRepStride * kBlock;
    for (uint32_t e = 0; e < (type.bits == 32 ? 8 : 16); ++e) {
      if (type.bits == 32) writes.push_back({2 * e + k / 8, k % 8, ub.get(type, src, e)});
      if (type.bits == 16) writes.push_back({e, k, ub.get(type, src, e)});
      if (type.bits == 8) {
        writes.push_back({e, k + 16 * c.params.dstHighHalf, ub.get(type, src, e + 16 * c.params.srcHighHalf)});
      }
    }
  }
  for (const Write& write : writes) {
    ub.set(type, c.dst[write.row] + steps * c.params.dstRepStride * kBlock, write.index, write.value);
  }
}

void check_blocks(const Dtype& type, void (*call)(const BlockLists&)) {
  for_all_trials(type.name, [&](Trial& trial) {
    BlockLists c{};
    const uint32_t repeats = trial.one_in(10) ? 150 : trial.between(0, 5);
    c.form = trial.among({Lists::of_tensors, Lists::of_addresses, Lists::in_tensors});
    c.scratch = trial.ub.take(kRepeat);
    c.params = AscendC::TransDataTo5HDParams(trial.one_in(2), trial.one_in(2), repeats,
                                             place_rows(trial, c.dst, repeats), place_rows(trial, c.src, repeats));
    if (trial.one_in(5)) {
      c.src = c.dst;
      c.params.srcRepStride = c.params.dstRepStride;
    } else if (trial.one_in(5)) {
      c.params.srcRepStride = 0;
    }
    trial.note("repeats, dst, src, strides:",
               {repeats, c.dst[0], c.src[0], c.params.dstRepStride, c.params.srcRepStride});
    trial.run([&] { call(c); });
    trial.ub.unspecified(dtype<uint64_t>, c.scratch, 0, 32);
    // A lone repeat has the strides added to its addresses.
    for (uint32_t repeat = 0; repeat < repeats; ++repeat) expect_repeat(trial.ub, type, c, repeats == 1 ? 1 : repeat);
  });
}

template <typename... Types>
struct ForTypes {
  static void layouts() { (check_layouts(dtype<Types>, transpose<Types>), ...); }
  static void blocks() { (check_blocks(dtype<Types>, transpose_blocks<Types>), ...); }
};
using Elements = ForTypes<int8_t, uint8_t, int16_t, uint16_t, half, int32_t, uint32_t, float>;

}  // namespace

TEST(Transpose, ASquare) {
  check_square<half>();
  check_square<bfloat16_t>();
  check_square<int16_t>();
  check_square<uint16_t>();
}

TEST(Transpose, BetweenChannelLayouts) { Elements::layouts(); }
TEST(Transpose, ListsOfBlocks) { Elements::blocks(); }

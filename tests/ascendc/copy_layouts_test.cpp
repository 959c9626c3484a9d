// Sliced copies, changes between ND and NZ, and filling global memory.
#include <gtest/gtest.h>

#include <utility>

#include "ascendc/trial.h"

using namespace model;
using AscendC::SliceInfo;

namespace {

constexpr uint32_t kGlobalBytes = 256 << 10;

// A slice with that many runs in each dimension, and the indices of its elements in order.
struct Slice {
  Slice(Trial& trial, const std::vector<uint32_t>& runs, uint32_t blocks, uint32_t per_block, bool is_on_chip) {
    elements = {0};
    for (uint32_t d = 0; d < runs.size(); ++d) {
      const uint32_t length = d == 0 ? blocks * per_block : 1;
      const auto some = [&] {
        if (d == 0) return is_on_chip ? trial.between(0, 1) * per_block : trial.between(0, 9);
        return trial.between(0, 1);
      };
      const uint32_t start = some();
      const uint32_t gap = some();
      const uint32_t end = start + runs[d] * (length + gap) - gap;
      info.emplace_back(start, end - 1, gap, d == 0 ? blocks : 1, end + some());
      trial.note("start, end, gap, extent:", {start, end - 1, gap, info.back().shapeValue});
      std::vector<uint32_t> wider;
      for (uint32_t i = start; i < end; ++i) {
        if ((i - start) % (length + gap) >= length) continue;
        for (const uint32_t inner : elements) wider.push_back(i * size + inner);
      }
      elements = wider;
      size *= info.back().shapeValue;
    }
  }

  // Older kernels give the extents through the tensor.
  AscendC::ShapeInfo take_shape() {
    std::vector<uint32_t> extents;
    for (SliceInfo& dimension : info) extents.push_back(std::exchange(dimension.shapeValue, 0));
    return {static_cast<uint8_t>(extents.size()), extents.data()};
  }

  std::vector<SliceInfo> info;
  std::vector<uint32_t> elements;
  uint32_t size = 1;
};

template <typename T>
void check_slices() {
  const auto body = [](Trial& trial) {
    std::vector<uint32_t> runs(trial.between(1, 3));
    for (uint32_t& count : runs) count = trial.between(1, 3);
    const uint32_t blocks = trial.between(1, 3);
    Slice near(trial, runs, blocks, kBlock / sizeof(T), true);
    Slice far(trial, runs, blocks, kBlock / sizeof(T), false);
    const uint32_t ub = trial.ub.take(near.size * sizeof(T));
    const uint32_t gm = trial.gm.take(far.size * sizeof(T));
    const bool loads = trial.one_in(2);
    auto on_chip = local<T>(ub);
    auto global = trial.device.at<T>(gm);
    if (trial.one_in(2)) {
      on_chip.SetShapeInfo(near.take_shape());
      global.SetShapeInfo(far.take_shape());
    }
    trial.run([&] {
      loads ? AscendC::DataCopy(on_chip, global, near.info.data(), far.info.data(), runs.size())
            : AscendC::DataCopy(global, on_chip, far.info.data(), near.info.data(), runs.size());
    });
    for (uint32_t i = 0; i < near.elements.size(); ++i) {
      if (loads) trial.ub.set(dtype<T>, ub, near.elements[i], trial.gm.get(dtype<T>, gm, far.elements[i]));
      if (!loads) trial.gm.set(dtype<T>, gm, far.elements[i], trial.ub.get(dtype<T>, ub, near.elements[i]));
    }
  };
  for_all_trials(dtype<T>.name, body, kGlobalBytes);
}

template <typename T>
void check_nd_to_nz() {
  const auto body = [](Trial& trial) {
    constexpr uint32_t kStrip = kBlock / sizeof(T);
    const bool is_tall = trial.one_in(20);  // more rows than one instruction has bursts
    AscendC::Nd2NzParams p;
    p.ndNum = is_tall ? 1 : trial.between(0, 3);
    p.nValue = is_tall ? 4200 : trial.between(1, 20);
    p.dValue = trial.between(1, is_tall ? kStrip : 4 * kStrip);
    p.srcDValue = p.dValue + trial.among({0, 3});
    p.dstNzNStride = is_tall ? 1 : trial.between(1, 2);
    p.dstNzC0Stride = p.nValue * p.dstNzNStride + trial.between(0, 3);
    const uint32_t strips = divide_up(p.dValue, kStrip);
    const uint32_t nd_size = p.nValue * p.srcDValue + trial.between(0, 5);
    const uint32_t nz_size = (strips * p.dstNzC0Stride + trial.between(0, 2)) * kStrip;
    p.srcNdMatrixStride = is_tall ? 0 : nd_size;
    p.dstNzMatrixStride = is_tall ? 0 : nz_size;
    const uint32_t src = trial.gm.take(p.ndNum * nd_size * sizeof(T));
    const uint32_t dst = trial.ub.take(p.ndNum * nz_size * sizeof(T));
    trial.note("matrices, rows, columns, dst:", {p.ndNum, p.nValue, p.dValue, dst});
    trial.run([&] { AscendC::DataCopy(local<T>(dst), trial.device.at<T>(src), p); });
    for (uint32_t m = 0; m < p.ndNum; ++m) {
      for (uint32_t r = 0; r < p.nValue; ++r) {
        for (uint32_t c = 0; c < strips * kStrip; ++c) {
          trial.ub.set(dtype<T>, dst,
                       m * nz_size + (c / kStrip * p.dstNzC0Stride + r * p.dstNzNStride) * kStrip + c % kStrip,
                       c < p.dValue ? trial.gm.get(dtype<T>, src, m * nd_size + r * p.srcDValue + c) : 0);
        }
      }
    }
  };
  for_all_trials(dtype<T>.name, body, kGlobalBytes);
}

template <typename T>
void check_nz_to_nd() {
  const auto body = [](Trial& trial) {
    const bool is_tall = sizeof(T) == 2 && trial.one_in(20);
    AscendC::Nz2NdParamsFull p;
    p.ndNum = is_tall ? 1 : trial.between(0, 3);
    p.nValue = is_tall ? 4096 : trial.between(1, 40);
    p.dValue = is_tall ? 16 : 16 * trial.between(1, 4);
    p.srcNStride = p.nValue + (is_tall ? 0 : trial.between(0, 3));
    p.srcNdMatrixStride = divide_up(p.dValue * p.srcNStride, 256) + trial.between(0, 1);
    p.dstDStride = p.dValue + trial.among({0, 3});
    const uint32_t nd_size = p.nValue * p.dstDStride + trial.between(0, 5);
    p.dstNdMatrixStride = is_tall ? 1 : nd_size;
    const uint32_t src = trial.ub.take(p.ndNum * p.srcNdMatrixStride * 256 * sizeof(T));
    const uint32_t dst = trial.gm.take(p.ndNum * nd_size * sizeof(T));
    trial.note("matrices, rows, columns, dst:", {p.ndNum, p.nValue, p.dValue, dst});
    trial.run([&] { AscendC::DataCopy(trial.device.at<T>(dst), local<T>(src), p); });
    for (uint32_t m = 0; m < p.ndNum; ++m) {
      for (uint32_t r = 0; r < p.nValue; ++r) {
        for (uint32_t c = 0; c < p.dValue; ++c) {
          const uint32_t from = m * p.srcNdMatrixStride * 256 + (c / 16 * p.srcNStride + r) * 16 + c % 16;
          trial.gm.set(dtype<T>, dst, m * nd_size + r * p.dstDStride + c, trial.ub.get(dtype<T>, src, from));
        }
      }
    }
  };
  for_all_trials(dtype<T>.name, body, kGlobalBytes);
}

template <typename T>
void fill(const DeviceBuffer& device, uint32_t dst, uint32_t count, Bits value) {
  const AscendC::TPipe pipe;
  if (count % 2 == 0) {
    AscendC::InitGlobalMemory(device.at<T>(dst), count, from_bits<T>(value));
  } else {
    AscendC::InitOutput(device.at<T>(dst), count, from_bits<T>(value));
  }
}

void check_fill(const Dtype& type, decltype(&fill<float>) call) {
  const auto body = [&](Trial& trial) {
    const uint32_t count = trial.between(0, trial.among({2, 100, 20000}));
    const uint32_t dst = trial.gm.take((count + 9) * type.bytes()) + trial.between(0, 9) * type.bytes();
    const Bits value = trial.value(type, Values::ordered);
    trial.note("count, dst:", {count, dst});
    trial.run([&] { call(trial.device, dst, count, value); });
    trial.ub.unspecified(dtype<uint64_t>, 0, 0, Trial::kUbBytes / 8);  // the call borrows it
    for (uint32_t i = 0; i < count; ++i) trial.gm.set(type, dst, i, value);
  };
  for_all_trials(type.name, body, kGlobalBytes);
}

template <typename... Types>
void check_fills() {
  (check_fill(dtype<Types>, fill<Types>), ...);
}

}  // namespace

TEST(CopyLayouts, Slices) {
  check_slices<uint8_t>();
  check_slices<half>();
  check_slices<float>();
}

TEST(CopyLayouts, NdToNz) {
  check_nd_to_nz<int8_t>();
  check_nd_to_nz<half>();
  check_nd_to_nz<float>();
}

TEST(CopyLayouts, NzToNd) {
  check_nz_to_nd<half>();
  check_nz_to_nd<float>();
}

TEST(CopyLayouts, FillGlobalMemory) { check_fills<int16_t, uint16_t, int32_t, uint32_t, half, float>(); }

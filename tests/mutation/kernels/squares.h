// The steps of a product a bᵀ of square tiles of half, with nothing to order them.
#pragma once

#include "kernel.h"

constexpr uint32_t kSide = 64, kSquare = kSide * kSide;

// Two of everything.
struct CubeBuffers {
  Arena<TPosition::A1> l1;
  LocalTensor<half> a1 = l1.take<half>(2 * kSquare), b1 = l1.take<half>(2 * kSquare);
  LocalTensor<half> a0 = Arena<TPosition::A2>().take<half>(2 * kSquare);
  LocalTensor<half> b0 = Arena<TPosition::B2>().take<half>(2 * kSquare);
  LocalTensor<float> c0 = Arena<TPosition::CO1>().take(2 * kSquare);
};

__aicore__ inline void load_square(const LocalTensor<half>& l1, const GlobalTensor<half>& from,
                                   uint32_t pitch = kSide) {
  DataCopy(l1, from, Nd2NzParams(1, kSide, kSide, 0, pitch, kSide, 1, 0));
}

__aicore__ inline void feed_a(const LocalTensor<half>& l0, const LocalTensor<half>& l1) {
  for (uint32_t row = 0; row < kSide; row += 16) {
    LoadData(l0[row * kSide], l1[row * 16], LoadData2DParams(0, kSide / 16, kSide / 16, 0, 0, false, 0));
  }
}

__aicore__ inline void feed_b(const LocalTensor<half>& l0, const LocalTensor<half>& l1) {
  LoadData(l0, l1, LoadData2DParams(0, kSquare / 256, 1, 0, 0, false, 0));
}

__aicore__ inline MmadParams square_product(bool from_zero = true, uint8_t unit_flag = 0) {
  return {kSide, kSide, kSide, unit_flag, false, from_zero};
}

__aicore__ inline FixpipeParamsV220 square_result(uint8_t unit_flag = 0) {
  FixpipeParamsV220 params(kSide, kSide, kSide, kSide, false);
  params.unitFlag = unit_flag;
  return params;
}

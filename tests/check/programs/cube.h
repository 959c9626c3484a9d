// A product of one fractal, step by step.
#pragma once
#include "pairs.h"

constexpr uint32_t kSide = 16, kTile = kSide * kSide;

struct Cube : Globals {
  __aicore__ inline explicit Cube(Memory m) : Globals(m), halves(Global<half>(m.work)) {}
  __aicore__ inline void LoadL1() {
    DataCopy(l1, halves, 4 * kTile);
    Sync<HardEvent::MTE2_MTE1>();
  }
  __aicore__ inline void LoadL0() {
    LoadL1();
    LoadData(a, l1, fractal);
    LoadData(b, l1, fractal);
    Sync<HardEvent::MTE1_M>();
  }
  __aicore__ inline void Multiply() {
    LoadL0();
    Mmad(c, a, b, first);
    Sync<HardEvent::M_FIX>();
  }

  GlobalTensor<half> halves;
  LocalTensor<half> l1 = New<half, TPosition::A1>(4 * kTile);
  LocalTensor<half> a = New<half, TPosition::A2>(2 * kTile), b = New<half, TPosition::B2>(2 * kTile);
  LocalTensor<float> c = New<float, TPosition::CO1>(2 * kTile);
  const LoadData2DParams fractal{0, 1, 1, 0, 0, false, 0};
  MmadParams first{kSide, kSide, kSide, 0, false, true}, next{kSide, kSide, kSide, 0, false, false};
  FixpipeParamsV220 square{kSide, kSide, kSide, kSide, false};
};

#define CUBE_CORES                                \
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY); \
  Cube s(m)

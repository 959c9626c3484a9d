// What the kernels share: one signature, so that one host program can launch any of them, and static tensors.
#pragma once

#include "kernel_operator.h"
#include "launch.h"

using namespace AscendC;
using enum HardEvent;

#define KERNEL(name)                                                                                  \
  __global__ __aicore__ void name(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR out, GM_ADDR work);        \
  extern "C" void launch_##name(const Launch& l) {                                                    \
    name<<<l.blocks, nullptr, l.stream>>>(l.inputs[0], l.inputs[1], l.inputs[2], l.out, l.workspace); \
  }                                                                                                   \
  __global__ __aicore__ void name(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR out, GM_ADDR work)

// A core's share of the data, unless a kernel says otherwise.
constexpr uint32_t kTiles = 6, kTile = 256;

template <typename T = float>
__aicore__ inline GlobalTensor<T> global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T = float>
__aicore__ inline GlobalTensor<T> share(GM_ADDR address) {
  return global<T>(address)[GetBlockIdx() * kTiles * kTile];
}

// Lays tensors one after another. Unlike a TPipe, it orders nothing when the kernel ends.
template <TPosition position = TPosition::VECCALC>
class Arena {
 public:
  template <typename T = float>
  __aicore__ inline LocalTensor<T> take(uint32_t count = kTile) {
    const LocalTensor<T> tensor(position, used_, count);
    used_ += count * sizeof(T);
    return tensor;
  }

 private:
  uint32_t used_ = 0;
};

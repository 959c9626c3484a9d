#include "kernel_operator.h"
#include "tiling.h"

constexpr uint32_t kTile = 1200;

extern "C" __global__ __aicore__ void plus(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling) {
  using namespace AscendC;
  GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
  GlobalTensor<DTYPE_X> xs, ys, zs;
  xs.SetGlobalBuffer((__gm__ DTYPE_X*)x);
  ys.SetGlobalBuffer((__gm__ DTYPE_X*)y);
  zs.SetGlobalBuffer((__gm__ DTYPE_X*)z);
  const LocalTensor<DTYPE_X> a(TPosition::VECCALC, 0, kTile), b(TPosition::VECCALC, 8192, kTile);
  const int64_t blocks = data.bug == kCores ? 40 : GetBlockNum();
  for (int64_t first = GetBlockIdx() * kTile; first < data.count; first += blocks * kTile) {
    const uint32_t count = data.count - first < kTile ? data.count - first : kTile;
    DataCopyExtParams tile{1, static_cast<uint32_t>(count * sizeof(DTYPE_X)), 0, 0, 0};
    DataCopyPad(a, xs[first], tile, {});
    DataCopyPad(b, ys[first], tile, {});
    if (data.bug == kAllowed) Muls(b, b, DTYPE_X(1), count);  // uncanny: allow pipe-race
    PipeBarrier<PIPE_ALL>();
    Add(a, a, b, count);
    PipeBarrier<PIPE_ALL>();
    if (data.bug == kTail && count > 100) tile.blockLen -= tile.blockLen % 32;
    if (data.bug == kOverrun && count > 20) tile.blockLen = kTile * sizeof(DTYPE_X);
    DataCopyPad(zs[first], a, tile);
    if (data.bug == kInput) DataCopyPad(ys[first], a, tile);
    if (data.bug != kNoFlag) PipeBarrier<PIPE_ALL>();
  }
  for (volatile bool hangs = data.bug == kHang && data.count > 1; hangs;) {
  }
}

// y is the sum of x * x over all devices. While the cores square one stretch, the one before it is being summed.
#include "kernel_operator.h"
#include "sum_of_squares_tiling.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void sum_of_squares(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  REGISTER_TILING_DEFAULT(SumOfSquaresTiling);
  GET_TILING_DATA(data, tiling);
  GlobalTensor<float> values, squares;
  values.SetGlobalBuffer((__gm__ float*)x);
  squares.SetGlobalBuffer((__gm__ float*)y);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> in;
  TQue<TPosition::VECOUT, 1> out;
  pipe.InitBuffer(in, 1, kTile * sizeof(float));
  pipe.InitBuffer(out, 1, kTile * sizeof(float));

  Hccl hccl;
  hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &data);
  hccl.SetCcTilingV2(offsetof(SumOfSquaresTiling, all_reduce));
  const HcclHandle sum = hccl.AllReduce(y, y, kRound, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, data.rounds);

  for (uint32_t round = 0; round < data.rounds; ++round) {
    const uint32_t first = round * kRound + GetBlockIdx() * kTile;
    LocalTensor<float> value = in.AllocTensor<float>();
    DataCopy(value, values[first], kTile);
    in.EnQue(value);
    value = in.DeQue<float>();
    LocalTensor<float> square = out.AllocTensor<float>();
    Mul(square, value, value, kTile);
    in.FreeTensor(value);
    out.EnQue(square);
    square = out.DeQue<float>();
    DataCopy(squares[first], square, kTile);
    out.FreeTensor(square);

    // Only core 0's Commit counts, so every core's tile must be stored by then.
    SyncAll();
    hccl.Commit(sum);
  }
  hccl.Finalize();
}

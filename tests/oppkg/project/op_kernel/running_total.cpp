#include "kernel_operator.h"
#include "plain_tiling.h"

extern "C" __global__ __aicore__ void cumsum(GM_ADDR x, GM_ADDR length, GM_ADDR x_ref, GM_ADDR workspace,
                                             GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(PlainTiling, data, tiling);
  auto* totals = (__gm__ float*)AscendC::GetUserWorkspace(workspace);
  for (int64_t i = 0; i < data.count; ++i) totals[i] = ((__gm__ float*)x)[i] + (i > 0 ? totals[i - 1] : 0);
  for (int64_t i = 0; i < *(__gm__ int64_t*)length; ++i) ((__gm__ DTYPE_X_REF*)x_ref)[i] = totals[i];
}

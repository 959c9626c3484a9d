#include "kernel_operator.h"
#include "plain_tiling.h"

__global__ __aicore__ void above(GM_ADDR x, GM_ADDR least, GM_ADDR y, GM_ADDR shapes, GM_ADDR workspace,
                                 GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(PlainTiling, data, tiling);
  uint64_t kept = 0;
  for (int64_t i = 0; i < data.count; ++i) {
    const float value = ((__gm__ float*)x)[i];
    if (value > *(__gm__ float*)least) ((__gm__ float*)y)[kept++] = value;
  }
  ((__gm__ uint64_t*)shapes)[0] = 1;
  ((__gm__ uint64_t*)shapes)[1] = kept;
}

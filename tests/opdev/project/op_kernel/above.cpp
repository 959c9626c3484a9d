#include "kernel_operator.h"

__global__ __aicore__ void above(GM_ADDR x, GM_ADDR least, GM_ADDR y, GM_ADDR shapes, GM_ADDR workspace,
                                 GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  uint64_t kept = 0;
  for (int64_t i = 0; i < data.count; ++i) {
    ((__gm__ float*)workspace)[i] = ((__gm__ float*)x)[i];
    if (((__gm__ float*)workspace)[i] > *(__gm__ float*)least) ((__gm__ float*)y)[kept++] = ((__gm__ float*)x)[i];
  }
  ((__gm__ uint64_t*)shapes)[0] = 1;
  ((__gm__ uint64_t*)shapes)[1] = kept;
}

#include "kernel_operator.h"

__global__ __aicore__ void blend(GM_ADDR x, GM_ADDR other, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  for (int64_t i = 0; i < data.count; ++i) {
    ((__gm__ float*)y)[i] = ((__gm__ float*)x)[i] * data.factor + ((__gm__ float*)other)[i % data.period];
  }
}

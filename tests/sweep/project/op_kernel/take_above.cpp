#include "kernel_operator.h"
#include "tiling.h"

// Gives the elements that are above `least`, and leaves zeros in their places.
extern "C" __global__ __aicore__ void take_above(GM_ADDR x, GM_ADDR least, GM_ADDR x_ref, GM_ADDR taken, GM_ADDR shapes,
                                                 GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
  uint64_t count = 0;
  for (int64_t i = 0; i < data.count; ++i) {
    const int32_t value = ((__gm__ int32_t*)x)[i];
    if (value <= *(__gm__ int32_t*)least) continue;
    ((__gm__ int32_t*)taken)[count++] = value;
    ((__gm__ int32_t*)x_ref)[i] = 0;
  }
  ((__gm__ uint64_t*)shapes)[0] = 1;
  ((__gm__ uint64_t*)shapes)[1] = count;
}

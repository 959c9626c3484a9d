#include "kernel_operator.h"
#include "plain_tiling.h"
#include "repeat_keys.h"

template <typename T, int times, bool is_deterministic>
__global__ __aicore__ void repeat(GM_ADDR x, GM_ADDR absent, GM_ADDR last, GM_ADDR y, GM_ADDR workspace,
                                  GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(PlainTiling);
  GET_TILING_DATA(data, tiling);
  for (int64_t i = 0; i < data.count; ++i) ((__gm__ T*)y)[i] = ((__gm__ T*)x)[i] * times + is_deterministic;
}

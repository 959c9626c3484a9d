#include "kernel_operator.h"
#include "tiling.h"

// Gives each row's sum, and all the elements times a factor plus their column's bias.
extern "C" __global__ __aicore__ void row_sums(GM_ADDR x, GM_ADDR bias, GM_ADDR sums, GM_ADDR flat, GM_ADDR workspace,
                                               GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
  for (int64_t row = 0; row < data.count; ++row) {
    float sum = 0;
    for (int64_t column = 0, i = row * data.columns; column < data.columns; ++column, ++i) {
      const float value = ((__gm__ bfloat16_t*)x)[i];
      sum += value;
      ((__gm__ bfloat16_t*)flat)[i] = value * data.factor + (data.inputs == 2 ? ((__gm__ float*)bias)[column] : 0);
    }
    ((__gm__ float*)sums)[row] = sum;
  }
}

#include "kernel_operator.h"

#define WITH_BIAS 2UL

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE(WITH_BIAS, KERNEL_TYPE_AIV_ONLY);
  if (workspace == nullptr) return;  // its tiling asks for none
  GET_TILING_DATA(data, tiling);
  for (int64_t i = AscendC::GetBlockIdx(); i < data.extent.count; i += AscendC::GetBlockNum()) {
    float value = ((__gm__ DTYPE_X*)x)[i] * data.factor + data.steps[i % 3];
    if (TILING_KEY_IS(1)) {
      value += OFFSET;
    } else if (TILING_KEY_IS(WITH_BIAS)) {
      value += ((__gm__ DTYPE_BIAS*)bias)[i];
    }
#if ORIG_DTYPE_X == DT_FLOAT16 && FORMAT_X == FORMAT_ND
    value += 1;
#endif
    ((__gm__ DTYPE_Y*)y)[i] = data.negates ? -value : value;
  }
}

// Left over from a direct launch, and no longer true to the kernel.
void scale_do(uint32_t blocks, void* stream, uint8_t* x) { scale<<<blocks, nullptr, stream>>>(x, (undeclared)); }

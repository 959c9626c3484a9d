#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"
#include "plain_tiling.h"

extern "C" __global__ __aicore__ void sum_of_list(GM_ADDR terms, GM_ADDR sum, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(PlainTiling, data, tiling);
  AscendC::ListTensorDesc list(terms);
  for (uint32_t term = 0; term < data.inputs; ++term) {
    for (int64_t i = 0; i < data.count; ++i) ((__gm__ int32_t*)sum)[i] += list.GetDataPtr<int32_t>(term)[i];
  }
}

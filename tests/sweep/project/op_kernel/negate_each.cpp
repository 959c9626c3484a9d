#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"
#include "tiling.h"

// Gives `start` minus each term, or 0 minus it.
extern "C" __global__ __aicore__ void negate_each(GM_ADDR terms, GM_ADDR start, GM_ADDR negated, GM_ADDR workspace,
                                                  GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
  AscendC::ListTensorDesc from(terms), to(negated);
  for (int64_t term = 0; term < data.inputs - (start != nullptr); ++term) {
    __gm__ int8_t *x = from.GetDataPtr<int8_t>(term), *y = to.GetDataPtr<int8_t>(term);
    for (int64_t i = 0; i < data.count; ++i) y[i] = (start != nullptr ? ((__gm__ int8_t*)start)[i] : 0) - x[i];
  }
}

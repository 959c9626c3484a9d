// What the calls that work row by row share.
#pragma once

#include "ascendc/adv/scratch.h"
#include "ascendc/basic/map.h"
#include "ascendc/isa/rows.h"
#include "kernel_tiling/rows.h"

#define UNCANNY_UNWRAP(...) __VA_ARGS__

// Defines both forms of a call: with a sharedTmpBuffer between the two lists of parameters, and with none. The body
// finds its temporary space in `scratch`.
#define UNCANNY_ROW_CALL(template_parameters, head, tensors, rest, ...)                                    \
  template <UNCANNY_UNWRAP template_parameters>                                                            \
  UNCANNY_INLINE head(UNCANNY_UNWRAP tensors, const uncanny::adv::Scratch& scratch, UNCANNY_UNWRAP rest) { \
    namespace rowwise = uncanny::adv::rowwise;                                                             \
    __VA_ARGS__                                                                                            \
  }                                                                                                        \
  template <UNCANNY_UNWRAP template_parameters>                                                            \
  UNCANNY_INLINE head(UNCANNY_UNWRAP tensors, UNCANNY_UNWRAP rest) {                                       \
    const uncanny::adv::Scratch scratch = uncanny::adv::stack_scratch();                                   \
    namespace rowwise = uncanny::adv::rowwise;                                                             \
    __VA_ARGS__                                                                                            \
  }

namespace uncanny::adv::rowwise {

template <typename T>
UNCANNY_INLINE isa::Numbers numbers(const AscendC::LocalTensor<T>& tensor, bool spread = false) {
  UNCANNY_TAKES(a statistic or a weight, T, half, float);
  return {tensor.operand(), isa::type_of<T>, spread};
}

}  // namespace uncanny::adv::rowwise

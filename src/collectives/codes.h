// HCCL's numbers for types, which host code and kernels share.
#pragma once

#include "base/error.h"
#include "primitives/dtype.h"

namespace uncanny::collectives {

inline Dtype dtype_numbered(uint32_t type) {
  constexpr Dtype kDtypes[] = {Dtype::i8,  Dtype::i16, Dtype::i32, Dtype::f16, Dtype::f32, Dtype::i64,
                               Dtype::u64, Dtype::u8,  Dtype::u16, Dtype::u32, Dtype::f64, Dtype::bf16};
  require(type < std::size(kDtypes), Status::unsupported, "the data type {} is not supported",
          static_cast<int32_t>(type));
  return kDtypes[type];
}

}  // namespace uncanny::collectives

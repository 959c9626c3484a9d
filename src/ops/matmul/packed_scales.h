// Scales as the cube unit's output stage takes them: 64 bits, whose low half is a FLOAT with 10 bits of fraction, and
// whose bits 37 to 45 are a signed offset.
#pragma once

#include "ops/checks.h"

namespace uncanny::ops {

inline constexpr Dtypes kPackedScales = {Dtype::i64, Dtype::u64};

inline bool is_packed(const Tensor& scales) { return kPackedScales.has(scales.dtype); }

// Both are FLOAT, and the first is a view.
Tensor scales_in(Tensor packed);
Tensor offsets_in(Plan& plan, Tensor packed);

}  // namespace uncanny::ops

// Checks and small steps that the operators of experts share.
#pragma once

#include "ops/places.h"

namespace uncanny::ops {

inline void require_list(const Tensor& list, Dtypes dtypes, int64_t length) {
  require_dtype(list, dtypes);
  require_shape(list, {length});
}

inline int32_t checked_experts(const char* name, int64_t count, int64_t least) {
  constexpr int64_t kMostExperts = 1 << 20;
  require(count >= least && count <= kMostExperts, "{} is {}; it must be {} to {}", name, count, least, kMostExperts);
  return static_cast<int32_t>(count);
}

inline void require_flag(const char* name, int64_t value) {
  require(value == 0 || value == 1, "{} is {}; it must be 0 or 1", name, value);
}

// A new tensor, with the rows or elements that an index chooses.
inline Tensor gathered(Plan& plan, const Tensor& table, const Tensor& index) {
  const Places places = Places::of_slices(table, 0, index);
  const Tensor chosen = plan.temporary(places.shape(), table.dtype);
  places.gather(plan, chosen);
  return chosen;
}

}  // namespace uncanny::ops

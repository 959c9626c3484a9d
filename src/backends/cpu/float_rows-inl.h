// Rows of fp32, fp16 or bf16 elements as vectors of floats, for the transformers' kernels.
#if defined(UNCANNY_CPU_FLOAT_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_FLOAT_ROWS_INL_H
#undef UNCANNY_CPU_FLOAT_ROWS_INL_H
#else
#define UNCANNY_CPU_FLOAT_ROWS_INL_H
#endif

#include "primitives/dtype.h"
#include "simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;

using lanes::BF16;
using lanes::F16;
using lanes::Floats;
using lanes::rowwise::all;
using lanes::rowwise::evens;
using lanes::rowwise::odds;
using lanes::rowwise::Part;
using lanes::rowwise::Row;
using lanes::rowwise::Vector;
using lanes::rowwise::Whole;

inline constexpr int64_t kLanes = lanes::rowwise::kLanes;

constexpr int64_t in_whole_vectors(int64_t count) { return (count + kLanes - 1) & -kLanes; }

// Calls `run` with a value of the element type.
template <class Run>
HWY_INLINE void with_float(Dtype dtype, const Run& run) {
  if (dtype == Dtype::f32) return run(float{});
  dtype == Dtype::f16 ? run(F16{}) : run(BF16{});
}

// Calls `visit` with a Whole or a Part for each vector of a row.
template <class Visit>
HWY_INLINE void for_vectors(size_t length, const Visit& visit) {
  size_t i = 0;
  HWY_UNROLL(1)
  for (; i + kLanes <= length; i += kLanes) visit(Whole{i});
  if (i < length) visit(Part{i, length - i});
}

HWY_INLINE Vector load(const float* from) { return hn::Load(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::Store(value, Floats(), to); }

// Fills the last vector up with zeros.
template <typename T>
HWY_INLINE void widen_row(uint8_t* from, size_t length, float* to) {
  for_vectors(length, [&](auto at) UNCANNY_IN_LOOP { store(Row<T>(from).get(at), to + at.index); });
}

}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#endif

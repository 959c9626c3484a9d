#pragma once

#include <fmt/ranges.h>

#include <optional>

#include "primitives/dims.h"
#include "primitives/dtype.h"

namespace uncanny {

// The values are CANN's. All but `fractal_nz` only name the dimensions of a plain strided tensor.
enum class Format : int8_t {
  nchw = 0,
  nhwc = 1,
  nd = 2,
  hwcn = 16,
  ndhwc = 27,
  fractal_nz = 29,
  ncdhw = 30,
  nc = 35,
  ncl = 47
};

Dims dense_strides(const Dims& shape);

// A strided view of one of a plan's buffers. The offset and the strides count elements, and none is negative. The
// methods that make views check nothing: operators do.
struct Tensor {
  static constexpr int32_t kAbsent = -1;

  explicit operator bool() const { return buffer != kAbsent; }
  int rank() const { return shape.size(); }
  int64_t count() const { return shape.product(); }
  bool is_empty() const { return std::ranges::find(shape, 0) != shape.end(); }
  bool is_contiguous() const;
  bool has_contiguous_rows() const { return rank() == 0 || shape[-1] <= 1 || strides[-1] == 1; }
  // From the buffer's start to the end of the last element.
  int64_t end_byte() const;

  // Only while a primitive runs.
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  Tensor permuted(const Dims& order) const;
  Tensor transposed(int64_t first, int64_t second) const;
  Tensor moved(int from, int to) const;
  Tensor sliced(int64_t axis, int64_t start, int64_t length, int64_t step = 1) const;
  Tensor selected(int64_t axis, int64_t index) const;
  Tensor unsqueezed(int axis) const;
  Tensor broadcast_to(const Dims& target) const;
  Tensor restrided(const Dims& new_shape, const Dims& new_strides) const;
  // Nothing if the strides do not allow it.
  std::optional<Tensor> viewed_as(const Dims& new_shape) const;

  Dims shape = {}, strides = {};
  int64_t offset = 0;
  uint8_t* data = nullptr;  // of the byte that holds the first element, once the plan is launched
  const char* name = "a temporary";
  int32_t buffer = kAbsent;
  Dtype dtype = Dtype::undefined;
  Format format = Format::nd;
};

}  // namespace uncanny

// What the handles of aclnn point to. Arrays and lists are just as the public header has them.
#pragma once

#include <atomic>
#include <optional>

#include "aclnn/opdev/common_types.h"
#include "api/aclnn/tensor_link.h"
#include "primitives/tensor.h"

namespace uncanny::opdev {
struct Storage;
}

namespace uncanny::api {

inline Dtype dtype_of(aclDataType type) { return type >= 0 && type < 32 ? static_cast<Dtype>(type) : Dtype::undefined; }

// What only hand-written operators ask of a tensor.
struct TensorDetails {
  op::Shape view_shape, storage_shape;  // copies, for getters that give references
  op::Strides strides;
  std::optional<op::Shape> origin_shape;                 // or else the view's
  std::optional<op::Format> view_format, origin_format;  // or else the storage's
  opdev::Storage* storage = nullptr;                     // if an executor made the tensor
};

struct TensorObject final : aclTensor {
  TensorObject() = default;
  ~TensorObject() { delete details.load(std::memory_order_relaxed); }

  void set_dtype(aclDataType type) {
    dtype = type;
    view.dtype = dtype_of(type);
  }
  void set_format(aclFormat storage_format) {
    format = storage_format;
    view.format = static_cast<Format>(storage_format);
  }
  void set_dense(const Dims& shape) {
    view = view.restrided(shape, dense_strides(shape));
    storage_shape = shape;
  }

  opdev::Storage* storage() const {
    const TensorDetails* known = details.load(std::memory_order_acquire);
    return known != nullptr ? known->storage : nullptr;
  }

  TensorLink::End link;
  Tensor view;
  Dims storage_shape;
  void* address = nullptr;
  aclDataType dtype = ACL_DT_UNDEFINED;
  aclFormat format = ACL_FORMAT_ND;
  std::atomic<TensorDetails*> details = nullptr;  // made when first needed, perhaps by two threads at once
};

struct ScalarObject final : aclScalar {
  ScalarObject(const void* element, Dtype dtype);

  Scalar value;
  uint64_t bits = 0;
};

template <typename T>
T& given(const char* name, T* pointer) {
  require(pointer != nullptr, Status::op_null_parameter, "{} is null", name);
  return *pointer;
}

// Operators are given const handles to their outputs, and may still describe them anew.
inline TensorObject& object_of(const char* name, const aclTensor* handle) {
  return static_cast<TensorObject&>(const_cast<aclTensor&>(given(name, handle)));
}
inline const ScalarObject& object_of(const char* name, const aclScalar* handle) {
  return static_cast<const ScalarObject&>(given(name, handle));
}

template <typename T>
std::span<const T> span_of(const T* values, uint64_t size, const char* name) {
  require(values != nullptr || size == 0, Status::op_null_parameter, "{} is null", name);
  return {values, size};
}

// No later arithmetic on a view that passes can overflow.
void check_extent(const Tensor& view);

}  // namespace uncanny::api

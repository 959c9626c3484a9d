// What the handles of aclnn point to.
#pragma once

#include <memory>
#include <vector>

#include "aclnn/aclnn_base.h"
#include "api/aclnn/tensor_link.h"
#include "primitives/tensor.h"

struct aclTensor {
  uncanny::api::TensorLink::End link = {};  // first, so that an assignment cuts it before it changes the rest
  uncanny::Tensor view;
  uncanny::Dims storage_shape;
  void* address;
  aclDataType dtype;
  aclFormat format;
};

struct aclScalar {
  uncanny::Scalar value;
};

struct aclIntArray {
  std::vector<int64_t> values;
};

struct aclFloatArray {
  std::vector<float> values;
};

struct aclBoolArray {
  std::unique_ptr<bool[]> values;
  size_t size;
};

struct aclTensorList {
  std::vector<const aclTensor*> tensors;
};

struct aclScalarList {
  std::vector<const aclScalar*> scalars;
};

namespace uncanny::api {

template <typename T>
T& given(const char* name, T* pointer) {
  require(pointer != nullptr, Status::op_null_parameter, "{} is null", name);
  return *pointer;
}

}  // namespace uncanny::api

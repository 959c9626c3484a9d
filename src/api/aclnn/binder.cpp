#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"

namespace uncanny::api {
namespace {

using Role = Plan::Buffer::Role;

template <typename T>
const T& given(const char* name, const T* handle) {
  require(handle != nullptr, Status::op_null_parameter, "{} is null", name);
  return *handle;
}

bool is_plain(aclFormat format) {
  return format == ACL_FORMAT_ND || format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NHWC ||
         format == ACL_FORMAT_HWCN || format == ACL_FORMAT_NDHWC || format == ACL_FORMAT_NCDHW ||
         format == ACL_FORMAT_NC || format == ACL_FORMAT_NCL;
}

}  // namespace

Tensor Binder::bind(const char* name, const aclTensor* handle, Role role, bool may_be_packed) {
  Tensor tensor = given(name, handle).view;
  ops::require(tensor.rank() <= kMostDimensions, "{} has {} dimensions; the limit is {}", name, tensor.rank(),
               kMostDimensions);
  ops::require(bits_of(tensor.dtype) != 0, "{} has the data type {}, which no operator takes", name,
               fmt::underlying(handle->dtype));
  ops::require(is_plain(handle->format) || (may_be_packed && handle->format == ACL_FORMAT_FRACTAL_NZ),
               "{} has the format {}, which this operator does not take", name, fmt::underlying(handle->format));
  for (int axis = 0; role == Role::output && axis < tensor.rank(); ++axis) {
    ops::require(tensor.strides[axis] != 0 || tensor.shape[axis] <= 1 || tensor.is_empty(),
                 "{} has the strides {}, so its elements share memory and cannot be written", name, tensor.strides);
  }
  tensor.name = name;
  tensor.buffer = plan.add_argument(role, name, handle->address);
  return tensor;
}

Tensor Binder::tensor(const char* name, const aclTensor* handle) { return bind(name, handle, Role::input, false); }
Tensor Binder::packed(const char* name, const aclTensor* handle) { return bind(name, handle, Role::input, true); }
Tensor Binder::out(const char* name, const aclTensor* handle) { return bind(name, handle, Role::output, false); }

Tensor Binder::optional(const char* name, const aclTensor* handle) {
  return handle != nullptr ? tensor(name, handle) : Tensor{.name = name};
}

Tensor Binder::optional_out(const char* name, const aclTensor* handle) {
  return handle != nullptr ? out(name, handle) : Tensor{.name = name};
}

ops::InOut Binder::in_out(const char* name, const aclTensor* handle) {
  return {tensor(name, handle), out(name, handle)};
}

ops::InOut Binder::packed_in_out(const char* name, const aclTensor* handle) {
  return {packed(name, handle), bind(name, handle, Role::output, true)};
}

std::vector<Tensor> Binder::tensors(const char* name, const aclTensorList* handle) {
  std::vector<Tensor> list;
  for (const aclTensor* member : given(name, handle).tensors) list.push_back(optional(name, member));
  return list;
}

std::vector<Tensor> Binder::optional_tensors(const char* name, const aclTensorList* handle) {
  return handle != nullptr ? tensors(name, handle) : std::vector<Tensor>{};
}

std::vector<Tensor> Binder::out_tensors(const char* name, const aclTensorList* handle) {
  std::vector<Tensor> list;
  for (const aclTensor* member : given(name, handle).tensors) list.push_back(out(name, member));
  return list;
}

Scalar Binder::scalar(const char* name, const aclScalar* handle) { return given(name, handle).value; }

ops::OptionalScalar Binder::optional_scalar(const char* /*name*/, const aclScalar* handle) {
  return handle != nullptr ? std::optional(handle->value) : std::nullopt;
}

ops::Ints Binder::ints(const char* name, const aclIntArray* handle) { return given(name, handle).values; }
ops::Ints Binder::optional_ints(const char* name, const aclIntArray* handle) {
  return handle != nullptr ? ints(name, handle) : ops::Ints{};
}
ops::Floats Binder::floats(const char* name, const aclFloatArray* handle) { return given(name, handle).values; }
ops::Bools Binder::bools(const char* name, const aclBoolArray* handle) {
  return {given(name, handle).values.get(), handle->size};
}

Dtype Binder::dtype(const char* name, aclDataType value) {
  ops::require(value >= ACL_DT_UNDEFINED && value < 32, "{} is {}, which no operator takes", name,
               fmt::underlying(value));
  return static_cast<Dtype>(value);
}

ops::Text Binder::text(const char* name, const char* value) { return &given(name, value); }

}  // namespace uncanny::api

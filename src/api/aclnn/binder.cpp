#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"
#include "ops/formats.h"

namespace uncanny::api {
namespace {

bool is_plain(aclFormat format) {
  return format == ACL_FORMAT_ND || format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NHWC ||
         format == ACL_FORMAT_HWCN || format == ACL_FORMAT_NDHWC || format == ACL_FORMAT_NCDHW ||
         format == ACL_FORMAT_NC || format == ACL_FORMAT_NCL;
}

}  // namespace

Tensor Binder::checked(const char* name, const aclTensor* handle, Role role, Layout layout) {
  const TensorObject& object = object_of(name, handle);
  Tensor tensor = object.view;
  ops::require(tensor.rank() <= kMostDimensions, "{} has {} dimensions; the limit is {}", name, tensor.rank(),
               kMostDimensions);
  ops::require(bits_of(tensor.dtype) != 0, "{} has the data type {}, which no operator takes", name,
               fmt::underlying(object.dtype));
  const bool is_storage = layout == Layout::as_stored && ops::is_private(tensor.format);
  if (is_storage) {
    const Dims& shape = object.storage_shape;
    ops::require(tensor.is_contiguous() && std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }),
                 "{} has a private format, so it must be contiguous and have its storage's shape", name);
    tensor = tensor.restrided(shape, dense_strides(shape));
  }
  ops::require(is_plain(object.format) || is_storage ||
                   (layout == Layout::may_be_packed && object.format == ACL_FORMAT_FRACTAL_NZ),
               "{} has the format {}, which this operator does not take", name, fmt::underlying(object.format));
  for (int axis = 0; role == Role::output && axis < tensor.rank(); ++axis) {
    ops::require(tensor.strides[axis] != 0 || tensor.shape[axis] <= 1 || tensor.is_empty(),
                 "{} has the strides {}, so its elements share memory and cannot be written", name, tensor.strides);
  }
  tensor.name = name;
  return tensor;
}

Tensor Binder::bind(const char* name, const aclTensor* handle, Role role, Layout layout) {
  Tensor tensor = checked(name, handle, role, layout);
  tensor.buffer = plan.add_argument(role, name, object_of(name, handle).address);
  return tensor;
}

Tensor Binder::member(const char* name, const aclTensor* handle, Role role, Layout layout, bool may_be_absent) {
  Tensor tensor = handle == nullptr && may_be_absent ? Tensor{.name = name} : bind(name, handle, role, layout);
  const bool is_input = role == Role::input;
  arguments_.push_back({is_input ? tensor.buffer : Tensor::kAbsent, is_input ? Tensor::kAbsent : tensor.buffer,
                        parameter_, is_input, !is_input, handle});
  return tensor;
}

Tensor Binder::single(const char* name, const aclTensor* handle, Role role, Layout layout, bool may_be_absent) {
  ++parameter_;
  return member(name, handle, role, layout, may_be_absent);
}

ops::InOut Binder::member_both(const char* name, const aclTensor* handle, Layout layout) {
  ops::InOut pair{member(name, handle, Role::input, layout, false), bind(name, handle, Role::output, layout)};
  arguments_.back().output = pair.out.buffer;
  arguments_.back().is_output = true;
  return pair;
}

ops::InOut Binder::both(const char* name, const aclTensor* handle, Layout layout) {
  ++parameter_;
  return member_both(name, handle, layout);
}

std::vector<Tensor> Binder::list(const char* name, const aclTensorList* handle, Role role, Layout layout) {
  const std::span<const aclTensor* const> handles = given(name, handle);
  std::vector<Tensor> members;
  members.reserve(handles.size());
  ++parameter_;
  for (const aclTensor* each : handles) members.push_back(member(name, each, role, layout, role == Role::input));
  if (handles.empty()) member(name, nullptr, role, Layout::plain, true);
  return members;
}

Tensor Binder::tensor(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::input, Layout::plain, false);
}
Tensor Binder::optional(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::input, Layout::plain, true);
}
Tensor Binder::packed(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::input, Layout::may_be_packed, false);
}
Tensor Binder::stored(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::input, Layout::as_stored, false);
}
Tensor Binder::stored_out(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::output, Layout::as_stored, false);
}
Tensor Binder::out(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::output, Layout::plain, false);
}
Tensor Binder::optional_out(const char* name, const aclTensor* handle) {
  return single(name, handle, Role::output, Layout::plain, true);
}

ops::InOut Binder::in_out(const char* name, const aclTensor* handle) { return both(name, handle, Layout::plain); }
ops::InOut Binder::optional_in_out(const char* name, const aclTensor* handle) {
  if (handle != nullptr) return in_out(name, handle);
  const Tensor absent = optional(name, handle);
  arguments_.back().is_output = true;
  return {absent, absent};
}
ops::InOut Binder::packed_in_out(const char* name, const aclTensor* handle) {
  if (ops::Text(name).ends_with("WeightRef")) to_be_packed_ = handle;  // a cache keeps its format
  return both(name, handle, Layout::may_be_packed);
}

std::vector<Tensor> Binder::tensors(const char* name, const aclTensorList* handle) {
  return list(name, handle, Role::input);
}
std::vector<Tensor> Binder::packed_tensors(const char* name, const aclTensorList* handle) {
  return list(name, handle, Role::input, Layout::may_be_packed);
}
std::vector<Tensor> Binder::optional_tensors(const char* name, const aclTensorList* handle) {
  if (handle != nullptr) return tensors(name, handle);
  optional(name, nullptr);  // the list still has its index
  return {};
}
std::vector<Tensor> Binder::out_tensors(const char* name, const aclTensorList* handle) {
  return list(name, handle, Role::output);
}
std::vector<Tensor> Binder::optional_out_tensors(const char* name, const aclTensorList* handle) {
  if (handle != nullptr) return out_tensors(name, handle);
  optional_out(name, nullptr);
  return {};
}
std::vector<ops::InOut> Binder::in_out_tensors(const char* name, const aclTensorList* handle) {
  const std::span<const aclTensor* const> handles = given(name, handle);
  std::vector<ops::InOut> members;
  if (handles.empty()) {
    optional_in_out(name, nullptr);  // the list still has its index
    return members;
  }
  members.reserve(handles.size());
  ++parameter_;
  for (const aclTensor* each : handles) members.push_back(member_both(name, each, Layout::plain));
  return members;
}

void Binder::finish() {
  plan.finish();
  for (const Plan::Shortening& shortening : plan.shortenings()) {
    const auto argument = std::ranges::find(arguments_, shortening.output, &Executor::Argument::output);
    shortened_.push_back(TensorLink::to(object_of("an output", argument->handle)));
  }
  // Callers pass the same handle on to a matrix product.
  if (to_be_packed_ != nullptr) object_of("the weight", to_be_packed_).set_format(ACL_FORMAT_FRACTAL_NZ);
}

Scalar Binder::scalar(const char* name, const aclScalar* handle) { return object_of(name, handle).value; }

ops::OptionalScalar Binder::optional_scalar(const char* name, const aclScalar* handle) {
  return handle != nullptr ? std::optional(scalar(name, handle)) : std::nullopt;
}

std::vector<Scalar> Binder::scalars(const char* name, const aclScalarList* handle) {
  std::vector<Scalar> members;
  members.reserve(given(name, handle).Size());
  for (const aclScalar* each : *handle) members.push_back(scalar(name, each));
  return members;
}

ops::Ints Binder::ints(const char* name, const aclIntArray* handle) { return given(name, handle); }
ops::Ints Binder::optional_ints(const char* name, const aclIntArray* handle) {
  return handle != nullptr ? ints(name, handle) : ops::Ints{};
}
ops::Floats Binder::floats(const char* name, const aclFloatArray* handle) { return given(name, handle); }
ops::Bools Binder::bools(const char* name, const aclBoolArray* handle) { return given(name, handle); }
ops::Bools Binder::optional_bools(const char* name, const aclBoolArray* handle) {
  return handle != nullptr ? bools(name, handle) : ops::Bools{};
}

Dtype Binder::dtype(const char* name, aclDataType value) {
  ops::require(value >= ACL_DT_UNDEFINED && value < 32, "{} is {}, which no operator takes", name,
               fmt::underlying(value));
  return static_cast<Dtype>(value);
}

// The manual names a text that may be null so. It is then empty.
ops::Text Binder::text(const char* name, const char* value) {
  return value == nullptr && ops::Text(name).ends_with("Optional") ? ops::Text() : &given(name, value);
}

}  // namespace uncanny::api

#include "api/aclnn/objects.h"

#include <cstring>

#include "api/status.h"
#include "primitives/read_scalar.h"
#include "runtime/observer.h"

using namespace uncanny;
using api::ScalarObject;
using api::span_of;
using api::TensorObject;

namespace {

template <typename Make>
auto created(const char* kind, const Make& make, const char* function = __builtin_FUNCTION()) {
  decltype(make()) object = nullptr;
  api::guarded([&] { object = runtime::tell_created(kind, make()); }, function);
  return object;
}

// Only an observer can tell that it has been destroyed already.
template <typename T, typename Empty = void (*)(const T&)>
aclnnStatus destroy(const T* object, Empty empty = [](const T&) {}, const char* function = __builtin_FUNCTION()) {
  const auto body = [&] {
    if (object == nullptr) return;
    require(runtime::observer == nullptr || runtime::observer->destroys(object), Status::op_invalid_parameter,
            "it has been destroyed already, perhaps with a list that held it");
    empty(*object);
    delete object;
  };
  return api::guarded(body, function);
}

aclnnStatus destroy_member(const aclTensor* tensor, const char* function) {
  const auto require_own = [](const TensorObject& object) {
    require(object.storage() == nullptr, Status::op_invalid_parameter, "the tensor belongs to an executor");
  };
  return destroy(static_cast<const TensorObject*>(tensor), require_own, function);
}

aclnnStatus destroy_member(const aclScalar* scalar, const char* function) {
  return destroy(static_cast<const ScalarObject*>(scalar), [](const ScalarObject&) {}, function);
}

// A list may name one member many times.
template <typename T>
void destroy_each(const aclArray<const T*>& list) {
  std::vector members(list.begin(), list.end());
  std::ranges::sort(members);
  std::for_each(members.begin(), std::unique(members.begin(), members.end()),
                [](const T* member) { destroy_member(member, "destroying a list"); });
}

// It changes nothing if it throws.
void describe(TensorObject& tensor, const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
              const int64_t* stride, int64_t offset, aclFormat format, const int64_t* storageDims,
              uint64_t storageDimsNum, void* address) {
  const Tensor view{.shape = span_of(viewDims, viewDimsNum, "viewDims"),
                    .strides = stride != nullptr ? Dims(std::span(stride, viewDimsNum))
                                                 : dense_strides(std::span(viewDims, viewDimsNum)),
                    .offset = offset};
  const Dims storage_shape = span_of(storageDims, storageDimsNum, "storageDims");
  api::check_extent(view);
  tensor.link = {};
  tensor.view = view;
  tensor.storage_shape = storage_shape;
  tensor.address = address;
  tensor.set_dtype(dataType);
  tensor.set_format(format);
}

template <typename Array, typename T>
Array* create_array(const char* kind, const T* values, uint64_t size, const char* function = __builtin_FUNCTION()) {
  return created(kind, [&] { return new Array(span_of(values, size, "value").data(), size); }, function);
}

}  // namespace

void api::check_extent(const Tensor& view) {
  constexpr double kMostElements = 0x1p48;
  auto last = static_cast<double>(view.offset);
  double count = 1;
  for (int axis = 0; axis < view.rank(); ++axis) {
    require(view.shape[axis] >= 0 && view.strides[axis] >= 0, Status::op_invalid_parameter,
            "the shape {} or the strides {} hold a negative number", view.shape, view.strides);
    count *= static_cast<double>(std::max<int64_t>(view.shape[axis], 1));
    last += static_cast<double>(std::max<int64_t>(view.shape[axis] - 1, 0)) * static_cast<double>(view.strides[axis]);
  }
  require(view.offset >= 0, Status::op_invalid_parameter, "the offset is {}", view.offset);
  require(std::max(count, last) <= kMostElements, Status::op_invalid_parameter,
          "the shape {} with the strides {} spans more than 2^48 elements", view.shape, view.strides);
}

ScalarObject::ScalarObject(const void* element, Dtype dtype) {
  require(element != nullptr, Status::op_null_parameter, "value is null");
  value = read_scalar(element, dtype);
  std::memcpy(&bits, element, bytes_of(dtype));
}

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t* stride,
                           int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageDimsNum,
                           void* tensorData) {
  return created("an aclTensor", [&] {
    auto tensor = std::make_unique<TensorObject>();
    describe(*tensor, viewDims, viewDimsNum, dataType, stride, offset, format, storageDims, storageDimsNum, tensorData);
    return tensor.release();
  });
}

aclnnStatus aclInitTensor(aclTensor* tensor, const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                          const int64_t* stride, int64_t offset, aclFormat format, const int64_t* storageDims,
                          uint64_t storageDimsNum, void* tensorDataAddr) {
  return api::guarded([&] {
    TensorObject& object = api::object_of("tensor", tensor);
    describe(object, viewDims, viewDimsNum, dataType, stride, offset, format, storageDims, storageDimsNum,
             tensorDataAddr);
    delete object.details.exchange(nullptr);
  });
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return api::guarded([&] { api::object_of("tensor", tensor).address = addr; });
}

aclnnStatus aclUpdateTensorAddr(aclTensor* tensor, void* tensorDataAddr) {
  return aclSetRawTensorAddr(tensor, tensorDataAddr);
}

aclScalar* aclCreateScalar(void* value, aclDataType dataType) {
  return created("an aclScalar", [&] { return new ScalarObject(value, api::dtype_of(dataType)); });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  return create_array<aclIntArray>("an aclIntArray", value, size);
}

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size) {
  return create_array<aclFloatArray>("an aclFloatArray", value, size);
}

aclBoolArray* aclCreateBoolArray(const bool* value, uint64_t size) {
  return create_array<aclBoolArray>("an aclBoolArray", value, size);
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  return create_array<aclTensorList>("an aclTensorList", value, size);
}

aclScalarList* aclCreateScalarList(const aclScalar* const* value, uint64_t size) {
  return create_array<aclScalarList>("an aclScalarList", value, size);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return destroy_member(tensor, __func__); }
aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return destroy_member(scalar, __func__); }
aclnnStatus aclDestroyIntArray(const aclIntArray* array) { return destroy(array); }
aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) { return destroy(array); }
aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) { return destroy(array); }

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  return destroy(array, [](const aclTensorList& list) { destroy_each(list); });
}

aclnnStatus aclDestroyScalarList(const aclScalarList* array) {
  return destroy(array, [](const aclScalarList& list) { destroy_each(list); });
}

#include "api/aclnn/objects.h"

#include <cstring>

#include "api/status.h"
#include "primitives/read_scalar.h"
#include "runtime/observer.h"

using namespace uncanny;

namespace {

template <typename Make>
auto created(const char* kind, const Make& make, const char* function = __builtin_FUNCTION()) {
  decltype(make()) object = nullptr;
  api::guarded([&] { object = runtime::tell_created(kind, make()); }, function);
  return object;
}

template <typename T>
std::span<const T> span_of(const T* values, uint64_t size, const char* name) {
  require(values != nullptr || size == 0, Status::op_null_parameter, "{} is null", name);
  return {values, size};
}

Dtype dtype_of(aclDataType dtype) { return dtype >= 0 && dtype < 32 ? static_cast<Dtype>(dtype) : Dtype::undefined; }

// No later arithmetic on the view can overflow.
void check_extent(const Tensor& view) {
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

// A list may name one member many times.
template <typename T>
void destroy_each(std::vector<const T*> members) {
  std::ranges::sort(members);
  std::for_each(members.begin(), std::unique(members.begin(), members.end()),
                [](const T* member) { destroy(member, [](const T&) {}, "destroying a list"); });
}

aclTensor describe(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t* stride,
                   int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageDimsNum,
                   void* address) {
  aclTensor tensor{.view = {.shape = span_of(viewDims, viewDimsNum, "viewDims"),
                            .strides = stride != nullptr ? Dims(std::span(stride, viewDimsNum))
                                                         : dense_strides(std::span(viewDims, viewDimsNum)),
                            .offset = offset,
                            .dtype = dtype_of(dataType),
                            .format = static_cast<Format>(format)},
                   .storage_shape = span_of(storageDims, storageDimsNum, "storageDims"),
                   .address = address,
                   .dtype = dataType,
                   .format = format};
  check_extent(tensor.view);
  return tensor;
}

}  // namespace

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t* stride,
                           int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageDimsNum,
                           void* tensorData) {
  return created("an aclTensor", [&] {
    return new aclTensor(
        describe(viewDims, viewDimsNum, dataType, stride, offset, format, storageDims, storageDimsNum, tensorData));
  });
}

aclnnStatus aclInitTensor(aclTensor* tensor, const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                          const int64_t* stride, int64_t offset, aclFormat format, const int64_t* storageDims,
                          uint64_t storageDimsNum, void* tensorDataAddr) {
  return api::guarded([&] {
    api::given("tensor", tensor) =
        describe(viewDims, viewDimsNum, dataType, stride, offset, format, storageDims, storageDimsNum, tensorDataAddr);
  });
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return api::guarded([&] { api::given("tensor", tensor).address = addr; });
}

aclnnStatus aclUpdateTensorAddr(aclTensor* tensor, void* tensorDataAddr) {
  return aclSetRawTensorAddr(tensor, tensorDataAddr);
}

aclScalar* aclCreateScalar(void* value, aclDataType dataType) {
  return created("an aclScalar", [&] {
    require(value != nullptr, Status::op_null_parameter, "value is null");
    return new aclScalar{read_scalar(value, dtype_of(dataType))};
  });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  return created("an aclIntArray",
                 [&] { return new aclIntArray{{span_of(value, size, "value").data(), value + size}}; });
}

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size) {
  return created("an aclFloatArray",
                 [&] { return new aclFloatArray{{span_of(value, size, "value").data(), value + size}}; });
}

aclBoolArray* aclCreateBoolArray(const bool* value, uint64_t size) {
  return created("an aclBoolArray", [&] {
    auto values = std::make_unique<bool[]>(size);
    std::ranges::copy(span_of(value, size, "value"), values.get());
    return new aclBoolArray{std::move(values), size};
  });
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  return created("an aclTensorList",
                 [&] { return new aclTensorList{{span_of(value, size, "value").data(), value + size}}; });
}

aclScalarList* aclCreateScalarList(const aclScalar* const* value, uint64_t size) {
  return created("an aclScalarList",
                 [&] { return new aclScalarList{{span_of(value, size, "value").data(), value + size}}; });
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return destroy(tensor); }
aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return destroy(scalar); }
aclnnStatus aclDestroyIntArray(const aclIntArray* array) { return destroy(array); }
aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) { return destroy(array); }
aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) { return destroy(array); }

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  return destroy(array, [](const aclTensorList& list) { destroy_each(list.tensors); });
}

aclnnStatus aclDestroyScalarList(const aclScalarList* array) {
  return destroy(array, [](const aclScalarList& list) { destroy_each(list.scalars); });
}

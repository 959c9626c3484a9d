#include "api/aclnn/objects.h"
#include "api/status.h"

using namespace uncanny;
using api::given;
using api::guarded;
using api::object_of;

namespace {

void copy_out(const Dims& dims, int64_t** values, uint64_t* count) {
  given("the pointer for the values", values);
  given("the pointer for their count", count) = dims.size();
  *values = new int64_t[dims.size()];
  std::ranges::copy(dims, *values);
}

}  // namespace

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return guarded([&] { copy_out(object_of("tensor", tensor).view.shape, viewDims, viewDimsNum); });
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims, uint64_t* storageDimsNum) {
  return guarded([&] { copy_out(object_of("tensor", tensor).storage_shape, storageDims, storageDimsNum); });
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue, uint64_t* stridesNum) {
  return guarded([&] { copy_out(object_of("tensor", tensor).view.strides, stridesValue, stridesNum); });
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return guarded([&] { given("offset", offset) = object_of("tensor", tensor).view.offset; });
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return guarded([&] { given("format", format) = object_of("tensor", tensor).format; });
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return guarded([&] { given("dataType", dataType) = object_of("tensor", tensor).dtype; });
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) {
  return guarded([&] { given("addr", addr) = object_of("tensor", tensor).address; });
}

aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size) {
  return guarded([&] { given("size", size) = given("array", array).Size(); });
}

aclnnStatus aclGetFloatArraySize(const aclFloatArray* array, uint64_t* size) {
  return guarded([&] { given("size", size) = given("array", array).Size(); });
}

aclnnStatus aclGetBoolArraySize(const aclBoolArray* array, uint64_t* size) {
  return guarded([&] { given("size", size) = given("array", array).Size(); });
}

aclnnStatus aclGetTensorListSize(const aclTensorList* tensorList, uint64_t* size) {
  return guarded([&] { given("size", size) = given("tensorList", tensorList).Size(); });
}

aclnnStatus aclGetScalarListSize(const aclScalarList* scalarList, uint64_t* size) {
  return guarded([&] { given("size", size) = given("scalarList", scalarList).Size(); });
}

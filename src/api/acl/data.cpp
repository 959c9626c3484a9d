#include <bit>
#include <memory>

#include "acl/acl.h"
#include "api/acl/data.h"
#include "api/status.h"
#include "runtime/handle_table.h"
#include "runtime/per_process.h"

using namespace uncanny;
using api::DataBuffer;
using api::guarded;

namespace {

auto& buffers() { return runtime::per_process<runtime::HandleTable<DataBuffer>>(); }

}  // namespace

DataBuffer api::data_buffer(const aclDataBuffer* handle) { return *buffers().at(handle); }

float aclFloat16ToFloat(aclFloat16 value) { return static_cast<float>(std::bit_cast<_Float16>(value)); }

aclFloat16 aclFloatToFloat16(float value) { return std::bit_cast<aclFloat16>(static_cast<_Float16>(value)); }

size_t aclDataTypeSize(aclDataType dataType) {
  switch (dataType) {
    case ACL_BOOL:
    case ACL_INT8:
    case ACL_UINT8:
    case ACL_HIFLOAT8:
    case ACL_FLOAT8_E5M2:
    case ACL_FLOAT8_E4M3FN:
    case ACL_FLOAT8_E8M0:
      return 1;
    case ACL_FLOAT16:
    case ACL_BF16:
    case ACL_INT16:
    case ACL_UINT16:
      return 2;
    case ACL_FLOAT:
    case ACL_INT32:
    case ACL_UINT32:
    case ACL_COMPLEX32:
      return 4;
    case ACL_DOUBLE:
    case ACL_INT64:
    case ACL_UINT64:
    case ACL_COMPLEX64:
      return 8;
    case ACL_COMPLEX128:
      return 16;
    default:
      return 0;
  }
}

aclDataBuffer* aclCreateDataBuffer(void* data, size_t size) {
  runtime::Handle handle = nullptr;
  guarded([&] { handle = buffers().add(std::make_shared<DataBuffer>(data, size)); });
  return static_cast<aclDataBuffer*>(handle);
}

aclError aclDestroyDataBuffer(const aclDataBuffer* dataBuffer) {
  return guarded([&] { buffers().remove(dataBuffer); });
}

aclError aclUpdateDataBuffer(aclDataBuffer* dataBuffer, void* data, size_t size) {
  return guarded([&] { *buffers().at(dataBuffer) = {data, size}; });
}

void* aclGetDataBufferAddr(const aclDataBuffer* dataBuffer) {
  void* data = nullptr;
  guarded([&] { data = buffers().at(dataBuffer)->data; });
  return data;
}

size_t aclGetDataBufferSizeV2(const aclDataBuffer* dataBuffer) {
  size_t bytes = 0;
  guarded([&] { bytes = buffers().at(dataBuffer)->bytes; });
  return bytes;
}

uint32_t aclGetDataBufferSize(const aclDataBuffer* dataBuffer) { return aclGetDataBufferSizeV2(dataBuffer); }

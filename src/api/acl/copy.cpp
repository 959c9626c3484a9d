#include "acl/acl.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/transfer.h"

using namespace uncanny;
using api::guarded;
using api::not_null;
using runtime::Copy;
using runtime::Fill;
using runtime::own_stream;
using runtime::Side;

namespace {

Copy linear_copy(void* dst, size_t destMax, const void* src, size_t count) {
  require(count <= destMax, Status::rt_invalid_parameter, "count is {}, but destMax is only {}", count, destMax);
  return {not_null(dst, "dst"), not_null(src, "src"), {.row_bytes = count}};
}

Copy pitched_copy(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height) {
  require(width > 0 && height > 0, Status::invalid_parameter, "width is {} and height {}; neither may be 0", width,
          height);
  return {not_null(dst, "dst"), not_null(src, "src"), {width, height, dpitch, spitch}};
}

Fill fill(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  require(count <= maxCount, Status::rt_invalid_parameter, "count is {}, but maxCount is only {}", count, maxCount);
  return {not_null(devPtr, "devPtr"), static_cast<std::byte>(value), count};
}

void check_kind_exists(aclrtMemcpyKind kind) {
  require(kind <= ACL_MEMCPY_INTER_DEVICE_TO_DEVICE, Status::invalid_parameter, "there is no kind of copy {}",
          fmt::underlying(kind));
}

void check_kind(const Copy& copy, aclrtMemcpyKind kind) {
  check_kind_exists(kind);
  switch (kind) {
    case ACL_MEMCPY_DEFAULT:
      return;
    case ACL_MEMCPY_HOST_TO_HOST:
      fail(Status::rt_unsupported, "the device has no ACL_MEMCPY_HOST_TO_HOST form of this copy");
    case ACL_MEMCPY_HOST_TO_DEVICE:
    case ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE:
      return copy.expect(Side::device, Side::host);
    case ACL_MEMCPY_DEVICE_TO_HOST:
      return copy.expect(Side::host, Side::device);
    default:
      return copy.expect(Side::device, Side::device);
  }
}

void check_synchronous_call() {
  runtime::current_context();
  runtime::Capture::check_synchronous_transfer();
}

void enqueue(const Copy& copy, aclrtMemcpyKind kind, runtime::Stream& stream) {
  check_kind(copy, kind);
  // The buffered kind lets the caller free the source as soon as the call returns.
  copy.enqueue_on(stream, /*wait=*/kind == ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE);
}

void enqueue_linear(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                    aclrtStream handle) {
  runtime::Stream& stream = own_stream(handle);
  if (count > 0) enqueue(linear_copy(dst, destMax, src, count), kind, stream);
}

}  // namespace

// The manual makes `kind` a reserved argument here: the addresses decide the direction.
aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  return guarded([&] {
    check_kind_exists(kind);
    check_synchronous_call();
    if (count > 0) linear_copy(dst, destMax, src, count).run_now();
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  return guarded([&] { enqueue_linear(dst, destMax, src, count, kind, stream); });
}

aclError aclrtMemcpyAsyncWithCondition(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                                       aclrtStream stream) {
  return guarded([&] { enqueue_linear(dst, destMax, src, count, kind, stream); });
}

aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                       aclrtMemcpyKind kind) {
  return guarded([&] {
    check_synchronous_call();
    const Copy copy = pitched_copy(dst, dpitch, src, spitch, width, height);
    check_kind(copy, kind);
    copy.run_now();
  });
}

aclError aclrtMemcpy2dAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                            aclrtMemcpyKind kind, aclrtStream stream) {
  return guarded([&] { enqueue(pitched_copy(dst, dpitch, src, spitch, width, height), kind, own_stream(stream)); });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return guarded([&] {
    check_synchronous_call();
    if (count > 0) fill(devPtr, maxCount, value, count).run_now();
  });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return guarded([&] {
    runtime::Stream& found = own_stream(stream);
    if (count > 0) found.run_or_enqueue(fill(devPtr, maxCount, value, count));
  });
}

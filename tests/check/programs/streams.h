// A kernel, an operator and handles for the faults of host code.
#pragma once
#include "aclnnop/aclnn_abs.h"
#include "host_pairs.h"

constexpr size_t kBytes = N * sizeof(float);
constexpr auto kUp = ACL_MEMCPY_HOST_TO_DEVICE, kDown = ACL_MEMCPY_DEVICE_TO_HOST;
constexpr auto kAcross = ACL_MEMCPY_DEVICE_TO_DEVICE;

__global__ __aicore__ void move_tile(GM_ADDR from, GM_ADDR to) {
  const LocalTensor<float> tile(TPosition::VECIN, 0, N);
  DataCopy(tile, Global<float>(from), N);
  Sync<HardEvent::MTE2_MTE3>();
  DataCopy(Global<float>(to), tile, N);
}

struct Stream {
  Stream() { MUST(aclrtCreateStream(&handle)); }
  ~Stream() {
    aclrtSynchronizeStream(handle);
    aclrtDestroyStream(handle);
  }
  operator aclrtStream() const { return handle; }
  aclrtStream handle = nullptr;
};

struct Event {
  Event() { MUST(aclrtCreateEvent(&handle)); }
  ~Event() { aclrtDestroyEvent(handle); }
  operator aclrtEvent() const { return handle; }
  aclrtEvent handle = nullptr;
};

struct Pinned {
  Pinned() {
    MUST(aclrtMallocHost((void**)&values, 2 * kBytes));
    std::fill_n(values, 2 * N, 0.f);
  }
  ~Pinned() { aclrtFreeHost(values); }
  float* values = nullptr;
};

inline aclTensor* NewVector(void* data, int64_t count = N, int64_t stride = 1) {
  const int64_t storage = (count - 1) * stride + 1;
  return aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &storage, 1, data);
}

// The first phase of aclnnAbs.
inline aclOpExecutor* PlanAbs(void* from, void* to, int64_t stride = 1) {
  aclTensor *x = NewVector(from), *y = NewVector(to, N, stride);
  uint64_t workspace = 0;
  aclOpExecutor* executor = nullptr;
  MUST(aclnnAbsGetWorkspaceSize(x, y, &workspace, &executor));
  aclDestroyTensor(x);
  aclDestroyTensor(y);
  return executor;
}

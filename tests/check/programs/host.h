// Host-side helpers for the self-checking programs in this folder.
#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "acl/acl.h"

#define MUST(call)                                 \
  do {                                             \
    if (int status_ = (call)) {                    \
      std::printf("%s gave %d\n", #call, status_); \
      std::exit(3);                                \
    }                                              \
  } while (0)

struct Device {
  aclrtStream stream = nullptr;
  Device() {
    MUST(aclInit(nullptr));
    MUST(aclrtSetDevice(0));
    MUST(aclrtCreateStream(&stream));
  }
  ~Device() {
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
  }
  void Wait() { MUST(aclrtSynchronizeStream(stream)); }
};

template <typename T>
struct Buffer {
  uint8_t* ptr = nullptr;
  size_t count;
  explicit Buffer(size_t n) : count(n) { MUST(aclrtMalloc((void**)&ptr, Bytes(), ACL_MEM_MALLOC_HUGE_FIRST)); }
  explicit Buffer(const std::vector<T>& v) : Buffer(v.size()) {
    MUST(aclrtMemcpy(ptr, Bytes(), v.data(), Bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { aclrtFree(ptr); }
  size_t Bytes() const { return count * sizeof(T); }
  std::vector<T> Read() const {
    std::vector<T> v(count);
    MUST(aclrtMemcpy(v.data(), Bytes(), ptr, Bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    return v;
  }
};

template <typename T>
std::vector<T> Random(size_t n, unsigned seed) {
  std::minstd_rand source(seed);
  std::uniform_real_distribution<float> spread(-2.f, 2.f);
  std::vector<T> v(n);
  for (T& x : v) x = static_cast<T>(spread(source));
  return v;
}

// False for NaN.
inline bool Near(double got, double want, double tolerance) {
  return std::fabs(got - want) <= tolerance * (1 + std::fabs(want));
}

template <typename Work>
double MedianMs(int runs, Work work) {
  std::vector<double> ms;
  for (int i = 0; i <= runs; ++i) {
    auto start = std::chrono::steady_clock::now();
    work();
    if (i) ms.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(ms.begin(), ms.end());
  return ms[ms.size() / 2];
}

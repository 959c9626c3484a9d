// What the examples' host code shares: a device, buffers on it, and the comparison with float64.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "acl/acl.h"

inline void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  std::fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
  std::exit(1);
}

class Device {
 public:
  Device() {
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    for (void* buffer : buffers_) check(aclrtFree(buffer));
    check(aclrtDestroyStream(stream));
    check(aclrtResetDevice(0));
    check(aclFinalize());
  }

  uint8_t* allocate(size_t bytes) {
    check(aclrtMalloc(&buffers_.emplace_back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return static_cast<uint8_t*>(buffers_.back());
  }

  template <typename T>
  uint8_t* upload(const std::vector<T>& values) {
    const size_t bytes = values.size() * sizeof(T);
    uint8_t* buffer = allocate(bytes);
    check(aclrtMemcpy(buffer, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    return buffer;
  }

  // Waits for the stream first.
  template <typename T>
  std::vector<T> download(const uint8_t* buffer, size_t count) {
    std::vector<T> values(count);
    check(aclrtSynchronizeStream(stream));
    check(aclrtMemcpy(values.data(), count * sizeof(T), buffer, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST));
    return values;
  }

  aclrtStream stream = nullptr;

 private:
  std::vector<void*> buffers_;
};

template <typename T>
std::vector<T> random_values(size_t count, float bound) {
  static std::mt19937 engine(1);
  std::uniform_real_distribution<float> uniform(-bound, bound);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(uniform(engine));
  return values;
}

// Prints the largest error as a share of the largest value, and returns whether it is within the tolerance.
template <typename T>
bool compare(const char* name, const std::vector<T>& got, const std::vector<double>& wanted, double tolerance) {
  double error = 0;
  double largest = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const double difference = std::abs(static_cast<double>(got[i]) - wanted[i]);
    error = std::isnan(difference) ? INFINITY : std::max(error, difference);
    largest = std::max(largest, std::abs(wanted[i]));
  }
  const bool right = error <= tolerance * largest;
  std::printf("%s: %s, with an error of %.1e against float64\n", name, right ? "right" : "WRONG", error / largest);
  return right;
}

// One trial: fill a model of memory, run a kernel on a copy, apply the expected effect to the model, and compare
// every byte, so that a stray write shows as surely as a wrong result.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ascendc/numbers.h"
#include "kernel_operator.h"

namespace model {

inline constexpr uint32_t kBlock = 32;
inline constexpr uint32_t kRepeat = 256;

constexpr uint32_t divide_up(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

// Runs `body` on that many vector cores and returns the status.
int run_kernel(uint32_t blocks, const std::function<void()>& body);

// How far a result may stray. Any NaN always matches any NaN.
struct Leeway {
  uint32_t ulps = 0;
  bool either_zero = false;
};

// Elements are named by a byte address and an index from there.
class Image {
 public:
  Image(Random& random, uint32_t bytes);

  // The address of that many unused bytes, aligned to a block. Some end where the memory does.
  uint32_t take(uint32_t bytes);
  uint32_t take(const Dtype& type, uint32_t count, Values kind);
  void fill(const Dtype& type, uint32_t address, uint32_t count, Values kind);

  Bits get(const Dtype& type, uint32_t address, uint32_t index = 0) const;
  Real value(const Dtype& type, uint32_t address, uint32_t index = 0) const;
  void set(const Dtype& type, uint32_t address, uint32_t index, Bits pattern);
  void set_result(const Dtype& type, uint32_t address, uint32_t index, Bits pattern, Leeway leeway = {});
  void copy(uint32_t address, const Image& from, uint32_t from_address, uint32_t bytes);
  // Accepts whatever the kernel left there.
  void unspecified(const Dtype& type, uint32_t address, uint32_t index, uint32_t count = 1);

 private:
  friend class Trial;

  struct Loose {
    Dtype type;
    uint32_t address;
    Leeway leeway;
  };

  std::string differences();

  Random& random_;
  std::vector<uint8_t> expected_, actual_;
  std::vector<Loose> loose_;
  uint32_t free_begin_ = 0, free_end_;
};

class DeviceBuffer {
 public:
  explicit DeviceBuffer(size_t bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  void write(const std::vector<uint8_t>& contents) const;
  std::vector<uint8_t> read() const;

  template <typename T>
  AscendC::GlobalTensor<T> at(size_t offset) const {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(static_cast<uint8_t*>(address_) + offset));
    return tensor;
  }

 private:
  void* address_ = nullptr;
  size_t bytes_;
};

class Trial : public Random {
 public:
  static constexpr uint32_t kUbBytes = 192 << 10;

  explicit Trial(uint64_t seed, uint32_t global_bytes = 0);

  // Runs the kernel on the images as they are now. Later changes to them say what it should have done.
  void run(const std::function<void()>& kernel);
  // Adds to what a failure prints.
  void note(const char* name, std::initializer_list<uint64_t> numbers);
  void expect_equal(const char* name, Bits actual, Bits expected);
  void expect_result(const char* name, const Dtype& type, Bits actual, Bits expected, Leeway leeway);
  // Empty if all is as expected.
  std::string failure();

  Image ub, gm;
  DeviceBuffer device;

 private:
  std::string notes_, errors_;
};

// Runs seeded trials, and fails the test at the first that goes wrong.
void for_all_trials(const std::string& name, const std::function<void(Trial&)>& body, uint32_t global_bytes = 0);

template <typename T>
[[gnu::noinline]] AscendC::LocalTensor<T> local(uint32_t address) {
  return {AscendC::TPosition::VECCALC, address, (Trial::kUbBytes - address) * 8 / dtype<T>.bits};
}

}  // namespace model

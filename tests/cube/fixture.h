// Runs code on a cube core, and gets bytes into and out of its memories.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "ascendc/trial.h"

namespace cube {

using namespace AscendC;
using namespace model;

inline constexpr uint32_t kFractal = 512;

// Elements of any type, as the device lays them out.
struct Bytes : std::vector<uint8_t> {
  using std::vector<uint8_t>::vector;
  static Bytes noise(Random& random, size_t size);

  Bits get(const Dtype& type, size_t index) const;
  void set(const Dtype& type, size_t index, Bits pattern);
};

// Empty if they are equal.
std::string first_difference(const Bytes& got, const Bytes& wanted);

class Buffer : public DeviceBuffer {
 public:
  explicit Buffer(const Bytes& contents) : DeviceBuffer(contents.size()) { write(contents); }
  Bytes contents() const;
};

// Returns the fault's message, or nothing.
std::string run(const std::function<void()>& kernel);

// Runs the body with many seeds, until it fails.
void for_seeds(uint32_t count, const std::function<void(Random&)>& body);

template <typename T>
LocalTensor<T> at(TPosition position, uint32_t address = 0) {
  return {position, address, 1U << 20};
}

// For kernels. They use the upper half of L1, and `read` clobbers the other L0 memories.
void write(TPosition position, const Bytes& bytes, uint32_t address = 0);
Bytes read(TPosition position, uint32_t bytes);

// Puts sums of 32 bits in L0C, or takes them out, as strips of `rows` rows.
Bytes read_sums(uint32_t rows, uint32_t strips, uint32_t address = 0);
void write_sums(const Dtype& type, Random& random, uint32_t rows, uint32_t strips);

}  // namespace cube

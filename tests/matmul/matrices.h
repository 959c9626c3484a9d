// Matrices in float64, their stored forms, and launches. Values are small integers, so every sum is exact.
#pragma once

#include <gmock/gmock.h>

#include "tiling/tiling_api.h"
// After the standard headers, as they redefine assert.
#include "ascendc/trial.h"
#include "lib/matmul_intf.h"

namespace model {

using namespace AscendC;
using testing::HasSubstr;

struct Dense {
  Dense(uint32_t rows, uint32_t columns) : rows(rows), columns(columns), values(size_t{rows} * columns) {}
  Dense(Random& random, uint32_t rows, uint32_t columns);

  double& operator()(uint32_t row, uint32_t column) { return values[size_t{row} * columns + column]; }
  double operator()(uint32_t row, uint32_t column) const { return values[size_t{row} * columns + column]; }
  Dense transposed(bool really = true) const;
  Dense part(uint32_t row, uint32_t column, uint32_t height, uint32_t width) const;  // cut off at the edges

  uint32_t rows, columns;
  std::vector<double> values;
};

Dense operator*(const Dense& a, const Dense& b);
// A single row is added to each.
Dense operator+(Dense a, const Dense& b);

// Of the whole matrix that is stored. `strip` is 0 for ND.
struct Storage {
  uint32_t rows, columns, strip = 0;

  size_t index(uint32_t row, uint32_t column) const;
  size_t count() const;
};

// Device memory that starts as noise, beside what it should hold.
class Buffer {
 public:
  Buffer(const Dtype& type, size_t count);
  Buffer(const Dtype& type, const Dense& matrix) : Buffer(type, matrix, {matrix.rows, matrix.columns}) {}
  Buffer(const Dtype& type, const Dense& matrix, Storage storage);

  void expect(const Dense& matrix, Storage storage, size_t offset = 0);
  void set(size_t index, Bits pattern);
  void upload() const { device_.write(expected_); }
  // Empty if every element is as expected, or else where the first is not.
  std::string difference() const;

  template <typename T>
  GlobalTensor<T> tensor() const {
    return device_.at<T>(0);
  }

 private:
  Dtype type_;
  std::vector<uint8_t> expected_;
  DeviceBuffer device_;
};

// From the host's planner. A base of -1 is left to it.
tiling::TCubeTiling tiling_for(const Dtype& type, int32_t m, int32_t n, int32_t k,
                               std::array<int32_t, 3> base = {-1, -1, -1});

// Empty, or the fault.
std::string launch(uint32_t blocks, const std::function<void()>& body, KernelMetaType type = KERNEL_TYPE_MIX_AIC_1_2);

// The same, but watched: it also reports two pipes that touch the same on-chip bytes with no flag between them.
std::string launch_watched(uint32_t blocks, const std::function<void()>& body,
                           KernelMetaType type = KERNEL_TYPE_MIX_AIC_1_2);

template <typename T, CubeFormat format = CubeFormat::ND, LayoutMode layout = LayoutMode::NONE>
using InGm = MatmulType<TPosition::GM, format, T, true, layout>;
template <typename T, CubeFormat format = CubeFormat::ND>
using InUb = MatmulType<TPosition::VECIN, format, T>;

template <typename T>
LocalTensor<T> allocate(TPipe& pipe, uint32_t count) {
  TBuf<> buffer;
  pipe.InitBuffer(buffer, count * sizeof(T));
  return buffer.Get<T>();
}

// Whole blocks, in step with every other pipe.
template <typename Dst, typename Src>
void copy_now(const Dst& dst, const Src& src, uint32_t count) {
  PipeBarrier<PIPE_ALL>();
  DataCopy(dst, src, count);
  PipeBarrier<PIPE_ALL>();
}

}  // namespace model

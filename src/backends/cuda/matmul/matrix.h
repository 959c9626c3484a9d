// Matrices as kernels take them.
#pragma once

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/std/bit>
#endif

#include "primitives/tensor.h"

namespace uncanny::cuda {

// The last two dimensions of a tensor. The steps count elements, and `data` is null if the tensor is absent.
struct Matrix {
  static Matrix of(const Tensor& tensor) {
    return tensor ? Matrix{tensor.data, tensor.strides[-2], tensor.strides[-1], tensor.dtype} : Matrix{};
  }

#ifdef __CUDACC__
  template <typename T>
  __device__ T* at(int64_t row, int64_t column) const {
    return reinterpret_cast<T*>(data) + row * row_step + column * column_step;
  }

  // These two take FLOAT, FLOAT16 and BFLOAT16.
  __device__ float load(int64_t row, int64_t column) const {
    if (dtype == Dtype::f32) return *at<float>(row, column);
    const uint16_t bits = *at<uint16_t>(row, column);
    return dtype == Dtype::f16 ? __half2float(__ushort_as_half(bits)) : __bfloat162float(__ushort_as_bfloat16(bits));
  }
  __device__ void store(int64_t row, int64_t column, float value) const {
    if (dtype == Dtype::f32) {
      *at<float>(row, column) = value;
    } else {
      *at<uint16_t>(row, column) = dtype == Dtype::f16 ? __half_as_ushort(value) : __bfloat16_as_ushort(value);
    }
  }
#endif

  uint8_t* data = nullptr;
  int64_t row_step = 0, column_step = 0;
  Dtype dtype = Dtype::undefined;
};

// All of a tensor's matrices, in row-major order.
class Matrices {
 public:
  explicit Matrices(const Tensor& tensor) : first_(Matrix::of(tensor)) {
    for (int axis = tensor.rank() - 3; tensor && axis >= 0; --axis) {
      if (tensor.shape[axis] != 1) axes_[rank_++] = {tensor.shape[axis], tensor.strides[axis] * bytes_of(tensor.dtype)};
    }
  }

#ifdef __CUDACC__
  __device__ Matrix operator[](int64_t index) const {
    Matrix matrix = first_;
#pragma unroll 1
    for (int axis = 0; axis < rank_; ++axis) {
      const int64_t outer = axis + 1 == rank_ ? 0 : index / axes_[axis].length;
      matrix.data += (index - outer * axes_[axis].length) * axes_[axis].bytes;
      index = outer;
    }
    return matrix;
  }
#endif

 private:
  struct Axis {
    int64_t length, bytes;
  };

  Matrix first_;
  int rank_ = 0;
  Axis axes_[Dims::kCapacity - 2] = {};  // the innermost first
};

// What becomes of the sums of one product.
struct Ending {
#ifdef __CUDACC__
  __device__ float value(int64_t row, int64_t column, float sum) const {
    return addend.data != nullptr ? fmaf(alpha, sum, beta * addend.load(row, column)) : alpha * sum;
  }
  __device__ void store(int64_t row, int64_t column, float sum) const {
    out.store(row, column, value(row, column, sum));
  }

  // Four columns of some rows, less any from `n` on. `sums_of(i)` gives those of the row `top + i`.
  template <typename SumsOf>
  __device__ void store_strip(int64_t top, int rows, int64_t column, int64_t n, const SumsOf& sums_of) const {
    const int size = out.dtype == Dtype::f32 ? 4 : 2;
    uint8_t* to = out.data + (top * out.row_step + column) * size;
    const bool is_packed = out.column_step == 1 && column + 4 <= n && out.row_step % 4 == 0 &&
                           (reinterpret_cast<uintptr_t>(to) & (4 * size - 1)) == 0;
    if (!is_packed) {
#pragma unroll 1
      for (int i = 0; i < 4 * rows; ++i) {
        const float4 sums = sums_of(i / 4);
        const int c = i % 4;
        if (column + c < n)
          store(top + i / 4, column + c, c == 0 ? sums.x : c == 1 ? sums.y : c == 2 ? sums.z : sums.w);
      }
      return;
    }
#pragma unroll 2
    for (int i = 0; i < rows; ++i, to += out.row_step * size) {
      float4 four = sums_of(i);
      four = {value(top + i, column, four.x), value(top + i, column + 1, four.y), value(top + i, column + 2, four.z),
              value(top + i, column + 3, four.w)};
      if (out.dtype == Dtype::f32) {
        *reinterpret_cast<float4*>(to) = four;
      } else {
        *reinterpret_cast<uint2*>(to) = {rounded_pair(four.x, four.y), rounded_pair(four.z, four.w)};
      }
    }
  }

  __device__ uint32_t rounded_pair(float first, float second) const {
    return out.dtype == Dtype::f16
               ? ::cuda::std::bit_cast<uint32_t>(__half2_raw(__floats2half2_rn(first, second)))
               : ::cuda::std::bit_cast<uint32_t>(__nv_bfloat162_raw(__floats2bfloat162_rn(first, second)));
  }
#endif

  Matrix addend, out;
  float alpha = 1, beta = 1;
};

struct Endings {
#ifdef __CUDACC__
  __device__ Ending operator[](int64_t index) const { return {addends[index], outs[index], alpha, beta}; }
#endif

  Matrices addends, outs;
  float alpha, beta;
};

}  // namespace uncanny::cuda

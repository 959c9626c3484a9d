// Where factorisations work. They compute in DOUBLE, with a launch or two for each step, which all the matrices share.
#pragma once

#include "backends/cuda/portable/operands.cuh"

namespace uncanny::cuda::portable {

// Dense matrices, whose lines are rows or columns as their user likes.
struct Matrices {
  __device__ double* line(int64_t matrix, int64_t number) const { return data + (matrix * lines + number) * length; }

  double* data;
  int64_t count, lines, length;
};

// With the leading dimensions of an operand.
inline Tensor room_like(Step& step, const Tensor& model, int64_t lines, int64_t length) {
  return step.temporary(model.shape.first(model.rank() - 2) + Dims{lines, length}, Dtype::f64);
}

inline Matrices matrices_in(const Tensor& room) {
  return {room.as<double>(), room.shape.first(room.rank() - 2).product(), room.shape[-2], room.shape[-1]};
}

// Puts the identity in each line's elements from `first` on.
inline void set_identity(Step& step, const Matrices& a, int64_t first = 0) {
  const int64_t length = a.length - first;
  for_each(step, a.count * a.lines * length, [=] __device__(int64_t index) {
    a.line(0, index / length)[first + index % length] = index / length % a.lines == index % length ? 1 : 0;
  });
}

}  // namespace uncanny::cuda::portable

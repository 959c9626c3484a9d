#include "backends/cuda/portable/operands.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/cell.h"

namespace uncanny::cuda::portable::cells {

#include "backends/formulas/rows/cells-inl.h"

namespace {

struct Matrix {
  float* data;
  int64_t pitch;
};
using Matrices = std::array<Matrix, 9>;

Matrices matrices_of(Operands operands) {
  Matrices matrices = {};
  for (size_t i = 0; i < operands.size(); ++i) matrices[i] = {data_of<float>(operands[i]), operands[i].strides[0]};
  return matrices;
}

template <size_t ins, size_t outs, typename Formula>
__device__ void apply(const Matrices& from, const Matrices& to, const Split& at, const Formula& formula) {
  const auto element = [&](const Matrix& matrix) -> float& { return matrix.data[at.outer * matrix.pitch + at.inner]; };
  Vectors<ins> given;
  unrolled<ins>([&](int i) { given.at[i] = from[i].data != nullptr ? element(from[i]) : 0; });
  const Vectors<outs> results = formula(given);
  unrolled<outs>([&](int i) {
    if (to[i].data != nullptr) element(to[i]) = results.at[i];
  });
}

void run(Step& step, const prim::Cell& cell, Operands inputs, Operands outputs) {
  using Kind = prim::Cell::Kind;
  const Matrices from = matrices_of(inputs), to = matrices_of(outputs);
  const Divisor width(outputs[0].shape[1]);
  for_each(step, outputs[0].count(), [=] __device__(int64_t index) {
    const Split at(index, width);
    switch (cell.kind) {
      case Kind::lstm:
        return apply<9, 7>(from, to, at, [](const auto& given) { return lstm(given); });
      case Kind::lstm_gradient:
        return apply<9, 5>(from, to, at, [](const auto& given) { return lstm_gradient(given); });
      case Kind::gru:
        return apply<7, 5>(from, to, at, [](const auto& given) { return gru(given); });
      case Kind::gru_gradient:
        return apply<7, 7>(from, to, at, [](const auto& given) { return gru_gradient(given); });
    }
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Cell);

}  // namespace uncanny::cuda::portable::cells

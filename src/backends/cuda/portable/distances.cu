// Neighbouring threads take neighbouring points of b, unless the results are too few to fill the GPU.
#include "backends/cuda/portable/operands.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/distances.h"

namespace uncanny::cuda::portable::distances {

#include "backends/formulas/rows/distances-inl.h"

namespace {

struct Matrices {
  explicit Matrices(const Tensor& tensor) : data(tensor.data), down(tensor.strides[-2]), across(tensor.strides[-1]) {}
  __device__ float at(int64_t offset, int64_t row, int64_t column) const {
    return reinterpret_cast<const float*>(data + offset)[row * down + column * across];
  }

  const uint8_t* data;
  int64_t down, across;
};

int threads_for(int64_t results, int64_t terms) {
  return team_size(std::min(terms, 4 * threads_to_fill() / std::max<int64_t>(results, 1)));
}

template <Norm norm>
void measure(Step& step, const prim::Distances& distances, Operands inputs, float* out) {
  const int rank = inputs[0].rank() - 2;
  const Layout<2> layout = layout_of<2>({&inputs[0], &inputs[1]}, rank);
  const Matrices a(inputs[0]), b(inputs[1]);
  const int64_t m = inputs[0].shape[-2], width = inputs[0].shape[-1], n = inputs[1].shape[-1];
  const int64_t count = layout.count() * m * n;
  for_each_team(step, count, threads_for(count, width), [=] __device__(const Team& team, int64_t index) {
    const int64_t i = index / n % m, j = index % n;
    if (distances.gives_triangle && j <= i) return;
    const auto offsets = layout.offsets(index / n / m);
    const float sum = team.fold(
        width, 0.0F,
        [&](int64_t k) {
          return add_difference<norm>(0, b.at(offsets[1], k, j) - a.at(offsets[0], i, k), distances.p);
        },
        [](float first, float second) {
          return norm == Norm::infinite ? lanes::maximum(first, second) : first + second;
        });
    if (team.leads())
      out[distances.gives_triangle ? i * (2 * n - i - 3) / 2 - 1 + j : index] = distance_of<norm>(sum, distances.p);
  });
}

template <Norm norm>
void differentiate(Step& step, float p, Operands inputs, const Tensor& result) {
  const Layout<4> layout = layout_of<4>({&inputs[0], &inputs[1], &inputs[2], &inputs[3]}, result.rank() - 2);
  const Matrices a(inputs[0]), b(inputs[1]), distances(inputs[2]), gradients(inputs[3]);
  const int64_t m = inputs[0].shape[-2], width = result.shape[-2], n = result.shape[-1];
  float* out = result.as<float>();
  for_each_team(step, result.count(), threads_for(result.count(), m), [=] __device__(const Team& team, int64_t index) {
    const int64_t k = index / n % width, j = index % n;
    const auto offsets = layout.offsets(index / n / width);
    const float sum = team.sum(m, [&](int64_t i) {
      const float distance = distances.at(offsets[2], i, j);
      const float gradient = scaled_gradient<norm>(gradients.at(offsets[3], i, j), distance);
      return add_slope<norm>(0, b.at(offsets[1], k, j) - a.at(offsets[0], i, k), distance, gradient, p);
    });
    if (team.leads()) out[index] = sum;
  });
}

void run(Step& step, const prim::Distances& distances, Operands inputs, Operands outputs) {
  with_norm(distances.p, [&]<Norm norm>() { measure<norm>(step, distances, inputs, outputs[0].as<float>()); });
}

void run(Step& step, const prim::DistanceGradient& gradient, Operands inputs, Operands outputs) {
  with_norm(gradient.p, [&]<Norm norm>() { differentiate<norm>(step, gradient.p, inputs, outputs[0]); });
}

}  // namespace

UNCANNY_IMPLEMENT(Distances);
UNCANNY_IMPLEMENT(DistanceGradient);

}  // namespace uncanny::cuda::portable::distances

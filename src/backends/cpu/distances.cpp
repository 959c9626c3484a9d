// Each lane is a point of b, and the elements of a are broadcast.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/distances.cpp"
#include "primitives/distances.h"

#include <hwy/foreach_target.h>

#include <cmath>

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/walk.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::distances {
namespace {

using namespace float_rows;

constexpr int64_t kRows = HWY_REGISTERS >= 32 ? 8 : 4, kVectors = 2, kColumns = kVectors * kLanes;
constexpr int64_t kBlockRows = 8 * kRows;

#define UNCANNY_LANE_FUNCTION HWY_INLINE
#define UNCANNY_LANE_CALL HWY_NOINLINE
#include "backends/formulas/rows/distances-inl.h"

struct Grid {
  Grid(const Tensor& tensor, uint8_t* data)
      : first(reinterpret_cast<float*>(data)), down(tensor.strides[-2]), across(tensor.strides[-1]) {}

  float* at(int64_t row, int64_t column) const { return first + row * down + column * across; }
  // Of a row of `length`.
  HWY_INLINE Vector lanes_at(int64_t row, int64_t column, int64_t length) const {
    return hn::LoadN(Floats(), first + row * down + column, std::max<int64_t>(length - column, 0));
  }

  float* first;
  int64_t down, across;
};

// Calls `visit(pointers, row, column)` for the tiles of each matrix of `rows` by `columns`.
template <size_t N>
void for_each_tile(const Walk<N>& walk, int64_t rows, int64_t columns, int64_t depth, const auto& visit) {
  const int64_t down = (rows + kBlockRows - 1) / kBlockRows, across = (columns + kColumns - 1) / kColumns;
  const int64_t cost = std::min(rows + kRows, kBlockRows) * (depth + 8) * 16;
  parallel_for(walk.count() * down * across, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t strip = task / across, matrix = strip / down, top = strip % down * kBlockRows;
      walk.for_each(matrix, matrix + 1, [&](const auto& at) HWY_ATTR {
        for (int64_t row = top; row < std::min(rows, top + kBlockRows); row += kRows)
          visit(at, row, task % across * kColumns);
      });
    }
  });
}

template <Norm norm>
HWY_NOINLINE void measure_tile(const Grid a, const Grid b, int64_t rows, int64_t columns, int64_t width, float p,
                               float (&to)[kRows][kColumns]) {
  Vector sums[kRows][kVectors] = {};
  const float* points[kRows];
  for (int64_t r = 0; r < kRows; ++r) points[r] = a.at(std::min(r, rows - 1), 0);
  HWY_UNROLL(1)
  for (int64_t k = 0; k < width; ++k) {
    for (int64_t v = 0; v < kVectors; ++v) {
      const Vector other = b.lanes_at(k, v * kLanes, columns);
      for (int64_t r = 0; r < kRows; ++r)
        sums[r][v] = add_difference<norm>(sums[r][v], hn::Sub(other, all(points[r][k * a.across])), p);
    }
  }
  for (int64_t r = 0; r < kRows; ++r) {
    for (int64_t v = 0; v < kVectors; ++v) {
      store(distance_of<norm>(sums[r][v], p), to[r] + v * kLanes);
    }
  }
}

void measure(const prim::Distances& distances, Operands inputs, Operands outputs) {
  const Tensor &a = inputs[0], &b = inputs[1];
  const int64_t m = a.shape[-2], width = a.shape[-1], n = b.shape[-1];
  const bool is_triangle = distances.gives_triangle;
  decltype(&measure_tile<Norm::two>) measure_one = nullptr;
  with_norm(distances.p, [&]<Norm norm>() { measure_one = measure_tile<norm>; });
  for_each_tile(Walk<3>({&a, &b, outputs.data()}, a.rank() - 2), m, n, width,
                [&](const auto& at, int64_t row, int64_t column) HWY_ATTR {
                  if (is_triangle && column + kColumns <= row) return;
                  Grid left(a, at[0]), right(b, at[1]);
                  left.first = left.at(row, 0);
                  right.first += column;
                  HWY_ALIGN float tile[kRows][kColumns];
                  measure_one(left, right, m - row, n - column, width, distances.p, tile);
                  for (int64_t i = row; i < std::min(m, row + kRows); ++i) {
                    const int64_t start = is_triangle ? i * (2 * n - i - 3) / 2 - 1 : i * n,
                                  end = std::min(n, column + kColumns);
                    for (int64_t j = is_triangle ? std::max(column, i + 1) : column; j < end; j += kLanes) {
                      hn::StoreN(hn::LoadN(Floats(), tile[i - row] + j - column, end - j), Floats(),
                                 reinterpret_cast<float*>(at[2]) + (start + j), end - j);
                    }
                  }
                });
}

// A tile's rows are elements of the width.
template <Norm norm>
HWY_NOINLINE void differentiate_tile(float p, Operands inputs, const Tensor& out, const Walk<5>::Pointers& at,
                                     int64_t row, int64_t column) {
  const Grid a(inputs[0], at[0]), b(inputs[1], at[1]), distances(inputs[2], at[2]), gradients(inputs[3], at[3]);
  const int64_t m = inputs[0].shape[-2], n = out.shape[-1], last = out.shape[-2] - 1;
  for (const int64_t end = std::min(n, column + kColumns); column < end; column += kLanes) {
    Vector sums[kRows] = {}, own[kRows];
    for (int64_t r = 0; r < kRows; ++r) own[r] = b.lanes_at(std::min(row + r, last), column, n);
    HWY_UNROLL(1)
    for (int64_t i = 0; i < m; ++i) {
      const Vector distance = distances.lanes_at(i, column, n);
      const Vector gradient = scaled_gradient<norm>(gradients.lanes_at(i, column, n), distance);
      for (int64_t r = 0; r < kRows; ++r) {
        sums[r] =
            add_slope<norm>(sums[r], hn::Sub(own[r], all(*a.at(i, std::min(row + r, last)))), distance, gradient, p);
      }
    }
    for (int64_t r = 0; r < kRows; ++r) {
      if (row + r <= last) hn::StoreN(sums[r], Floats(), Grid(out, at[4]).at(row + r, column), n - column);
    }
  }
}

void differentiate(const prim::DistanceGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  decltype(&differentiate_tile<Norm::two>) differentiate_one = nullptr;
  with_norm(gradient.p, [&]<Norm norm>() { differentiate_one = differentiate_tile<norm>; });
  const Walk<5> walk({inputs.data(), &inputs[1], &inputs[2], &inputs[3], &out}, out.rank() - 2);
  for_each_tile(walk, out.shape[-2], out.shape[-1], inputs[0].shape[-2],
                [&](const auto& at, int64_t row, int64_t column) {
                  differentiate_one(gradient.p, inputs, out, at, row, column);
                });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::distances
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

void run(const prim::Distances& primitive, Operands inputs, Operands outputs) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(distances::measure)(primitive, inputs, outputs);
}

void run(const prim::DistanceGradient& primitive, Operands inputs, Operands outputs) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(distances::differentiate)(primitive, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Distances);
UNCANNY_IMPLEMENT(DistanceGradient);

}  // namespace uncanny::cpu
#endif

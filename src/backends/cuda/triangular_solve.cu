// Substitution within short blocks of the diagonal, and matrix products for the rest. Until a row is solved, x holds
// the sum of its known terms: apart from b, or each small term would be rounded to b's last place.
#include "primitives/triangular_solve.h"

#include "backends/cuda/elements.cuh"
#include "backends/cuda/matmul/product.h"
#include "primitives/copy.h"

namespace uncanny::cuda {
namespace {

constexpr int kWarps = 8, kThreads = kWarps * kWarp;

// A lane has every 32nd row, of its warp's few columns.
template <typename T>
constexpr int kLaneRows = 16 / sizeof(T);
template <typename T>
constexpr int kMostRows = kLaneRows<T> * kWarp;

struct Block {
  Matrices a, b, x;
  int64_t columns, panel_width;
  uint32_t panels;
  int order;
  prim::TriangularSolve solve;
  bool has_sums;
};

// An upper triangle is a lower one read backwards.
__device__ int row_at(const Block& block, int position) {
  return block.solve.is_upper ? block.order - 1 - position : position;
}

// Its diagonal is inverted.
template <typename T>
__device__ void fetch_triangle(T* to, int pitch, const Matrix& a, const Block& block) {
  const int lane = threadIdx.x % kWarp;
  const bool by_columns = a.row_step < a.column_step;
  constexpr int kLinesAtOnce = 4;
  for (int first = threadIdx.x / kWarp * kLinesAtOnce; first < block.order; first += kWarps * kLinesAtOnce) {
    const auto for_own = [&](const auto& visit) {
#pragma unroll
      for (int i = 0; i < kLinesAtOnce * kLaneRows<T>; ++i) {
        const int line = first + i / kLaneRows<T>, along = i % kLaneRows<T> * kWarp + lane;
        const int row = by_columns ? along : line, column = by_columns ? line : along;
        if (row < block.order && column + block.solve.has_unit_diagonal <= row) visit(i, row, column);
      }
    };
    T values[kLinesAtOnce * kLaneRows<T>];
    for_own([&](int i, int row, int column) { values[i] = *a.at<T>(row_at(block, row), row_at(block, column)); });
    for_own([&](int i, int row, int column) { to[row * pitch + column] = values[i]; });
  }
  __syncthreads();
  if (T* diagonal = to + threadIdx.x * (pitch + 1); threadIdx.x < block.order) {
    *diagonal = block.solve.has_unit_diagonal ? 1 : 1 / *diagonal;
  }
  __syncthreads();
}

template <typename T, int kColumns>
__global__ void __launch_bounds__(kThreads) substitute(const __grid_constant__ Block block) {
  extern __shared__ float4 shared[];
  T* const triangle = reinterpret_cast<T*>(shared);
  const int order = block.order, pitch = order | 1, lane = threadIdx.x % kWarp;
  const uint32_t matrix = blockIdx.x / block.panels;
  fetch_triangle(triangle, pitch, block.a[matrix], block);

  const Matrix b = block.b[matrix], x = block.x[matrix];
  const int64_t begin = blockIdx.x % block.panels * block.panel_width,
                end = min(begin + block.panel_width, block.columns);
  for (int64_t first = begin + threadIdx.x / kWarp * kColumns; first < end; first += kWarps * kColumns) {
    T sides[kLaneRows<T>][kColumns] = {}, sums[kLaneRows<T>][kColumns] = {};
    const auto for_own = [&](const auto& visit) {
#pragma unroll
      for (int r = 0; r < kLaneRows<T>; ++r) {
#pragma unroll
        for (int c = 0; c < kColumns; ++c) {
          if (r * kWarp + lane < order && first + c < end) visit(r, c, row_at(block, r * kWarp + lane));
        }
      }
    };
    for_own([&](int r, int c, int row) {
      sides[r][c] = b.at<T>(row, 0)[first + c];
      if (block.has_sums) sums[r][c] = x.at<T>(row, 0)[first + c];
    });
    // Rows past the last do its work again, and store nothing.
    const T* rows[kLaneRows<T>];
    T inverses[kLaneRows<T>];
#pragma unroll
    for (int r = 0; r < kLaneRows<T>; ++r) {
      const int row = min(r * kWarp + lane, order - 1);
      rows[r] = triangle + row * pitch;
      inverses[r] = rows[r][row];
    }
#pragma unroll
    for (int r = 0; r < kLaneRows<T>; ++r) {
      const int owners = min(order - r * kWarp, kWarp);
#pragma unroll 4
      for (int owner = 0; owner < owners; ++owner) {
        T solved[kColumns];
#pragma unroll
        for (int c = 0; c < kColumns; ++c)
          solved[c] = __shfl_sync(~0U, (sides[r][c] - sums[r][c]) * inverses[r], owner);
#pragma unroll
        for (int below = r; below < kLaneRows<T>; ++below) {
          if (below == r ? lane <= owner : below * kWarp >= order) continue;
          const T factor = rows[below][r * kWarp + owner];
#pragma unroll
          for (int c = 0; c < kColumns; ++c) sums[below][c] = fma(factor, solved[c], sums[below][c]);
        }
      }
    }
    for_own([&](int r, int c, int row) { x.at<T>(row, 0)[first + c] = (sides[r][c] - sums[r][c]) * inverses[r]; });
  }
}

// A thread holds one element of each square in a band of 32 rows.
template <typename T>
constexpr int kMostSquares = 128 / sizeof(T);

// For few columns, where launches would take most of the time. A block has one column, and goes down the triangle a
// band at a time: all its warps sum the known terms, and the first substitutes while the others fetch the next band.
template <typename T>
__global__ void __launch_bounds__(kWarp* kWarp) solve_column(const __grid_constant__ Block block) {
  constexpr int kRows = kMostSquares<T> * kWarp;
  __shared__ T solved[kRows], earlier_sums[kRows];  // a row's right side waits in the first
  __shared__ T terms[kWarp][kWarp + 1], square[kWarp][kWarp + 1];
  const int order = block.order, own = threadIdx.x, warp = own / kWarp, lane = own % kWarp;
  const uint32_t matrix = blockIdx.x / block.panels, column = blockIdx.x % block.panels;
  if (own < kRows) {
    const bool exists = own < order;
    solved[own] = exists ? *block.b[matrix].at<T>(row_at(block, own), column) : 0;
    earlier_sums[own] = exists && block.has_sums ? *block.x[matrix].at<T>(row_at(block, own), column) : 0;
  }

  const Matrix a = block.a[matrix];
  const bool by_columns = a.row_step < a.column_step;
  const int down = by_columns ? lane : warp, across = by_columns ? warp : lane;
  const int64_t square_step = (block.solve.is_upper ? -kWarp : kWarp) * a.column_step;
  for (int band = 0; band * kWarp < order; ++band) {
    // Rows past the last read it again, and store nothing.
    const int top = band * kWarp;
    const T* from = a.at<T>(row_at(block, min(top + down, order - 1)), row_at(block, across));
    const bool is_read = top + down < order && across + block.solve.has_unit_diagonal <= down;
    const T on_diagonal = is_read ? from[band * square_step] : 1;
    T factors[kMostSquares<T> - 1];
#pragma unroll
    for (int i = 0; i < kMostSquares<T> - 1; ++i, from += square_step) factors[i] = i < band ? *from : 0;
    __syncthreads();
    T known = 0;
#pragma unroll
    for (int i = 0; i < kMostSquares<T> - 1; ++i) {
      if (i < band) known = fma(factors[i], solved[i * kWarp + across], known);
    }
    terms[down][across] = known;
    square[down][across] = on_diagonal;
    __syncthreads();
    if (warp != 0) continue;

    const T side = solved[top + lane], inverse = 1 / square[lane][lane];
    T sum = 0;
#pragma unroll
    for (int i = 0; i < kWarp; ++i) sum += terms[lane][i];
    sum += earlier_sums[top + lane];
#pragma unroll
    for (int owner = 0; owner < kWarp - 1; ++owner) {
      const T factor = square[lane][owner], found = __shfl_sync(~0U, (side - sum) * inverse, owner);
      if (lane > owner) sum = fma(factor, found, sum);
    }
    solved[top + lane] = (side - sum) * inverse;
  }
  __syncthreads();
  if (own < order) *block.x[matrix].at<T>(row_at(block, own), column) = solved[own];
}

Block block_of(const prim::TriangularSolve& solve, const Tensor& a, const Tensor& b, const Tensor& x, bool has_sums,
               int64_t panel_width) {
  return {.a = Matrices(a),
          .b = Matrices(b),
          .x = Matrices(x),
          .columns = x.shape[-1],
          .panel_width = panel_width,
          .panels = static_cast<uint32_t>(divide_up(x.shape[-1], panel_width)),
          .order = static_cast<int>(x.shape[-2]),
          .solve = solve,
          .has_sums = has_sums};
}

template <typename T>
void solve_block(Step& step, const prim::TriangularSolve& solve, const Tensor& a, const Tensor& b, const Tensor& x,
                 bool has_sums) {
  const int64_t order = x.shape[-2], columns = x.shape[-1], matrices = x.count() / (order * columns);
  const int64_t processors = gpu().multiProcessorCount;
  // A warp with one column ends soonest, and one with more shares its reads of the triangle among them.
  constexpr int kMany = 4;
  const bool has_many = columns > kWarps && matrices * columns > 2 * kWarps * processors;
  const int64_t at_once = kWarps * (has_many ? kMany : 1);
  const int64_t panel_width = divide_up(columns, at_once * divide_up(4 * processors, matrices)) * at_once;
  const Block block = block_of(solve, a, b, x, has_sums, panel_width);
  step.launch(has_many ? substitute<T, kMany> : substitute<T, 1>, matrices * block.panels, kThreads,
              order * (order | 1) * sizeof(T), block);
}

template <typename T>
void solve_in_halves(Step& step, const prim::TriangularSolve& solve, const Tensor& a, const Tensor& b, const Tensor& x,
                     bool has_sums) {
  const int64_t order = x.shape[-2];
  if (order <= kMostRows<T>) return solve_block<T>(step, solve, a, b, x, has_sums);
  if (const int64_t all_columns = x.count() / order;
      order <= kMostSquares<T> * kWarp && all_columns <= gpu().multiProcessorCount) {
    return step.launch(solve_column<T>, all_columns, kWarp * kWarp, 0, block_of(solve, a, b, x, has_sums, 1));
  }
  const int64_t cut = divide_up(order, 2 * kMostRows<T>) * kMostRows<T>;
  const auto half = [&](const Tensor& tensor, int axis, bool is_later) {
    return is_later != solve.is_upper ? tensor.sliced(axis, cut, order - cut) : tensor.sliced(axis, 0, cut);
  };
  const Tensor known = half(x, -2, false), rest = half(x, -2, true);
  solve_in_halves<T>(step, solve, half(half(a, -2, false), -1, false), half(b, -2, false), known, has_sums);
  // A step of its own, so that its scratch memory is free again afterwards.
  step.run(prim::Matmul{}, {half(half(a, -2, true), -1, false), known, has_sums ? rest : Tensor{}}, {rest});
  solve_in_halves<T>(step, solve, half(half(a, -2, true), -1, true), half(b, -2, true), rest, true);
}

void run(Step& step, const prim::TriangularSolve& solve, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  with_type<float, double>(out.dtype, [&]<typename T>(T) {
    const bool is_direct = out.shape[-2] <= kMostRows<T> || out.is_contiguous();
    const Tensor x = is_direct ? out : step.temporary(out.shape, out.dtype);
    solve_in_halves<T>(step, solve, inputs[0], inputs[1], x, false);
    if (!is_direct) step.run(prim::Copy{}, {x}, {out});
  });
}

}  // namespace

UNCANNY_IMPLEMENT(TriangularSolve);

}  // namespace uncanny::cuda

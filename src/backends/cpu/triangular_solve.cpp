// Forward substitution on a panel of columns, a few rows at a time. An upper triangle is a lower one read backwards.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/triangular_solve.cpp"
#include "primitives/triangular_solve.h"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/kernel.h"
#include "backends/cpu/linalg/matrix.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::triangular {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kRows = HWY_REGISTERS >= 32 ? 8 : 4;
constexpr int64_t kVectors = 2;

template <typename T>
struct Matrix {
  T& operator()(int64_t row, int64_t column) const { return first[row * down + column * across]; }

  T* first;
  int64_t down, across;
};

template <typename T>
struct Panel {
  static constexpr hn::ScalableTag<T> d = {};
  static constexpr int64_t kLanes = hn::MaxLanes(d);

  Matrix<T> a, b, x;
  int64_t order, columns;
  bool has_unit_diagonal;
  T* solved;  // x again, packed

  template <int64_t vectors>
  void solve() const {
    int64_t row = 0;
    for (; row + kRows <= order; row += kRows) solve_rows<kRows, vectors>(row);
    for (; row < order; ++row) solve_rows<1, vectors>(row);
  }

  template <int64_t rows, int64_t vectors>
  HWY_INLINE void solve_rows(int64_t first) const {
    // Summed apart from b, or each small term would be rounded to its last place.
    hn::Vec<decltype(d)> sums[rows][vectors] = {};
    const auto eliminate = [&](int64_t known, int64_t from) HWY_ATTR __attribute__((always_inline)) {
      for (int64_t r = from; r < rows; ++r) {
        for (int64_t v = 0; v < vectors; ++v) {
          const auto value = hn::Load(d, solved + (known * vectors + v) * kLanes);
          sums[r][v] = hn::MulAdd(hn::Set(d, a(first + r, known)), value, sums[r][v]);
        }
      }
    };
    for (int64_t known = 0; known < first; ++known) eliminate(known, 0);
    HWY_UNROLL(8)
    for (int64_t r = 0; r < rows; ++r) {
      const int64_t row = first + r;
      for (int64_t v = 0; v < vectors; ++v) {
        const auto rest = hn::Sub(hn::LoadN(d, &b(row, v * kLanes), columns - v * kLanes), sums[r][v]);
        const auto value = has_unit_diagonal ? rest : hn::Div(rest, hn::Set(d, a(row, row)));
        hn::Store(value, d, solved + (row * vectors + v) * kLanes);
        hn::StoreN(value, d, &x(row, v * kLanes), columns - v * kLanes);
      }
      eliminate(row, r + 1);
    }
  }
};

template <typename T>
void solve_as(const prim::TriangularSolve& solve, const Tensor& a, const Tensor& b, const Tensor& x) {
  constexpr int64_t kWidth = kVectors * Panel<T>::kLanes;
  const Walk<3> walk({&x, &a, &b}, x.rank() - 2);
  const int64_t order = x.shape[-2], columns = x.shape[-1], panels = (columns + kWidth - 1) / kWidth;
  const int64_t start = solve.is_upper ? order - 1 : 0, direction = solve.is_upper ? -1 : 1;
  parallel_for(walk.count() * panels, order * (order + 32) * 16, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch scratch(order * kWidth * sizeof(T));
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i % panels * kWidth;
      walk.for_each(i / panels, i / panels + 1, [&](const Walk<3>::Pointers& at) HWY_ATTR {
        const auto side = [&](uint8_t* first, int64_t down) HWY_ATTR {
          return Matrix<T>{reinterpret_cast<T*>(first) + start * down + column, direction * down, 1};
        };
        const int64_t down = a.strides[-2], across = a.strides[-1];
        const Panel<T> panel = {
            .a = {reinterpret_cast<T*>(at[1]) + start * (down + across), direction * down, direction * across},
            .b = side(at[2], b.strides[-2]),
            .x = side(at[0], x.strides[-2]),
            .order = order,
            .columns = std::min(kWidth, columns - column),
            .has_unit_diagonal = solve.has_unit_diagonal,
            .solved = scratch.as<T>()};
        panel.columns > Panel<T>::kLanes ? panel.template solve<kVectors>() : panel.template solve<1>();
      });
    }
  });
}

void solve(const prim::TriangularSolve& solve, Operands inputs, Operands outputs) {
  (outputs[0].dtype == Dtype::f32 ? solve_as<float> : solve_as<double>)(solve, inputs[0], inputs[1], outputs[0]);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::triangular
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(solvers, triangular::solve);

// One column would fill one lane of a panel, so its vectors run along the triangle instead.
template <typename T>
void solve_column(const prim::TriangularSolve& solve, const linalg::Matrix<T>& a, const linalg::Matrix<T>& x) {
  const auto place = [&](int64_t first, int64_t end) { return solve.is_upper ? x.rows - end : first; };
  const auto part = [&](int64_t first, int64_t end) { return x.block(place(first, end), 0, end - first, 1); };
  linalg::eliminate(
      x.rows, 8,
      [&](int64_t first, int64_t middle, int64_t end) {
        add_product(part(middle, end), -1,
                    a.block(place(middle, end), place(first, middle), end - middle, middle - first),
                    part(first, middle));
      },
      [&](int64_t first, int64_t end) {
        for (int64_t i = first; i < end; ++i) {
          const int64_t row = place(i, i + 1);
          T sum = 0;
          for (int64_t k = first; k < i; ++k) sum += a(row, place(k, k + 1)) * x(place(k, k + 1), 0);
          x(row, 0) = (x(row, 0) - sum) / (solve.has_unit_diagonal ? 1 : a(row, row));
        }
      });
}

void run(const prim::TriangularSolve& solve, Operands inputs, Operands outputs) {
  const Tensor& a = inputs[0];
  const int64_t order = a.shape[-1];
  if (outputs[0].shape[-1] > 1 || order < 64) return HWY_DYNAMIC_DISPATCH_T(solvers)(solve, inputs, outputs);
  linalg::for_each_matrix<3>({&a, &inputs[1], outputs.data()}, [&]<typename T>(const auto& planes) {
    const linalg::Zeros<T> x(order, 1);
    x.read(planes[1]);
    solve_column<T>(solve, {reinterpret_cast<T*>(planes[0].data), order, order, a.strides[-2], a.strides[-1]}, x);
    x.write(planes[2]);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(TriangularSolve);

}  // namespace uncanny::cpu
#endif

// The vector kernels of matrix.h. Unlike those of prim::Matmul, they take doubles, and cost little on small blocks.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/linalg/kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/linalg/matrix.h"
#include "backends/cpu/matmul/tile-inl.h"
#include "primitives/matmul.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::linalg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using matmul::HWY_NAMESPACE::with_constant;

template <typename T>
struct Kernels {
  static constexpr hn::ScalableTag<T> d = {};
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr int64_t kLanes = hn::MaxLanes(d);
  static constexpr int kRows = 4, kVectors = HWY_REGISTERS >= 32 ? 4 : 2;
  static constexpr int64_t kWidth = kVectors * kLanes;
  static constexpr int64_t kBlockRows = 128, kDepth = 128;

  // Only the last vector may be a part of one.
  template <int vectors>
  static HWY_INLINE Vector load(const T* row, int vector, size_t rest) {
    return vector + 1 < vectors ? hn::LoadU(d, row + vector * kLanes) : hn::LoadN(d, row + vector * kLanes, rest);
  }
  template <int vectors>
  static HWY_INLINE void store(Vector value, T* row, int vector, size_t rest) {
    vector + 1 < vectors ? hn::StoreU(value, d, row + vector * kLanes)
                         : hn::StoreN(value, d, row + vector * kLanes, rest);
  }

  template <int rows, int vectors>
  static HWY_INLINE void add_tile(const Matrix<T>& c, T alpha, const Matrix<T>& a, const Matrix<T>& b, int64_t row) {
    const size_t rest = c.columns - (vectors - 1) * kLanes;
    Vector sums[rows][vectors] = {};
    HWY_UNROLL(1)
    for (int64_t k = 0; k < b.rows; ++k) {
      for (int v = 0; v < vectors; ++v) {
        const Vector right = load<vectors>(&b(k, 0), v, rest);
        for (int r = 0; r < rows; ++r) sums[r][v] = hn::MulAdd(hn::Set(d, a(row + r, k)), right, sums[r][v]);
      }
    }
    HWY_UNROLL(4)
    for (int r = 0; r < rows; ++r) {
      T* to = &c(row + r, 0);
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        store<vectors>(hn::MulAdd(hn::Set(d, alpha), sums[r][v], load<vectors>(to, v, rest)), to, v, rest);
      }
    }
  }

  // For up to kWidth columns, with contiguous rows in b and c.
  static HWY_NOINLINE void add_panel(const Matrix<T> c, T alpha, const Matrix<T> a, const Matrix<T> b) {
    with_constant<kVectors>((c.columns + kLanes - 1) / kLanes, [&]<int vectors>() HWY_ATTR {
      int64_t row = 0;
      for (; row + kRows <= c.rows; row += kRows) add_tile<kRows, vectors>(c, alpha, a, b, row);
      for (; row < c.rows; ++row) add_tile<1, vectors>(c, alpha, a, b, row);
    });
  }

  static void add_block(const Matrix<T>& c, T alpha, const Matrix<T>& a, const Matrix<T>& b, int64_t depth) {
    HWY_ALIGN T memory[kDepth * kWidth];
    for (int64_t k = 0; k < b.rows; k += depth) {
      for (int64_t column = 0; column < c.columns; column += kWidth) {
        Matrix<T> panel = b.block(k, column, std::min(depth, b.rows - k), std::min(kWidth, c.columns - column));
        // A copy also keeps rows whose pitch is a power of two from sharing a few sets of the cache.
        if (panel.columns > 1 && (panel.across != 1 || (c.rows >= 32 && panel.down % (2 * kWidth) == 0))) {
          const Matrix<T> copy = {memory, panel.rows, panel.columns, kWidth, 1};
          copy.read(std::exchange(panel, copy).plane());
        }
        add_panel(c.columns_between(column, column + panel.columns), alpha, a.columns_between(k, k + panel.rows),
                  panel);
      }
    }
  }

  // For one contiguous row of a, and contiguous columns of b.
  static void add_dots(const Matrix<T>& c, T alpha, const T* a, const Matrix<T>& b) {
    constexpr int64_t kColumns = 4, kStretch = 64 * kLanes;
    for (int64_t column = 0; column < b.columns; column += kColumns) {
      const T* lines[kColumns];
      for (int64_t i = 0; i < kColumns; ++i) lines[i] = &b(0, std::min(column + i, b.columns - 1));
      Vector totals[kColumns] = {};
      // Each stretch starts afresh, which keeps a long sum accurate.
      for (int64_t k = 0; k < b.rows;) {
        Vector sums[kColumns] = {};
        const auto add = [&](const auto& get) HWY_ATTR {
          for (int64_t i = 0; i < kColumns; ++i) sums[i] = hn::MulAdd(get(a + k), get(lines[i] + k), sums[i]);
          k += kLanes;
        };
        const int64_t end = std::min(b.rows, k + kStretch);
        while (k + kLanes <= end) add([&](const T* from) HWY_ATTR { return hn::LoadU(d, from); });
        if (k < end) add([&](const T* from) HWY_ATTR { return hn::LoadN(d, from, end - k); });
        for (int64_t i = 0; i < kColumns; ++i) totals[i] = hn::Add(totals[i], sums[i]);
      }
      for (int64_t i = 0; i < kColumns; ++i) {
        if (column + i < b.columns) c(0, column + i) += alpha * hn::ReduceSum(d, totals[i]);
      }
    }
  }

  static void add_product(const Matrix<T>& c, T alpha, const Matrix<T>& a, const Matrix<T>& b) {
    const bool is_dots = c.rows == 1 && a.across == 1 && b.down == 1;
    // Memory is read fastest along a few rows at a time, where arithmetic does not hide the wait.
    const int64_t height = std::min(c.rows, b.rows == 1 ? int64_t{8} : kBlockRows), depth = c.rows == 1 ? 16 : kDepth;
    const int64_t down = (c.rows + height - 1) / height, across = (c.columns + kWidth - 1) / kWidth;
    const int64_t cost = std::min(kWidth, c.columns) * (height + 8) * (b.rows + 4) / 8 * int64_t{sizeof(T)} / 2;
    parallel_for(down * across, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t strip = begin == 0 ? 0 : begin / across; strip * across < end; ++strip) {
        const int64_t top = strip * height, bottom = std::min(c.rows, top + height);
        const int64_t left = std::max<int64_t>(begin - strip * across, 0) * kWidth;
        const int64_t right = std::min(c.columns, (end - strip * across) * kWidth);
        const Matrix<T> sums = c.block(top, left, bottom - top, right - left), columns = b.columns_between(left, right);
        is_dots ? add_dots(sums, alpha, a.first, columns)
                : add_block(sums, alpha, a.rows_between(top, bottom), columns, depth);
      }
    });
  }

  // A column that the next rotation takes stays in registers.
  template <int vectors>
  static HWY_INLINE void rotate_strip(const Matrix<T> strip, std::span<const Rotation<T>> rotations) {
    Vector held[vectors];
    for (size_t i = 0; i < rotations.size();) {
      T* y = strip.first + rotations[i].x * strip.across;
      for (int v = 0; v < vectors; ++v) held[v] = hn::Load(d, y + v * kLanes);
      do {
        const Vector cosine = hn::Set(d, rotations[i].cosine), sine = hn::Set(d, rotations[i].sine);
        T* x = std::exchange(y, strip.first + rotations[i].y * strip.across);
        for (int v = 0; v < vectors; ++v) {
          const Vector next = hn::Load(d, y + v * kLanes);
          hn::Store(hn::MulAdd(cosine, held[v], hn::Mul(sine, next)), d, x + v * kLanes);
          held[v] = hn::NegMulAdd(sine, held[v], hn::Mul(cosine, next));
        }
        ++i;
      } while (i < rotations.size() && rotations[i].x == rotations[i - 1].y);
      for (int v = 0; v < vectors; ++v) hn::Store(held[v], d, y + v * kLanes);
    }
  }

  static void rotate(const Matrix<T>& matrix, std::span<const Rotation<T>> rotations) {
    constexpr int64_t kStrip = Zeros<T>::kStrip, kHeight = std::max(kStrip, 4 * kLanes);
    parallel_for((matrix.rows + kHeight - 1) / kHeight, 512 * std::ssize(rotations),
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t i = begin; i < end; ++i) {
                     const Matrix<T> strip = matrix.from(i * kHeight, 0);
                     strip.rows > kStrip ? rotate_strip<kHeight / kLanes>(strip, rotations)
                                         : rotate_strip<kStrip / kLanes>(strip, rotations);
                   }
                 });
  }

  template <int columns>
  static HWY_INLINE void reduce_some(const Matrix<T> a, const Reduction<T> step, int64_t first) {
    T* lines[columns];
    Vector owed[columns], dots[columns], heads[columns];
    for (int c = 0; c < columns; ++c) {
      lines[c] = &a(0, first + c);
      owed[c] = hn::Set(d, step.owed[first + c]);
      dots[c] = hn::Zero(d);
    }
    for (int64_t i = 0; i < a.rows; i += kLanes) {
      const Vector debt = hn::Load(d, step.debt + i), u = hn::Load(d, step.u + i);
      for (int c = 0; c < columns; ++c) {
        const Vector paid = hn::NegMulAdd(owed[c], debt, hn::Load(d, lines[c] + i));
        hn::Store(paid, d, lines[c] + i);
        dots[c] = hn::MulAdd(paid, u, dots[c]);
      }
    }
    for (int c = 0; c < columns; ++c) {
      const T share = step.tau * hn::ReduceSum(d, dots[c]);
      dots[c] = hn::Set(d, share);
      heads[c] = hn::Set(d, step.heads[first + c] = lines[c][step.head] - share);
    }
    for (int64_t i = 0; i < a.rows; i += kLanes) {
      const Vector u = hn::Load(d, step.u + i);
      Vector sum = hn::Load(d, step.sum + i);
      for (int c = 0; c < columns; ++c) {
        const Vector reflected = hn::NegMulAdd(dots[c], u, hn::Load(d, lines[c] + i));
        hn::Store(reflected, d, lines[c] + i);
        sum = hn::MulAdd(heads[c], reflected, sum);
      }
      hn::Store(sum, d, step.sum + i);
    }
  }

  static void reduce_between(const Matrix<T>& a, const Reduction<T>& step, int64_t begin, int64_t end) {
    for (; begin + kVectors <= end; begin += kVectors) reduce_some<kVectors>(a, step, begin);
    for (; begin < end; ++begin) reduce_some<1>(a, step, begin);
  }

  // Threads keep to their own columns from step to step. Each part has a sum, and the shape alone says how many.
  static void reduce(const Matrix<T>& a, const Reduction<T>& step) {
    constexpr int64_t kPartBytes = 256 << 10, kMostParts = 32;
    const int64_t most = std::min(a.rows * a.columns * int64_t{sizeof(T)} / kPartBytes, kMostParts);
    if (most < 4) return reduce_between(a, step, 0, a.columns);
    const auto parts = static_cast<int64_t>(std::bit_floor<uint64_t>(most));
    const Zeros<T> sums(a.rows, parts);
    parallel_for(parts, kPartBytes, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (Reduction<T> own = step; begin < end; ++begin) {
        own.sum = &sums(0, begin);
        reduce_between(a, own, a.columns * begin / parts, a.columns * (begin + 1) / parts);
      }
    });
    for (int64_t i = 0; i < a.rows; i += kLanes) {
      Vector sum = hn::Load(d, step.sum + i);
      for (int64_t part = 0; part < parts; ++part) sum = hn::Add(sum, hn::Load(d, &sums(i, part)));
      hn::Store(sum, d, step.sum + i);
    }
  }

  // Magnitudes are in the order of their bits.
  static T largest_magnitude(std::span<T> values) {
    const hn::RebindToSigned<hn::ScalableTag<T>> bits;
    auto largest = hn::Zero(bits);
    for (size_t i = 0; i < values.size(); i += kLanes) {
      largest = hn::Max(largest, hn::BitCast(bits, hn::Abs(hn::LoadN(d, &values[i], values.size() - i))));
    }
    return std::bit_cast<T>(hn::ReduceMax(bits, largest));
  }

  static void divide(std::span<T> values, T divisor) {
    for (size_t i = 0; i < values.size(); i += kLanes) {
      const size_t rest = values.size() - i;
      hn::StoreN(hn::Div(hn::LoadN(d, &values[i], rest), hn::Set(d, divisor)), d, &values[i], rest);
    }
  }
};

}  // namespace
}  // namespace uncanny::cpu::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::linalg {

template <typename T>
void in_vectors::add_product(const Matrix<T>& c, T alpha, const Matrix<T>& a, const Matrix<T>& b) {
  HWY_EXPORT_T(table, Kernels<T>::add_product);
  const bool lines_are_columns = c.columns > 1 ? c.across != 1 : c.rows > 1 && c.down == 1;
  lines_are_columns ? HWY_DYNAMIC_DISPATCH_T(table)(c.transposed(), alpha, b.transposed(), a.transposed())
                    : HWY_DYNAMIC_DISPATCH_T(table)(c, alpha, a, b);
}

template <typename T>
T in_vectors::largest_magnitude(std::span<T> values) {
  HWY_EXPORT_T(table, Kernels<T>::largest_magnitude);
  return HWY_DYNAMIC_DISPATCH_T(table)(values);
}

template <typename T>
void in_vectors::divide(std::span<T> values, T divisor) {
  HWY_EXPORT_T(table, Kernels<T>::divide);
  HWY_DYNAMIC_DISPATCH_T(table)(values, divisor);
}

template <typename T>
void rotate(const Matrix<T>& matrix, std::span<const Rotation<T>> rotations) {
  HWY_EXPORT_T(table, Kernels<T>::rotate);
  HWY_DYNAMIC_DISPATCH_T(table)(matrix, rotations);
}

template <typename T>
void reduce(const Matrix<T>& matrix, const Reduction<T>& step) {
  HWY_EXPORT_T(table, Kernels<T>::reduce);
  HWY_DYNAMIC_DISPATCH_T(table)(matrix, step);
}

template void in_vectors::add_product(const Matrix<float>&, float, const Matrix<float>&, const Matrix<float>&);
template void in_vectors::add_product(const Matrix<double>&, double, const Matrix<double>&, const Matrix<double>&);
template float in_vectors::largest_magnitude(std::span<float>);
template double in_vectors::largest_magnitude(std::span<double>);
template void in_vectors::divide(std::span<float>, float);
template void in_vectors::divide(std::span<double>, double);
template void rotate(const Matrix<float>&, std::span<const Rotation<float>>);
template void rotate(const Matrix<double>&, std::span<const Rotation<double>>);
template void reduce(const Matrix<float>&, const Reduction<float>&);
template void reduce(const Matrix<double>&, const Reduction<double>&);

namespace {

void run(const prim::DoubleMatmul& matmul, Operands inputs, Operands outputs) {
  const Tensor &a = inputs[0], &b = inputs[1], &out = outputs[0];
  const auto matrix = [](const Tensor& tensor, uint8_t* first) {
    return Matrix<double>{reinterpret_cast<double*>(first), tensor.shape[-2], tensor.shape[-1], tensor.strides[-2],
                          tensor.strides[-1]};
  };
  const Walk<3> walk({&out, &a, &b}, out.rank() - 2);
  parallel_for(walk.count(), (out.shape[-2] + 8) * out.shape[-1] * a.shape[-1], [&](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const Walk<3>::Pointers& at) {
      add_product(matrix(out, at[0]), matmul.alpha, matrix(a, at[1]), matrix(b, at[2]));
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(DoubleMatmul);

}  // namespace uncanny::cpu::linalg
#endif

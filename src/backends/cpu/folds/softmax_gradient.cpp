// Softmax's gradient: a pass for the sums, and one to write the results.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/softmax_gradient.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/row_gradients.h"
#include "simd/doubles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

constexpr int64_t kTile = 1024;

struct Job {
  Matrix dy, y, dx;
  size_t rows, columns;
  bool streams;
};

struct OfProbabilities {
  static HWY_INLINE auto term(auto dy, auto y) { return hn::Mul(dy, y); }
  static HWY_INLINE auto result(auto dy, auto y, auto sum) { return hn::Mul(hn::Sub(dy, sum), y); }
};

struct OfLogarithms {
  static HWY_INLINE auto term(auto dy, auto /*y*/) { return dy; }
  static HWY_INLINE Vector result(Vector dy, Vector y, Vector sum) {
    return hn::NegMulAdd(exponential_of_difference(y), sum, dy);
  }
  static HWY_INLINE lanes::DoubleLanes result(lanes::DoubleLanes dy, lanes::DoubleLanes y, lanes::DoubleLanes sum) {
    return hn::NegMulAdd(lanes::exponential(y), sum, dy);
  }
};

template <typename T, class Form>
void along_rows(const Job& given) {
  using D = LanesOf<T>;
  const Job job = given;
  simd::Pacer pacer;
  const Pass pass{job.columns, pacer};
  Batch::for_each<D>(job.rows, job.columns, [&](Batch batch) UNCANNY_IN_LOOP {
    const PerRow sum_of(batch.reduce<SumIn<D>>([&](size_t i) UNCANNY_IN_LOOP {
      const RowOf<T> dy(job.dy, batch.first + i), y(job.y, batch.first + i);
      return pass.fold<SumIn<D>>([&](auto sum, auto at)
                                     UNCANNY_IN_LOOP { return hn::Add(sum, Form::term(dy.get(at), y.get(at))); });
    }));
    for (size_t i = 0, row = batch.first; i < batch.count; ++i, ++row) {
      const RowOf<T> dy(job.dy, row), y(job.y, row);
      const Lookahead<T> next_dy(job.dy, row, job.columns, batch.count), next_y(job.y, row, job.columns, batch.count);
      const auto sum = sum_of[i];
      write_row<T>(start_of(job.dx, row), job.columns, job.streams, [&](auto at) UNCANNY_IN_LOOP {
        next_dy.fetch(at);
        next_y.fetch(at);
        return Form::result(dy.get(at), y.get(at), sum);
      });
    }
  });
  if (job.streams) hwy::FlushStream();
}

template <typename T, class Form>
void down_columns(const Job& given) {
  const Job job = given;
  HWY_ALIGN Computed<T> totals[kTile + kLanes];
  fold_columns<SumIn<LanesOf<T>>>(totals, job.rows, job.columns, [&](size_t row, auto at) UNCANNY_IN_LOOP {
    return Form::term(RowOf<T>(job.dy, row).get(at), RowOf<T>(job.y, row).get(at));
  });
  const RowOf<Computed<T>> sums(reinterpret_cast<Byte*>(totals));
  for (size_t row = 0; row < job.rows; ++row) {
    const RowOf<T> dy(job.dy, row), y(job.y, row);
    const Lookahead<T> next_dy(job.dy, row, job.columns, 2), next_y(job.y, row, job.columns, 2);
    write_row<T>(start_of(job.dx, row), job.columns, false, [&](auto at) UNCANNY_IN_LOOP {
      next_dy.fetch(at);
      next_y.fetch(at);
      return Form::result(dy.get(at), y.get(at), sums.get(at));
    });
  }
}

void run_softmax_gradient(const prim::SoftmaxGradient& gradient, Operands inputs, Operands outputs) {
  constexpr int64_t kCost = 12;  // of an element
  const Tensor& dx = outputs[0];
  const Lines lines(dx, gradient.axis, gradient.axis + 1);
  const auto work = with_real(dx.dtype, [&]<typename T>(T) {
    if (lines.width == 1)
      return gradient.of_logarithms ? &along_rows<T, OfLogarithms> : &along_rows<T, OfProbabilities>;
    return gradient.of_logarithms ? &down_columns<T, OfLogarithms> : &down_columns<T, OfProbabilities>;
  });
  const Walk<2> walk({inputs.data(), inputs.data() + 1}, gradient.axis);
  const size_t length = lines.length, matrix_bytes = lines.matrix_bytes();
  if (lines.width == 1) {
    const size_t dy_pitch = walk.steps()[0], y_pitch = walk.steps()[1];
    const bool streams = lines.streams_to(dx);
    return share_runs(walk, kCost * (lines.length + 16), [&](const auto& at, int64_t first, size_t count) {
      work({{at[0], dy_pitch},
            {at[1], y_pitch},
            {dx.data + first * matrix_bytes, matrix_bytes},
            count,
            length,
            streams});
    });
  }
  const size_t pitch = lines.width * lines.element_bytes;
  const int64_t tile = lines.tile_width(kTile), tiles = parts_of(lines.width, tile);
  parallel_for(lines.count * tiles, kCost * lines.length * tile, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t position = index / tiles, column = index % tiles * tile, offset = column * lines.element_bytes;
      walk.for_each(position, position + 1, [&](const auto& at) {
        work({{at[0] + offset, pitch},
              {at[1] + offset, pitch},
              {dx.data + position * matrix_bytes + offset, pitch},
              length,
              static_cast<size_t>(std::min(tile, lines.width - column)),
              false});
      });
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(softmax_gradient_targets, folds::run_softmax_gradient);
void run(const prim::SoftmaxGradient& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(softmax_gradient_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(SoftmaxGradient);
}  // namespace uncanny::cpu
#endif

// The norms: a pass for each row's moments, and one to normalise it, which fetches the rows that come next.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/dots/row_norm.cpp"
#include "primitives/row_norm.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "simd/moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Kind = prim::RowNorm::Kind;

struct Job {
  Matrix x, residual, y, sum;
  size_t first_row, rows, length;
  Byte *gamma, *beta;
  simd::Statistic mean, rstd;
  float epsilon;
  size_t groups, channels;  // no channels unless the weights go by them
  bool streams;
};

template <typename T, typename W>
HWY_INLINE void write_channels(const Job& job, size_t row, const Scaling& scale, size_t rows_ahead) {
  const Weights<W> weights(job.gamma, job.beta);
  const size_t positions = job.length / job.channels, first_channel = (job.first_row + row) % job.groups * job.channels;
  for (size_t channel = 0; channel < job.channels; ++channel) {
    const size_t offset = channel * positions * sizeof(T);
    const Row<T> x(start_of(job.x, row) + offset);
    const Lookahead<T> next({job.x.first + offset, job.x.pitch}, row, job.length, rows_ahead);
    const Pair own = weights.at(first_channel + channel);
    write_row<T>(start_of(job.y, row) + offset, positions, job.streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      return scale(x.get(at), own);
    });
  }
}

template <typename T, typename W>
void standardize(const Job& job) {
  simd::Pacer pacer;
  const Pass pass{job.length, pacer};
  const Weights<W> weights(job.gamma, job.beta);
  Batch::for_each(job.rows, job.length * sizeof(T) / sizeof(float), [&](Batch batch) UNCANNY_IN_LOOP {
    const Moments moments = moments_of(job.length, [&](Vector origins) UNCANNY_IN_LOOP {
      const PerRow origin_of(origins);
      return batch.reduce<TwoSums>([&](size_t row) UNCANNY_IN_LOOP {
        const Row<T> x(job.x, batch.first + row);
        const Vector origin = origin_of[row];
        return pass.fold<TwoSums>([&](Pair sums, auto at)
                                      UNCANNY_IN_LOOP { return add_deviation(sums, hn::Sub(x.get(at), origin)); });
      });
    });
    const Scaling scalings = Scaling::of(moments, moments.rstd(job.epsilon));
    const PerRow origin_of(scalings.origin), rstd_of(scalings.rstd), excess_of(scalings.excess);
    for (size_t i = 0, row = batch.first; i < batch.count; ++i, ++row) {
      const Scaling scale{origin_of[i], rstd_of[i], excess_of[i]};
      if (job.channels != 0) {
        write_channels<T, W>(job, row, scale, batch.count);
        continue;
      }
      const Row<T> x(job.x, row);
      const Lookahead<T> next(job.x, row, job.length, batch.count);
      write_row<T>(start_of(job.y, row), job.length, job.streams, [&](auto at) UNCANNY_IN_LOOP {
        next.fetch(at);
        return scale(x.get(at), weights.get(at));
      });
    }
    batch.write(job.mean, moments.mean());
    batch.write(job.rstd, scalings.rstd);
  });
  if (job.streams) hwy::FlushStream();
}

// Writes x + residual to the batch's rows of `sums`.
template <typename T>
HWY_NOINLINE void add_residual(const Job& job, Batch batch, Matrix sums) {
  for (size_t row = 0; row < batch.count; ++row) {
    const Row<T> x(job.x, batch.first + row), residual(job.residual, batch.first + row);
    write_row<T>(start_of(sums, row), job.length, false,
                 [&](auto at) UNCANNY_IN_LOOP { return hn::Add(x.get(at), residual.get(at)); });
  }
}

template <typename T>
HWY_NOINLINE void write_staged_sum(const Job& job, size_t row, Byte* staged, size_t rows_ahead) {
  const Row<T> sum(staged);
  const Lookahead<T> next(job.residual, row, job.length, rows_ahead);
  write_row<T>(start_of(job.sum, row), job.length, job.streams, [&](auto at) UNCANNY_IN_LOOP {
    next.fetch(at);
    return sum.get(at);
  });
}

// Its lanes add up to the row's sum of squares.
template <typename T>
HWY_INLINE Vector squares_of(Byte* first, size_t length) {
  simd::Pacer pacer;
  const Row<T> x(first);
  if constexpr (std::is_same_v<T, BF16>) {
    const Row<float> pairs(first);
    const Vector odd_one = length % 2 != 0 ? x.get(Part{length - 1, 1}) : all(0);
    const Vector sums = Pass{length / 2, pacer}.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP {
      const auto both = hn::BitCast(hn::ScalableTag<BF16>(), pairs.get(at));
      return hn::Add(sum, hn::WidenMulPairwiseAdd(Floats(), both, both));
    });
    return hn::MulAdd(odd_one, odd_one, sums);
  } else {
    return Pass{length, pacer}.fold<Sum>([&](Vector sum, auto at)
                                             UNCANNY_IN_LOOP { return hn::MulAdd(x.get(at), x.get(at), sum); });
  }
}

// `src` has the batch's first row as its row 0.
template <typename T, typename W>
HWY_NOINLINE void divide_by_rms(const Job& job, Batch batch, Matrix src) {
  const Vector squares =
      batch.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP { return squares_of<T>(start_of(src, row), job.length); });
  const Vector rstds = Moments{all(0), all(0), hn::Div(squares, all(job.length))}.rstd(job.epsilon);
  const PerRow rstd_of(rstds);
  const Weights<W> weights(job.gamma, nullptr);
  for (size_t row = 0; row < batch.count; ++row) {
    const Row<T> x(src, row);
    const Lookahead<T> next(job.x, batch.first + row, job.length, batch.count);
    const Vector rstd = rstd_of[row];
    write_row<T>(start_of(job.y, batch.first + row), job.length, job.streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      return hn::Mul(hn::Mul(x.get(at), rstd), weights.get(at).first);
    });
  }
  batch.write(job.rstd, rstds);
}

template <typename T, typename W>
void rms(const Job& job) {
  Batch::for_each(job.rows, job.length * sizeof(T) / sizeof(float), [&](Batch batch) HWY_ATTR {
    if (job.sum.first == nullptr) return divide_by_rms<T, W>(job, batch, {start_of(job.x, batch.first), job.x.pitch});
    // Sums that stream cannot be read back cheaply, and gamma must not be overwritten before it is read.
    const bool stages = job.streams || job.sum.first == job.gamma;
    const Scratch scratch(stages ? batch.count * job.sum.pitch : 0);
    const Matrix sums{stages ? scratch.as<Byte>() : start_of(job.sum, batch.first), job.sum.pitch};
    add_residual<T>(job, batch, sums);
    divide_by_rms<T, W>(job, batch, sums);
    for (size_t row = 0; stages && row < batch.count; ++row) {
      write_staged_sum<T>(job, batch.first + row, start_of(sums, row), batch.count);
    }
  });
  if (job.streams) hwy::FlushStream();
}

void run_row_norm(const prim::RowNorm& norm, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &residual = inputs[1], &gamma = inputs[2], &beta = inputs[3];
  const Tensor &y = outputs[0], &sum = outputs[1];
  const bool has_float_weights = (gamma ? gamma : beta).dtype == Dtype::f32;
  const auto work = with_float(x.dtype, [&]<typename T>(T) {
    if (norm.kind == Kind::rms) return has_float_weights ? &rms<T, float> : &rms<T, T>;
    return has_float_weights ? &standardize<T, float> : &standardize<T, T>;
  });
  const bool by_channel = norm.kind == Kind::group && (gamma || beta);
  const Lines lines(x, norm.axis, x.rank());
  const bool streams = (by_channel ? Lines(x, 3, 4) : lines).streams_to(y) && lines.streams_to(sum);
  const Walk<2> walk({&x, &residual}, norm.axis);
  const size_t pitch = lines.matrix_bytes();
  share_runs(walk, 8 * (lines.length + 16), [&](const auto& at, size_t first, size_t count) {
    work({.x = {at[0], static_cast<size_t>(walk.steps()[0])},
          .residual = {at[1], static_cast<size_t>(walk.steps()[1])},
          .y = {y.data + first * pitch, pitch},
          .sum = {sum ? sum.data + first * pitch : nullptr, pitch},
          .first_row = first,
          .rows = count,
          .length = static_cast<size_t>(lines.length),
          .gamma = gamma.data,
          .beta = beta.data,
          .mean = statistic_from(outputs[2], first),
          .rstd = statistic_from(outputs[3], first),
          .epsilon = norm.epsilon,
          .groups = static_cast<size_t>(by_channel ? x.shape[1] : 0),
          .channels = static_cast<size_t>(by_channel ? x.shape[2] : 0),
          .streams = streams});
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_row_norm);
void run(const prim::RowNorm& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(RowNorm);
}  // namespace uncanny::cpu
#endif

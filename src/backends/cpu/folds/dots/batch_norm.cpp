// Batch norm and its gradient: for each block of channels, a pass for its sums and one to write it, from the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/dots/batch_norm.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/channels-inl.h"
#include "primitives/channels.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using prim::Statistics;

// A result is (x - origin) slope + intercept, and for a gradient also + dy gain.
struct Coefficients {
  PerChannel<Vector> origin, slope, intercept, gain;
};

struct Job {
  Byte *x, *dy, *result;
  size_t lookahead;
  bool streams;
};

template <typename T, bool is_gradient, bool are_columns>
void write_piece(const Piece& given, const Job& given_job, const Coefficients& all_channels) {
  const Piece piece = given;
  const Job job = given_job;
  const size_t runs = are_columns ? 1 : piece.channels, length = are_columns ? piece.channels : piece.length;
  for (size_t row = 0; row < piece.rows; ++row) {
    for (size_t run = 0; run < runs; ++run) {
      const size_t offset = piece.offset + row * piece.row_pitch + run * piece.channel_pitch;
      const Row<T> x(job.x + offset), dy(job.dy + offset);
      const Lookahead<T> next_x({job.x + offset, job.lookahead}, 0, 0, 1),
          next_dy({job.dy + offset, job.lookahead}, 0, 0, 1);
      const auto reader = [&](const PerChannel<Vector>& numbers) UNCANNY_IN_LOOP {
        if constexpr (are_columns) {
          return [&numbers](auto at) UNCANNY_IN_LOOP { return numbers[at.index + at.ahead]; };
        } else {
          return [number = numbers.repeated(run)](auto) UNCANNY_IN_LOOP { return number; };
        }
      };
      const auto origin = reader(all_channels.origin), slope = reader(all_channels.slope);
      const auto intercept = reader(all_channels.intercept);
      const auto gain = reader(is_gradient ? all_channels.gain : all_channels.slope);
      write_row<T>(job.result + offset, length, !are_columns && job.streams, [&](auto at) UNCANNY_IN_LOOP {
        next_x.fetch(at);
        const Vector line = hn::MulAdd(hn::Sub(x.get(at), origin(at)), slope(at), intercept(at));
        if constexpr (!is_gradient) return line;
        next_dy.fetch(at);
        return hn::MulAdd(dy.get(at), gain(at), line);
      });
    }
  }
  if (job.streams) hwy::FlushStream();
}

template <bool is_gradient>
void write_block(const Channels& channels, const Block& block, const Tensor& x, const Tensor& dy, const Tensor& result,
                 const Coefficients& coefficients) {
  const auto write = with_float(x.dtype, [&]<typename T>(T) {
    return channels.are_columns() ? &write_piece<T, is_gradient, true> : &write_piece<T, is_gradient, false>;
  });
  const Job job{x.data, dy.data, result.data, channels.lookahead_bytes(), Lines(x, 3, 4).streams_to(result)};
  channels.for_each_piece(block, [&](const Piece& piece, size_t) { write(piece, job, coefficients); });
}

// The channels that one vector holds.
struct Lanes {
  HWY_NOINLINE Vector read(const Tensor& numbers, float otherwise) const {
    return numbers ? batch.read(statistic_from(numbers, first)) : all(otherwise);
  }
  HWY_NOINLINE void write(const Tensor& numbers, Vector values) const {
    batch.write(statistic_from(numbers, first), values);
  }

  int64_t first;  // of the block
  Batch batch;
};

HWY_INLINE Vector rstd_of(Vector variance, float epsilon) { return Moments{all(0), all(0), variance}.rstd(epsilon); }

void run_batch_norm(const prim::BatchNorm& norm, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &y = outputs[0];
  const Channels channels(x);
  const auto population = static_cast<double>(channels.population());
  const bool is_training = norm.statistics == Statistics::of_batch;
  channels.for_each_block([&](const Block& block) HWY_ATTR {
    BlockMoments found;
    if (is_training) found.find(channels, block, x);
    Coefficients coefficients;
    for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
      const Lanes lanes{block.first, batch};
      const Vector gamma = lanes.read(inputs[1], 1), beta = lanes.read(inputs[2], 0);
      const Vector mean = lanes.read(inputs[3], 0), spread = lanes.read(inputs[4], 1);
      const Moments moments = is_training ? found[batch] : Moments{mean, all(0), spread};
      const Vector rstd = norm.statistics == Statistics::mean_and_rstd ? spread : moments.rstd(norm.epsilon);
      const Scaling scaling = Scaling::of(moments, rstd);
      coefficients.origin[batch] = moments.origin;
      coefficients.slope[batch] = hn::Mul(rstd, gamma);
      coefficients.intercept[batch] = hn::NegMulAdd(scaling.excess, gamma, beta);
      lanes.write(outputs[1], moments.mean());
      lanes.write(outputs[2], rstd);
      if (!is_training) return;
      const Vector kept = all(1 - norm.momentum), unbiased = all(norm.momentum * population / (population - 1));
      lanes.write(outputs[3], hn::MulAdd(moments.mean(), all(norm.momentum), hn::Mul(mean, kept)));
      lanes.write(outputs[4], hn::MulAdd(moments.variance, unbiased, hn::Mul(spread, kept)));
    });
    if (y) write_block<false>(channels, block, x, x, y, coefficients);
  });
}

struct Correlations : TwoSums {
  static HWY_INLINE Pair add(Pair sums, Vector x, Vector mean, Vector dy) {
    return {hn::Add(sums.first, dy), hn::MulAdd(dy, hn::Sub(x, mean), sums.second)};
  }
};

void run_batch_norm_gradient(const prim::BatchNormGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor &dy = inputs[0], &x = inputs[1], &dx = outputs[0];
  const Channels channels(x);
  const bool is_training = gradient.statistics == Statistics::of_batch, has_means = static_cast<bool>(inputs[5]);
  const bool needs_sums = (is_training && !has_means) || outputs[1] || outputs[2] || outputs[3];
  channels.for_each_block([&](const Block& block) HWY_ATTR {
    Coefficients coefficients;
    for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
      coefficients.origin[batch] = Lanes{block.first, batch}.read(inputs[3], 0);
    });
    PerChannel<Pair> totals;
    if (needs_sums) fold_block<Correlations>(channels, block, x, dy, coefficients.origin, totals);
    for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
      const Lanes lanes{block.first, batch};
      const Vector spread = lanes.read(inputs[4], 1), population = all(channels.population());
      const Vector rstd =
          gradient.statistics == Statistics::mean_and_variance ? rstd_of(spread, gradient.epsilon) : spread;
      const Vector gain = hn::Mul(rstd, lanes.read(inputs[2], 1));
      const Pair sums = needs_sums ? totals[batch] : TwoSums::none();
      if (is_training) {
        const Pair means = has_means ? Pair{lanes.read(inputs[5], 0), lanes.read(inputs[6], 0)}
                                     : Pair{hn::Div(sums.first, population), hn::Div(sums.second, population)};
        coefficients.gain[batch] = gain;
        coefficients.slope[batch] = hn::Mul(hn::Mul(hn::Mul(means.second, rstd), rstd), hn::Neg(gain));
        coefficients.intercept[batch] = hn::Mul(means.first, hn::Neg(gain));
      } else {
        coefficients.origin[batch] = coefficients.intercept[batch] = all(0);
        coefficients.slope[batch] = gain;
      }
      lanes.write(outputs[1], hn::Mul(sums.second, rstd));
      lanes.write(outputs[2], sums.first);
      lanes.write(outputs[3], sums.second);
    });
    if (!dx) return;
    if (is_training) return write_block<true>(channels, block, x, dy, dx, coefficients);
    write_block<false>(channels, block, dy, dy, dx, coefficients);
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(batch_norm_targets, folds::run_batch_norm);
void run(const prim::BatchNorm& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(batch_norm_targets)(primitive, inputs, outputs);
}
HWY_EXPORT_T(batch_norm_gradient_targets, folds::run_batch_norm_gradient);
void run(const prim::BatchNormGradient& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(batch_norm_gradient_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(BatchNorm);
UNCANNY_IMPLEMENT(BatchNormGradient);
}  // namespace uncanny::cpu
#endif

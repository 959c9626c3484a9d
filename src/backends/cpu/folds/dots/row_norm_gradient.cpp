// The norms' gradients: a pass for each row's sums and the weights' shares, and one to write it, from the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/dots/row_norm_gradient.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/row_gradients.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

// Rows that belong to one share.
struct Job {
  Matrix dy, x, dx;
  size_t rows, length;
  float *gamma, *mean, *rstd, *dgamma, *dbeta;
  size_t channels;  // in each row of a group norm
  bool streams;
};

HWY_INLINE Row<float> row_of(float* first) { return Row<float>(reinterpret_cast<Byte*>(first)); }

// dx = (dy gamma - mean(dy gamma) - y mean(dy gamma y)) rstd, where y is the normalised x.
struct Gradient {
  HWY_INLINE Gradient(const Job& job, size_t row)
      : mean(all(job.mean != nullptr ? job.mean[row] : 0)), rstd(all(job.rstd[row])) {}

  HWY_INLINE Vector normalized(Vector x) const { return hn::Mul(hn::Sub(x, mean), rstd); }
  HWY_INLINE Vector operator()(Vector weighted_dy, Vector x, Pair means) const {
    return hn::Mul(hn::NegMulAdd(normalized(x), means.second, hn::Sub(weighted_dy, means.first)), rstd);
  }

  Vector mean, rstd;
};

template <typename T, bool is_centred>
void by_elements(const Job& given) {
  const Job job = given;
  simd::Pacer pacer;
  const Pass pass{job.length, pacer};
  const auto gamma = row_of(job.gamma), dgamma = row_of(job.dgamma), dbeta = row_of(job.dbeta);
  Batch::for_each(job.rows, job.length * sizeof(T) / sizeof(float), [&](Batch batch) UNCANNY_IN_LOOP {
    const Pair sums = batch.reduce<TwoSums>([&](size_t i) UNCANNY_IN_LOOP {
      const Row<T> x(job.x, batch.first + i), dy(job.dy, batch.first + i);
      const Gradient gradient(job, batch.first + i);
      return pass.fold<TwoSums>([&](Pair so_far, auto at) UNCANNY_IN_LOOP {
        const Vector plain = dy.get(at), weight = gamma.get(at);
        const Vector product = hn::Mul(plain, gradient.normalized(x.get(at)));
        dgamma.put(at, hn::Add(dgamma.get(at), product));
        if constexpr (is_centred) {
          dbeta.put(at, hn::Add(dbeta.get(at), plain));
          so_far.first = hn::MulAdd(plain, weight, so_far.first);
        }
        return Pair{so_far.first, hn::MulAdd(product, weight, so_far.second)};
      });
    });
    if (job.dx.first == nullptr) return;
    const PerRow first_of(hn::Div(sums.first, all(job.length))), second_of(hn::Div(sums.second, all(job.length)));
    for (size_t i = 0, row = batch.first; i < batch.count; ++i, ++row) {
      const Row<T> x(job.x, row), dy(job.dy, row);
      const Lookahead<T> next_x(job.x, row, job.length, batch.count), next_dy(job.dy, row, job.length, batch.count);
      const Gradient gradient(job, row);
      const Pair means{first_of[i], second_of[i]};
      write_row<T>(start_of(job.dx, row), job.length, job.streams, [&](auto at) UNCANNY_IN_LOOP {
        next_x.fetch(at);
        next_dy.fetch(at);
        return gradient(hn::Mul(dy.get(at), gamma.get(at)), x.get(at), means);
      });
    }
  });
}

// For one row.
template <typename T>
void by_channels(const Job& given) {
  const Job job = given;
  simd::Pacer pacer;
  const size_t positions = job.length / job.channels, pitch = positions * sizeof(T);
  const Matrix xs{job.x.first, pitch}, dys{job.dy.first, pitch};
  const Gradient gradient(job, 0);
  Pair totals = TwoSums::none();
  for (size_t first = 0; first < job.channels; first += kLanes) {
    const Batch batch{first, std::min(kLanes, job.channels - first)};
    const Pair sums = batch.reduce<TwoSums>([&](size_t i) UNCANNY_IN_LOOP {
      const Row<T> x(xs, first + i), dy(dys, first + i);
      return Pass{positions, pacer}.fold<TwoSums>([&](Pair so_far, auto at) UNCANNY_IN_LOOP {
        const Vector plain = dy.get(at);
        return Pair{hn::Add(so_far.first, plain), hn::MulAdd(plain, gradient.normalized(x.get(at)), so_far.second)};
      });
    });
    const Part at{first, batch.count};
    const Vector gamma = row_of(job.gamma).get(at);
    row_of(job.dbeta).put(at, sums.first);
    row_of(job.dgamma).put(at, sums.second);
    totals = {hn::MulAdd(sums.first, gamma, totals.first), hn::MulAdd(sums.second, gamma, totals.second)};
  }
  const Pair means{all(hn::ReduceSum(Floats(), totals.first) / job.length),
                   all(hn::ReduceSum(Floats(), totals.second) / job.length)};
  for (size_t channel = 0; job.dx.first != nullptr && channel < job.channels; ++channel) {
    const Row<T> x(xs, channel), dy(dys, channel);
    const Lookahead<T> next_x({start_of(xs, channel), job.x.pitch}, 0, job.length, 1);
    const Lookahead<T> next_dy({start_of(dys, channel), job.dy.pitch}, 0, job.length, 1);
    const Vector gamma = all(job.gamma[channel]);
    write_row<T>(job.dx.first + channel * pitch, positions, job.streams, [&](auto at) UNCANNY_IN_LOOP {
      next_x.fetch(at);
      next_dy.fetch(at);
      return gradient(hn::Mul(dy.get(at), gamma), x.get(at), means);
    });
  }
}

void run_row_norm_gradient(const prim::RowNormGradient& norm, Operands inputs, Operands outputs) {
  using Kind = prim::RowNorm::Kind;
  const Tensor &dy = inputs[0], &x = inputs[1], &gamma = inputs[2], &dx = outputs[0];
  const bool is_group = norm.kind == Kind::group;
  const auto work = with_float(x.dtype, [&]<typename T>(T) {
    return is_group ? &by_channels<T> : norm.kind == Kind::layer ? &by_elements<T, true> : &by_elements<T, false>;
  });
  const Lines lines(x, norm.axis, x.rank());
  const Walk<2> walk({&dy, &x}, norm.axis);
  const bool streams = (is_group ? Lines(x, 3, 4) : lines).streams_to(dx);
  const size_t pitch = lines.matrix_bytes(), weights = gamma.count();
  // A group norm's shares are sets of rows, but each row has its own weights, and so can go to any thread.
  const int64_t together = is_group ? 1 : norm.rows_per_share;
  const size_t own_weights = is_group ? x.shape[2] : weights;
  parallel_for(parts_of(lines.count, together), 12 * together * (lines.length + 16), [&](int64_t begin, int64_t end) {
    const Scratch unwanted(2 * own_weights * sizeof(float));
    for (int64_t part = begin; part < end; ++part) {
      float* shares[2];
      for (int i = 0; i < 2; ++i) {
        shares[i] =
            outputs[1 + i] ? outputs[1 + i].as<float>() + part * own_weights : unwanted.as<float>() + i * own_weights;
        std::fill_n(shares[i], own_weights, 0);
      }
      int64_t row = part * together;
      walk.for_each_run(row, std::min(row + together, lines.count), [&](const auto& at, size_t count) {
        work({.dy = {at[0], static_cast<size_t>(walk.steps()[0])},
              .x = {at[1], static_cast<size_t>(walk.steps()[1])},
              .dx = {dx ? dx.data + row * pitch : nullptr, pitch},
              .rows = count,
              .length = static_cast<size_t>(lines.length),
              .gamma = gamma.as<float>() + part * own_weights % weights,
              .mean = inputs[3] ? inputs[3].as<float>() + row : nullptr,
              .rstd = inputs[4].as<float>() + row,
              .dgamma = shares[0],
              .dbeta = shares[1],
              .channels = own_weights,
              .streams = streams});
        row += count;
      });
    }
    if (streams) hwy::FlushStream();
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(row_norm_gradient_targets, folds::run_row_norm_gradient);
void run(const prim::RowNormGradient& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(row_norm_gradient_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(RowNormGradient);
}  // namespace uncanny::cpu
#endif

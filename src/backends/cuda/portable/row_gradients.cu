// The gradients of norms and softmax. A team passes over its row for the sums, and again, from the cache, to write it.
#include "backends/cuda/portable/fold.cuh"
#include "primitives/row_gradients.h"

namespace uncanny::cuda::portable::row_gradients {
namespace {

using prim::Lines;

struct NormRow {
  __device__ float normalized(float value) const { return (value - mean) * rstd; }

  Floats dy, x;
  float mean, rstd;
};

struct NormRows {
  NormRows(Operands inputs, int axis)
      : dy(inputs[0]),
        x(inputs[1]),
        means(data_of<float>(inputs[3])),
        rstds(inputs[4].as<float>()),
        layout(layout_of<2>({&inputs[0], &inputs[1]}, axis)) {}

  __device__ NormRow operator[](int64_t row) const {
    const auto offsets = layout.offsets(row);
    return {dy.after(offsets[0]), x.after(offsets[1]), means != nullptr ? means[row] : 0, rstds[row]};
  }

  Floats dy, x;
  const float *means, *rstds;
  Layout<2> layout;
};

// Each share sums the columns of some rows.
void sum_columns(Step& step, const NormRows& rows, const Lines& lines, int64_t together, Floats dgamma, Floats dbeta) {
  const int64_t count = lines.count;
  const Divisor by_length = divisor_of(lines.length);
  fold_sums(
      step, {divide_up(count, together) * lines.length, stretches_in(std::min(together, count)), true},
      [=] __device__(int64_t line, int64_t term) {
        const Split share(line, by_length);
        const int64_t first = share.outer * together;
        const Stretch at = Stretch::of(term, std::min(together, count - first), first);
        float plain = 0, weighted = 0;
        at.each([&](int i) {
          const NormRow row = rows[at.first + i];
          const float gradient = row.dy.get(share.inner);
          plain += gradient, weighted = fmaf(gradient, row.normalized(row.x.get(share.inner)), weighted);
        });
        return TwoSums{plain, weighted};
      },
      [=] __device__(int64_t line, TwoSums sums) { dbeta.put(line, sums.first), dgamma.put(line, sums.second); });
}

// Each share sums one channel of one row.
void sum_channels(Step& step, const NormRows& rows, const Dims& shape, Floats dgamma, Floats dbeta) {
  const int64_t positions = shape[3];
  const Divisor by_channels = divisor_of(shape[2]);
  fold_sums(
      step, {shape.first(3).product(), stretches_in(positions)},
      [=] __device__(int64_t line, int64_t term) {
        const Split channel(line, by_channels);
        const NormRow row = rows[channel.outer];
        const Stretch at = Stretch::of(term, positions, channel.inner * positions);
        const auto gradients = row.dy.get(at), values = row.x.get(at);
        float plain = 0, weighted = 0;
        at.each(
            [&](int i) { plain += gradients[i], weighted = fmaf(gradients[i], row.normalized(values[i]), weighted); });
        return TwoSums{plain, weighted};
      },
      [=] __device__(int64_t line, TwoSums sums) { dbeta.put(line, sums.first), dgamma.put(line, sums.second); });
}

// dx = (dy gamma - mean(dy gamma) - y mean(dy gamma y)) rstd, where y is the normalised x.
void run(Step& step, const prim::RowNormGradient& norm, Operands inputs, Operands outputs) {
  using Kind = prim::RowNorm::Kind;
  const Dims& shape = inputs[1].shape;
  const Lines lines(inputs[1], norm.axis, shape.size());
  const NormRows rows(inputs, norm.axis);
  const bool is_group = norm.kind == Kind::group;
  const Floats gamma(inputs[2]), dx(outputs[0]), dgamma(outputs[1]), dbeta(outputs[2]);
  // These come first, since dx may take an input's place.
  if (dgamma || dbeta) {
    is_group ? sum_channels(step, rows, shape, dgamma, dbeta)
             : sum_columns(step, rows, lines, norm.rows_per_share, dgamma, dbeta);
  }
  if (!dx) return;
  const int64_t length = lines.length, terms = stretches_in(length);
  const int64_t groups = is_group ? shape[1] : 1, channels = is_group ? shape[2] : 0;
  const Divisor by_positions = divisor_of(shape[-1]);
  for_each_team(step, lines.count, team_size(terms), [=] __device__(const Team& team, int64_t number) {
    const NormRow row = rows[number];
    const int64_t first_channel = is_group ? number % groups * channels : 0;
    const auto weighted_dy = [&](const Stretch& at) {
      auto values = row.dy.get(at);
      Floats::Four weights = {};
      if (is_group) {
        at.each([&](int i) { weights[i] = gamma.get(first_channel + by_positions.quotient(at.first + i)); });
      } else {
        weights = gamma.get(at);
      }
      unrolled<Stretch::kMost>([&](int i) { values[i] *= weights[i]; });
      return values;
    };
    const TwoSums sums = team.sum(terms, [&](int64_t term) {
      const Stretch at = Stretch::of(term, length);
      const auto gradients = weighted_dy(at), values = row.x.get(at);
      float plain = 0, weighted = 0;
      at.each(
          [&](int i) { plain += gradients[i], weighted = fmaf(gradients[i], row.normalized(values[i]), weighted); });
      return TwoSums{plain, weighted};
    });
    const float mean = norm.kind == Kind::rms ? 0 : static_cast<float>(sums.first) / length;
    const float correlation = static_cast<float>(sums.second) / length;
    team.each(terms, [&](int64_t term) {
      const Stretch at = Stretch::of(term, length);
      const auto gradients = weighted_dy(at);
      auto values = row.x.get(at);
      unrolled<Stretch::kMost>(
          [&](int i) { values[i] = fmaf(-row.normalized(values[i]), correlation, gradients[i] - mean) * row.rstd; });
      dx.put(Stretch::of(term, length, number * length), values);
    });
  });
}

template <typename V, class Numbers>
void differentiate_softmax(Step& step, const prim::SoftmaxGradient& gradient, Operands inputs, const Tensor& out) {
  const Lines lines(out, gradient.axis, gradient.axis + 1);
  const int64_t length = lines.length, width = lines.width, terms = stretches_in(length), count = lines.count * width;
  const Layout<2> layout = layout_of<2>({&inputs[0], &inputs[1]}, gradient.axis);
  const Numbers all_dy(inputs[0]), all_y(inputs[1]), dx(out);
  const Divisor by_width(width);
  // Neighbouring threads take neighbouring columns, unless that would leave most of the GPU idle.
  const int size = width > 1 && 16 * count >= threads_to_fill() ? 1 : team_size(terms);
  for_each_team(step, count, size, [=] __device__(const Team& team, int64_t line) {
    const Split column(line, by_width);
    const auto offsets = layout.offsets(column.outer);
    const Numbers dy = all_dy.after(offsets[0]), y = all_y.after(offsets[1]);
    const auto sum = static_cast<V>(team.sum(terms, [&](int64_t term) {
      const Stretch at = Stretch::of(term, length, column.inner, width);
      const auto gradients = dy.get(at), values = (gradient.of_logarithms ? Numbers() : y).get(at);
      V total = 0;
      at.each([&](int i) { total += gradient.of_logarithms ? gradients[i] : gradients[i] * values[i]; });
      return double{total};
    }));
    team.each(terms, [&](int64_t term) {
      Stretch at = Stretch::of(term, length, column.inner, width);
      const auto gradients = dy.get(at);
      auto values = y.get(at);
      unrolled<Stretch::kMost>([&](int i) {
        values[i] = gradient.of_logarithms ? fma(-exp(values[i]), sum, gradients[i]) : (gradients[i] - sum) * values[i];
      });
      at.first += column.outer * length * width;
      dx.put(at, values);
    });
  });
}

void run(Step& step, const prim::SoftmaxGradient& gradient, Operands inputs, Operands outputs) {
  if (outputs[0].dtype != Dtype::f64) return differentiate_softmax<float, Floats>(step, gradient, inputs, outputs[0]);
  differentiate_softmax<double, Elements<double, TypeList<double>>>(step, gradient, inputs, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(RowNormGradient);
UNCANNY_IMPLEMENT(SoftmaxGradient);

}  // namespace uncanny::cuda::portable::row_gradients

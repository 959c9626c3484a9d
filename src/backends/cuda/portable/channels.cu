// Batch norms and summaries: a fold over each channel, and for the norms a pass that writes.
#include "backends/cuda/portable/fold.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/channels.h"

namespace uncanny::cuda::portable::channels {
namespace {

using prim::Statistics;

struct Moments {
  double mean, variance;
};

// A line is one channel of one set, and its terms are stretches.
struct Channels {
  explicit Channels(const Tensor& tensor)
      : x(tensor),
        sets(tensor.shape[0]),
        outer(tensor.shape[1]),
        count(tensor.shape[2]),
        inner(tensor.shape[3]),
        by_outer(divisor_of(outer)),
        by_count(divisor_of(count)),
        by_inner(divisor_of(inner)),
        by_run(divisor_of(stretches_in(inner))) {}

  __host__ __device__ int64_t population() const { return outer * inner; }
  Extent extent(bool is_read = true) const {
    return {sets * count, !is_read ? 0 : inner == 1 ? stretches_in(outer) : outer * stretches_in(inner), inner == 1};
  }

  __device__ int64_t start(int64_t line) const {
    const Split channel(line, by_count);
    return (channel.outer * outer * count + channel.inner) * inner;
  }
  __device__ Stretch stretch(int64_t line, int64_t term) const {
    if (inner == 1) return Stretch::of(term, outer, start(line), count);
    const Split run(term, by_run);
    return Stretch::of(run.inner, inner, start(line) + run.outer * count * inner);
  }

  // Joins `use(element)` for those of a term.
  template <typename V, typename Use, typename Join = std::plus<V>>
  __device__ V fold_term(int64_t line, int64_t term, V total, const Use& use, const Join& join = {}) const {
    const Stretch at = stretch(line, term);
    const auto values = x.get(at);
    at.each([&](int i) { total = join(total, use(values[i])); });
    return total;
  }

  // Deviations from a channel's first element, summed in DOUBLE, give its variance in one pass.
  __device__ double origin(int64_t line) const {
    const float first = population() != 0 ? x.get(start(line)) : 0;
    return isfinite(first) ? first : 0;
  }
  __device__ TwoSums deviations(int64_t line, int64_t term) const {
    const double from = origin(line);
    return fold_term(line, term, TwoSums{},
                     [&](double each) { return TwoSums{each - from, (each - from) * (each - from)}; });
  }
  __device__ Moments moments(int64_t line, const TwoSums& sums) const {
    const double offset = sums.first / population();
    return {origin(line) + offset, lanes::larger(0.0, sums.second / population() - offset * offset)};
  }

  Floats x;
  int64_t sets, outer, count, inner;
  Divisor by_outer, by_count, by_inner, by_run;
};

// A result is (x - origin) slope + intercept + dy gain.
struct alignas(16) Coefficients {
  float origin, slope, intercept, gain;
};

// Without x or dy, their terms are left out.
void write(Step& step, const Channels& c, const Coefficients* coefficients, Floats x, Floats dy, const Tensor& out) {
  if (!out) return;
  const Floats results(out);
  const int64_t count = out.count();
  for_each(step, stretches_in(count), [=] __device__(int64_t number) {
    const Stretch at = Stretch::of(number, count);
    auto values = x.get(at);
    const auto gradients = dy.get(at);
    Split run(at.first, c.by_inner), channel(run.outer, c.by_count), set(channel.outer, c.by_outer);
    at.each([&](int i) {
      const Coefficients own = coefficients[set.outer * c.count + channel.inner];
      if (x) values[i] = fmaf(values[i] - own.origin, own.slope, own.intercept);
      if (dy) values[i] = fmaf(gradients[i], own.gain, values[i]);
      if (++run.inner < c.inner) return;
      run.inner = 0;
      if (++channel.inner < c.count) return;
      channel.inner = 0;
      if (++set.inner == c.outer) set.inner = 0, ++set.outer;
    });
    results.put(at, values);
  });
}

void run(Step& step, const prim::BatchNorm& norm, Operands inputs, Operands outputs) {
  const Channels c(inputs[0]);
  const Floats gammas(inputs[1]), betas(inputs[2]), means(inputs[3]), spreads(inputs[4]);
  const Floats used_means(outputs[1]), used_rstds(outputs[2]), new_means(outputs[3]), new_spreads(outputs[4]);
  const bool is_training = norm.statistics == Statistics::of_batch;
  auto* coefficients = scratch<Coefficients>(step, c.extent().lines);
  fold_sums(
      step, c.extent(is_training), [=] __device__(int64_t line, int64_t term) { return c.deviations(line, term); },
      [=] __device__(int64_t line, TwoSums sums) {
        const double mean = means.get(line), spread = spreads.get(line, 1), population = c.population();
        const Moments found = is_training ? c.moments(line, sums) : Moments{mean, spread};
        const double rstd =
            norm.statistics == Statistics::mean_and_rstd ? spread : 1 / sqrt(found.variance + norm.epsilon);
        const double slope = rstd * gammas.get(line, 1);
        const auto origin = static_cast<float>(found.mean);
        const double excess = found.mean == origin ? 0 : (found.mean - origin) * slope;
        coefficients[line] = {origin, static_cast<float>(slope), static_cast<float>(betas.get(line) - excess), 0};
        used_means.put(line, origin);
        used_rstds.put(line, rstd);
        if (!is_training) return;
        const double share = norm.momentum;
        new_means.put(line, found.mean * share + mean * (1 - share));
        new_spreads.put(line, found.variance * (share * population / (population - 1)) + spread * (1 - share));
      });
  write(step, c, coefficients, c.x, {}, outputs[0]);
}

void run(Step& step, const prim::BatchNormGradient& gradient, Operands inputs, Operands outputs) {
  const Channels c(inputs[1]);
  const Floats dy(inputs[0]), gammas(inputs[2]), means(inputs[3]), spreads(inputs[4]);
  const Floats mean_dys(inputs[5]), mean_products(inputs[6]);
  const Floats dgammas(outputs[1]), dbetas(outputs[2]), products(outputs[3]);
  const bool is_training = gradient.statistics == Statistics::of_batch;
  auto* coefficients = scratch<Coefficients>(step, c.extent().lines);
  fold_sums(
      step, c.extent((is_training && !mean_dys) || dgammas || dbetas || products),
      [=] __device__(int64_t line, int64_t term) {
        const Stretch at = c.stretch(line, term);
        const auto values = c.x.get(at), gradients = dy.get(at);
        const float mean = means.get(line);
        float plain = 0, weighted = 0;
        at.each([&](int i) { plain += gradients[i], weighted = fmaf(gradients[i], values[i] - mean, weighted); });
        return TwoSums{plain, weighted};
      },
      [=] __device__(int64_t line, TwoSums sums) {
        const double spread = spreads.get(line, 1);
        const double rstd =
            gradient.statistics == Statistics::mean_and_variance ? 1 / sqrt(spread + gradient.epsilon) : spread;
        const double gain = rstd * gammas.get(line, 1);
        const double mean_dy = mean_dys ? mean_dys.get(line) : sums.first / c.population();
        const double mean_product = mean_dys ? mean_products.get(line) : sums.second / c.population();
        coefficients[line] = {means.get(line), static_cast<float>(-mean_product * rstd * rstd * gain),
                              static_cast<float>(-mean_dy * gain), static_cast<float>(gain)};
        dgammas.put(line, sums.second * rstd);
        dbetas.put(line, sums.first);
        products.put(line, sums.second);
      });
  write(step, c, coefficients, is_training ? c.x : Floats(), dy, outputs[0]);
}

struct Extremes {
  __device__ Extremes operator+(const Extremes& other) const {
    return {lanes::maximum(greatest, other.greatest), lanes::minimum(least, other.least)};
  }

  float greatest, least;
};

void find_extremes(Step& step, const Channels& c, Floats greatest, Floats least) {
  const Extremes none = {-INFINITY, INFINITY};
  fold(
      step, c.extent(), none,
      [=] __device__(int64_t line, int64_t term) {
        return c.fold_term(line, term, none, [](float each) { return Extremes{each, each}; });
      },
      std::plus<Extremes>(),
      [=] __device__(int64_t line, Extremes found) {
        greatest.put(line, found.greatest);
        least.put(line, found.least);
      });
}

void run(Step& step, const prim::Summary& summary, Operands inputs, Operands outputs) {
  using Kind = prim::Summary::Kind;
  const Channels c(inputs[0]);
  const Floats first(outputs[0]), second(outputs[1]);
  if (summary.kind == Kind::maximum) return find_extremes(step, c, first, second);
  Floats peaks;
  if (summary.kind == Kind::log_sum_exp) {
    peaks = Floats(step.temporary({c.extent().lines}, Dtype::f32));
    find_extremes(step, c, peaks, {});
  }
  const bool is_moment = summary.kind == Kind::variance || summary.kind == Kind::deviation;
  fold_sums(
      step, c.extent(),
      [=] __device__(int64_t line, int64_t term) {
        if (is_moment) return c.deviations(line, term);
        const float peak = peaks.get(line), origin = isfinite(peak) ? peak : 0;
        return c.fold_term(line, term, TwoSums{}, [&](float each) {
          return TwoSums{peaks ? expf(each - origin) : isnan(each) ? 0 : each, 0};
        });
      },
      [=] __device__(int64_t line, TwoSums sums) {
        const float peak = peaks.get(line);
        if (!is_moment) return first.put(line, peaks ? log(sums.first) + (isfinite(peak) ? peak : 0) : sums.first);
        const Moments found = c.moments(line, sums);
        const double population = c.population();
        const double variance = found.variance * (population / fmax(population - summary.correction, 0.0));
        first.put(line, summary.kind == Kind::variance ? variance : sqrt(variance));
        second.put(line, found.mean);
      });
}

}  // namespace

UNCANNY_IMPLEMENT(BatchNorm);
UNCANNY_IMPLEMENT(BatchNormGradient);
UNCANNY_IMPLEMENT(Summary);

}  // namespace uncanny::cuda::portable::channels

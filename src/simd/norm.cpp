// The norms: a pass for each row's moments, and one to normalise it.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/norm.cpp"
#include <hwy/foreach_target.h>

#include "simd/moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE::rowwise {
namespace {

using Form = isa::Norm::Form;

// A row of what is normalised.
template <typename T, bool has_residual>
class Source {
 public:
  HWY_INLINE Source(const Norm& job, size_t row)
      : src_(job.src, row), other_(has_residual ? job.other : job.src, row), alpha_(all(job.alpha)) {}
  HWY_INLINE Vector get(auto at) const {
    return has_residual ? hn::MulAdd(src_.get(at), alpha_, other_.get(at)) : src_.get(at);
  }

 private:
  Row<T> src_, other_;
  Vector alpha_;
};

// Each of the batch's rows stands for a group of the job's.
template <class X>
HWY_NOINLINE Moments group_moments(const Norm& job, Batch batch, Pass pass) {
  return moments_of(job.group_rows * job.length, [&](Vector origins) UNCANNY_IN_LOOP {
    const PerRow origin_of(origins);
    return batch.reduce<TwoSums>([&](size_t group) UNCANNY_IN_LOOP {
      const Vector origin = origin_of[group];
      Pair total = TwoSums::none();
      for (size_t row = 0; row < job.group_rows; ++row) {
        const X x(job, (batch.first + group) * job.group_rows + row);
        total = TwoSums::join(total, pass.fold<TwoSums>([&](Pair sums, auto at) UNCANNY_IN_LOOP {
          return add_deviation(sums, hn::Sub(x.get(at), origin));
        }));
      }
      return total;
    });
  });
}

template <typename T>
HWY_NOINLINE Moments mean_squares(const Norm& job, Batch batch, Pass pass) {
  const Vector sums = batch.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP {
    const Row<T> x(job.src, batch.first + row);
    return pass.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP { return hn::MulAdd(x.get(at), x.get(at), sum); });
  });
  return {all(0), all(0), hn::Div(sums, all(job.length))};
}

HWY_INLINE Scaling write_statistics(const Norm& job, Batch batch, const Moments& moments) {
  const Vector rstd = moments.rstd(job.epsilon);
  if (job.form != Form::given) {
    batch.write(job.mean, moments.mean());
    batch.write(job.variance, moments.variance);
  }
  batch.write(job.rstd, rstd);
  return Scaling::of(moments, rstd);
}

HWY_INLINE Moments given_moments(const Norm& job, Batch batch) {
  return {batch.read(job.mean), all(0), batch.read(job.variance)};
}

template <typename T, typename W, bool has_residual, bool by_channel>
HWY_NOINLINE void normalize_rows(const Norm& job, Pass pass) {
  using X = Source<T, has_residual>;
  const Weights<W> weights(job.gamma, job.beta);
  Batch::for_each(job.rows / job.group_rows, job.group_rows * job.length, [&](Batch batch) UNCANNY_IN_LOOP {
    const Scaling scalings = write_statistics(job, batch,
                                              job.form == Form::given ? given_moments(job, batch)
                                              : job.form == Form::rms ? mean_squares<T>(job, batch, pass)
                                                                      : group_moments<X>(job, batch, pass));
    const PerRow origin_of(scalings.origin), rstd_of(scalings.rstd), excess_of(scalings.excess);
    size_t row = batch.first * job.group_rows;
    for (size_t group = 0; group < batch.count; ++group) {
      const Scaling scale{origin_of[group], rstd_of[group], excess_of[group]};
      for (const size_t end = row + job.group_rows; row < end; ++row) {
        const X x(job, row);
        const Row<T> y(job.dst, row);
        const Pair own = by_channel ? weights.at(row % job.channels) : Pair{};
        pass.each([&](auto at) UNCANNY_IN_LOOP { y.put(at, scale(x.get(at), by_channel ? own : weights.get(at))); });
      }
    }
  });
}

// Calls `visit(at)` for each vector of columns, which it walks down.
template <class Visit>
HWY_INLINE void for_each_column(const Norm& job, Pacer& pacer, const Visit& visit) {
  size_t i = 0;
  for (; i + kLanes <= job.length; i += kLanes) {
    pacer.add(2 * job.rows * sizeof(Vector));
    visit(Whole{i});
  }
  if (i < job.length) visit(Part{i, job.length - i});
}

template <typename T, typename W>
HWY_NOINLINE void normalize_columns(const Norm& job, Pacer& pacer) {
  const Weights<W> weights(job.gamma, job.beta);
  const Matrix src = job.src, dst = job.dst;
  const size_t rows = job.rows;
  for_each_column(job, pacer, [&](auto at) UNCANNY_IN_LOOP {
    const Moments moments = moments_of(rows, [&](Vector origin) UNCANNY_IN_LOOP {
      Pair sums = TwoSums::none();
      for (size_t row = 0; row < rows; ++row) sums = add_deviation(sums, hn::Sub(Row<T>(src, row).get(at), origin));
      return sums;
    });
    const Scaling scale = write_statistics(job, {at.index, std::min(kLanes, job.length - at.index)}, moments);
    for (size_t row = 0; row < rows; ++row) Row<T>(dst, row).put(at, scale(Row<T>(src, row).get(at), weights.at(row)));
  });
}

// With g = dy * gamma and n = (x - mean) * rstd, dx = rstd * (g - avg(g) - (n - avg(n)) * avg(g * n)). The average
// of n is 0 only if the given mean is exact.
template <typename T, typename W>
HWY_NOINLINE void find_gradient(const Norm& job, Pass pass) {
  const Weights<W> weights(job.gamma, job.beta);
  Batch::for_each(job.rows, 2 * job.length, [&](Batch batch) UNCANNY_IN_LOOP {
    const Moments moments = given_moments(job, batch);
    const Vector rstds = moments.rstd(job.epsilon);
    const Vector length = all(job.length);
    const PerRow mean_of(moments.origin), rstd_of(rstds);
    const auto normalizer = [&](size_t row) UNCANNY_IN_LOOP {
      return [x = Row<T>(job.src, batch.first + row), mean = mean_of[row], rstd = rstd_of[row]](auto at)
                 UNCANNY_IN_LOOP { return hn::Mul(hn::Sub(x.get(at), mean), rstd); };
    };
    const Pair sums = batch.reduce<TwoSums>([&](size_t row) UNCANNY_IN_LOOP {
      const auto n = normalizer(row);
      const Row<T> dy(job.other, batch.first + row);
      return pass.fold<TwoSums>([&](Pair partial, auto at) UNCANNY_IN_LOOP {
        const Vector g = hn::Mul(dy.get(at), weights.get(at).first);
        return Pair{hn::Add(partial.first, g), hn::MulAdd(g, n(at), partial.second)};
      });
    });
    const Vector drifts = batch.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP {
      const auto n = normalizer(row);
      return pass.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP { return hn::Add(sum, n(at)); });
    });
    const Vector slopes = hn::Div(sums.second, length);
    const PerRow slope_of(slopes), level_of(hn::Div(hn::NegMulAdd(drifts, slopes, sums.first), length));
    for (size_t row = 0; row < batch.count; ++row) {
      const auto n = normalizer(row);
      const Row<T> dy(job.other, batch.first + row), dx(job.dst, batch.first + row);
      const Row<T> normalized(job.normalized, batch.first + row);
      const Vector rstd = rstd_of[row], slope = slope_of[row], level = level_of[row];
      pass.each([&](auto at) UNCANNY_IN_LOOP {
        const Vector value = n(at);
        dx.put(at, hn::Mul(hn::NegMulAdd(value, slope, hn::MulSub(dy.get(at), weights.get(at).first, level)), rstd));
        normalized.put(at, value);
      });
    }
  });
}

template <typename T, typename W>
HWY_NOINLINE void find_weight_gradients(const Norm& job, Pacer& pacer) {
  for_each_column(job, pacer, [&](auto at) UNCANNY_IN_LOOP {
    Vector gamma = all(0), beta = all(0);
    for (size_t row = 0; row < job.rows; ++row) {
      const Vector dy = Row<T>(job.other, row).get(at);
      gamma = hn::MulAdd(dy, Row<T>(job.src, row).get(at), gamma);
      beta = hn::Add(beta, dy);
    }
    Row<W>(job.gamma).put(at, gamma);
    Row<W>(job.beta).put(at, beta);
  });
}

template <typename T, typename W>
void run_form(const Norm& job, Pacer& pacer) {
  const Pass pass{job.length, pacer};
  switch (job.form) {
    case Form::layer:
    case Form::rms:
    case Form::given:
      return normalize_rows<T, W, false, false>(job, pass);
    case Form::residual:
      return normalize_rows<T, W, true, false>(job, pass);
    case Form::group:
      return normalize_rows<T, W, false, true>(job, pass);
    case Form::batch:
      return normalize_columns<T, W>(job, pacer);
    case Form::gradient:
      return find_gradient<T, W>(job, pass);
    case Form::weight_gradients:
      return find_weight_gradients<T, W>(job, pacer);
  }
}

void run_norm(const Norm& job, Pacer& pacer) {
  with_type(job.type, [&]<typename T>(T) HWY_ATTR {
    job.weight_type == isa::Type::f32 ? run_form<T, float>(job, pacer) : run_form<T, T>(job, pacer);
  });
}

void run_join(const JoinMoments& job, Pacer& pacer) {
  const Pass pass{job.sets, pacer};
  const Row<float> means(job.means), squares(job.squares);
  const auto count_at = [&](auto at) UNCANNY_IN_LOOP {
    if (job.counts != nullptr) return Row<int32_t>(job.counts).get(at);
    const auto in_head = hn::Lt(hn::Iota(Floats(), at.index + at.ahead), all(job.head_sets));
    return choose(in_head, all(job.head_count), all(job.tail_count));
  };
  const auto total = [](Vector lanes) UNCANNY_IN_LOOP { return hn::SumOfLanes(Floats(), lanes); };

  const Pair rough = pass.fold<TwoSums>([&](Pair sums, auto at) UNCANNY_IN_LOOP {
    return Pair{hn::Add(sums.first, count_at(at)), hn::MulAdd(count_at(at), means.get(at), sums.second)};
  });
  const Vector count = total(rough.first);
  const Vector origin = hn::Div(total(rough.second), count);
  const Pair fine = pass.fold<TwoSums>([&](Pair sums, auto at) UNCANNY_IN_LOOP {
    const Vector deviation = hn::Sub(means.get(at), origin);
    const Vector weighted = hn::Mul(deviation, count_at(at));
    return TwoSums::join(sums, {weighted, hn::MulAdd(weighted, deviation, squares.get(at))});
  });
  const Vector offset = hn::Div(total(fine.first), count);
  const Vector joint_squares = larger(all(0), hn::NegMulAdd(offset, total(fine.first), total(fine.second)));
  Row<float>(job.mean).put(Part{0, 1}, hn::Add(origin, offset));
  Row<float>(job.variance).put(Part{0, 1}, hn::Mul(joint_squares, all(job.scale)));
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE::rowwise
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT_T(norms, rowwise::run_norm);
HWY_EXPORT_T(joins, rowwise::run_join);
void norm(const Norm& job, Pacer& pacer) { HWY_DYNAMIC_DISPATCH_T(norms)(job, pacer); }
void join_moments(const JoinMoments& job, Pacer& pacer) { HWY_DYNAMIC_DISPATCH_T(joins)(job, pacer); }
}  // namespace uncanny::simd
#endif

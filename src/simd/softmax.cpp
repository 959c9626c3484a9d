// Softmax in its forms: a pass for each row's maximum, one for its exponentials and their sum, and one to scale them.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/softmax.cpp"
#include <hwy/foreach_target.h>

#include "simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE::rowwise {
namespace {

using Form = isa::Softmax::Form;

template <typename T>
using AnyRow = Row<T, true>;

constexpr uint32_t kExponentialCost = 4;

template <typename T>
HWY_NOINLINE Vector maxima(Batch batch, Pass pass, Matrix src) {
  return batch.reduce<Maximum>([&](size_t row) UNCANNY_IN_LOOP {
    const AnyRow<T> x(src, row);
    return pass.fold<Maximum>([&](Vector max, auto at) UNCANNY_IN_LOOP { return maximum(x.get(at), max); });
  });
}

template <typename T>
HWY_NOINLINE Vector sums(Batch batch, Pass pass, Matrix src) {
  return batch.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP {
    const AnyRow<T> x(src, row);
    return pass.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP { return hn::Add(sum, x.get(at)); });
  });
}

// Returns the sums. With void for `To`, it stores nothing.
template <typename To, typename T>
HWY_NOINLINE Vector exponentiate(Batch batch, Pass pass, Matrix dst, Matrix src, Vector maxima) {
  const PerRow maximum_of(maxima);
  pass.cost = kExponentialCost;
  return batch.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP {
    const AnyRow<T> x(src, row);
    const Vector max = maximum_of[row];
    return pass.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP {
      const Vector value = exponential_of_difference(hn::Sub(x.get(at), max));
      if constexpr (!std::is_void_v<To>) AnyRow<To>(dst, row).put(at, value);
      return hn::Add(sum, value);
    });
  });
}

// dst = formula(src, a, b), with each row's own a and b.
template <typename To, typename T, class Formula>
HWY_NOINLINE void transform(Batch batch, Pass pass, Matrix dst, Matrix src, Pair constants, Formula formula) {
  const PerRow first_of(constants.first), second_of(constants.second);
  for (size_t row = 0; row < batch.count; ++row) {
    const AnyRow<T> x(src, row);
    const AnyRow<To> y(dst, row);
    const Vector a = first_of[row], b = second_of[row];
    pass.each([&](auto at) UNCANNY_IN_LOOP { y.put(at, formula(x.get(at), a, b)); });
  }
}

// The operands of one batch, with its first row as their row 0.
template <typename T>
class Rows {
 public:
  Rows(const Softmax& job, Batch batch, Pacer& pacer)
      : job_(job), batch_(batch), pass_{job.length, pacer}, dst_(from(job.dst)), src_(from(job.src)) {}

  void run() const {
    switch (job_.form) {
      case Form::exponentials:
      case Form::probabilities:
      case Form::logarithms:
        return forward();
      case Form::given:
        return divide(batch_.read(job_.prior_max), batch_.read(job_.prior_sum));
      case Form::shifted:
        return shifted();
      case Form::gradient:
      case Form::gradient_sum:
        return backward();
    }
  }

 private:
  // Short floats are rounded once: their exponentials wait in float, or are computed again if the row is longer.
  static constexpr size_t kStagedElements = 4 * Batch::kElements;

  bool continues() const { return job_.prior_max.first != nullptr; }

  Matrix from(Matrix matrix, size_t element = 0) const {
    if (matrix.first != nullptr) matrix.first += batch_.first * matrix.pitch + element * sizeof(T);
    return matrix;
  }

  void forward() const {
    const Vector own_max = maxima<T>(batch_, pass_, src_);
    const Vector prior_max = continues() ? batch_.read(job_.prior_max) : Maximum::none();
    const Vector max = maximum(prior_max, own_max);
    HWY_ALIGN float stage[is_short_float<T> ? kStagedElements : 1];
    const Matrix staged =
        is_short_float<T> ? Matrix{reinterpret_cast<Byte*>(stage), hwy::RoundUpTo(job_.length, kLanes) * sizeof(float)}
                          : dst_;
    const bool stages = job_.form == Form::probabilities && (!is_short_float<T> || job_.length <= kStagedElements);

    Vector sum = job_.form == Form::exponentials ? exponentiate<T, T>(batch_, pass_, dst_, src_, max)
                 : stages                        ? exponentiate<float, T>(batch_, pass_, staged, src_, max)
                                                 : exponentiate<void, T>(batch_, pass_, {}, src_, max);
    if (continues()) sum = carry(sum, hn::Sub(prior_max, max));
    batch_.write(job_.own_max, own_max);
    batch_.write(job_.max, max);
    batch_.write(job_.sum, sum);

    if (stages) {
      transform<T, float>(batch_, pass_, dst_, staged, {hn::Div(all(1), sum), sum},
                          [](Vector x, Vector factor, Vector) UNCANNY_IN_LOOP { return hn::Mul(x, factor); });
    } else if (job_.form == Form::probabilities) {
      divide(max, sum);
    } else if (job_.form == Form::logarithms) {
      transform<T, T>(batch_, pass_, dst_, src_, {max, logarithm(sum)},
                      [scale = job_.scale](Vector x, Vector top, Vector log_sum)
                          UNCANNY_IN_LOOP { return hn::Mul(hn::Sub(hn::Sub(x, top), log_sum), all(scale)); });
    }
  }

  // Adds the earlier part's sum, whose maximum is `gap` above the new one.
  Vector carry(Vector own_sum, Vector gap) const {
    const Vector factor = exponential(gap);
    const Vector carried = hn::Mul(factor, batch_.read(job_.prior_sum));
    const Vector sum = hn::Add(carried, own_sum);
    batch_.write(job_.rescale, job_.form == Form::probabilities ? hn::Div(carried, sum) : factor);
    return sum;
  }

  void divide(Vector max, Vector sum) const {
    transform<T, T>(batch_, {pass_.length, pass_.pacer, kExponentialCost}, dst_, src_, {max, hn::Div(all(1), sum)},
                    [](Vector x, Vector top, Vector factor)
                        UNCANNY_IN_LOOP { return hn::Mul(exponential_of_difference(hn::Sub(x, top)), factor); });
  }

  void shifted() const {
    constexpr size_t kPieces = isa::Softmax::kPieces;
    const Pass piece{job_.length / kPieces, pass_.pacer};
    const Vector scale = all(job_.scale);
    Vector shifts[kPieces];
    Vector mean = all(0);
    for (size_t i = 0; i < kPieces; ++i) {
      shifts[i] = hn::Div(sums<T>(batch_, piece, from(job_.src, i * piece.length)), all(piece.length));
      mean = hn::MulAdd(shifts[i], all(1.0F / kPieces), mean);
    }
    Vector prior_max = Maximum::none();
    if (continues()) {
      const Vector prior_mean = batch_.read(job_.prior_mean);
      mean = hn::Div(hn::MulAdd(prior_mean, all(job_.step - 1), mean), all(job_.step));
      prior_max = hn::MulAdd(hn::Sub(prior_mean, mean), scale, batch_.read(job_.prior_max));
    }
    Vector max = prior_max;
    for (size_t i = 0; i < kPieces; ++i) {
      shifts[i] = hn::Mul(hn::Sub(shifts[i], mean), scale);
      max = maximum(max, hn::Add(maxima<T>(batch_, piece, from(job_.src, i * piece.length)), shifts[i]));
    }
    Vector sum = all(0);
    for (size_t i = 0; i < kPieces; ++i) {
      sum = hn::Add(sum, exponentiate<T, T>(batch_, piece, from(job_.dst, i * piece.length),
                                            from(job_.src, i * piece.length), hn::Sub(max, shifts[i])));
    }
    if (continues()) sum = carry(sum, hn::Sub(prior_max, max));
    batch_.write(job_.mean, mean);
    batch_.write(job_.max, max);
    batch_.write(job_.sum, sum);
  }

  void backward() const {
    const Matrix gradient = from(job_.gradient);
    const Vector sums = batch_.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP {
      const AnyRow<T> x(src_, row), g(gradient, row);
      return pass_.fold<Sum>([&](Vector sum, auto at)
                                 UNCANNY_IN_LOOP { return hn::MulAdd(g.get(at), x.get(at), sum); });
    });
    batch_.write(job_.sum, sums);
    if (job_.form == Form::gradient_sum) return;
    const PerRow sum_of(sums);
    for (size_t row = 0; row < batch_.count; ++row) {
      const AnyRow<T> x(src_, row), g(gradient, row), y(dst_, row);
      const Vector sum = sum_of[row];
      pass_.each([&](auto at) UNCANNY_IN_LOOP { y.put(at, hn::Mul(hn::Sub(g.get(at), sum), x.get(at))); });
    }
  }

  const Softmax& job_;
  Batch batch_;
  Pass pass_;
  Matrix dst_, src_;
};

void run_softmax(const Softmax& job, Pacer& pacer) {
  with_type(job.type, [&]<typename T>(T) HWY_ATTR {
    Batch::for_each(job.rows, job.length, [&](Batch batch) HWY_ATTR { Rows<T>(job, batch, pacer).run(); });
  });
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE::rowwise
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT_T(softmaxes, rowwise::run_softmax);
void softmax(const Softmax& job, Pacer& pacer) { HWY_DYNAMIC_DISPATCH_T(softmaxes)(job, pacer); }
}  // namespace uncanny::simd
#endif

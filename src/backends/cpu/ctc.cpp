// A thread takes a sequence, and each lane a state: blanks at the even ones, and labels between them.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/ctc.cpp"
#include "primitives/ctc.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "simd/doubles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::ctc {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;

template <typename T>
class Sequence {
 public:
  Sequence(Operands inputs, int64_t batch, int64_t blank)
      : logarithms_(inputs[0]),
        batch_(batch),
        steps_(inputs[2].as<int64_t>()[3 * batch]),
        states_(2 * inputs[2].as<int64_t>()[3 * batch + 2] + 1),
        pitch_((states_ + 2 * kLanes + 1) & -kLanes),
        memory_((4 * pitch_ + kLanes) * sizeof(T)),
        class_memory_(pitch_ * sizeof(Index)),
        classes_(class_memory_.as<Index>()),
        leaps_(memory_.as<T>() + kLanes),
        earlier_(leaps_ + pitch_),
        later_(earlier_ + pitch_),
        shares_(later_ + pitch_) {
    std::fill_n(memory_.as<T>(), 4 * pitch_ + kLanes, kNever);
    std::fill_n(classes_, pitch_, static_cast<Index>(blank));
    const int64_t* labels = inputs[1].as<int64_t>() + inputs[2].as<int64_t>()[3 * batch + 1];
    for (int64_t i = 0; i < states_ / 2; ++i) {
      if (labels[i] < 0 || labels[i] >= logarithms_.shape[2])
        fault("the label {} is not one of {} classes", labels[i], logarithms_.shape[2]);
      classes_[2 * i + 1] = static_cast<Index>(labels[i]);
      if (i > 0 && labels[i] != labels[i - 1]) leaps_[2 * i + 1] = 0;
    }
  }

  void find_loss(const Tensor& loss, const Tensor& alphas) {
    earlier_[0] = 0;
    for (int64_t step = 0; step < alphas.shape[1]; ++step) {
      T* alpha = row_of(alphas, step);
      if (step < steps_) advance(step, -1, [](int64_t /*state*/, Vector /*paths*/) HWY_ATTR {});
      std::fill(std::copy_n(earlier_, step < steps_ ? states_ : 0, alpha), alpha + alphas.shape[2], kNever);
    }
    number_of(loss) = -hn::GetLane(log_sum(all(earlier_[states_ - 1]), all(earlier_[states_ - 2]), all(kNever)));
  }

  void find_gradient(T loss, const Tensor& alphas, T scale, const Tensor& out) {
    earlier_[states_ - 1] = 0;
    for (int64_t step = out.shape[1] - 1; step >= 0; --step) {
      T* gradient = row_of(out, step);
      const int64_t classes = out.shape[2];
      if (step >= steps_ || scale == 0) {
        std::fill_n(gradient, classes, T{0});
        continue;
      }
      const T *logarithms = row_of(logarithms_, step), *alpha = row_of(alphas, step);
      for (int64_t i = 0; i < classes; i += kLanes) {
        hn::StoreN(hn::Mul(probability(hn::LoadN(d, logarithms + i, classes - i)), all(scale)), d, gradient + i,
                   classes - i);
      }
      advance(step, 1, [&](int64_t state, Vector paths) HWY_ATTR {
        const Vector through = hn::Add(hn::Add(hn::LoadN(d, alpha + state, states_ - state), paths), all(loss));
        hn::Store(hn::Mul(probability(through), all(scale)), d, shares_ + state);
      });
      T of_blanks = shares_[0];
      for (int64_t state = 1; state < states_; state += 2) {
        gradient[classes_[state]] -= shares_[state];
        of_blanks += shares_[state + 1];
      }
      gradient[classes_[0]] -= of_blanks;
    }
  }

  T& number_of(const Tensor& numbers) const { return numbers.as<T>()[batch_ * numbers.strides[0]]; }

 private:
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  using Index = hwy::MakeSigned<T>;
  static constexpr hn::ScalableTag<T> d = {};
  static constexpr int64_t kLanes = hn::MaxLanes(d);
  static constexpr T kNever = -std::numeric_limits<T>::infinity();

  static HWY_INLINE Vector all(T value) { return hn::Set(d, value); }

  // Those too small to be normal numbers are 0.
  static HWY_INLINE Vector probability(Vector logarithm) {
    const Vector least = all(sizeof(T) == 4 ? -80 : -690);
    return hn::IfThenZeroElse(hn::Lt(logarithm, least), lanes::exponential(lanes::larger(least, logarithm)));
  }

  static HWY_INLINE Vector log_sum(Vector a, Vector b, Vector c) {
    const Vector peak = lanes::larger(lanes::larger(a, b), c);
    const Vector origin = hn::IfThenZeroElse(hn::Eq(peak, all(kNever)), peak);
    const Vector sum = hn::Add(hn::Add(probability(hn::Sub(a, origin)), probability(hn::Sub(b, origin))),
                               probability(hn::Sub(c, origin)));
    return hn::Add(lanes::logarithm(lanes::larger(all(1), sum)), peak);
  }

  T* row_of(const Tensor& tensor, int64_t step) const {
    return tensor.as<T>() + batch_ * tensor.strides[0] + step * tensor.strides[1];
  }

  // A state is reached from itself, from its neighbour on that side, and from the next if that has another label.
  // `visit(state, paths)` sees the sums before the step's own probabilities join them.
  HWY_INLINE void advance(int64_t step, int64_t side, const auto& visit) {
    const T *logarithms = row_of(logarithms_, step), *leaps = leaps_ + side + 1;
    for (int64_t state = 0; state < states_; state += kLanes) {
      const T* from = earlier_ + state;
      const Vector leap = hn::Add(hn::LoadU(d, from + 2 * side), hn::LoadU(d, leaps + state));
      const Vector paths = log_sum(hn::Load(d, from), hn::LoadU(d, from + side), leap);
      visit(state, paths);
      const Vector own = hn::GatherIndex(d, logarithms, hn::Load(hn::ScalableTag<Index>(), classes_ + state));
      hn::Store(hn::IfThenElse(hn::FirstN(d, std::min(kLanes, states_ - state)), hn::Add(paths, own), all(kNever)), d,
                later_ + state);
    }
    std::swap(earlier_, later_);
  }

  const Tensor& logarithms_;
  int64_t batch_, steps_, states_, pitch_;
  Scratch memory_, class_memory_;
  Index* classes_;
  // Each has at least two -inf on either side. A leap's logarithm is 0 where it is allowed.
  T *leaps_, *earlier_, *later_, *shares_;
};

void for_each_sequence(Operands inputs, int64_t blank, int64_t step_cost, const auto& visit) {
  parallel_for(inputs[0].shape[0], inputs[0].shape[1] * (step_cost + 4096), [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t batch = begin; batch < end; ++batch) {
      inputs[0].dtype == Dtype::f64 ? visit(Sequence<double>(inputs, batch, blank))
                                    : visit(Sequence<float>(inputs, batch, blank));
    }
  });
}

void find_losses(const prim::CtcLoss& ctc, Operands inputs, Operands outputs) {
  for_each_sequence(inputs, ctc.blank, 64 * outputs[1].shape[2],
                    [&](auto&& sequence) HWY_ATTR { sequence.find_loss(outputs[0], outputs[1]); });
}

void find_gradients(const prim::CtcGradient& ctc, Operands inputs, Operands outputs) {
  const Tensor &alphas = inputs[4], &out = outputs[0];
  for_each_sequence(inputs, ctc.blank, 96 * alphas.shape[2] + 16 * out.shape[2], [&](auto&& sequence) HWY_ATTR {
    const auto loss = sequence.number_of(inputs[3]);
    if (!std::isinf(loss)) return sequence.find_gradient(loss, alphas, sequence.number_of(inputs[5]), out);
    sequence.find_gradient(loss, alphas, ctc.zeroes_infinite ? 0 : NAN, out);
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::ctc
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

void run(const prim::CtcLoss& primitive, Operands inputs, Operands outputs) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(ctc::find_losses)(primitive, inputs, outputs);
}

void run(const prim::CtcGradient& primitive, Operands inputs, Operands outputs) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(ctc::find_gradients)(primitive, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(CtcLoss);
UNCANNY_IMPLEMENT(CtcGradient);

}  // namespace uncanny::cpu
#endif

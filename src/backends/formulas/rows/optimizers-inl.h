// What prim::Adam and prim::Sgd do to each weight.
//
// A back end includes this inside a namespace that has `Vector`, `all`, `hn`, `lanes` and UNCANNY_LANE_FUNCTION.

// `number(i)` reads one of the `count` single numbers, and gives 0 for an absent one.
template <class Number>
UNCANNY_LANE_FUNCTION prim::Adam::Settings settings_of(const prim::Adam& adam, size_t count, const Number& number) {
  if (count != 1) return {number(0), number(1), number(2), number(3), number(4), number(5), number(6)};
  const double steps = number(0);
  prim::Adam::Settings settings = adam.settings;
  settings.beta1_power = std::pow(settings.beta1, steps);
  settings.beta2_power = std::pow(settings.beta2, steps);
  return settings;
}

struct AdamState {
  Vector weight, first, second, highest;
};

struct AdamUpdate {
  UNCANNY_LANE_FUNCTION AdamUpdate(const prim::Adam& adam, const prim::Adam::Settings& given)
      : looks_ahead(adam.form == prim::Adam::Form::nesterov) {
    const bool is_decoupled = adam.form == prim::Adam::Form::decoupled;
    const double correction1 = 1 - given.beta1_power * (is_decoupled ? given.beta1 : 1);
    const double correction2 = std::sqrt(1 - given.beta2_power * (is_decoupled ? given.beta2 : 1));
    beta1 = static_cast<float>(given.beta1);
    beta2 = static_cast<float>(given.beta2);
    gain1 = static_cast<float>(adam.maximizes ? given.beta1 - 1 : 1 - given.beta1);
    gain2 = static_cast<float>(1 - given.beta2);
    kept = static_cast<float>(1 - given.rate * given.weight_decay);
    rate = static_cast<float>(given.rate * correction2 / correction1);
    epsilon = static_cast<float>(given.epsilon * (is_decoupled ? correction2 : 1));
  }

  UNCANNY_LANE_FUNCTION AdamState operator()(const AdamState& old, Vector gradient, bool has_highest) const {
    const Vector push = hn::Mul(gradient, all(gain1));
    const Vector first = hn::MulAdd(old.first, all(beta1), push);
    const Vector second = hn::MulAdd(old.second, all(beta2), hn::Mul(hn::Mul(gradient, all(gain2)), gradient));
    const Vector highest = has_highest ? lanes::maximum(old.highest, second) : second;
    const Vector direction = looks_ahead ? hn::MulAdd(first, all(beta1), push) : first;
    const Vector step = hn::Div(hn::Mul(direction, all(rate)), hn::Add(hn::Sqrt(highest), all(epsilon)));
    return {hn::MulSub(old.weight, all(kept), step), first, second, highest};
  }

  bool looks_ahead;
  float beta1, beta2, gain1, gain2, kept, rate, epsilon;
};

struct SgdState {
  Vector weight, momentum;
};

UNCANNY_LANE_FUNCTION SgdState descend(const prim::Sgd& sgd, const SgdState& old, Vector gradient, bool has_momentum) {
  Vector step = sgd.maximizes ? hn::Neg(gradient) : gradient, momentum = old.momentum;
  if (sgd.weight_decay != 0) step = hn::MulAdd(old.weight, all(sgd.weight_decay), step);
  if (has_momentum) {
    momentum =
        sgd.is_first_step ? step : hn::MulAdd(momentum, all(sgd.momentum), hn::Mul(step, all(1 - sgd.dampening)));
    step = sgd.nesterov ? hn::MulAdd(momentum, all(sgd.momentum), step) : momentum;
  }
  return {hn::NegMulAdd(step, all(sgd.rate), old.weight), momentum};
}

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/optimizers.cpp"
#include "primitives/optimizers.h"

#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include <atomic>
#include <cmath>

#include "backends/cpu/exact-inl.h"
#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

double number_in(const Tensor& tensor) {
  double number = 0;
  load_run(&number, tensor.data, tensor.dtype, bytes_of(tensor.dtype), 1);
  return number;
}

// One vector's place in operands whose elements are T.
template <typename T, class At>
struct Place {
  HWY_INLINE Vector get(const uint8_t* elements) const {
    hwy::Prefetch(elements + at.index * sizeof(T) + 2048);
    return lanes::widen<T>(Floats(), at.load(hn::Rebind<lanes::Stored<T>, Floats>(), elements));
  }
  HWY_INLINE void put(uint8_t* elements, Vector value) const { at.store(lanes::narrow<T>(Floats(), value), elements); }

  At at;
};

// The update comes as a copy, so that no store can seem to change it.
template <typename T, class Update>
void update_run(Update update, size_t begin, size_t end) {
  HWY_UNROLL(1)
  for (; begin + kLanes <= end; begin += kLanes) update(Place<T, WholeVector>{{begin, false}});
  if (begin < end) update(Place<T, PartVector>{{begin, end - begin}});
}

// Calls `update(place)` for each vector of `model`.
template <class Update>
void update_all(const Tensor& model, int64_t element_cost, const Update& update) {
  constexpr int64_t kGroup = 64;  // so that threads share no cache line
  const int64_t count = model.count();
  decltype(&update_run<float, Update>) kernel = nullptr;
  with_float(model.dtype, [&]<typename T>(T) { kernel = update_run<T, Update>; });
  parallel_for((count + kGroup - 1) / kGroup, element_cost * kGroup,
               [&](int64_t begin, int64_t end) { kernel(update, begin * kGroup, std::min(count, end * kGroup)); });
}

// Null for an absent one.
template <size_t count>
std::array<uint8_t*, count> addresses(Operands operands) {
  std::array<uint8_t*, count> all;
  for (size_t i = 0; i < count; ++i) all[i] = operands[i] ? operands[i].data : nullptr;
  return all;
}

prim::Adam::Settings settings_of(const prim::Adam& adam, Operands numbers) {
  if (numbers.size() != 1) {
    return {number_in(numbers[0]), number_in(numbers[1]), number_in(numbers[2]), numbers[3] ? number_in(numbers[3]) : 0,
            number_in(numbers[4]), number_in(numbers[5]), number_in(numbers[6])};
  }
  const double steps = number_in(numbers[0]);
  prim::Adam::Settings settings = adam.settings;
  settings.beta1_power = std::pow(settings.beta1, steps);
  settings.beta2_power = std::pow(settings.beta2, steps);
  return settings;
}

struct AdamUpdate {
  AdamUpdate(const prim::Adam& adam, Operands inputs, Operands outputs)
      : in(addresses<5>(inputs)), out(addresses<4>(outputs)), looks_ahead(adam.form == prim::Adam::Form::nesterov) {
    const prim::Adam::Settings given = settings_of(adam, inputs.subspan(5));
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

  HWY_INLINE void operator()(auto place) const {
    const Vector weight = place.get(in[0]), gradient = place.get(in[4]);
    const Vector push = hn::Mul(gradient, all(gain1));
    const Vector first = hn::MulAdd(place.get(in[1]), all(beta1), push);
    const Vector second = hn::MulAdd(place.get(in[2]), all(beta2), hn::Mul(hn::Mul(gradient, all(gain2)), gradient));
    const Vector highest = in[3] != nullptr ? lanes::maximum(place.get(in[3]), second) : second;
    const Vector direction = looks_ahead ? hn::MulAdd(first, all(beta1), push) : first;
    const Vector step = hn::Div(hn::Mul(direction, all(rate)), hn::Add(hn::Sqrt(highest), all(epsilon)));
    place.put(out[0], hn::MulSub(weight, all(kept), step));
    place.put(out[1], first);
    place.put(out[2], second);
    if (out[3] != nullptr) place.put(out[3], highest);
  }

  std::array<uint8_t*, 5> in;
  std::array<uint8_t*, 4> out;
  bool looks_ahead;
  float beta1, beta2, gain1, gain2, kept, rate, epsilon;
};

void update_by_adam(const prim::Adam& adam, Operands inputs, Operands outputs) {
  update_all(outputs[0], 16, AdamUpdate(adam, inputs, outputs));
}

void update_by_sgd(const prim::Sgd& sgd, Operands inputs, Operands outputs) {
  const auto in = addresses<3>(inputs), out = addresses<3>(outputs);
  const auto divisor = static_cast<float>(inputs[3] ? number_in(inputs[3]) : 1);
  update_all(outputs[0], 10, [=](auto place) UNCANNY_IN_LOOP {
    const Vector weight = place.get(in[0]);
    const Vector gradient = out[2] != nullptr ? hn::Div(place.get(in[2]), all(divisor)) : place.get(in[2]);
    Vector step = sgd.maximizes ? hn::Neg(gradient) : gradient;
    if (sgd.weight_decay != 0) step = hn::MulAdd(weight, all(sgd.weight_decay), step);
    if (out[1] != nullptr) {
      const Vector momentum =
          sgd.is_first_step ? step
                            : hn::MulAdd(place.get(in[1]), all(sgd.momentum), hn::Mul(step, all(1 - sgd.dampening)));
      step = sgd.nesterov ? hn::MulAdd(momentum, all(sgd.momentum), step) : momentum;
      place.put(out[1], momentum);
    }
    if (out[2] != nullptr) place.put(out[2], gradient);
    place.put(out[0], hn::NegMulAdd(step, all(sgd.rate), weight));
  });
}

void unscale(Operands inputs, Operands outputs) {
  const auto factor = static_cast<float>(number_in(inputs[1]));
  std::atomic<bool> is_found = false;
  update_all(outputs[0], 6,
             [in = inputs[0].data, out = outputs[0].data, factor, &is_found](auto place) UNCANNY_IN_LOOP {
               const Vector gradient = place.get(in);
               if (!hn::AllTrue(Floats(), hn::IsFinite(gradient)) && !is_found.load(std::memory_order_relaxed))
                 is_found = true;
               place.put(out, hn::Mul(gradient, all(factor)));
             });
  if (is_found) *outputs[1].as<float>() = 1;
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(adams, float_rows::update_by_adam);
HWY_EXPORT_T(sgds, float_rows::update_by_sgd);
HWY_EXPORT_T(unscales, float_rows::unscale);

void run(const prim::Adam& adam, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(adams)(adam, inputs, outputs);
}

void run(const prim::Sgd& sgd, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(sgds)(sgd, inputs, outputs);
}

void run(const prim::Unscale& /*unscale*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(unscales)(inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Adam);
UNCANNY_IMPLEMENT(Sgd);
UNCANNY_IMPLEMENT(Unscale);

}  // namespace uncanny::cpu
#endif

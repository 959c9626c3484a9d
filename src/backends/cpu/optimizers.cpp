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

#define UNCANNY_LANE_FUNCTION HWY_INLINE
#include "backends/formulas/rows/optimizers-inl.h"

void update_by_adam(const prim::Adam& adam, Operands inputs, Operands outputs) {
  const auto in = addresses<5>(inputs);
  const auto out = addresses<4>(outputs);
  const Operands numbers = inputs.subspan(5);
  const AdamUpdate update(
      adam, settings_of(adam, numbers.size(), [&](int i) { return numbers[i] ? number_in(numbers[i]) : 0; }));
  update_all(outputs[0], 16, [=](auto place) UNCANNY_IN_LOOP {
    const bool has_highest = in[3] != nullptr;
    const AdamState next =
        update({place.get(in[0]), place.get(in[1]), place.get(in[2]), has_highest ? place.get(in[3]) : all(0)},
               place.get(in[4]), has_highest);
    place.put(out[0], next.weight);
    place.put(out[1], next.first);
    place.put(out[2], next.second);
    if (out[3] != nullptr) place.put(out[3], next.highest);
  });
}

void update_by_sgd(const prim::Sgd& sgd, Operands inputs, Operands outputs) {
  const auto in = addresses<3>(inputs), out = addresses<3>(outputs);
  const auto divisor = static_cast<float>(inputs[3] ? number_in(inputs[3]) : 1);
  update_all(outputs[0], 10, [=](auto place) UNCANNY_IN_LOOP {
    const Vector weight = place.get(in[0]);
    const Vector gradient = out[2] != nullptr ? hn::Div(place.get(in[2]), all(divisor)) : place.get(in[2]);
    const bool has_momentum = out[1] != nullptr;
    const Vector momentum = has_momentum && !sgd.is_first_step ? place.get(in[1]) : all(0);
    const SgdState next = descend(sgd, {weight, momentum}, gradient, has_momentum);
    if (has_momentum) place.put(out[1], next.momentum);
    if (out[2] != nullptr) place.put(out[2], gradient);
    place.put(out[0], next.weight);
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

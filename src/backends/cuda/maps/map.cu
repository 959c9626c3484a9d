// Map. Operands that share one of the three float types have kernels of their own, which run at the speed of memory.
#include "backends/cuda/maps/map.cuh"
#include "primitives/copy.h"

namespace uncanny::cuda::maps {
namespace {

using prim::Formula;

template <Formula formula, typename T>
__global__ void __launch_bounds__(kThreads) map_floats(const __grid_constant__ MapJob<float> job) {
  if (thread_index() >= job.sweep.threads()) return;
  constexpr FormulaTraits traits = lane::kTraits<formula>;
  constexpr int kLanes = Pack<T>::kCount;
  using First = std::conditional_t<traits.selects, Truth, T>;
  using Result = std::conditional_t<traits.decides, Truth, T>;

  const Strip<1 + kMostTensors, kLanes> strip(job.sweep);
  const Operand<float, kLanes, First> first(job, strip, 0, traits.tensors == 1 || traits.selects || job.is_tensor(0));
  const Operand<float, kLanes, T> second(job, strip, 1, traits.tensors > 1 && job.is_tensor(1));
  const Operand<float, kLanes, T> third(job, strip, 2, traits.tensors > 2 && job.is_tensor(2));
  const Pack<float, kLanes> values[] = {first.values(), second.values(), third.values()};
  using Form = std::conditional_t<is_short_float<T>, lane::Roughly<formula>, lane::Exactly<formula>>;
  strip.store(converted<Result>(apply(Form(), values, job)));
}

// The one float type that the numbers have, if so and if the masks are BOOL.
std::optional<Dtype> shared_float_type(const FormulaTraits& traits, const MapTensors& tensors) {
  std::optional<Dtype> shared;
  for (size_t place = 0; place < tensors.size(); ++place) {
    const Dtype dtype = tensors[place]->dtype;
    if (dtype == Dtype::undefined) continue;
    const bool is_mask = (place == 0 && traits.decides) || (place == 1 && traits.selects);
    if (is_mask ? dtype != Dtype::boolean : !kFloats.has(dtype) || dtype != shared.value_or(dtype)) return std::nullopt;
    if (!is_mask) shared = dtype;
  }
  return shared;
}

struct Definition {
  using Kernel = void (*)(MapJob<float>);

  Kernel kernel_for(Dtype dtype) const { return dtype == Dtype::f32 ? f32 : dtype == Dtype::f16 ? f16 : bf16; }

  FormulaTraits traits;
  Kernel f32 = nullptr, f16 = nullptr, bf16 = nullptr;
};

template <Formula formula>
Definition define() {
  constexpr FormulaTraits traits = lane::kTraits<formula>;
  if constexpr (traits.is_rare || !traits.computes_in(Dtype::f32)) {
    return {traits};
  } else {
    return {traits, map_floats<formula, float>, map_floats<formula, F16>, map_floats<formula, BF16>};
  }
}

template <size_t... formula>
const Definition& definition_of(Formula wanted, std::index_sequence<formula...> /*all*/) {
  static const Definition table[] = {define<static_cast<Formula>(formula)>()...};
  return table[static_cast<size_t>(wanted)];
}

void run(Step& step, const prim::Map& map, Operands inputs, Operands outputs) {
  if (outputs[0].is_empty()) return;
  const Definition& definition = definition_of(map.formula, std::make_index_sequence<size_t(Formula::count)>());
  require(definition.traits.computes_in(map.compute), Status::op_internal, "formula {} cannot be computed in {}",
          fmt::underlying(map.formula), map.compute);

  static const Tensor absent;
  MapTensors tensors = {outputs.data()};
  const Tensor* next = inputs.data();
  for (int k = 0; k < kMostTensors; ++k) tensors[1 + k] = (map.tensor_bits >> k & 1) != 0 ? next++ : &absent;
  std::optional<Tensor> mask;
  if (definition.traits.selects && inputs[0].dtype != Dtype::boolean) {
    tensors[1] = &mask.emplace(step.temporary(inputs[0].shape, Dtype::boolean));
    step.run(prim::Copy{}, {inputs[0]}, {*mask});
  }

  const std::optional<Dtype> dtype = shared_float_type(definition.traits, tensors);
  const bool is_rare = definition.traits.is_rare;
  if (is_rare || !dtype || map.compute != Dtype::f32) return map_any(step, map, tensors, is_rare);
  const MapJob<float> job(map, tensors, static_cast<int>(16 / bytes_of(*dtype)));
  launch(step, definition.kernel_for(*dtype), job.sweep.threads(), job);
}

}  // namespace

UNCANNY_IMPLEMENT(Map);

}  // namespace uncanny::cuda::maps

// What Map's two kinds of kernel share.
#pragma once

#include "backends/cuda/maps/formulas.cuh"
#include "backends/cuda/maps/sweep.cuh"

namespace uncanny::cuda::maps {

inline constexpr int kMostTensors = 3;

// The output, and then each operand that could be a tensor. Those that are not are absent.
using MapTensors = Axes<1 + kMostTensors>::Tensors;

template <typename Compute>
struct MapJob {
  MapJob(const prim::Map& map, const MapTensors& tensors, int lanes)
      : formula(map.formula), tensor_bits(map.tensor_bits), sweep(tensors, lanes) {
    for (int k = 0; k < prim::Map::kMostOperands; ++k) {
      const Scalar& scalar = map.scalars[k];
      scalars[k] =
          std::is_integral_v<Compute> ? static_cast<Compute>(scalar.integer) : static_cast<Compute>(scalar.real);
    }
  }

  __device__ bool is_tensor(int operand) const { return (tensor_bits >> operand & 1) != 0; }

  prim::Formula formula;
  uint8_t tensor_bits;
  Compute scalars[prim::Map::kMostOperands];
  Sweep<1 + kMostTensors> sweep;
};

// A scalar, or a tensor of one of the given types, which have one size. Making it only begins the load.
template <typename Compute, int lanes, typename Stored, typename... Others>
class Operand {
 public:
  __device__ Operand(const MapJob<Compute>& job, const Strip<1 + kMostTensors, lanes>& strip, int k, bool is_tensor)
      : is_tensor_(is_tensor), dtype_(strip.dtype(1 + k)), scalar_(job.scalars[k]) {
    if (is_tensor) words_ = strip.template load_words<Stored>(1 + k);
  }

  __device__ Pack<Compute, lanes> values() const {
    return is_tensor_ ? as<Stored, Others...>() : repeated<lanes>(scalar_);
  }

 private:
  template <typename T, typename... Rest>
  __device__ Pack<Compute, lanes> as() const {
    if constexpr (sizeof...(Rest) != 0) {
      if (dtype_ != dtype_of<T>) return as<Rest...>();
    }
    return converted<Compute>(taken_apart<T>(words_));
  }

  bool is_tensor_;
  Dtype dtype_;
  Compute scalar_;
  Words<Stored, lanes> words_ = {};
};

// Calls the formula with as many of the operands as it takes.
template <class Form, typename T>
__device__ __forceinline__ T apply(Form form, const T (&operands)[prim::Map::kMostOperands]) {
  constexpr FormulaTraits traits = traits_of(Form());
  return [&]<int... k>(std::integer_sequence<int, k...>) {
    return compute(form, operands[k]...);
  }(std::make_integer_sequence<int, traits.tensors + traits.scalars>());
}

template <class Form, typename T, int lanes>
__device__ __forceinline__ Pack<T, lanes> apply(Form form, const Pack<T, lanes> (&values)[kMostTensors],
                                                const MapJob<T>& job) {
  Pack<T, lanes> results;
#pragma unroll
  for (int i = 0; i < lanes; ++i) {
    results[i] = apply<Form, T>(form, {values[0][i], values[1][i], values[2][i], job.scalars[3], job.scalars[4]});
  }
  return results;
}

// For operands of any dtypes.
void map_any(Step& step, const prim::Map& map, const MapTensors& tensors, bool is_rare);

}  // namespace uncanny::cuda::maps

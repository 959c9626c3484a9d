// Map's formulas for one lane.
#pragma once

#include "backends/cuda/maps/vocabulary.cuh"
#include "backends/formulas/traits.h"

namespace uncanny::cuda::lane {

#include "backends/formulas/define-inl.h"

// The formulas come after their definer.
#include "backends/formulas/activations-inl.h"
#include "backends/formulas/arithmetic-inl.h"
#include "backends/formulas/choices-inl.h"
#include "backends/formulas/functions-inl.h"
#include "backends/formulas/gradients-inl.h"
#include "backends/formulas/losses-inl.h"
#include "backends/formulas/special-inl.h"
#include "backends/formulas/updates-inl.h"
#include "backends/formulas/wholes-inl.h"

template <Formula formula>
inline constexpr FormulaTraits kTraits = traits_of(Exactly<formula>());

// Calls `use` with the formula's tag, if it is as rare as `is_rare` says and can be computed in `dtype`.
template <bool is_rare, Dtype dtype, typename Use>
__device__ __forceinline__ void with_formula(Formula wanted, const Use& use) {
  const auto is_used = [&]<Formula formula>(Exactly<formula> form) {
    if constexpr (kTraits<formula>.is_rare == is_rare && kTraits<formula>.computes_in(dtype)) {
      if (wanted == formula) return use(form), true;
    }
    return false;
  };
  [&]<size_t... each>(std::index_sequence<each...>) {
    (is_used(Exactly<static_cast<Formula>(each)>()) || ...);
  }(std::make_index_sequence<static_cast<size_t>(Formula::count)>());
}

}  // namespace uncanny::cuda::lane

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cell.cpp"
#include "primitives/cell.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::cell {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;
using lanes::all;
using lanes::Floats;
using Vector = lanes::FloatLanes;

#define UNCANNY_LANE_FUNCTION HWY_INLINE
#include "backends/formulas/rows/cells-inl.h"

template <size_t ins, size_t outs, Vectors<outs> (*formula)(const Vectors<ins>&)>
void sweep(Operands inputs, Operands outputs) {
  const int64_t width = outputs[0].shape[1];
  parallel_for(outputs[0].shape[0], 96 * width, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      const auto row_of = [&](const Tensor& each) { return each ? each.as<float>() + row * each.strides[0] : nullptr; };
      float *from[ins], *to[outs];
      std::ranges::transform(inputs, from, row_of);
      std::ranges::transform(outputs, to, row_of);
      for (int64_t at = 0; at < width; at += hn::MaxLanes(Floats())) {
        // Rows are short, and most were last touched many steps ago.
        for (size_t i = 0; i < ins; ++i) {
          if (from[i] != nullptr) __builtin_prefetch(from[i] + at + inputs[i].strides[0]);
        }
        for (size_t i = 0; i < outs; ++i) {
          if (to[i] != nullptr) __builtin_prefetch(to[i] + at + outputs[i].strides[0], 1);
        }
        Vectors<ins> given;
        for (size_t i = 0; i < ins; ++i)
          given.at[i] = from[i] != nullptr ? hn::LoadN(Floats(), from[i] + at, width - at) : all(0.0F);
        const Vectors<outs> results = formula(given);
        for (size_t i = 0; i < outs; ++i) {
          if (to[i] != nullptr) hn::StoreN(results.at[i], Floats(), to[i] + at, width - at);
        }
      }
    }
  });
}

void step(const prim::Cell& cell, Operands inputs, Operands outputs) {
  switch (cell.kind) {
    case prim::Cell::Kind::lstm:
      return sweep<9, 7, lstm>(inputs, outputs);
    case prim::Cell::Kind::lstm_gradient:
      return sweep<9, 5, lstm_gradient>(inputs, outputs);
    case prim::Cell::Kind::gru:
      return sweep<7, 5, gru>(inputs, outputs);
    case prim::Cell::Kind::gru_gradient:
      return sweep<7, 7, gru_gradient>(inputs, outputs);
  }
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::cell
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

void run(const prim::Cell& primitive, Operands inputs, Operands outputs) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(cell::step)(primitive, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Cell);

}  // namespace uncanny::cpu
#endif

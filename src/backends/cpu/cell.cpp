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
using hn::Add;
using hn::Mul;
using lanes::all;
using lanes::Floats;
using Vector = lanes::FloatLanes;

template <size_t count>
struct Vectors {
  Vector at[count];
};

HWY_INLINE Vector sigmoid(Vector x) { return lanes::plain_gated(all(1.0F), x); }

// Each takes a function's gradient and its result.
HWY_INLINE Vector through_sigmoid(Vector gradient, Vector y) { return Mul(gradient, Mul(y, hn::Sub(all(1.0F), y))); }
HWY_INLINE Vector through_tanh(Vector gradient, Vector y) { return Mul(gradient, hn::NegMulAdd(y, y, all(1.0F))); }

HWY_INLINE Vectors<7> lstm(const Vectors<9>& given) {
  const auto& [input_i, input_f, input_g, input_o, state_i, state_f, state_g, state_o, earlier] = given.at;
  const Vector i = sigmoid(Add(input_i, state_i)), f = sigmoid(Add(input_f, state_f));
  const Vector g = lanes::plain_tanh(Add(input_g, state_g)), o = sigmoid(Add(input_o, state_o));
  const Vector c = hn::MulAdd(f, earlier, Mul(i, g)), tanh_c = lanes::plain_tanh(c);
  return {{Mul(o, tanh_c), c, i, f, g, o, tanh_c}};
}

HWY_INLINE Vectors<5> lstm_gradient(const Vectors<9>& given) {
  const auto& [dy, later_dh, later_dc, earlier, i, f, g, o, tanh_c] = given.at;
  const Vector dh = Add(dy, later_dh), dc = Add(later_dc, through_tanh(Mul(dh, o), tanh_c));
  return {{through_sigmoid(Mul(dc, g), i), through_sigmoid(Mul(dc, earlier), f), through_tanh(Mul(dc, i), g),
           through_sigmoid(Mul(dh, tanh_c), o), Mul(dc, f)}};
}

HWY_INLINE Vectors<5> gru(const Vectors<7>& given) {
  const auto& [input_r, input_z, input_n, state_r, state_z, state_n, earlier] = given.at;
  const Vector r = sigmoid(Add(input_r, state_r)), z = sigmoid(Add(input_z, state_z));
  const Vector n = lanes::plain_tanh(hn::MulAdd(r, state_n, input_n));
  return {{hn::MulAdd(z, hn::Sub(earlier, n), n), r, z, n, state_n}};
}

HWY_INLINE Vectors<7> gru_gradient(const Vectors<7>& given) {
  const auto& [dy, later_dh, earlier, r, z, n, state_n] = given.at;
  const Vector dh = Add(dy, later_dh), dn = through_tanh(hn::NegMulAdd(dh, z, dh), n);
  const Vector dr = through_sigmoid(Mul(dn, state_n), r), dz = through_sigmoid(Mul(dh, hn::Sub(earlier, n)), z);
  return {{dr, dz, dn, dr, dz, Mul(dn, r), Mul(dh, z)}};
}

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

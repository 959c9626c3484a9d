// Makes the loops of the formulas that a file includes from backends/formulas.
#if defined(UNCANNY_CPU_MAP_DEFINE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_MAP_DEFINE_INL_H
#undef UNCANNY_CPU_MAP_DEFINE_INL_H
#else
#define UNCANNY_CPU_MAP_DEFINE_INL_H
#endif

#include <hwy/cache_control.h>

#include <numbers>

#include "backends/cpu/exact-inl.h"
#include "backends/cpu/map/formulas.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::mapping {
// Each file has formulas of its own, so these templates mean something else in each.
namespace {  // NOLINT(misc-anonymous-namespace-in-header,google-build-namespaces)

using namespace simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace): formulas are made of little else

#undef UNCANNY_LANE_FUNCTION
#define UNCANNY_LANE_FUNCTION HWY_INLINE
#include "backends/formulas/define-inl.h"

template <class V>
HWY_INLINE V like(V /*model*/, double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

// The operands of a formula with `count` of them, in memory as T.
template <typename T, FormulaTraits traits, size_t count>
class Operands {
 public:
  using Compute = std::conditional_t<is_short_float<T>, float, T>;
  using D = hn::ScalableTag<Compute>;

  HWY_INLINE Operands(const MapPlanes& planes, int64_t row) {
    HWY_UNROLL(5)
    for (size_t k = 0; k < count; ++k) {
      const Plane& plane = planes[1 + k];
      rows_[k] = plane.from(row, 0).data;
      varies_[k] = always_varies(traits, k) || (k < traits.tensors && plane.step != 0);
      if (varies_[k]) {
        constants_[k] = hn::Zero(D());
      } else if (!is_short_float<T> || plane.dtype == Dtype::f32) {
        constants_[k] = hn::Set(D(), *reinterpret_cast<const Compute*>(rows_[k]));
      } else {
        constants_[k] =
            widen<T>(D(), hn::Set(hn::Rebind<Stored<T>, D>(), *reinterpret_cast<const Stored<T>*>(rows_[k])));
      }
    }
  }

  template <size_t k>
  HWY_INLINE auto get(auto at) const {
    if constexpr (traits.selects && k == 0) {
      const hn::RebindToUnsigned<D> wide;
      const auto bytes = hn::PromoteTo(wide, at.load(hn::Rebind<uint8_t, D>(), rows_[k]));
      return hn::RebindMask(D(), hn::Ne(bytes, hn::Zero(wide)));
    } else {
      look_ahead<k>(at);
      return varies_[k] ? widen<T>(D(), at.load(hn::Rebind<Stored<T>, D>(), rows_[k])) : constants_[k];
    }
  }

  // The even and the odd elements of a whole vector of bfloat16, each for the price of one operation.
  template <size_t k>
  HWY_INLINE std::array<hn::Vec<D>, 2> get_alternate(auto at) const {
    if (!varies_[k]) return {constants_[k], constants_[k]};
    look_ahead<k>(at);
    const hn::RebindToUnsigned<D> wide;
    const auto bits = hn::BitCast(wide, at.load(hn::ScalableTag<uint16_t>(), rows_[k]));
    return {hn::BitCast(D(), hn::ShiftLeft<16>(bits)), hn::BitCast(D(), hn::And(bits, hn::Set(wide, 0xffff0000)))};
  }

 private:
  // A long formula fills the CPU's window with too few loads to keep memory busy.
  template <size_t k>
  HWY_INLINE void look_ahead(auto at) const {
    if constexpr (traits.cost != 0 && k < traits.tensors) hwy::Prefetch(rows_[k] + at.index * sizeof(T) + 4096);
  }

  const uint8_t* rows_[count];
  hn::Vec<D> constants_[count];
  bool varies_[count];
};

// To nearest with ties to even, on all the high halves at once. A NaN, which must be quiet, cannot carry into the sign.
HWY_INLINE auto alternate_to_bf16(hn::Vec<Floats> even, hn::Vec<Floats> odd) {
  const hn::ScalableTag<uint16_t> d;
  const hn::RebindToSigned<decltype(d)> di;
  const auto low = hn::InterleaveEven(d, hn::BitCast(d, even), hn::BitCast(d, odd));
  const auto high = hn::InterleaveOdd(d, hn::BitCast(d, even), hn::BitCast(d, odd));
  const auto carries = hn::RebindMask(di, hn::Gt(hn::OrAnd(low, high, hn::Set(d, 1)), hn::Set(d, 0x8000)));
  const auto kept = hn::BitCast(di, high);
  return hn::Max(high, hn::BitCast(d, hn::MaskedSatAddOr(kept, carries, kept, hn::Set(di, 1))));
}

template <typename T, FormulaTraits traits, class Form, size_t... k>
void map_rows(const MapPlanes& planes, int64_t rows, int64_t columns, bool streams) {
  using In = Operands<T, traits, sizeof...(k)>;
  const typename In::D d;
  constexpr size_t unroll = traits.cost == 0 && !traits.is_rare && sizeof(T) < 8 && HWY_TARGET != HWY_SSE2 ? 4 : 1;
  for (int64_t row = 0; row < rows; ++row) {
    uint8_t* const out = planes[0].from(row, 0).data;
    const In in(planes, row);
    if constexpr (traits.decides) {
      write_vectors<unroll>(out, columns, streams, [&](auto at) UNCANNY_VECTOR_BODY {
        const hn::RebindToUnsigned<decltype(d)> wide;
        const auto ones =
            hn::IfThenElseZero(hn::RebindMask(wide, compute(Form(), in.template get<k>(at)...)), hn::Set(wide, 1));
        return hn::TruncateTo(hn::Rebind<uint8_t, decltype(d)>(), ones);
      });
    } else if constexpr (std::is_same_v<T, BF16> && !traits.selects) {
      write_vectors<(unroll + 1) / 2>(out, columns, streams, [&](auto at) UNCANNY_VECTOR_BODY {
        const std::array<hn::Vec<Floats>, 2> pairs[] = {in.template get_alternate<k>(at)...};
        return alternate_to_bf16(compute(Form(), pairs[k][0]...), compute(Form(), pairs[k][1]...));
      });
    } else {
      write_vectors<unroll>(out, columns, streams, [&](auto at) UNCANNY_VECTOR_BODY {
        return narrow<T>(d, compute(Form(), in.template get<k>(at)...));
      });
    }
  }
}

template <typename T, FormulaTraits traits, class Form>
constexpr MapLoop loop_of() {
  return []<size_t... k>(std::index_sequence<k...>) {
    return map_rows<T, traits, Form, k...>;
  }(std::make_index_sequence<traits.tensors + traits.scalars>());
}

template <Formula formula>
void define(Definition& definition) {
  constexpr FormulaTraits traits = traits_of(Exactly<formula>());
  definition.traits = traits;
  if constexpr (traits.computes_in(Dtype::f32)) definition.f32 = loop_of<float, traits, Exactly<formula>>();
  if constexpr (traits.computes_in(Dtype::f64)) definition.f64 = loop_of<double, traits, Exactly<formula>>();
  if constexpr (traits.computes_in(Dtype::i32)) {
    definition.i32 = loop_of<int32_t, traits, Exactly<formula>>();
    definition.i64 = loop_of<int64_t, traits, Exactly<formula>>();
  }
  if constexpr (traits.has_byte_loop) definition.bytes = loop_of<uint8_t, traits, Exactly<formula>>();
  // SSE2 takes so long to convert that a second pass is of no account.
  if constexpr (traits.computes_in(Dtype::f32) && traits.has_short_loops && !traits.is_rare && HWY_TARGET != HWY_SSE2) {
    definition.f16 = loop_of<F16, traits, Roughly<formula>>();
    definition.bf16 = loop_of<BF16, traits, Roughly<formula>>();
  }
}

template <size_t next = 0>
void define_included(FormulaTable& table) {
  if constexpr (next < std::tuple_size_v<FormulaTable>) {
    constexpr auto formula = static_cast<Formula>(next);
    if constexpr (requires { traits_of(Exactly<formula>()); }) define<formula>(table[next]);
    define_included<next + 1>(table);
  }
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::mapping
HWY_AFTER_NAMESPACE();

#endif

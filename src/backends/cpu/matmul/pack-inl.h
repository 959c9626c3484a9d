// Reads factors into rows of 32-bit words.
#if defined(UNCANNY_CPU_MATMUL_PACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_MATMUL_PACK_INL_H
#undef UNCANNY_CPU_MATMUL_PACK_INL_H
#else
#define UNCANNY_CPU_MATMUL_PACK_INL_H
#endif

#include "backends/cpu/matmul/product.h"
#include "backends/cpu/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {

// Calls `body.operator()<T>()`.
template <class Body>
HWY_INLINE void with_float_type(Dtype dtype, const Body& body) {
  if (dtype == Dtype::f16) return body.template operator()<F16>();
  if (dtype == Dtype::bf16) return body.template operator()<BF16>();
  body.template operator()<float>();
}

template <class D>
HWY_NOINLINE hn::Vec<D> load_part(const hn::TFromD<D>* from, int64_t count) {
  return hn::LoadN(D(), from, count);
}

// Touches no more than `count` elements, which is not negative, and gives zeros for the rest.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const void* from, int64_t count) {
  const auto* elements = static_cast<const hn::TFromD<D>*>(from);
  if (count >= static_cast<int64_t>(hn::MaxLanes(d))) [[likely]]
    return hn::LoadU(d, elements);
  return kLanes == 16 ? hn::LoadN(d, elements, count) : load_part<D>(elements, count);
}

template <typename T>
HWY_INLINE FloatVector load_floats(const void* from, int64_t count = kLanes) {
  return lanes::widen<T>(Floats(), load_first(hn::Rebind<lanes::Stored<T>, Floats>(), from, count));
}

// Copies `lines` of `words` each, or their transpose. `load(line, word)` gives the vector that starts there.
template <class Load>
HWY_INLINE void pack(int64_t lines, int64_t words, bool transposes, void* destination, int64_t pitch, const Load load) {
  const WordTag d;
  auto* to = static_cast<uint32_t*>(destination);
  if (!transposes) {
    for (int64_t line = 0; line < lines; ++line, to += pitch) {
      HWY_UNROLL(1)
      for (int64_t word = 0; word < words; word += kLanes) hn::StoreU(as<uint32_t>(load(line, word)), d, to + word);
    }
    return;
  }
  for (int64_t line = 0; line < lines; line += kLanes) {
    for (int64_t word = 0; word < words; word += kLanes) {
      Words square[kLanes];
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) square[i] = as<uint32_t>(load(std::min(line + i, lines - 1), word));
      transpose(square);
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) {
        if (word + i < words) hn::StoreU(square[i], d, to + (word + i) * pitch + line);
      }
    }
  }
}

}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

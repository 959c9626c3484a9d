// Loops over vectors that touch no byte beyond their elements.
#if defined(UNCANNY_CPU_EXACT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_EXACT_INL_H
#undef UNCANNY_CPU_EXACT_INL_H
#else
#define UNCANNY_CPU_EXACT_INL_H
#endif

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Up to 64 bytes, as two pieces that may overlap.
template <size_t piece = 32>
HWY_INLINE void copy_few(uint8_t* to, const uint8_t* from, size_t bytes) {
  if (bytes >= piece) {
    std::memcpy(to, from, piece);
    std::memcpy(to + bytes - piece, from + bytes - piece, piece);
  } else if constexpr (piece > 1) {
    copy_few<piece / 2>(to, from, bytes);
  }
}

// Out of line, because Highway's LoadN and StoreN are long where the CPU has no masks.
inline HWY_NOINLINE void copy_part(void* to, const void* from, size_t bytes) {
  copy_few(static_cast<uint8_t*>(to), static_cast<const uint8_t*>(from), bytes);
}

// A loop's body is given one of these two, to load and store with.
struct WholeVector {
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, const uint8_t* elements) const {
    return simd::HWY_NAMESPACE::load(d, elements, index);
  }
  template <class V>
  HWY_INLINE void store(V value, uint8_t* elements) const {
    const hn::DFromV<V> d;
    auto* place = reinterpret_cast<hn::TFromV<V>*>(elements) + index;
    if constexpr (d.MaxBytes() >= 16) {
      if (streams) return hn::Stream(value, d, place);
    }
    hn::StoreU(value, d, place);
  }

  size_t index;
  bool streams;
};

struct PartVector {
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, const uint8_t* elements) const {
    const auto* place = reinterpret_cast<const hn::TFromD<D>*>(elements) + index;
    if constexpr (HWY_TARGET <= HWY_AVX3) return hn::MaskedLoad(hn::FirstN(d, count), d, place);
    HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
    copy_part(lanes, place, count * sizeof *place);
    return hn::Load(d, lanes);
  }
  template <class V>
  HWY_INLINE void store(V value, uint8_t* elements) const {
    const hn::DFromV<V> d;
    auto* place = reinterpret_cast<hn::TFromV<V>*>(elements) + index;
    if constexpr (HWY_TARGET <= HWY_AVX3) return hn::BlendedStore(value, hn::FirstN(d, count), d, place);
    HWY_ALIGN hn::TFromV<V> lanes[hn::MaxLanes(d)];
    hn::Store(value, d, lanes);
    copy_part(place, lanes, count * sizeof *place);
  }

  size_t index, count;
};

// Writes a run of `count` elements: `compute(at)` gives each vector. The whole vectors of a long run start on a cache
// line.
template <size_t unroll, class Compute>
HWY_INLINE void write_vectors(uint8_t* out, size_t count, bool streams, const Compute& compute) {
  using V = decltype(compute(WholeVector{}));
  constexpr size_t lanes = hn::MaxLanes(hn::DFromV<V>());
  constexpr size_t size = sizeof(hn::TFromV<V>);
  const size_t gap = -reinterpret_cast<uintptr_t>(out) % 64;
  const bool aligns = count * size >= 1024 && gap % size == 0;
  streams &= aligns || (gap == 0 && count * size % 64 == 0);
  size_t i = 0;
  HWY_UNROLL(1)
  for (size_t parts_end = aligns ? gap / size : 0;; parts_end = count) {
    HWY_UNROLL(1)
    for (; i < parts_end; i += lanes) {
      const PartVector at{i, HWY_MIN(lanes, parts_end - i)};
      at.store(compute(at), out);
    }
    if (parts_end == count) return;
    i = parts_end;
    if constexpr (unroll > 1) {
      HWY_UNROLL(1)
      for (; i + unroll * lanes <= count; i += unroll * lanes) {
        V values[unroll];
        HWY_UNROLL(4)
        for (size_t k = 0; k < unroll; ++k) values[k] = compute(WholeVector{i + k * lanes, streams});
        HWY_UNROLL(4)
        for (size_t k = 0; k < unroll; ++k) WholeVector{i + k * lanes, streams}.store(values[k], out);
      }
    }
    HWY_UNROLL(1)
    for (; i + lanes <= count; i += lanes) WholeVector{i, streams}.store(compute(WholeVector{i, streams}), out);
  }
}

}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// For a lambda that is the body of such a loop.
#undef UNCANNY_VECTOR_BODY
#define UNCANNY_VECTOR_BODY HWY_ATTR __attribute__((always_inline))

#endif

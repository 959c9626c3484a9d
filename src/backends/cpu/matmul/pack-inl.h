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

template <int bits>
HWY_INLINE FloatVector load_integers(const uint8_t* line, int64_t index, int64_t count) {
  if constexpr (bits == 8) {
    return load_floats<int8_t>(line + index, count);
  } else {
    const hn::Repartition<uint64_t, Floats> pairs;
    const auto bytes =
        hn::PromoteTo(pairs, load_first(hn::Rebind<uint8_t, decltype(pairs)>(), line + index / 2, (count + 1) >> 1));
    const auto at_the_top = as<int32_t>(hn::Or(hn::ShiftLeft<28>(bytes), hn::ShiftLeft<56>(bytes)));
    return hn::ConvertTo(Floats(), hn::ShiftRight<28>(at_the_top));
  }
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

// Fetches a block of a factor a cache line at a time, in the order of its addresses, so that arithmetic hides the wait.
class Prefetcher {
 public:
  Prefetcher(const Factor& factor, const Block& block) {
    if (block.rows <= 0 || block.columns <= 0) return;
    const Block stored = factor.lines_are_columns ? block.transposed() : block;
    const int64_t bits = bits_of(factor.dtype);
    const bool by_lines = factor.has_whole_lines();
    run_ = factor.at(stored.row, stored.column);
    runs_ = by_lines ? stored.rows : pieces_of(stored.columns, Factor::kStrip);
    run_bytes_ = (by_lines ? stored.columns : stored.rows * Factor::kStrip) * bits / 8;
    run_pitch_ = (by_lines ? factor.pitch : factor.strip_pitch) * bits / 8;
    if (run_pitch_ == run_bytes_) run_bytes_ *= std::exchange(runs_, 1);
  }

  Prefetcher(const uint8_t* first, int64_t runs, int64_t run_bytes, int64_t run_pitch)
      : run_(first),
        runs_(run_bytes > 0 ? std::max<int64_t>(runs, 0) : 0),
        run_bytes_(run_bytes),
        run_pitch_(run_pitch) {}

  bool is_done() const { return runs_ == 0; }

  // The hint is 2 for L2, and 3 for L1.
  template <int hint = 2>
  HWY_INLINE void fetch_next() {
    if (runs_ == 0) return;
    __builtin_prefetch(run_ + byte_, 0, hint);
    byte_ += 64;
    if (byte_ < run_bytes_) return;
    byte_ = 0;
    run_ += run_pitch_;
    --runs_;
  }

 private:
  const uint8_t* run_ = nullptr;
  int64_t byte_ = 0, runs_ = 0, run_bytes_ = 0, run_pitch_ = 0;
};

}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

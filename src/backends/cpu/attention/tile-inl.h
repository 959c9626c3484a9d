// What both kernels do with a tile of keys: find which of them count, and turn scores into weights.
#if defined(UNCANNY_CPU_ATTENTION_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_ATTENTION_TILE_INL_H
#undef UNCANNY_CPU_ATTENTION_TILE_INL_H
#else
#define UNCANNY_CPU_ATTENTION_TILE_INL_H
#endif

#include <bit>
#include <cmath>

#include "backends/cpu/attention/piece.h"
#include "backends/cpu/float_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE::float_rows;

HWY_INLINE Vector minus_infinity() { return hn::Neg(hn::Inf(Floats())); }

HWY_INLINE uint64_t bits_below(int64_t end) {
  return end >= kTileKeys ? ~uint64_t{0} : (uint64_t{1} << std::max<int64_t>(end, 0)) - 1;
}
HWY_INLINE uint64_t bits_between(int64_t first, int64_t end) { return bits_below(end) & ~bits_below(first); }

// What up to `most` queries see of a tile.
template <size_t most>
class Sight {
 public:
  // False if they see nothing.
  template <typename T>
  HWY_NOINLINE bool look(const Piece& piece, std::span<const View> views, int64_t tile) {
    uint64_t seen = 0, changed = 0;
    for (const View& view : views) {
      const uint64_t band = bits_between(view.first_key - tile, view.end_key - tile);
      seen |= band;
      changed |= view.bias != nullptr || view.mask != nullptr || view.leanings != nullptr ? ~uint64_t{0} : ~band;
    }
    if ((seen & changed) != 0 || has_gaps(seen)) {
      seen = changed = 0;
      for (size_t i = 0; i < views.size(); ++i) {
        const bool repeats = i != 0 && views[i] == views[i - 1];
        if (!repeats) write_penalties<T>(piece, views[i], tile, memory_[i], seen, changed);
        penalties[i] = repeats ? penalties[i - 1] : memory_[i];
      }
    }
    first = std::countr_zero(seen);
    end = std::bit_width(seen);
    has_penalties = (changed & bits_between(first, end)) != 0;
    return seen != 0;
  }

  int64_t first, end;  // within the tile
  bool has_penalties;
  const float* penalties[most];  // each query's: what is added to each key's score

 private:
  static bool has_gaps(uint64_t bits) { return ((bits + (bits & -bits)) & bits) != 0; }

  static HWY_INLINE uint64_t unmasked(const uint8_t* mask, int64_t count) {
    const hn::CappedTag<uint8_t, kTileKeys> d;
    uint64_t bits = 0;
    for (int64_t i = 0; i < count; i += hn::MaxLanes(d)) {
      bits |= hn::BitsFromMask(d, hn::Eq(hn::LoadN(d, mask + i, count - i), hn::Zero(d))) << i;
    }
    return bits;
  }

  template <typename T>
  static HWY_INLINE void write_penalties(const Piece& piece, const View& view, int64_t tile, float* to, uint64_t& seen,
                                         uint64_t& changed) {
    const Floats d;
    const int64_t count = std::min(kTileKeys, view.end_key - tile);
    uint64_t open = bits_between(view.first_key - tile, count);
    if (view.mask != nullptr) open &= unmasked(view.mask + tile, count);
    for (int64_t i = 0; i < kTileKeys; i += kLanes) {
      Vector bias = all(0);
      if (view.bias != nullptr && i < count) {
        bias = hn::Mul(Row<T>(view.bias).get(Part(tile + i, count - i)), all(piece.bias_scale));
      }
      if (view.leanings != nullptr && i < count)
        bias = hn::Add(bias, hn::LoadN(d, view.leanings + tile + i, count - i));
      const Vector penalty = hn::IfThenElse(lanes::mask_from(d, open >> i), bias, minus_infinity());
      store(penalty, to + i);
      seen |= hn::BitsFromMask(d, hn::Not(hn::Eq(penalty, minus_infinity()))) << i;
      changed |= hn::BitsFromMask(d, hn::Not(hn::Eq(penalty, all(0)))) << i;
    }
  }

  HWY_ALIGN float memory_[most][kTileKeys];
};

// A hidden key's score is -inf even if its product is NaN.
HWY_INLINE Vector penalised(Vector score, Vector penalty) {
  return hn::IfThenElse(hn::Eq(penalty, minus_infinity()), penalty, hn::Add(score, penalty));
}

// What scores are measured from. It is finite while a query has seen no key, so that no weight is NaN.
HWY_INLINE Vector origin_for(Vector peak) { return hn::IfThenZeroElse(hn::Eq(peak, minus_infinity()), peak); }

// Weights too small to matter are 0, since subnormal numbers slow some CPUs down a hundredfold.
HWY_INLINE Vector weight_of(Vector score, Vector origin) {
  const Vector least = all(-64), difference = hn::Sub(score, origin);
  return hn::IfThenZeroElse(hn::Lt(difference, least), lanes::exponential(lanes::larger(least, difference)));
}

}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

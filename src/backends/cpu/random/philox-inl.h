// Philox 4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
#if defined(UNCANNY_CPU_RANDOM_PHILOX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_RANDOM_PHILOX_INL_H
#undef UNCANNY_CPU_RANDOM_PHILOX_INL_H
#else
#define UNCANNY_CPU_RANDOM_PHILOX_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::random {

namespace hn = hwy::HWY_NAMESPACE;

// Each word is in the low half of a 64-bit lane, where a multiplication takes it from. The high halves are never read,
// so a product serves as its own low word.
class Philox {
 public:
  // What `write` rounds its count up to, at most.
  static constexpr size_t kWordsAtOnce = 128;

  Philox(uint64_t seed, uint64_t offset) : offset_(offset) {
    for (uint64_t round = 0; round < kRounds; ++round) {
      keys_[round][0] = seed + round * 0x9e3779b9;
      keys_[round][1] = (seed >> 32) + round * 0xbb67ae85;
    }
  }

  // From a word whose index is a multiple of 4.
  HWY_NOINLINE void write(uint64_t first_word, size_t count, uint64_t* pairs) const {
    constexpr size_t n = hn::MaxLanes(D());
    constexpr size_t kChains = HWY_REGISTERS >= 32 ? 4 : 2;  // which hide each other's latency
    static_assert(kWordsAtOnce % (4 * kChains * n) == 0);
    auto index = hn::Iota(D(), first_word / 4);
    for (size_t done = 0; 4 * done < count; done += kChains * n) {
      Blocks chains[kChains];
      HWY_UNROLL(4)
      for (Blocks& blocks : chains) {
        blocks = {index, hn::ShiftRight<32>(index), hn::Set(D(), offset_), hn::Set(D(), offset_ >> 32)};
        index = hn::Add(index, hn::Set(D(), n));
      }
      HWY_UNROLL(10)
      for (const auto& key : keys_) {
        HWY_UNROLL(4)
        for (Blocks& blocks : chains) blocks = mixed(blocks, hn::Set(D(), key[0]), hn::Set(D(), key[1]));
      }
      HWY_UNROLL(4)
      for (size_t k = 0; k < kChains; ++k) {
        const auto [a, b, c, d] = chains[k];
        hn::StoreInterleaved2(joined(a, b), joined(c, d), D(), pairs + 2 * (done + k * n));
      }
    }
  }

 private:
  static constexpr uint64_t kRounds = 10;

  using D = hn::ScalableTag<uint64_t>;
  using Halves = hn::ScalableTag<uint32_t>;
  using V = hn::Vec<D>;

  struct Blocks {
    V a, b, c, d;
  };

  static HWY_INLINE Blocks mixed(const Blocks& x, V key0, V key1) {
    const V first = hn::MulEven(hn::BitCast(Halves(), x.a), hn::Set(Halves(), 0xd2511f53));
    const V second = hn::MulEven(hn::BitCast(Halves(), x.c), hn::Set(Halves(), 0xcd9e8d57));
    return {hn::Xor3(hn::ShiftRight<32>(second), x.b, key0), second, hn::Xor3(hn::ShiftRight<32>(first), x.d, key1),
            first};
  }

  static HWY_INLINE V joined(V low, V high) {
    return hn::BitCast(D(), hn::InterleaveEven(Halves(), hn::BitCast(Halves(), low), hn::BitCast(Halves(), high)));
  }

  uint64_t keys_[kRounds][2];
  uint64_t offset_;
};

}  // namespace uncanny::cpu::HWY_NAMESPACE::random
HWY_AFTER_NAMESPACE();

#endif

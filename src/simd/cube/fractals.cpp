// Lays rows out as strips and fractals.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/cube/fractals.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "simd/cube/cube.h"
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::kBlockBytes;
using isa::kFractalBytes;

// These shuffles have the sizes of the device's blocks, whatever the CPU's vectors are, so the compiler splits them.
template <typename T, size_t bytes = kLineBytes>
struct Piece {
  using Lanes [[gnu::vector_size(bytes)]] = T;

  static HWY_INLINE Piece at(const Byte* src) {
    Piece piece;
    std::memcpy(&piece.lanes, src, bytes);
    return piece;
  }
  HWY_INLINE void put(Byte* dst) const { std::memcpy(dst, &lanes, bytes); }

  Lanes lanes;
};

// Lane i of the result is lane `pick(i)` of a and b together.
template <auto pick, typename T>
HWY_INLINE Piece<T> shuffle(const Piece<T>& a, const Piece<T>& b) {
  return [&]<size_t... i>(std::index_sequence<i...>) HWY_ATTR {
    return Piece<T>{__builtin_shufflevector(a.lanes, b.lanes, pick(i)...)};
  }(std::make_index_sequence<kLineBytes / sizeof(T)>());
}

// The same block of each of two lines.
template <size_t block>
HWY_INLINE Piece<uint64_t> join(const Piece<uint64_t>& a, const Piece<uint64_t>& b) {
  return shuffle<[](size_t i) { return i / 4 * 8 + block * 4 + i % 4; }>(a, b);
}

// From sixteen rows of eight words to L0B's order, or back. Either is three perfect shuffles.
template <bool to_l0b>
HWY_INLINE void transpose_words(Byte* dst, const Byte* src) {
  constexpr size_t kLines = kFractalBytes / kLineBytes;
  Piece<uint32_t> lines[kLines];
  HWY_UNROLL(8)
  for (size_t i = 0; i < kLines; ++i) lines[i] = Piece<uint32_t>::at(src + i * kLineBytes);
  HWY_UNROLL(3)
  for (int round = 0; round < 3; ++round) {
    Piece<uint32_t> next[kLines];
    HWY_UNROLL(4)
    for (size_t i = 0; i < kLines / 2; ++i) {
      if constexpr (to_l0b) {
        next[i] = shuffle<[](size_t lane) { return 2 * lane; }>(lines[2 * i], lines[2 * i + 1]);
        next[i + 4] = shuffle<[](size_t lane) { return 2 * lane + 1; }>(lines[2 * i], lines[2 * i + 1]);
      } else {
        next[2 * i] = shuffle<[](size_t lane) { return lane / 2 + lane % 2 * 16; }>(lines[i], lines[i + 4]);
        next[2 * i + 1] = shuffle<[](size_t lane) { return 8 + lane / 2 + lane % 2 * 16; }>(lines[i], lines[i + 4]);
      }
    }
    std::memcpy(lines, next, sizeof lines);
  }
  HWY_UNROLL(8)
  for (size_t i = 0; i < kLines; ++i) lines[i].put(dst + i * kLineBytes);
}

// Interleaves sixteen columns of the four blocks in two lines.
template <size_t first_column>
HWY_INLINE Piece<uint8_t> interleave_bytes(const Piece<uint8_t>& a, const Piece<uint8_t>& b) {
  return shuffle<[](size_t i) { return i % 4 * kBlockBytes + first_column + i / 4; }>(a, b);
}

// A square's transpose, in L0B's order. That only interleaves the rows whose elements will share a word.
template <uint32_t bits>
HWY_INLINE void transpose_square(Byte* dst, size_t fractal_pitch, const Byte* src) {
  HWY_UNROLL(8)
  for (size_t word = 0; word < 8; ++word) {
    Byte* line = dst + word * kLineBytes;
    if constexpr (bits == 32) {
      if (word % 2 != 0) continue;
      for (size_t fractal = 0; fractal < 2; ++fractal) {
        const auto left = Piece<uint64_t>::at(src + (8 * fractal + word) * kBlockBytes);
        const auto right = Piece<uint64_t>::at(src + (8 * fractal + word) * kBlockBytes + kFractalBytes);
        join<0>(left, right).put(line + fractal * fractal_pitch);
        join<1>(left, right).put(line + fractal * fractal_pitch + kLineBytes);
      }
    } else if constexpr (bits == 16) {
      const auto rows = Piece<uint16_t>::at(src + word * kLineBytes);
      shuffle<[](size_t i) { return i % 2 * 16 + i / 2; }>(rows, rows).put(line);
    } else if constexpr (bits == 8) {
      const auto upper = Piece<uint8_t>::at(src + 2 * word * kLineBytes);
      const auto lower = Piece<uint8_t>::at(src + (2 * word + 1) * kLineBytes);
      interleave_bytes<0>(upper, lower).put(line);
      interleave_bytes<16>(upper, lower).put(line + fractal_pitch);
    } else {
      // Each pair of rows becomes a line with a byte for each column, and then bytes are interleaved.
      Piece<uint8_t> pairs[4];
      for (size_t pair = 0; pair < 4; ++pair) {
        const auto rows = Piece<uint8_t>::at(src + (4 * word + pair) * kLineBytes);
        const auto first = shuffle<[](size_t i) { return i / 2; }>(rows, rows).lanes;
        const auto second = shuffle<[](size_t i) { return kBlockBytes + i / 2; }>(rows, rows).lanes;
        pairs[pair] = shuffle<[](size_t i) { return i + i % 2 * kLineBytes; }, uint8_t>({(first & 15) | second << 4},
                                                                                        {first >> 4 | (second & 240)});
      }
      const auto put_half = [&]<size_t half>() HWY_ATTR {
        constexpr auto pick = [](size_t i) {
          return i / kBlockBytes * kLineBytes + half * kBlockBytes + i % kBlockBytes;
        };
        const auto upper = shuffle<pick>(pairs[0], pairs[1]);
        const auto lower = shuffle<pick>(pairs[2], pairs[3]);
        interleave_bytes<0>(upper, lower).put(line + 2 * half * fractal_pitch);
        interleave_bytes<16>(upper, lower).put(line + (2 * half + 1) * fractal_pitch);
      };
      put_half.template operator()<0>();
      put_half.template operator()<1>();
    }
  }
}

template <uint32_t bits>
void copy_squares(const FractalCopy& given) {
  auto [dst, dst_pitch, fractal_pitch, src, src_pitch, repeats, transposed_bits, to_l0b] = given;
  constexpr size_t kFractals = isa::LoadFractals{{}, {}, 0, bits}.fractals();
  for (; repeats != 0; --repeats, dst += dst_pitch, src += src_pitch) {
    if constexpr (bits == 0) {
      to_l0b ? transpose_words<true>(dst, src) : static_cast<void>(__builtin_memcpy_inline(dst, src, kFractalBytes));
    } else if (to_l0b) {
      transpose_square<bits>(dst, fractal_pitch, src);
    } else {
      HWY_ALIGN Byte square[kFractals * kFractalBytes];
      transpose_square<bits>(square, kFractalBytes, src);
      for (size_t i = 0; i < kFractals; ++i)
        transpose_words<false>(dst + i * fractal_pitch, square + i * kFractalBytes);
    }
  }
}

void copy_fractals(const FractalCopy& copy) {
  switch (copy.transposed_bits) {
    case 0:
      return copy_squares<0>(copy);
    case 4:
      return copy_squares<4>(copy);
    case 8:
      return copy_squares<8>(copy);
    case 16:
      return copy_squares<16>(copy);
    default:
      return copy_squares<32>(copy);
  }
}

HWY_INLINE void copy_blocks(Byte* dst, size_t strip_pitch, const Byte* src, size_t bytes) {
  for (; bytes >= kBlockBytes; bytes -= kBlockBytes, dst += strip_pitch, src += kBlockBytes) {
    Piece<Byte, kBlockBytes>::at(src).put(dst);
  }
  const hn::CappedTag<Byte, kBlockBytes> d;
  for (size_t i = 0; bytes != 0 && i < kBlockBytes; i += hn::MaxLanes(d)) {
    store(hn::LoadN(d, src + i, bytes > i ? bytes - i : 0), d, dst, i);
  }
}

// Rows that are neighbours in their strips go in pairs, so that each store fills a line. Both strips and rows are often
// a multiple of 4 KiB apart, where lines compete for one set of the cache; a band of eight rows is kindest to both.
void copy_to_strips(const StripCopy& given) {
  constexpr size_t kBandRows = 8;
  auto [dst, dst_pitch, strip_pitch, src, src_pitch, rows, bytes] = given;
  const size_t whole = bytes & -kLineBytes;
  for (; rows >= kBandRows && dst_pitch == kBlockBytes;
       rows -= kBandRows, dst += kBandRows * kBlockBytes, src += kBandRows * src_pitch) {
    Byte* strip = dst;
    for (size_t i = 0; i < whole; i += kLineBytes, strip += 2 * strip_pitch) {
      HWY_UNROLL(4)
      for (size_t row = 0; row < kBandRows; row += 2) {
        const auto upper = Piece<uint64_t>::at(src + row * src_pitch + i);
        const auto lower = Piece<uint64_t>::at(src + (row + 1) * src_pitch + i);
        join<0>(upper, lower).put(strip + row * kBlockBytes);
        join<1>(upper, lower).put(strip + row * kBlockBytes + strip_pitch);
      }
    }
    for (size_t row = 0; whole != bytes && row < kBandRows; ++row) {
      copy_blocks(strip + row * kBlockBytes, strip_pitch, src + row * src_pitch + whole, bytes - whole);
    }
  }
  for (; rows != 0; --rows, dst += dst_pitch, src += src_pitch) copy_blocks(dst, strip_pitch, src, bytes);
}

void fill_pattern(Byte* dst, uint32_t pattern, size_t blocks) {
  const hn::CappedTag<uint32_t, kBlockBytes / 4> d;
  for (size_t i = 0; i < blocks * kBlockBytes / 4; i += hn::MaxLanes(d)) store(hn::Set(d, pattern), d, dst, i);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(copy_to_strips);
HWY_EXPORT(copy_fractals);
HWY_EXPORT(fill_pattern);
void copy_to_strips(const StripCopy& copy) { HWY_DYNAMIC_DISPATCH(copy_to_strips)(copy); }
void copy_fractals(const FractalCopy& copy) { HWY_DYNAMIC_DISPATCH(copy_fractals)(copy); }
void fill_pattern(Byte* dst, uint32_t pattern, size_t blocks) {
  HWY_DYNAMIC_DISPATCH(fill_pattern)(dst, pattern, blocks);
}
}  // namespace uncanny::simd
#endif

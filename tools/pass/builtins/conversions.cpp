// The functions that compilers call to convert a scalar half or bfloat16_t. An old libgcc lacks some of them, and a new
// one's are slow because they honour the host's rounding mode and exception flags, which a core does not have.
// The pass copies these into each object that needs them, so that any compiler can link it.
#include <bit>
#include <cmath>
#include <cstdint>

namespace {

using half = _Float16;

constexpr uint32_t kSign = 0x8000'0000;
constexpr uint32_t kInfinity = 0x7f80'0000;
constexpr uint32_t kHalfToFloatBias = (127 - 15) << 23;

// Adds half a step, or just under it when that makes a tie go to the even neighbour.
uint32_t round_off(uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

uint16_t half_bits(float value) {
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & ~kSign;
  uint32_t result = 0;
  if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) {
    result = magnitude > kInfinity ? 0x7e00 | ((magnitude >> 13) & 0x1ff) : 0x7c00;
  } else if (magnitude >= std::bit_cast<uint32_t>(0x1p-14F)) {
    result = round_off(magnitude - kHalfToFloatBias, 13);
  } else if (magnitude > std::bit_cast<uint32_t>(0x1p-25F)) {
    result = round_off((magnitude & 0x7f'ffff) | 0x80'0000, 126 - static_cast<int>(magnitude >> 23));
  }
  return result | ((std::bit_cast<uint32_t>(value) & kSign) >> 16);
}

uint16_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits & ~kSign) > kInfinity ? (bits >> 16) | 0x40 : round_off(bits, 16);
}

// Rounding this result again gives what rounding the double once would.
float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const uint32_t towards_zero = std::bit_cast<uint32_t>(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1 : 0);
  return std::bit_cast<float>(towards_zero | 1);
}

}  // namespace

// Both 16-bit types are returned in the same register. Naming bfloat16_t here would make clang convert the result by
// calling the very function that it is compiling.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the compilers' names
extern "C" {

[[gnu::weak]] half __truncsfbf2(float value) { return std::bit_cast<half>(bfloat16_bits(value)); }
[[gnu::weak]] half __truncdfbf2(double value) { return std::bit_cast<half>(bfloat16_bits(rounded_to_odd(value))); }
[[gnu::weak]] half __truncsfhf2(float value) { return std::bit_cast<half>(half_bits(value)); }
[[gnu::weak]] half __truncdfhf2(double value) { return std::bit_cast<half>(half_bits(rounded_to_odd(value))); }

[[gnu::weak]] float __extendhfsf2(half value) {
  const uint32_t bits = std::bit_cast<uint16_t>(value);
  const uint32_t magnitude = bits & 0x7fff;
  uint32_t result = (magnitude << 13) + kHalfToFloatBias;
  if (magnitude < 0x400) result = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  if (magnitude >= 0x7c00) result |= magnitude > 0x7c00 ? kInfinity | 0x40'0000 : kInfinity;
  return std::bit_cast<float>(result | ((bits << 16) & kSign));
}

[[gnu::weak]] double __extendhfdf2(half value) { return __extendhfsf2(value); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

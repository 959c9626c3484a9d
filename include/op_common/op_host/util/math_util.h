// Division and alignment of integers that are not negative. A divisor of 0 gives 0.
#pragma once

namespace Ops {
namespace Base {

template <typename T>
constexpr T FloorDiv(T value, T divisor) {
  return divisor != 0 ? value / divisor : 0;
}
template <typename T>
constexpr T CeilDiv(T value, T divisor) {
  return divisor != 0 ? value / divisor + (value % divisor > 0 ? 1 : 0) : 0;
}
template <typename T>
constexpr T FloorAlign(T value, T unit) {
  return FloorDiv(value, unit) * unit;
}
template <typename T>
constexpr T CeilAlign(T value, T unit) {
  return CeilDiv(value, unit) * unit;
}

}  // namespace Base
}  // namespace Ops

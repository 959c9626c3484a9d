#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

namespace uncanny {
namespace opdev {

// Stands for bool, since std::vector<bool> has no array to point to.
struct Flag {
  Flag(bool flag = false) : value(flag) {}  // NOLINT(google-explicit-constructor)
  operator bool() const { return value; }   // NOLINT(google-explicit-constructor)
  bool value;
};

template <typename T>
using Vector = std::vector<typename std::conditional<std::is_same<T, bool>::value, Flag, T>::type>;

}  // namespace opdev
}  // namespace uncanny

namespace op {

// The second parameter is a hint, and is not used.
template <typename T, size_t = 8>
class FVector : public uncanny::opdev::Vector<T> {
  using Base = uncanny::opdev::Vector<T>;

 public:
  using Base::Base;
  FVector() = default;
  FVector(const Base& other) : Base(other) {}  // NOLINT(google-explicit-constructor)

  T* data() { return reinterpret_cast<T*>(Base::data()); }
  const T* data() const { return reinterpret_cast<const T*>(Base::data()); }
};

}  // namespace op

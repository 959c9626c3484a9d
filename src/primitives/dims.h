#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "base/error.h"

namespace uncanny {

// What an operator's argument may have.
inline constexpr int kMostDimensions = 8;

// A shape, strides or a list of axes. A negative index counts from the end.
class Dims {
 public:
  // Views may split a dimension or two.
  static constexpr int kCapacity = kMostDimensions + 2;

  constexpr Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  Dims(std::span<const int64_t> values) {  // NOLINT(google-explicit-constructor)
    for (const int64_t value : values) push_back(value);
  }
  static Dims filled(int count, int64_t value) {
    Dims dims;
    while (dims.size() < count) dims.push_back(value);
    return dims;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t& operator[](int64_t index) { return values_[index < 0 ? index + size_ : index]; }
  int64_t operator[](int64_t index) const { return values_[index < 0 ? index + size_ : index]; }

  void push_back(int64_t value) {
    require(size_ < kCapacity, Status::op_invalid_parameter, "a shape has more than {} dimensions", kCapacity);
    values_[size_++] = value;
  }

  Dims first(int count) const { return std::span(begin(), count); }
  Dims last(int count) const { return std::span(end() - count, count); }
  Dims with(int64_t index, int64_t value) const {
    Dims changed = *this;
    changed[index] = value;
    return changed;
  }
  Dims without(int64_t index) const {
    const int at = static_cast<int>(index < 0 ? index + size_ : index);
    return first(at) + last(size_ - at - 1);
  }
  Dims inserted(int index, int64_t value) const { return first(index) + Dims{value} + last(size_ - index); }
  friend Dims operator+(Dims front, const Dims& back) {
    for (const int64_t value : back) front.push_back(value);
    return front;
  }

  int64_t product() const {
    int64_t product = 1;
    for (const int64_t value : *this) {
      const bool overflows = __builtin_mul_overflow(product, value, &product);
      require(!overflows, Status::op_invalid_parameter, "a shape has more than 2^63 elements");
    }
    return product;
  }
  bool ends_with(const Dims& tail) const {
    return tail.size_ <= size_ && std::equal(tail.begin(), tail.end(), end() - tail.size_);
  }
  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a.values_[i] != b.values_[i]) return false;
    }
    return true;
  }

 private:
  std::array<int64_t, kCapacity> values_ = {};
  int size_ = 0;
};

}  // namespace uncanny

#pragma once

namespace gert {

// It owns neither end.
template <typename T>
class Range {
 public:
  Range() = default;
  Range(T* min, T* max) : min_(min), max_(max) {}
  explicit Range(T* both) : min_(both), max_(both) {}

  bool operator==(const Range& other) const { return are_equal(min_, other.min_) && are_equal(max_, other.max_); }

  void SetMin(T* min) { min_ = min; }
  void SetMax(T* max) { max_ = max; }
  const T* GetMin() const { return min_; }
  const T* GetMax() const { return max_; }
  T* GetMin() { return min_; }
  T* GetMax() { return max_; }

 private:
  static bool are_equal(const T* a, const T* b) { return a == b || (a != nullptr && b != nullptr && *a == *b); }

  T* min_ = nullptr;
  T* max_ = nullptr;
};

}  // namespace gert

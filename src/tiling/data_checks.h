#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>

#include "ascendc/isa/types.h"
#include "graph/tensor.h"
#include "tiling/refusal.h"

namespace uncanny::tiling {

// Checks a function's arguments in turn, and reports the first that is bad.
class Checks {
 public:
  explicit Checks(const char* function) : function_(function) {}

  template <typename... Args>
  Checks& that(bool condition, fmt::format_string<Args...> cause, Args&&... args) {
    if (passed_ && !condition) report(function_, cause, std::forward<Args>(args)...);
    passed_ = passed_ && condition;
    return *this;
  }

  Checks& one_of(const char* name, int64_t value, std::initializer_list<int64_t> choices) {
    return that(std::ranges::find(choices, value) != choices.end(), "{} is {}; it must be one of {}", name, value,
                fmt::join(choices.begin(), choices.end(), ", "));
  }

  Checks& type_size(uint32_t bytes) { return one_of("the size of the type", bytes, {2, 4}); }

  Checks& shape(const ge::Shape& shape) {
    const std::vector<int64_t> dims = shape.GetDims();
    return that(std::ranges::all_of(dims, [](int64_t dim) { return dim >= 0 && dim <= INT32_MAX; }),
                "the shape {} has a dimension that is unknown or too large", dims);
  }

  Checks& shape(const ge::Shape& given, size_t rank) {
    return shape(given).that(given.GetDimNum() == rank, "the shape {} must have {} dimensions", given.GetDims(), rank);
  }

  bool passed() const { return passed_; }
  uint32_t size() const { return passed_ ? isa::kBlockBytes : 0; }

  bool sizes(uint32_t& most, uint32_t& least) const {
    most = least = size();
    return passed_;
  }

 private:
  const char* function_;
  bool passed_ = true;
};

}  // namespace uncanny::tiling

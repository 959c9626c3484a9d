#pragma once

#include <vector>

#include "backends/cpu/kernel.h"
#include "primitives/row_chain.h"

namespace uncanny::cpu {

// The group of each of a RowChain's rows. It checks all the numbers when it is made.
class GroupsOfRows {
 public:
  static constexpr int64_t kNone = -1;

  GroupsOfRows(const prim::RowChain& chain, const Tensor& numbers, int64_t rows)
      : numbers_(numbers), is_listed_(chain.grouping == Grouping::of_each_row) {
    if (!numbers) return;
    if (!is_listed_) ends_.reserve(chain.group_count);
    for (int64_t i = 0, start = 0; i < numbers.shape[0]; ++i) {
      const int64_t base = chain.grouping == Grouping::counts ? start : 0, value = number(i);
      const int64_t least = start - base, most = is_listed_ ? chain.group_count - 1 : rows - base;
      if (value < least || value > most)
        fault("{}[{}] is {}; it must be {} to {}", numbers.name, i, value, least, most);
      if (!is_listed_) ends_.push_back(start = base + value);
    }
  }

  int64_t operator[](int64_t row) const {
    if (!numbers_) return row;
    if (is_listed_) return number(row);
    const auto end = std::ranges::upper_bound(ends_, row);
    return end != ends_.end() ? end - ends_.begin() : kNone;
  }

 private:
  using Grouping = prim::RowChain::Grouping;

  int64_t number(int64_t i) const {
    return numbers_.dtype == Dtype::i32 ? numbers_.as<int32_t>()[i] : numbers_.as<int64_t>()[i];
  }

  const Tensor& numbers_;
  bool is_listed_;
  std::vector<int64_t> ends_;
};

}  // namespace uncanny::cpu

// A set of bytes, as a bit for each of the largest units in which some patterns can be told.
#pragma once

#include <cstdlib>
#include <memory>

#include "check/pattern.h"

namespace uncanny::check {

// A range cut into equal units. Show it every pattern before making a Coverage of it.
struct Grid {
  void fit(const Pattern& pattern);

  Range range = Range::none();
  uint64_t unit = 0;
  uint64_t anchor = 0;  // any address at which a unit begins
};

class Coverage {
 public:
  explicit Coverage(const Grid& grid);

  void add(const Pattern& pattern);
  // The first unit that is found in both.
  std::optional<Range> find(const Pattern& pattern) const;

 private:
  template <typename Visit>
  void for_each_word(const Pattern& pattern, const Visit& visit) const;

  Grid grid_;
  std::unique_ptr<uint64_t[], decltype(&std::free)> words_;
};

}  // namespace uncanny::check

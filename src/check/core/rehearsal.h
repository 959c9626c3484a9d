// Finds which results of an instruction depend on uninitialised bytes, by running it twice with other values in them.
// That is exact for every mask, shuffle and reduction, and needs no second account of what the instruction does.
#pragma once

#include "check/core/chip_memory.h"

namespace uncanny::check {

struct Written {
  const Operand* operand;
  Range range;
};

class Rehearsal {
 public:
  // Leaves the memories as they were.
  std::span<const Written> run(const aicore::Work& work, aicore::CoreObserver::Memories memories,
                               std::span<const Undefined> undefined, std::span<const Written> written);

 private:
  std::span<const Written> follow_lanes(std::span<const Undefined> undefined, const Operand& bits);
  void add(const Operand& operand, Range range);
  void compare_all(std::span<const Written> written);
  void compare(const Written& result, const uint8_t* first, const uint8_t* second);

  std::vector<uint8_t> saved_, first_, second_;
  std::vector<Written> tainted_;
};

}  // namespace uncanny::check

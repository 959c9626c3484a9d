// The bytes that an instruction picks by a list of offsets, as ranges in order.
#pragma once

#include "aicore/observer.h"
#include "check/pattern.h"

namespace uncanny::check {

class ChosenBytes {
 public:
  void gather(const aicore::Work& work, uint64_t capacity);
  std::span<const Range> ranges() const { return ranges_; }

 private:
  std::vector<aicore::Piece> pieces_;
  std::vector<uint8_t> marks_;  // all zero between calls
  std::vector<Range> ranges_;
};

}  // namespace uncanny::check

#include "check/core/chosen_bytes.h"

namespace uncanny::check {

void ChosenBytes::gather(const aicore::Work& work, uint64_t capacity) {
  pieces_.clear();
  ranges_.clear();
  work.choose(pieces_);
  marks_.resize(capacity + 1);
  Range hull = Range::none();
  for (const auto [address, bytes] : pieces_) {
    if (address + bytes > capacity) continue;
    std::fill_n(&marks_[address], bytes, 1);
    hull.include({address, address + bytes});
  }
  for (uint64_t at = hull.begin; at < hull.end;) {
    uint8_t* const bytes = marks_.data();
    uint8_t* const begin = std::find(bytes + at, bytes + hull.end, 1);
    uint8_t* const end = std::find(begin, bytes + hull.end, 0);
    std::fill(begin, end, 0);
    at = end - bytes;
    if (begin != end) ranges_.push_back({static_cast<uint64_t>(begin - bytes), at});
  }
}

}  // namespace uncanny::check

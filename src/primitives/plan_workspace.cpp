// Lets a plan's temporaries share memory.
#include <map>

#include "primitives/plan.h"

namespace uncanny {
namespace {

class Arena {
 public:
  // From the lowest gap that fits, so that the same few bytes stay in the cache.
  int64_t take(int64_t bytes) {
    auto gap = std::ranges::find_if(gaps_, [&](const auto& each) { return each.second - each.first >= bytes; });
    const auto [begin, end] = *gap;
    gaps_.erase(gap);
    if (begin + bytes < end) gaps_.emplace(begin + bytes, end);
    size_ = std::max(size_, begin + bytes);
    return begin;
  }

  void give_back(int64_t begin, int64_t bytes) {
    int64_t end = begin + bytes;
    if (const auto next = gaps_.extract(end)) end = next.mapped();
    const auto added = gaps_.emplace(begin, end).first;
    if (added != gaps_.begin() && std::prev(added)->second == begin) {
      std::prev(added)->second = end;
      gaps_.erase(added);
    }
  }

  int64_t size() const { return size_; }

 private:
  std::map<int64_t, int64_t> gaps_ = {{0, INT64_MAX}};
  int64_t size_ = 0;
};

}  // namespace

void Plan::share_workspace() {
  // They lie one after another so far.
  std::vector<int64_t> sizes(buffers_.size());
  for (size_t i = buffers_.size(); i-- > 0;) {
    if (buffers_[i].role != Buffer::Role::temporary) continue;
    const int64_t offset = std::exchange(buffers_[i].workspace_offset, 0);
    sizes[i] = std::exchange(workspace_bytes_, offset) - offset;
  }
  std::vector<int32_t> uses_left(buffers_.size());
  for (const Tensor& operand : operands_) {
    if (operand) ++uses_left[operand.buffer];
  }
  for (const Shortening& shortening : shortenings_) ++uses_left[shortening.length];
  std::vector<bool> is_placed(buffers_.size());
  Arena arena;
  for (const Step& step : steps_) {
    const auto operands = std::span(operands_).subspan(step.first_operand, step.inputs + step.outputs);
    for (const Tensor& operand : operands) {
      if (!operand || sizes[operand.buffer] == 0 || is_placed[operand.buffer]) continue;
      is_placed[operand.buffer] = true;
      buffers_[operand.buffer].workspace_offset = arena.take(sizes[operand.buffer]);
    }
    for (const Tensor& operand : operands) {
      if (!operand || sizes[operand.buffer] == 0 || --uses_left[operand.buffer] != 0) continue;
      arena.give_back(buffers_[operand.buffer].workspace_offset, sizes[operand.buffer]);
    }
  }
  workspace_bytes_ = arena.size();
}

}  // namespace uncanny

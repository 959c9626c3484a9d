// A group of banks serves one read and one write in a cycle, and a bank one or the other. As in the manual's examples,
// two operands conflict where their blocks of the same number do.
#include "profile/banks.h"

namespace uncanny::profile {
namespace {

using aicore::Operand;
using aicore::Use;

// After this many, the strides have brought every operand back to its first group.
constexpr uint64_t kSampledRepeats = 16;

// One repeat of an operand.
class Blocks {
 public:
  Blocks(const Costs& costs, const Operand& operand, uint64_t repeat)
      : costs_(costs),
        first_(operand.address + repeat * operand.repeat_stride),
        stride_(operand.block_stride),
        count_(operand.blocks_of(operand.selection.lanes)),
        lane_bits_(operand.lane_bits) {}

  uint32_t most_in_a_group() const {
    uint32_t most = 1;
    for (uint64_t i = 0; i < count_ && stride_ != 0; ++i) {
      uint32_t same = 0;
      for (uint64_t j = i; j < count_; ++j) same += group(i) == group(j) ? 1 : 0;
      most = std::max(most, same);
    }
    return most;
  }

  bool shares_group_with(const Blocks& other) const {
    return any_pair(other, [&](uint64_t i) { return group(i) == other.group(i) && address(i) != other.address(i); });
  }
  bool shares_bank_with(const Blocks& other) const {
    return any_pair(other, [&](uint64_t i) { return group(i) == other.group(i) && tier(i) == other.tier(i); });
  }

 private:
  uint64_t address(uint64_t block) const { return first_ + block * stride_; }
  uint64_t group(uint64_t block) const { return address(block) / isa::kBlockBytes % costs_.bank_groups; }
  uint64_t tier(uint64_t block) const { return address(block) / costs_.bank_tier_bytes; }

  // Operands of different widths, and one block that stands for all, do not move in step with the others.
  bool any_pair(const Blocks& other, const auto& holds) const {
    if (lane_bits_ != other.lane_bits_ || stride_ == 0 || other.stride_ == 0 || count_ != other.count_) return false;
    for (uint64_t i = 0; i < count_; ++i) {
      if (holds(i)) return true;
    }
    return false;
  }

  const Costs& costs_;
  uint64_t first_, stride_, count_;
  uint32_t lane_bits_;
};

// The high-level calls state whole rows, whose way through the banks is not known.
bool goes_by_repeats(const Operand& operand) {
  return !operand.is_empty() && operand.memory == isa::Memory::ub && !aicore::is_chosen(operand.use) &&
         operand.use != Use::scratch && operand.bytes_of(operand.selection.width) <= isa::kRepeatBytes;
}

float cycles_of(const Costs& costs, std::span<const Operand* const> operands, uint64_t repeat, uint8_t& conflicts) {
  uint32_t cycles = 1;
  bool reads_written_bank = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Blocks own(costs, *operands[i], repeat);
    uint32_t turns = own.most_in_a_group();
    if (turns > 1) conflicts |= kStride;
    const bool is_read = operands[i]->use != Use::write;
    for (size_t j = 0; j < operands.size() && is_read; ++j) {
      const Blocks other(costs, *operands[j], repeat);
      reads_written_bank |= aicore::writes(operands[j]->use) && own.shares_bank_with(other);
      if (j >= i || operands[j]->use == Use::write || !own.shares_group_with(other)) continue;
      turns += other.most_in_a_group();
      conflicts |= kReadRead;
    }
    cycles = std::max(cycles, turns);
  }
  if (reads_written_bank) conflicts |= kReadWrite;
  // A queue for one conflict hides the other.
  return std::max(static_cast<float>(cycles), reads_written_bank ? 1 + costs.read_write_conflict : 1);
}

}  // namespace

BankUse bank_use(const Costs& costs, std::span<const Operand> operands) {
  std::vector<const Operand*> banked;
  for (const Operand& operand : operands) {
    if (goes_by_repeats(operand)) banked.push_back(&operand);
  }
  constexpr size_t kMostOperands = 4;  // a transpose lists each of its rows
  if (costs.bank_groups == 0 || banked.empty() || banked.size() > kMostOperands) return {};
  const bool move_together = std::ranges::all_of(
      banked, [&](const Operand* operand) { return operand->repeat_stride == banked[0]->repeat_stride; });
  const uint64_t samples = move_together ? 1 : std::min(banked[0]->selection.repeats, kSampledRepeats);
  BankUse use{0};
  for (uint64_t repeat = 0; repeat < samples; ++repeat) use.cycles += cycles_of(costs, banked, repeat, use.conflicts);
  use.cycles /= static_cast<float>(samples);
  return use;
}

}  // namespace uncanny::profile

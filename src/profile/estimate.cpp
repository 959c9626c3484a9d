#include "profile/estimate.h"

#include "profile/core_model.h"

namespace uncanny::profile {
namespace {

// About so many spans show what a core does after its first instructions.
constexpr size_t kRunsOfCore = 512;

// Holds one block at a time, as the chip does.
struct Slot {
  std::span<CoreModel> cores;
  std::array<Cycles, kMembers> wakes = {};  // no core of it has anything to do before
  bool is_occupied = false;
};

class Launch {
 public:
  Launch(const Recording& recording, const Chip& chip, bool with_spans)
      : recording_(recording),
        shared_{costs_of(chip), MemorySystem(chip), Signals(recording.shape, recording.blocks.size()), {}, 0},
        slots_(std::min<size_t>(recording.blocks.size(), recording.shape.resident_limit())) {
    const auto [cubes, vectors] = recording.shape;
    cores_.reserve(slots_.size() * (cubes + vectors));
    size_t words = 0;
    for (const auto& tape : recording.tapes) words += tape->size();
    if (with_spans) shared_.steps_in_run = words / (cores_.capacity() * kRunsOfCore) + 1;
    for (uint32_t slot = 0; slot < slots_.size(); ++slot) {
      for (uint32_t member = 1 - cubes; member <= vectors; ++member) {
        cores_.emplace_back(shared_, cores_.size(), slot, member);
      }
      slots_[slot].cores = std::span(cores_).last(cubes + vectors);
      begin_next_block(slots_[slot], 0);
    }
  }

  Estimate run() {
    for (Cycles start = 0; occupied_ != 0;) {
      const Cycles horizon = shared_.memory.begin_round(start);
      progressed_ = false;
      Cycles next = CoreModel::kNever;
      for (size_t i = 0; i < slots_.size(); ++i) {
        Slot& slot = slots_[is_backwards_ ? slots_.size() - 1 - i : i];
        if (slot.is_occupied) next = std::min(next, advance(slot, horizon));
      }
      // A core that waits for a flag may have got it from one that came later in this round.
      if (progressed_ && waiting_) continue;
      if (next != CoreModel::kNever) {
        start = std::max(start, next);
        is_backwards_ = !is_backwards_;  // the first in a round finds the shortest queues
      } else if (!progressed_) {
        std::ranges::find_if_not(cores_, &CoreModel::has_ended)->skip_wait();
      }
    }
    Estimate result;
    result.cycles = shared_.memory.drained();
    for (CoreModel& core : cores_)
      result.cycles = std::max(result.cycles, result.cores.emplace_back(core.finish()).end);
    result.spans = std::move(shared_.spans);
    return result;
  }

 private:
  void begin_next_block(Slot& slot, Cycles start) {
    occupied_ -= slot.is_occupied ? 1 : 0;
    slot.is_occupied = next_block_ < recording_.blocks.size();
    if (!slot.is_occupied) return;
    for (CoreModel& core : slot.cores) {
      core.begin_block(next_block_, recording_.blocks[next_block_].tracks[core.member()], start);
    }
    slot.wakes = {};
    ++next_block_;
    ++occupied_;
  }

  // Returns when the slot next has something to do.
  Cycles advance(Slot& slot, Cycles horizon) {
    Cycles next = CoreModel::kNever;
    for (CoreModel& core : slot.cores) {
      Cycles& wakes = slot.wakes[core.member()];
      if (core.has_ended()) continue;
      if (wakes < horizon || wakes == CoreModel::kNever) {
        const size_t before = core.words_left();
        wakes = core.advance(horizon);
        progressed_ |= core.words_left() != before;
        waiting_ |= wakes == CoreModel::kNever && !core.has_ended();
      }
      next = std::min(next, wakes);
    }
    if (!std::ranges::all_of(slot.cores, &CoreModel::has_ended)) return next;
    Cycles end = 0;
    for (const CoreModel& core : slot.cores) end = std::max(end, core.all_done());
    // The slot that is free first gets the next block.
    if (end < horizon || next_block_ == recording_.blocks.size()) {
      begin_next_block(slot, end);
      progressed_ = true;
    }
    return slot.is_occupied ? end : CoreModel::kNever;
  }

  const Recording& recording_;
  Shared shared_;
  std::vector<Slot> slots_;
  std::vector<CoreModel> cores_;
  uint32_t next_block_ = 0, occupied_ = 0;
  bool progressed_ = false, is_backwards_ = false;
  bool waiting_ = false;  // some core has had to wait for another
};

}  // namespace

Estimate estimate(const Recording& recording, const Chip& chip, bool with_spans) {
  for (const auto& tape : recording.tapes) {
    for (Step& step : tape->steps) step.tally = {};
  }
  return Launch(recording, chip, with_spans).run();
}

}  // namespace uncanny::profile

// A core's use of global memory: bounds, data that nothing wrote, and signals that other cores poll.
#pragma once

#include "check/core/chip_memory.h"
#include "check/core/scalar_cache.h"

namespace uncanny::check {

class GlobalMemory {
 public:
  GlobalMemory(Context& context, ChipMemory& chip) : context_(context), chip_(chip) {}

  void begin_block();
  void end_block() { walks_.end_block(cache_.end_block()); }

  // Before a copy. Returns what the copy's end needs, or null if the memory is Uncanny's
  // own.
  [[gnu::always_inline]] const Walk* begin_copy(const Act& act, const Operand& global, Deed deed, bool is_constant) {
    Walk& walk = walks_.find(act.site, act.pipe, deed, global.address);
    if (walk.allocation.is_internal) [[unlikely]] {
      return nullptr;
    }
    const bool stays = stays_in_place(walk, global.address);
    uint64_t end = 0;
    for_each_rows(global, [&](const Rows& rows) {
      end = std::max(end, rows.hull().end);
      walks_.check_order(act, global.name, deed, rows);
      cache_.check_copy(act, deed, rows);
      walks_.add(walk, rows, walks_.at(act.time));
    });
    check_bounds(act, global, walk, end);
    if (deed != Deed::read) {
      doubts_.clear();
      if (may_signal(end - global.address, is_constant, stays)) offer_signal(act, {global.address, end}, deed);
      if (deed == Deed::atomic && walk.may_be_unwritten) check_cleared(act, global, walk);
    }
    return &walk;
  }
  [[gnu::always_inline]] void end_load(const Act& act, const Walk& walk, const Operand& global, const Operand& local,
                                       uint8_t* memory) {
    reader_ = act.site;
    if (walk.may_be_unwritten) taint_unwritten(act, global, local, memory);
    if (context_.launch->signals.may_hold(walk.hull)) read_signals(global, local, memory);
  }

  // For the usual copy of one burst. `on_chip(is_constant)` does the rest, or fails and leaves it all to `begin_copy`.
  template <typename OnChip>
  [[gnu::always_inline]] bool pass_copy(const Act& act, Deed deed, isa::Global global, uint32_t bytes,
                                        const OnChip& on_chip) {
    const auto address = reinterpret_cast<uintptr_t>(global.address);
    const Rows rows{address, bytes, 1, 0};
    Walk& walk = walks_.find(act.site, act.pipe, deed, address);
    if (walk.allocation.is_internal || (deed == Deed::read && walk.may_be_unwritten) ||
        passes_end(walk, address + bytes, bytes, global.extent))
      return false;
    bool is_constant = true;
    if (!on_chip(is_constant)) return false;
    if (deed == Deed::write) {
      if (is_constant || may_signal(bytes, is_constant, stays_in_place(walk, address))) return false;
      doubts_.clear();
    }
    reader_ = act.site;
    context_.clocks.tick();
    walks_.check_order(act, deed == Deed::read ? "src" : "dst", deed, rows);
    cache_.check_copy(act, deed, rows);
    walks_.add(walk, rows, walks_.at(act.time));
    return true;
  }
  void end_burst(Range range, uint8_t* copy) {
    if (context_.launch->signals.may_hold(range)) read_burst(range, copy);
  }

  // The first returns where scalar code is to read. With no `can_put_off`, it has read already.
  void* read_scalar(const Act& act, const Operand& operand, bool is_cached, bool can_put_off);
  void write_scalar(const Act& act, const Operand& operand, bool is_cached, const uint8_t* old);
  void flush(const void* address) { cache_.flush(address); }
  void note_scalar_use() { ++scalar_uses_; }

  Walks& walks() { return walks_; }

 private:
  // A read that was given an old value, which a poll will make again.
  struct Doubt {
    Range range;
    uint64_t scalar_uses;
    uint32_t cached_reads;
  };

  // A signal is a short constant, or a block that a line keeps in one place. A core that writes many is writing data.
  static constexpr uint32_t kMostSignals = 4096;
  static bool stays_in_place(const Walk& walk, uint64_t address) {
    return walk.last_entry == kNoEntry || walk.hull.begin == address;
  }
  bool may_signal(uint64_t bytes, bool is_constant, bool stays) const {
    return bytes <= (is_constant ? Signals::kLongest : stays ? isa::kBlockBytes : 0) && signals_ < kMostSignals;
  }

  static bool passes_end(const Walk& walk, uint64_t end, uint64_t bytes, int64_t extent) {
    return static_cast<int64_t>(bytes) > extent || end - walk.allocation.begin > walk.allocation.requested_bytes;
  }
  void check_bounds(const Act& act, const Operand& operand, const Walk& walk, uint64_t end) {
    if (passes_end(walk, end, end - operand.address, operand.extent)) [[unlikely]] {
      check_end(act, operand, walk, end);
    }
  }
  void check_end(const Act& act, const Operand& operand, const Walk& walk, uint64_t end);
  void check_cleared(const Act& act, const Operand& operand, const Walk& walk);
  void taint_unwritten(const Act& act, const Operand& global, const Operand& local, uint8_t* memory);
  void offer_signal(const Act& act, Range range, Deed deed);
  void read_signals(const Operand& global, const Operand& local, uint8_t* memory);
  void read_burst(Range range, uint8_t* copy);
  void check_flushed(Range range);
  Doubt* doubt_about(Range range);
  Signals::Outcome read_signal(Range range, uint8_t* copy, bool is_poll);

  Context& context_;
  ChipMemory& chip_;
  Walks walks_{context_};
  ScalarCache cache_{context_, walks_};
  std::vector<Doubt> doubts_;
  Site reader_ = nullptr;  // of the read that is under way
  uint64_t scalar_uses_ = 0;
  uint32_t signals_ = 0;
  uint32_t failed_polls_ = 0;
  alignas(64) std::array<uint8_t, ScalarCache::kLineBytes> stand_in_ = {};
};

}  // namespace uncanny::check

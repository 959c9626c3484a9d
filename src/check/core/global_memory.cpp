#include "check/core/global_memory.h"

#include <fmt/format.h>

#include <cstring>

#include "aicore/forms/form.h"

namespace uncanny::check {
namespace {

constexpr uint64_t kLineBytes = ScalarCache::kLineBytes;

constexpr uint64_t kLongestPoll = 32 << 10;
constexpr size_t kMostDoubts = 256;
constexpr uint32_t kMostCachedPolls = 64;
constexpr uint32_t kPollsPerLook = 1024;

const uint8_t* bytes_at(uint64_t address) { return reinterpret_cast<const uint8_t*>(address); }

template <typename Visit>
void for_each_line(Range range, const Visit& visit) {
  for (uint64_t line = range.begin / kLineBytes * kLineBytes; line < range.end; line += kLineBytes) {
    visit(line, range.within({line, line + kLineBytes}));
  }
}

}  // namespace

void GlobalMemory::begin_block() {
  walks_.begin_block();
  doubts_.clear();
  signals_ = 0;
}

// Reading on to the end of a block is how tails are loaded, and aclrtMalloc leaves room for a copy to finish its block.
void GlobalMemory::check_end(const Act& act, const Operand& operand, const Walk& walk, uint64_t end) {
  const runtime::Allocation& allocation = walk.allocation;
  const auto bytes = static_cast<int64_t>(end - operand.address);
  const bool is_load = walk.deed == Deed::read && act.pipe != Pipe::s;
  const bool overruns_tensor = bytes > operand.extent + (is_load && operand.extent > 0 ? isa::kBlockBytes - 1 : 0);
  const uint64_t room =
      act.pipe == Pipe::s ? allocation.requested_bytes : isa::whole_blocks(allocation.requested_bytes);
  if (!overruns_tensor && (is_load || room == 0 || end - allocation.begin <= room)) return;
  context_.report({Kind::bounds, act.site, operand.name}, [&] {
    const char* verb = aicore::verb_of(operand.use);
    Finding finding{.fix = "shorten the last tile, with DataCopyPad if it is not whole blocks, or correct the size",
                    .places = {{verb, {act.site}}},
                    .pipe = name_of(act.pipe),
                    .buffer = describe_global({operand.address, end}, allocation)};
    if (!overruns_tensor) {
      finding.message = fmt::format("{} {} {} bytes past the end of its allocation", act.name, verb,
                                    end - allocation.begin - allocation.requested_bytes);
    } else if (operand.extent > 0) {
      finding.message = fmt::format("{} {} {} bytes of a GlobalTensor that has only {} from there", act.name, verb,
                                    bytes, operand.extent);
    } else {
      finding.message =
          fmt::format("{} {} from {} bytes past the end of a GlobalTensor", act.name, verb, -operand.extent);
    }
    return finding;
  });
}

void GlobalMemory::check_cleared(const Act& act, const Operand& operand, const Walk& walk) {
  for_each_rows(operand, [&](const Rows& rows) {
    if (!context_.launch->unwritten.meets(rows.hull())) return;
    rows.for_each([&](Range row) {
      for_each_poisoned(bytes_at(row.begin), row.size(), row.begin, [&](uint64_t offset, uint64_t bytes) {
        context_.report({Kind::uninitialised, act.site}, [&] {
          return Finding{.message = "an atomic copy updates global memory that nothing has written",
                         .fix = "clear it first, with aclrtMemset, or with InitGlobalMemory and SyncAll",
                         .places = {{"updates it", {act.site}}},
                         .pipe = name_of(act.pipe),
                         .buffer = describe_global({row.begin + offset, row.begin + offset + bytes}, walk.allocation)};
        });
      });
    });
  });
}

void GlobalMemory::taint_unwritten(const Act& act, const Operand& global, const Operand& local, uint8_t* memory) {
  if (!context_.launch->unwritten.meets({global.address, global.address + global.span()})) return;
  for_each_rows(local, [&](const Rows& rows) {
    rows.for_each([&](Range row) {
      for_each_poisoned(memory + row.begin, row.size(), global.address, [&](uint64_t offset, uint64_t bytes) {
        chip_.taint(local.memory, {row.begin + offset, row.begin + offset + bytes}, act.site);
      });
    });
  });
}

void GlobalMemory::offer_signal(const Act& act, Range range, Deed deed) {
  ++signals_;
  Signals& signals = context_.launch->signals;
  const isa::Type type = context_.core->registers.atomic_type;
  const bool counts = deed == Deed::atomic && (type == isa::Type::i32 || type == isa::Type::i16);
  signals.begin_write(range, bytes_at(range.begin), {context_.rank, act.pipe, act.site, counts});
  signals.publish(range.begin, context_.rank, act.time, walks_.told_by(act.pipe, /*is_flag=*/false));
}

GlobalMemory::Doubt* GlobalMemory::doubt_about(Range range) {
  const auto found = std::ranges::find_if(doubts_, [&](const Doubt& doubt) { return doubt.range.meets(range); });
  return found != doubts_.end() ? &*found : nullptr;
}

Signals::Outcome GlobalMemory::read_signal(Range range, uint8_t* copy, bool is_poll) {
  const Signals::Outcome outcome = context_.launch->signals.read(range, copy, context_.rank, walks_.view(), is_poll);
  if (outcome == Signals::Outcome::learnt) walks_.hear_echoes();
  if (outcome == Signals::Outcome::put_off && doubt_about(range) == nullptr) {
    if (doubts_.size() == kMostDoubts) doubts_.erase(doubts_.begin());
    doubts_.push_back({range, scalar_uses_, 0});
  }
  if (outcome == Signals::Outcome::put_off && is_poll && ++failed_polls_ % kPollsPerLook == 0) check_flushed(range);
  return outcome;
}

void GlobalMemory::check_flushed(Range range) {
  const Site storer = context_.launch->signals.release_unflushed(range);
  if (storer == nullptr) return;
  context_.report({Kind::stale_cache, reader_, storer}, [&] {
    return Finding{.message = "a core polls for a scalar store that never leaves the other core's cache",
                   .fix = "call DataCacheCleanAndInvalid after the store",
                   .places = {{"polls", {reader_}}, {"S stored", {storer}}},
                   .buffer = describe_global(range, allocation_at(range.begin))};
  });
}

// A poll looks at what it has loaded before it loads again. With no copy to put an old value in, it has the benefit of
// the doubt.
void GlobalMemory::read_burst(Range range, uint8_t* copy) {
  if (range.size() > kLongestPoll) return;
  const Doubt* doubt = doubt_about(range);
  read_signal(range, copy, copy == nullptr || (doubt != nullptr && doubt->scalar_uses != scalar_uses_));
}

void GlobalMemory::read_signals(const Operand& global, const Operand& local, uint8_t* memory) {
  const uint64_t bytes = global.bytes_of(global.selection.lanes);
  const bool is_plain = local.has_dense_repeats() && local.bytes_of(local.selection.lanes) == isa::whole_blocks(bytes);
  if (local.memory != Memory::ub || bytes * global.selection.repeats > kLongestPoll) return;
  for (uint64_t burst = 0; burst < global.selection.repeats; ++burst) {
    const uint64_t begin = global.address + burst * global.repeat_stride;
    end_burst({begin, begin + bytes}, is_plain ? memory + local.address + burst * local.repeat_stride : nullptr);
  }
}

void* GlobalMemory::read_scalar(const Act& act, const Operand& operand, bool is_cached, bool can_put_off) {
  const Range range{operand.address, operand.address + operand.span()};
  auto* place = reinterpret_cast<uint8_t*>(range.begin);
  reader_ = act.site;
  const Walk walk = walks_.find(act.site, Pipe::s, Deed::read, range.begin);
  check_bounds(act, operand, walk, range.end);
  walks_.check_order(act, operand.name, Deed::read, Rows::of(range));
  bool is_fresh = !is_cached;
  if (is_cached) {
    for_each_line(range, [&](uint64_t /*line*/, Range part) { is_fresh |= cache_.read(act.site, part); });
  } else {
    walks_.add(walks_.find(act.site, Pipe::s, Deed::read, range.begin), Rows::of(range), walks_.at(act.time));
  }

  // Another thread may write at any moment, so the value is fixed before the signals are looked at.
  can_put_off &= range.size() <= stand_in_.size();
  if (can_put_off) place = static_cast<uint8_t*>(std::memcpy(stand_in_.data(), place, range.size()));
  std::atomic_thread_fence(std::memory_order_acquire);
  Signals::Outcome outcome = Signals::Outcome::nothing_new;
  if (context_.launch->signals.may_hold(range)) {
    Doubt* doubt = doubt_about(range);
    const bool is_stuck = doubt != nullptr && !is_fresh && ++doubt->cached_reads == kMostCachedPolls;
    if (is_stuck) {
      context_.report({Kind::stale_cache, act.site}, [&] {
        return Finding{
            .message = "scalar code reads its cache over and over, and will not see what another core writes",
            .fix = "call DataCacheCleanAndInvalid before each read",
            .places = {{"S reads", {act.site}}},
            .pipe = name_of(Pipe::s),
            .buffer = describe_global(range, walk.allocation)};
      });
    }
    outcome =
        read_signal(range, can_put_off ? place : nullptr, !can_put_off || (doubt != nullptr && (is_fresh || is_stuck)));
    if (outcome == Signals::Outcome::learnt && is_cached) cache_.confirm(range.begin);
  }

  // A struct's padding is never written, so only single values count.
  if (walk.may_be_unwritten && outcome == Signals::Outcome::nothing_new && range.size() <= sizeof(uint64_t) &&
      context_.launch->unwritten.meets(range) && is_poisoned(range.begin)) {
    context_.report({Kind::uninitialised, act.site}, [&] {
      return Finding{.message = "scalar code reads global memory that nothing has written",
                     .fix = "copy the data to the device, or clear the memory, before the launch",
                     .places = {{"S reads", {act.site}}},
                     .pipe = name_of(Pipe::s),
                     .buffer = describe_global(range, walk.allocation)};
    });
  }
  return place;
}

void GlobalMemory::write_scalar(const Act& act, const Operand& operand, bool is_cached, const uint8_t* old) {
  const Range range{operand.address, operand.address + operand.span()};
  Walk& walk = walks_.find(act.site, Pipe::s, Deed::write, range.begin);
  check_bounds(act, operand, walk, range.end);
  walks_.check_order(act, operand.name, Deed::write, Rows::of(range));
  doubts_.clear();
  if (!is_cached) {
    walks_.add(walk, Rows::of(range), walks_.at(act.time));
    if (signals_++ >= kMostSignals) return;
    context_.launch->signals.begin_write(range, old, {context_.rank, Pipe::s, act.site});
    return context_.launch->signals.publish(range.begin, context_.rank, act.time,
                                            walks_.told_by(Pipe::s, /*is_flag=*/false));
  }
  for_each_line(range, [&](uint64_t line, Range part) {
    std::array<uint8_t, kLineBytes> before;
    std::memcpy(before.data(), bytes_at(line), kLineBytes);
    std::memcpy(&before[part.begin - line], old + (part.begin - range.begin), part.size());
    cache_.write(act.site, part, before.data());
  });
}

}  // namespace uncanny::check

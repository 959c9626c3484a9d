#include "check/launch/launch_checker.h"

#include <fmt/ranges.h>

#include "aicore/cross_core.h"
#include "check/host/streams.h"
#include "check/launch/core_races.h"

namespace uncanny::check {
namespace {

Kind kind_of(isa::Fault fault) {
  switch (fault) {
    case isa::Fault::deadlock:
      return Kind::deadlock;
    case isa::Fault::bounds:
      return Kind::bounds;
    case isa::Fault::alignment:
      return Kind::alignment;
    default:
      return Kind::device_fault;
  }
}

const char* fix_for(Kind kind) {
  switch (kind) {
    case Kind::deadlock:
      return "see that every path which reaches this wait has its counterpart, with the same id";
    case Kind::bounds:
      return "shorten the access, or make the buffers or the allocation fit";
    case Kind::alignment:
      return "start the operand on a multiple of its alignment; DataCopyPad and Gather can move data there";
    default:
      return "";
  }
}

std::string flag_named(uint32_t id) {
  if (id >= aicore::kFirstDoorbell) return "Matmul";
  return id >= aicore::kFirstSyncAllFlag ? "SyncAll" : fmt::format("cross-core flag {}", id);
}

// A line that many cores run is one area.
std::vector<Area> areas_of(const std::vector<CoreLog>& logs) {
  std::vector<Area> areas;
  std::vector<const Walk*> firsts;
  for (const CoreLog& log : logs) {
    for (const Walk& walk : log.walks) {
      if (walk.deed == Deed::write_back || walk.last_entry == kNoEntry) continue;
      const auto first = std::ranges::find_if(firsts, [&](const Walk* other) {
        return other->site == walk.site && other->deed == walk.deed && other->allocation.begin == walk.allocation.begin;
      });
      const size_t index = first - firsts.begin();
      if (first == firsts.end()) {
        firsts.push_back(&walk);
        areas.push_back({.deed = walk.deed, .site = walk.site});
        areas.back().patterns.reserve(logs.size());
      }
      areas[index].hull.include(walk.hull);
      log.for_each_entry(walk, [&](const Entry& entry) {
        areas[index].patterns.push_back(entry.pattern);
        // The same few bytes over and over.
        areas[index].polls |= walk.deed == Deed::read && entry.pattern.stride == 0 && entry.pattern.times > 64 &&
                              entry.pattern.rows.hull().size() <= Signals::kLongest;
      });
    }
  }
  return areas;
}

}  // namespace

// What an earlier task has yet to write is missing by a race between streams, and is reported as that.
LaunchChecker::LaunchChecker(const isa::Kernel& kernel, uint32_t blocks, uint32_t cube_cores, uint32_t vector_cores)
    : kernel(kernel),
      unwritten(has_overtaken() ? Unwritten() : unwritten_now()),
      cross_flags(blocks, cube_cores, vector_cores),
      transfers(blocks),
      vector_cores_(vector_cores) {
  logs_.reserve(blocks * (cube_cores + vector_cores));
}

void LaunchChecker::take(CoreLog&& log) {
  const std::scoped_lock lock(mutex_);
  logs_.push_back(std::move(log));
}

void LaunchChecker::take(const Stopped& stopped) {
  const std::scoped_lock lock(mutex_);
  stopped_.push_back(stopped);
}

void LaunchChecker::ends(const aicore::Failure* failure) {
  ++tally().launches;
  if (failure != nullptr) {
    std::ranges::sort(stopped_, {}, &Stopped::core);
    report_failure(*failure);
  } else {
    report_leftover_flags();
  }
  transfers.move_logs_to(logs_);
  find_core_races(*this, logs_);
  note_kernel(kernel.name, areas_of(logs_), failure != nullptr);
}

void LaunchChecker::report_failure(const aicore::Failure& failure) const {
  const Kind kind = kind_of(failure.kind);
  report({kind, failure.site, &kernel}, [&] {
    Finding finding{failure.cause, fix_for(kind), {{"stops", {failure.site}}}, kernel.name, failure.core};
    if (kind == Kind::deadlock) explain_deadlock(failure, finding);
    return finding;
  });
}

void LaunchChecker::explain_deadlock(const aicore::Failure& failure, Finding& finding) const {
  const auto own = std::ranges::find(stopped_, failure.core, [&](const Stopped& core) { return name_of(core.core); });
  if (own == stopped_.end() || own->site == nullptr) return;
  finding.places.clear();

  // Follows the waits from the core that is blamed, one line at a time.
  std::vector<const Stopped*> queue = {&*own};
  for (size_t next = 0; next < queue.size(); ++next) {
    const Stopped& waiter = *queue[next];
    std::vector<Rank> alike, ended, waiting;
    for (const Stopped& other : stopped_) {
      if (other.site == waiter.site && other.id == waiter.id) alike.push_back(other.core);
    }
    for (const Rank late : cross_flags.awaited_by(waiter.core, waiter.id)) {
      const auto found = std::ranges::find(stopped_, late, &Stopped::core);
      (found == stopped_.end() ? ended : waiting).push_back(late);
      const auto is_same_wait = [&](const Stopped* other) {
        return other->site == found->site && other->id == found->id;
      };
      if (found != stopped_.end() && found->site != nullptr && std::ranges::none_of(queue, is_same_wait)) {
        queue.push_back(&*found);
      }
    }
    std::string role =
        fmt::format("{} {} for {}", names_of(alike), alike.size() == 1 ? "waits" : "wait", flag_named(waiter.id));
    if (!ended.empty()) role += fmt::format("; {} ended without it", names_of(ended));
    if (!waiting.empty()) role += fmt::format("; {} cannot get to it", names_of(waiting));
    finding.places.push_back({role, {waiter.site}});
  }
}

void LaunchChecker::report_leftover_flags() const {
  for (const CrossFlags::Leftover& flag : cross_flags.leftovers()) {
    report({Kind::unpaired_flag, flag.site}, [&] {
      const std::string receiver = flag.receiver ? name_of(*flag.receiver) : "some core";
      return Finding{fmt::format("{} is still set for {} when the kernel ends, and would release a later kernel's wait",
                                 flag_named(flag.id), receiver),
                     fmt::format("have {} call CrossCoreWaitFlag({}) as often as the flag is set", receiver, flag.id),
                     {{"sets it", {flag.site}}},
                     kernel.name,
                     name_of(flag.setter)};
    });
  }
}

std::string LaunchChecker::name_of(Rank core) const { return transfers.is_server(core) ? "HCCL" : names_of({core}); }

std::string LaunchChecker::names_of(const std::vector<Rank>& cores) const {
  constexpr size_t kMostListed = 4;
  const bool is_cube = cores.front() % kBlockRanks == 0;
  std::vector<std::string> numbers;
  for (const Rank core : std::span(cores).first(std::min(cores.size(), kMostListed))) {
    const uint32_t block = core / kBlockRanks;
    numbers.push_back(std::to_string(core % kBlockRanks == 0 ? block : block * vector_cores_ + core % kBlockRanks - 1));
  }
  if (cores.size() > kMostListed) numbers.push_back(fmt::format("{} more", cores.size() - kMostListed));
  const char* kind = kernel.family == isa::Family::ascend310p ? "AI Core" : is_cube ? "cube core" : "vector core";
  if (cores.size() == 1) return fmt::format("{} {}", kind, numbers.front());
  return fmt::format("{}s {} and {}", kind, fmt::join(numbers.begin(), numbers.end() - 1, ", "), numbers.back());
}

}  // namespace uncanny::check

// Most memory is only read, or is one core's alone. Two quick sieves leave the accesses that cores really share.
#include "check/launch/core_races.h"

#include <fmt/format.h>

#include "aicore/names.h"
#include "check/coverage.h"

namespace uncanny::check {
namespace {

struct Walker {
  const CoreLog* log;
  const Walk* walk;
};

struct Access : Walker {
  const View& view() const { return log->view(entry->view); }

  const Entry* entry;
  Time time;
};

// Replays accesses in an order that their signals allow, and keeps those of each byte that a later one could race with.
class Replay {
 public:
  explicit Replay(const LaunchChecker& launch) : launch_(launch) { cells_[0]; }

  void run(std::vector<Access>& accesses) {
    std::ranges::stable_sort(accesses, {}, [](const Access& access) { return access.view().depth(); });
    for (Access access : accesses) {
      const Pattern& pattern = access.entry->pattern;
      for (uint64_t repeat = pattern.stride == 0 ? pattern.times - 1 : 0; repeat < pattern.times; ++repeat) {
        access.time = access.entry->time_of(repeat);
        pattern.rows.moved(static_cast<int64_t>(repeat) * pattern.stride).for_each([&](Range piece) {
          const auto end = cut_at(piece.end);
          for (auto cell = cut_at(piece.begin); cell != end; ++cell) visit(cell, access);
        });
      }
    }
  }

 private:
  // Each reaches to the next.
  using Cells = std::map<uint64_t, std::array<std::vector<Access>, kDeeds>>;

  Cells::iterator cut_at(uint64_t address) {
    const auto cell = std::prev(cells_.upper_bound(address));
    return cell->first == address ? cell : cells_.emplace_hint(std::next(cell), address, cell->second);
  }

  void visit(Cells::iterator cell, const Access& access) {
    const Deed deed = access.walk->deed;
    for (size_t other = 0; other < kDeeds; ++other) {
      if (!conflict(deed, static_cast<Deed>(other))) continue;
      std::vector<Access>& earlier = cell->second[other];
      for (const Access& before : earlier) {
        if (before.log != access.log) judge(before, access, {cell->first, std::next(cell)->first});
      }
      if (deed == Deed::write) std::erase_if(earlier, [&](const Access& before) { return before.log != access.log; });
    }
    // Cores that signal each other are few, and the rest come one after another.
    constexpr size_t kMostSearched = 128;
    std::vector<Access>& alike = cell->second[index_of(deed)];
    const auto own = std::find_if(
        alike.end() - std::min(alike.size(), kMostSearched), alike.end(),
        [&](const Access& before) { return before.log == access.log && before.walk->pipe == access.walk->pipe; });
    if (own == alike.end()) {
      alike.push_back(access);
    } else if (own->time < access.time) {
      *own = access;
    }
  }

  void judge(const Access& first, const Access& second, Range range) const {
    const auto knows = [&](const View& view, Time time) { return view.knows(first.log->rank, first.walk->pipe, time); };
    if (knows(second.log->view(second.entry->fill_view), first.time)) return;
    if (first.log->signals_unseen && second.log->signals_unseen) return;
    if (first.walk->deed == Deed::write_back || second.walk->deed == Deed::write_back) {
      const bool is_first = first.walk->deed == Deed::write_back;
      return tell(Kind::lost_write, is_first ? first : second, is_first ? second : first, range,
                  "a scalar store dirties a whole cache line of 64 bytes, which may go back over what {} writes there",
                  "give each core whole lines of 64 bytes, or store with DataCopy or DataCopyPad");
    }
    if (launch_.signals.is_polled(range)) return;
    if (knows(second.view(), first.time)) {
      tell(Kind::stale_cache, second, first, range, "scalar code reads its cache, which was filled before {} wrote",
           "call DataCacheCleanAndInvalid after the synchronisation and before this read");
    } else if (first.entry->stored != 0 && knows(second.view(), first.entry->stored)) {
      tell(second.walk->deed == Deed::read ? Kind::stale_cache : Kind::lost_write, second, first, range,
           "what {} stored is still in its scalar cache",
           "call DataCacheCleanAndInvalid after the store and before the synchronisation");
    } else if (launch_.transfers.is_server(second.log->rank) || launch_.transfers.is_server(first.log->rank)) {
      const bool is_first = launch_.transfers.is_server(second.log->rank);
      const Access& server = is_first ? second : first;
      tell(
          Kind::core_race, is_first ? first : second, server, range,
          server.walk->deed == Deed::read ? "this writes global memory that {} sends, and nothing orders the two"
                                          : "this uses global memory that {} receives into, and nothing orders the two",
          "end the access before the Commit, with SyncAll or a flag from its pipe, or begin it after the round's Wait");
    } else if (first.walk->deed == Deed::read || second.walk->deed == Deed::read) {
      const bool is_first = first.walk->deed == Deed::read;
      tell(Kind::core_race, is_first ? first : second, is_first ? second : first, range,
           "this reads global memory that {} writes, and nothing orders the two",
           "put SyncAll between them, or a cross-core flag that is set from the pipe of the first");
    } else {
      tell(Kind::core_race, second, first, range,
           "this writes global memory that {} writes too, and nothing orders the two",
           "give each core bytes of its own (DataCopyPad stores part blocks), or put SyncAll between them");
    }
  }

  void tell(Kind kind, const Access& blamed, const Access& other, Range range, const char* message,
            const char* fix) const {
    report({kind, std::min(blamed.walk->site, other.walk->site), std::max(blamed.walk->site, other.walk->site)}, [&] {
      const auto place = [&](const Access& access) {
        if (launch_.transfers.is_server(access.log->rank))
          return Place{"HCCL's round is committed", {access.walk->site}};
        return Place{fmt::format("{} {} on {}", launch_.name_of(access.log->rank), verb_of(access.walk->deed),
                                 aicore::name_of(access.walk->pipe)),
                     {access.walk->site}};
      };
      return Finding{fmt::format(fmt::runtime(message), launch_.name_of(other.log->rank)),
                     fix,
                     {place(blamed), place(other)},
                     launch_.kernel.name,
                     launch_.name_of(blamed.log->rank),
                     aicore::name_of(blamed.walk->pipe),
                     describe_global(range, blamed.walk->allocation)};
    });
  }

  const LaunchChecker& launch_;
  Cells cells_;
};

// Those that touch a byte which two cores touch, and one of them writes. The accesses are in order of their cores.
std::vector<Access> contested(std::span<const Access> accesses) {
  const auto writes = [](const Access& access) { return access.walk->deed != Deed::read; };
  Grid grid;
  for (const Access& access : accesses) grid.fit(access.entry->pattern);
  Coverage written(grid);
  std::optional<Coverage> read, shared;
  if (!std::ranges::all_of(accesses, writes)) read.emplace(grid);
  for (auto first = accesses.begin(), end = first; first != accesses.end(); first = end) {
    for (; end != accesses.end() && end->log == first->log; ++end) {
      const Pattern& pattern = end->entry->pattern;
      if (!written.find(pattern) && !(read && writes(*end) && read->find(pattern))) continue;
      (shared ? *shared : shared.emplace(grid)).add(pattern);
    }
    for (const Access& access : std::span(first, end)) (writes(access) ? written : *read).add(access.entry->pattern);
  }
  std::vector<Access> kept;
  if (shared) {
    std::ranges::copy_if(accesses, std::back_inserter(kept),
                         [&](const Access& access) { return shared->find(access.entry->pattern).has_value(); });
  }
  return kept;
}

void examine(const LaunchChecker& launch, std::span<Walker> group) {
  const Walker& first = group.front();
  const auto is_alike = [&](const Walker& other) {
    return !conflict(first.walk->deed, other.walk->deed) && other.walk->deed == first.walk->deed;
  };
  if (std::ranges::all_of(group, is_alike)) return;
  if (std::ranges::all_of(group, [&](const Walker& other) { return other.log == first.log; })) return;

  std::ranges::sort(group, {}, [](const Walker& walker) { return std::pair(walker.log->rank, walker.walk); });
  std::vector<Access> accesses;
  for (const Walker& walker : group) {
    walker.log->for_each_entry(*walker.walk, [&](const Entry& entry) { accesses.push_back({walker, &entry, 0}); });
  }
  accesses = contested(accesses);
  if (!accesses.empty()) Replay(launch).run(accesses);
}

}  // namespace

void find_core_races(const LaunchChecker& launch, std::span<const CoreLog> logs) {
  if (logs.size() < 2) return;
  std::vector<uintptr_t> written;
  for (const CoreLog& log : logs) {
    for (const Walk& walk : log.walks) {
      const uintptr_t allocation = walk.allocation.begin;
      if (walk.deed != Deed::read && std::ranges::find(written, allocation) == written.end())
        written.push_back(allocation);
    }
  }
  std::vector<Walker> walkers;
  for (const CoreLog& log : logs) {
    for (const Walk& walk : log.walks) {
      if (walk.last_entry != kNoEntry && std::ranges::count(written, walk.allocation.begin) != 0)
        walkers.push_back({&log, &walk});
    }
  }
  std::ranges::sort(walkers, {}, [](const Walker& walker) { return walker.walk->hull.begin; });
  for (auto first = walkers.begin(), end = first; first != walkers.end(); first = end) {
    uint64_t reach = first->walk->hull.end;
    for (++end; end != walkers.end() && end->walk->hull.begin < reach; ++end)
      reach = std::max(reach, end->walk->hull.end);
    if (end - first > 1) examine(launch, {first, end});
  }
}

}  // namespace uncanny::check

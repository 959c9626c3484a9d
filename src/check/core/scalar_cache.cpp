#include "check/core/scalar_cache.h"

#include <fmt/format.h>

#include <bit>

namespace uncanny::check {
namespace {

constexpr uint64_t kLineBytes = ScalarCache::kLineBytes;

// A core that stores to more lines than this is writing data.
constexpr uint32_t kMostSignals = 4096;
constexpr size_t kMostUnseenLines = 64;

uint64_t line_of(uint64_t address) { return address / kLineBytes * kLineBytes; }
uint64_t bits_of(Range range) { return ~uint64_t{0} >> (kLineBytes - range.size()) << range.begin % kLineBytes; }

template <typename Visit>
void for_each_stretch(uint64_t line, uint64_t bits, const Visit& visit) {
  while (bits != 0) {
    const uint64_t begin = line + std::countr_zero(bits);
    const Range stretch{begin, begin + std::countr_one(bits >> std::countr_zero(bits))};
    visit(stretch);
    bits &= ~bits_of(stretch);
  }
}

}  // namespace

ScalarCache::Line& ScalarCache::fetch(Site site, uint64_t address) {
  if (lines_.empty()) lines_.resize(kLines);
  Line& line = slot_of(address);
  if (line.is_valid && line.address == line_of(address)) return line;
  evict(line);
  if (!line.is_listed) listed_.push_back(&line);
  line = {.address = line_of(address),
          .is_valid = true,
          .is_listed = true,
          .fill_view = walks_.view_index(),
          .filler = site};
  hull_.include({line.address, line.address + kLineBytes});
  std::erase(unseen_lines_, line.address);
  return line;
}

bool ScalarCache::read(Site site, Range range) {
  const bool misses =
      lines_.empty() || !slot_of(range.begin).is_valid || slot_of(range.begin).address != line_of(range.begin);
  Line& line = fetch(site, range.begin);
  const uint64_t bits = bits_of(range) & ~line.dirty;
  if ((bits & line.stale) != 0) {
    report(Kind::stale_cache, range, Pipe::s,
           {"scalar code reads its cache, which was filled before a copy wrote these bytes",
            "call DataCacheCleanAndInvalid once the copy has ended, and before this read",
            {{"S reads", {site}}, {"a copy wrote", {line.overwriter}}, {"S filled the line", {line.filler}}}});
  }
  const uint32_t view = walks_.view_index();
  if (std::exchange(line.logged_view, view) != view) line.logged = 0;
  if ((bits & ~line.logged) != 0) {
    line.logged |= bits;
    walks_.add(walks_.find(site, Pipe::s, Deed::read, range.begin), Rows::of(range),
               {context_.clocks.now(), view, line.fill_view});
  }
  return misses;
}

void ScalarCache::write(Site site, Range range, const uint8_t* old) {
  Line& line = fetch(site, range.begin);
  if (line.dirty == 0) {
    line.store_view = walks_.view_index();
    line.is_signal = signals_++ < kMostSignals;
    if (line.is_signal)
      context_.launch->signals.begin_write({line.address, line.address + kLineBytes}, old,
                                           {context_.rank, Pipe::s, site});
  }
  line.dirty |= bits_of(range);
  line.stale &= ~line.dirty;
  line.stored = context_.clocks.now();
  line.storer = site;
  if (line.stale != 0) {
    report(Kind::lost_write, range, Pipe::s,
           {"a scalar store dirties a cache line that was filled before a copy wrote to it, and will go back over that",
            "call DataCacheCleanAndInvalid once the copy has ended, and before this store",
            {{"S writes", {site}}, {"a copy wrote", {line.overwriter}}, {"S filled the line", {line.filler}}}});
  }
}

void ScalarCache::confirm(uint64_t address) { slot_of(address).fill_view = walks_.view_index(); }

void ScalarCache::evict(Line& line) {
  if (!std::exchange(line.is_valid, false) || line.dirty == 0) return;
  const Time now = context_.clocks.tick();
  const uint64_t first = line.address + std::countr_zero(line.dirty);
  for_each_stretch(line.address, line.dirty, [&](Range range) {
    walks_.add(walks_.find(line.storer, Pipe::s, Deed::write, first), Rows::of(range),
               {now, line.store_view, line.store_view, line.stored});
  });
  for_each_stretch(line.address, ~line.dirty, [&](Range range) {
    walks_.add(walks_.find(line.storer, Pipe::s, Deed::write_back, first), Rows::of(range),
               {now, line.fill_view, line.fill_view});
  });
  if (line.is_signal)
    context_.launch->signals.publish(line.address, context_.rank, now, walks_.told_by(Pipe::s, /*is_flag=*/false));
}

void ScalarCache::flush(const void* address) {
  if (address == nullptr) {
    idle_flushes_ += listed_.empty() ? 1 : 0;
    for (Line* line : listed_) {
      evict(*line);
      line->is_listed = false;
    }
    listed_.clear();
    hull_ = Range::none();
    return;
  }
  const uint64_t wanted = line_of(reinterpret_cast<uintptr_t>(address));
  if (!lines_.empty() && slot_of(wanted).address == wanted && slot_of(wanted).is_listed) return evict(slot_of(wanted));
  if (unseen_lines_.size() < kMostUnseenLines && std::ranges::count(unseen_lines_, wanted) == 0)
    unseen_lines_.push_back(wanted);
}

void ScalarCache::check_lines(const Act& act, Deed deed, const Rows& rows) {
  const Range hull = rows.hull().within(hull_);
  const auto visit = [&](Line& line) {
    const Range whole{line.address, line.address + kLineBytes};
    if (!line.is_valid || !whole.meets(hull)) return;
    for (auto shared = overlap(rows, Rows::of(whole)); shared;) {
      check_line(line, act, deed, *shared);
      shared = shared->end < whole.end ? overlap(rows, Rows::of({shared->end, whole.end})) : std::nullopt;
    }
  };
  if (hull.size() / kLineBytes > listed_.size()) {
    for (Line* line : listed_) visit(*line);
    return;
  }
  for (uint64_t address = line_of(hull.begin); address < hull.end; address += kLineBytes) visit(slot_of(address));
}

void ScalarCache::check_line(Line& line, const Act& act, Deed deed, Range range) {
  const std::vector<Place> places =
      line.dirty == 0 ? std::vector<Place>()
                      : std::vector<Place>{{fmt::format("{} {}", name_of(act.pipe), verb_of(deed)), {act.site}},
                                           {"S stored", {line.storer}}};
  const char* fix = "call DataCacheCleanAndInvalid after the store, and before this copy";
  if (deed == Deed::read) {
    if ((line.dirty & bits_of(range)) == 0) return;
    report(Kind::stale_cache, range, act.pipe,
           {"a copy reads global memory, but what scalar code stored there is still in its cache", fix, places});
  } else if (line.dirty != 0) {
    report(Kind::lost_write, range, act.pipe,
           {"a copy writes to a line that is dirty in the scalar cache, which will go back over it", fix, places});
  } else {
    line.stale |= bits_of(range);
    line.overwriter = act.site;
  }
}

void ScalarCache::report(Kind kind, Range range, Pipe pipe, Finding finding) const {
  context_.report({kind, finding.places[0].trace[0], finding.places[1].trace[0]}, [&] {
    finding.pipe = name_of(pipe);
    finding.buffer = describe_global(range, allocation_at(range.begin));
    return finding;
  });
}

bool ScalarCache::end_block() {
  const bool signals_unseen = !context_.shows_pointers && (!unseen_lines_.empty() || idle_flushes_ > 1);
  flush(nullptr);
  unseen_lines_.clear();
  idle_flushes_ = 0;
  signals_ = 0;
  return signals_unseen;
}

}  // namespace uncanny::check

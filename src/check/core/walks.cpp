#include "check/core/walks.h"

namespace uncanny::check {
namespace {

// A pipe's queue holds no more than this, so it has ended any earlier copy of one line.
constexpr uint64_t kMostInFlight = 64;

}  // namespace

void Walks::begin_block() {
  log_.rank = context_.rank;
  written_ = Range::none();
  view_ = View(context_.rank / kBlockRanks);
  logged_depth_ = 0;
  sent_.clear();
}

// The copy is of just the right size, and this log keeps its room.
void Walks::end_block(bool signals_unseen) {
  log_.signals_unseen = signals_unseen;
  if (!log_.entries.empty()) context_.launch->take(CoreLog(log_));
  log_.walks.clear();
  log_.entries.clear();
  log_.views.clear();
}

Walk& Walks::search(Site site, Pipe pipe, Deed deed, uint64_t address) {
  auto walk =
      std::ranges::find_if(log_.walks, [&](const Walk& other) { return suits(other, site, pipe, deed, address); });
  if (walk == log_.walks.end()) {
    const runtime::Allocation allocation = allocation_at(address);
    const bool is_fresh = context_.launch->unwritten.meets({allocation.begin, allocation.begin + allocation.bytes});
    walk = log_.walks.insert(walk, {site, pipe, deed, is_fresh, kNoEntry, 0, Range::none(), allocation});
  }
  hints_[hint_of(site, deed)] = walk - log_.walks.begin();
  return *walk;
}

void Walks::add_entry(Walk& walk, const Rows& rows, const When& when) {
  if (walk.last_entry != kNoEntry && log_.entries[walk.last_entry].pattern.times == 1)
    log_.entries[walk.last_entry].pattern.stride = 0;
  log_.entries.push_back({{rows}, when.time, 0, when.stored, walk.last_entry, when.view, when.fill_view});
  walk.last_entry = log_.entries.size() - 1;
}

// What scalar code did is for the model of its cache to judge.
void Walks::check_against(const Walk& other, const Act& act, const char* operand, Deed deed, const Rows& rows) {
  if (other.pipe == Pipe::s || !conflict(deed, other.deed)) return;
  const Time known = context_.clocks.known_to(act.pipe)[other.pipe];
  uint64_t left = kMostInFlight;
  for (uint32_t index = other.last_entry; index != kNoEntry; index = log_.entries[index].previous) {
    const Entry& entry = log_.entries[index];
    for (uint64_t repeat = entry.pattern.times; repeat-- > 0;) {
      const Time time = entry.time_of(repeat);
      if (time <= known || left-- == 0) return;
      if (time == act.time && other.pipe == act.pipe) continue;
      const auto shared = overlap(rows, entry.pattern.rows.moved(static_cast<int64_t>(repeat) * entry.pattern.stride));
      if (!shared) continue;
      return context_.conflict(act, operand, deed != Deed::read, {other.pipe, other.site, other.deed != Deed::read},
                               [&](Finding& finding) { finding.buffer = describe_global(*shared, other.allocation); });
    }
  }
}

void Walks::log_view() {
  log_.views.push_back(view_);
  logged_depth_ = view_.depth();
}

// Scalar reads and flushes have ended before anything later is issued.
View Walks::told_by(Pipe pipe, bool is_flag) {
  const Time now = context_.clocks.now();
  Clock clock = context_.clocks.known_to(pipe);
  if (is_flag || pipe == Pipe::s) clock.times[index_of(pipe)] = now;
  context_.clocks.tick();
  constexpr size_t kMostUnanswered = 32;
  if (sent_.size() == kMostUnanswered) sent_.erase(sent_.begin() + kMostUnanswered / 2);
  sent_.push_back({clock, is_flag && pipe >= Pipe::mte2 ? pipe : Pipe::s, now});
  return view_.with(context_.rank, {{now, clock[Pipe::mte2], clock[Pipe::mte3], clock[Pipe::fix]}});
}

void Walks::hear_echoes() {
  std::erase_if(sent_, [&](const Sent& signal) {
    const bool is_answered = view_.knows(context_.rank, signal.pipe, signal.time);
    if (is_answered) context_.clocks.acquire(Pipe::s, signal.told);
    return is_answered;
  });
}

}  // namespace uncanny::check

#include "check/launch/signals.h"

#include <cstring>
#include <ranges>

namespace uncanny::check {
namespace {

constexpr size_t kMostVersions = 16;
constexpr std::chrono::seconds kLongestUnflushed(1);

template <typename Map>
auto those_near(Map& signals, Range range) {
  const uint64_t first = range.begin - std::min(range.begin, Signals::kLongest);
  return std::ranges::subrange(signals.lower_bound(first), signals.lower_bound(range.end)) | std::views::values;
}

}  // namespace

void Signals::begin_write(Range range, const uint8_t* old, const Write& write) {
  const std::scoped_lock lock(mutex_);
  Signal& signal = signals_[range.begin];
  signal.range = {range.begin, std::max(signal.range.end, range.end)};
  if (signal.versions.size() >= kMostVersions && signal.versions.front().is_published) {
    signal.told_by_dropped.learn(signal.versions.front().told);
    signal.versions.erase(signal.versions.begin());
    ++signal.dropped;
  }
  signal.versions.push_back({write, false, 0, View(), {old, old + range.size()}});
  begin_ = std::min(begin_.load(), range.begin);
  end_ = std::max(end_.load(), range.end);
}

void Signals::publish(uint64_t address, Rank writer, Time time, const View& told) {
  const std::scoped_lock lock(mutex_);
  for (Version& version : signals_.at(address).versions) {
    if (version.writer != writer || std::exchange(version.is_published, true)) continue;
    version.time = time;
    version.told = told;
  }
}

Signals::Outcome Signals::read(Signal& signal, Range range, uint8_t* copy, Rank reader, View& view, bool is_poll) {
  const std::vector<Version>& versions = signal.versions;
  const auto seen = signal.learnt.find(reader);
  const uint64_t learnt = seen != signal.learnt.end() ? seen->second : 0;
  const auto is_known = [&](size_t index) {
    const Version& version = versions[index];
    return version.writer == reader || signal.dropped + index < learnt ||
           (version.is_published && view.knows(version.writer, version.pipe, version.time));
  };
  size_t next = versions.size();
  while (next != 0 && !is_known(next - 1)) --next;

  Outcome outcome = Outcome::nothing_new;
  // A core that reads back a counter, to which it was the last of several to add, has no need to poll.
  const bool counts = next > 1 && next == versions.size() && versions.back().writer == reader && versions.back().counts;
  if (signal.is_polled || counts || (is_poll && next != versions.size())) {
    signal.is_polled = true;
    if (learnt < signal.dropped) view.learn(signal.told_by_dropped);
    size_t index = std::max(learnt, signal.dropped) - signal.dropped;
    for (; index < versions.size() && (index < next || versions[index].is_published); ++index) {
      view.learn(versions[index].told);
      outcome = Outcome::learnt;
    }
    next = index;
    signal.learnt[reader] = signal.dropped + next;
  }
  if (next == versions.size()) return outcome;

  const std::vector<uint8_t>& old = versions[next].old;
  const Range shared = range.within({signal.range.begin, signal.range.begin + old.size()});
  if (copy != nullptr && !shared.is_empty()) {
    std::memcpy(copy + (shared.begin - range.begin), &old[shared.begin - signal.range.begin], shared.size());
  }
  return std::max(outcome, Outcome::put_off);
}

Signals::Outcome Signals::read(Range range, uint8_t* copy, Rank reader, View& view, bool is_poll) {
  const std::scoped_lock lock(mutex_);
  Outcome outcome = Outcome::nothing_new;
  for (Signal& signal : those_near(signals_, range)) {
    if (signal.range.meets(range)) outcome = std::max(outcome, read(signal, range, copy, reader, view, is_poll));
  }
  return outcome;
}

Site Signals::release_unflushed(Range range) {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  for (Signal& signal : those_near(signals_, range)) {
    const auto held = std::ranges::find(signal.versions, false, &Version::is_published);
    if (!signal.range.meets(range) || held == signal.versions.end()) continue;
    if (!held->first_missed) held->first_missed = now;
    if (now - *held->first_missed < kLongestUnflushed) continue;
    held->is_published = true;
    return held->site;
  }
  return nullptr;
}

bool Signals::is_polled(Range range) const {
  return std::ranges::any_of(those_near(signals_, range),
                             [&](const Signal& signal) { return signal.is_polled && signal.range.meets(range); });
}

}  // namespace uncanny::check

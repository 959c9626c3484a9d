// Keeps a core's log of global memory, and finds the races between its own pipes there.
#pragma once

#include "check/core/context.h"

namespace uncanny::check {

class Walks {
 public:
  explicit Walks(Context& context) : context_(context) {}

  void begin_block();
  void end_block(bool signals_unseen);

  // The reference lasts until the next call.
  Walk& find(Site site, Pipe pipe, Deed deed, uint64_t address) {
    const uint32_t index = hints_[hint_of(site, deed)];
    if (index < log_.walks.size() && suits(log_.walks[index], site, pipe, deed, address)) return log_.walks[index];
    return search(site, pipe, deed, address);
  }

  void check_order(const Act& act, const char* operand, Deed deed, const Rows& rows) {
    const Range hull = rows.hull();
    if (deed == Deed::read && !hull.meets(written_)) return;
    const Clock& known = context_.clocks.known_to(act.pipe);
    for (const Walk& other : log_.walks) {
      if (other.hull.meets(hull) && other.last_time > known[other.pipe]) check_against(other, act, operand, deed, rows);
    }
  }

  struct When {
    Time time;
    uint32_t view, fill_view;
    Time stored = 0;
  };
  When at(Time time) {
    const uint32_t index = view_index();
    return {time, index, index};
  }
  [[gnu::always_inline]] void add(Walk& walk, const Rows& rows, const When& when) {
    if (walk.last_entry == kNoEntry || !extend(log_.entries[walk.last_entry], rows, when)) add_entry(walk, rows, when);
    walk.hull.include(rows.hull());
    walk.last_time = when.time;
    if (walk.deed != Deed::read) written_.include(rows.hull());
  }

  View& view() { return view_; }
  uint32_t view_index() {
    if (view_.depth() != logged_depth_) [[unlikely]] {
      log_view();
    }
    return log_.views.size();
  }
  // What a signal from the pipe tells other cores. A flag waits for the pipe's own work, but a store does not.
  View told_by(Pipe pipe, bool is_flag);
  // After the view has grown. An answer to a signal tells the core's other pipes all that the signal told.
  void hear_echoes();

 private:
  struct Sent {
    Clock told;
    Pipe pipe;
    Time time;
  };

  static size_t hint_of(Site site, Deed deed) { return (reinterpret_cast<uintptr_t>(site) / 4 + index_of(deed)) % 256; }
  static bool suits(const Walk& walk, Site site, Pipe pipe, Deed deed, uint64_t address) {
    return walk.site == site && walk.deed == deed && walk.pipe == pipe &&
           address - walk.allocation.begin < walk.allocation.bytes;
  }

  [[gnu::always_inline]] static bool extend(Entry& entry, const Rows& rows, const When& when) {
    Pattern& pattern = entry.pattern;
    if (entry.view != when.view || entry.fill_view != when.fill_view) return false;
    if (pattern.times == 1) {
      pattern.stride = static_cast<int64_t>(rows.begin - pattern.rows.begin);
      entry.time_step = when.time - entry.first_time;
    }
    if (pattern.rows.moved(static_cast<int64_t>(pattern.times) * pattern.stride) != rows ||
        entry.time_of(pattern.times) != when.time) {
      return false;
    }
    ++pattern.times;
    entry.stored = when.stored;
    return true;
  }

  Walk& search(Site site, Pipe pipe, Deed deed, uint64_t address);
  void add_entry(Walk& walk, const Rows& rows, const When& when);
  void check_against(const Walk& other, const Act& act, const char* operand, Deed deed, const Rows& rows);
  void log_view();

  Context& context_;
  CoreLog log_;
  Range written_ = Range::none();
  View view_;
  uint32_t logged_depth_ = 0;
  std::vector<Sent> sent_;
  std::array<uint32_t, 256> hints_ = {};
};

}  // namespace uncanny::check

// Cores that order each other by polling global memory.
//
// A poll that succeeds at once looks just like a read that races. So the first read of another core's signal is given
// what it would have seen a moment earlier, as it may be on the chip. A poll then comes back, and a race does not.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "check/findings.h"
#include "check/launch/view.h"
#include "check/pattern.h"

namespace uncanny::check {

class Signals {
 public:
  static constexpr uint64_t kLongest = 512;

  struct Write {
    Rank writer;
    Pipe pipe;
    Site site;
    bool counts = false;  // it adds to integers
  };
  // Before a write that may be a signal. `old` is what it replaces.
  void begin_write(Range range, const uint8_t* old, const Write& write);
  // Once it has left the core, at `time`.
  void publish(uint64_t address, Rank writer, Time time, const View& told);

  bool may_hold(Range range) const { return range.meets({begin_.load(), end_.load()}); }

  enum class Outcome : uint8_t { nothing_new, put_off, learnt };
  // After the read, whose result is at `copy`.
  Outcome read(Range range, uint8_t* copy, Rank reader, View& view, bool is_poll);

  // The store that polls have long been missing, since it is still in its core's cache. They get its value from now on.
  Site release_unflushed(Range range);

  bool is_polled(Range range) const;

 private:
  struct Version : Write {
    bool is_published;
    Time time;
    View told;
    std::vector<uint8_t> old;
    std::optional<std::chrono::steady_clock::time_point> first_missed = {};
  };
  struct Signal {
    Range range;
    bool is_polled = false;
    uint64_t dropped = 0;  // versions before the first that is kept
    std::vector<Version> versions;
    View told_by_dropped;
    std::map<Rank, uint64_t> learnt;  // how many versions, by reader
  };

  static Outcome read(Signal& signal, Range range, uint8_t* copy, Rank reader, View& view, bool is_poll);

  std::atomic<uint64_t> begin_ = UINT64_MAX, end_ = 0;
  std::mutex mutex_;
  std::map<uint64_t, Signal> signals_;
};

}  // namespace uncanny::check

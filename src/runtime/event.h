#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/stream.h"

namespace uncanny::runtime {

// Marks a place in a stream. Each call refers to the latest record made before it, so an event can be recorded again,
// reset or destroyed while earlier waits are still queued. Waiting for an event with no record waits for nothing.
class Event {
 public:
  static constexpr const char* kKind = "event";
  struct Abilities {
    bool timed;
    bool resettable;
  };

  explicit Event(Abilities abilities) : abilities_(abilities) {}

  void record(const std::shared_ptr<Stream>& stream);
  void reset();

  // Holds back the stream's later tasks.
  void block(const std::shared_ptr<Stream>& stream);
  // For the waits that `block` makes from now on. Zero is no limit.
  static void limit_waits(std::chrono::seconds limit);
  void synchronize(Deadline deadline) const;

  bool has_happened() const;
  bool waits_have_ended() const;
  Clock::time_point time() const;

 private:
  struct Place {
    std::shared_ptr<Stream> stream;  // null if there is none
    Ticket ticket = 0;
  };
  // What a record's task leaves, unless it was skipped.
  struct Stamp {
    std::optional<Clock::time_point> time;
    std::unique_ptr<Marker> marker;  // on an accelerator, in place of the time
  };
  struct Record {
    // Only once the place is reached.
    const Marker* marker() const { return stamp ? stamp->marker.get() : nullptr; }
    bool has_happened() const;
    // The same, for the program to know.
    bool query() const;

    Place place;
    std::shared_ptr<const Stamp> stamp;
    Capture::Mark mark = {};  // in place of the others
  };

  Record latest() const;
  Record latest_uncaptured() const;

  const Abilities abilities_;
  mutable std::mutex mutex_;
  Record latest_;
  std::vector<Record> waits_;  // each with the stamp that it waits for
};

}  // namespace uncanny::runtime

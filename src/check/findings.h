// What the checkers find, and the log that takes it.
#pragma once

#include <atomic>
#include <compare>
#include <string>
#include <vector>

#include "aicore/loaded_code.h"
#include "check/kinds.h"

namespace uncanny::check {

using aicore::Site;
using aicore::Trace;

// A line of the user's code, and what it does in the fault.
struct Place {
  std::string role;
  Trace trace;
};

struct Finding {
  std::string message = {};
  std::string fix = {};
  std::vector<Place> places = {};  // the first is the line to blame
  std::string kernel = {};
  std::string core = {};
  std::string pipe = {};
  std::string buffer = {};
};

// Findings with one identity are repeats of each other.
struct Identity {
  auto operator<=>(const Identity&) const = default;

  Kind kind;
  const void* first;
  const void* second = nullptr;
};

// Counts the finding, and returns whether it is the first of its identity.
bool is_new(const Identity& identity);
void log_finding(const Identity& identity, const Finding& finding);

template <typename Describe>
[[gnu::cold, gnu::noinline]] void report(const Identity& identity, const Describe& describe) {
  if (is_new(identity)) log_finding(identity, describe());
}

// For an identity that a whole trace decides.
const void* fingerprint(const Trace& trace);

struct Tally {
  std::atomic<uint64_t> launches, tasks;
};
Tally& tally();

void open_log(const char* path);
// Logs the tally, and how often each finding was repeated.
void close_log();

}  // namespace uncanny::check

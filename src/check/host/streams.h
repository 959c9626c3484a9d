// Happens-before among streams and the host. The host's threads count as one, since their own locks cannot be seen.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "check/host/area.h"

namespace uncanny::check {

using runtime::Ticket;

// The other streams' tasks that events have put before a stream's next, by the stream's id.
using StreamClock = std::shared_ptr<const std::vector<std::pair<int, Ticket>>>;

struct Task {
  static constexpr uint64_t kNever = UINT64_MAX;

  bool is_pending() const { return awaited_at == kNever; }

  int stream, device;
  Ticket ticket;
  uint64_t serial;  // of its enqueuing, among all that the host does
  StreamClock clock;
  Trace trace;
  std::shared_ptr<Task> whole = nullptr;  // the run of a model that this is a branch of
  std::atomic<uint64_t> awaited_at = kNever;
  bool is_host_code = false;
  bool has_run = false, was_waited_for = false, has_reported_fault = false;
  std::string kernel = {};
  std::vector<Area> areas = {};
  size_t patterns = 0;
};

void note_enqueued(runtime::Stream& stream, Ticket ticket);
void note_begun(const runtime::Stream& stream, Ticket ticket);
void note_ended(const Error* error);

// Null if the host has awaited it, or long since moved on.
std::shared_ptr<Task> find_task(const runtime::Stream& stream, Ticket ticket);
// The one that this thread runs, or null.
Task* running_task();

// Whether a task of another stream, enqueued before the running one, has yet to run.
bool has_overtaken();

void note_area(Area area);
void note_kernel(const char* name, std::vector<Area> areas, bool has_failed);

void note_order(const runtime::Stream& waiter, const runtime::Stream& other, Ticket ticket);
void note_awaited(int stream, Ticket ticket);

// Reports the work on the area that the host has not waited for. `deed` is what the host does, as in "frees".
void check_host_access(const Area& area, const char* deed);

// The calls that have led here.
Trace host_trace();

}  // namespace uncanny::check

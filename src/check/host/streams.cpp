#include "check/host/streams.h"

#include <deque>
#include <map>

#include "check/host/poison.h"
#include "check/host/task_reports.h"
#include "runtime/per_process.h"
#include "runtime/per_thread.h"
#include "runtime/stream.h"

namespace uncanny::check {
namespace {

using namespace std::chrono_literals;

// A stream that is never synchronised is followed only so far back.
constexpr size_t kMostTasks = 4096;
constexpr size_t kMostPatterns = 1 << 19;

// A kernel that takes longer may be polling for the host.
constexpr auto kLongestWait = 2s;

struct Timeline {
  std::shared_ptr<Task> find(Ticket ticket) const {
    const auto found = std::ranges::lower_bound(tasks, ticket, {}, &Task::ticket);
    return found != tasks.end() && (*found)->ticket == ticket ? *found : nullptr;
  }
  void drop_first() {
    patterns -= tasks.front()->patterns;
    tasks.pop_front();
  }

  std::weak_ptr<runtime::Stream> stream;
  StreamClock clock;
  std::deque<std::shared_ptr<Task>> tasks;
  size_t patterns = 0;
  Ticket awaited = 0;
};

struct State {
  void mark_awaited(int stream, Ticket ticket);
  void prune();

  std::mutex mutex;
  std::map<int, Timeline> timelines;
  uint64_t serial = 0;
  uint64_t unrun = 0;
};

State& state() { return runtime::per_process<State>(); }

// Waiting for an event runs another stream's tasks inside one's own.
using Running = std::vector<std::shared_ptr<Task>>;

bool precedes(const Task& first, const Task& second) {
  if (first.awaited_at < second.serial) return true;
  return second.clock && std::ranges::any_of(*second.clock, [&](const auto& known) {
           return known.first == first.stream && known.second >= first.ticket;
         });
}

void State::mark_awaited(int stream, Ticket ticket) {
  const auto found = timelines.find(stream);
  if (found == timelines.end() || found->second.awaited >= ticket) return;
  Timeline& timeline = found->second;
  auto task = std::ranges::upper_bound(timeline.tasks, std::exchange(timeline.awaited, ticket), {}, &Task::ticket);
  for (; task != timeline.tasks.end() && (*task)->ticket <= ticket; ++task) (*task)->awaited_at = serial;
}

// A task that has yet to run may have been enqueued before the host's wait, and so still race with those.
void State::prune() {
  for (auto& [id, timeline] : timelines) {
    while (unrun == 0 && !timeline.tasks.empty() && !timeline.tasks.front()->is_pending()) timeline.drop_first();
  }
  std::erase_if(timelines,
                [](const auto& entry) { return entry.second.tasks.empty() && entry.second.stream.expired(); });
}

}  // namespace

Trace host_trace() {
  constexpr size_t kMostFrames = 16;
  return aicore::current_trace(kMostFrames);
}

void note_enqueued(runtime::Stream& stream, Ticket ticket) {
  const Running& running = runtime::per_thread<Running>();
  const bool is_branch = stream.context() == nullptr && !running.empty();
  const std::shared_ptr<Task> task(
      new Task{stream.id(), stream.device(), ticket, 0, nullptr, is_branch ? Trace() : host_trace()});
  if (is_branch) task->whole = running.back();
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  Timeline& timeline = all.timelines[stream.id()];
  if (timeline.tasks.empty()) timeline.stream = stream.weak_from_this();
  task->serial = ++all.serial;
  task->clock = timeline.clock;
  timeline.tasks.push_back(task);
  ++all.unrun;
  while ((timeline.tasks.size() > kMostTasks || timeline.patterns > kMostPatterns) && timeline.tasks.front()->has_run) {
    timeline.drop_first();
  }
}

std::shared_ptr<Task> find_task(const runtime::Stream& stream, Ticket ticket) {
  const std::scoped_lock lock(state().mutex);
  const auto found = state().timelines.find(stream.id());
  return found != state().timelines.end() ? found->second.find(ticket) : nullptr;
}

void note_begun(const runtime::Stream& stream, Ticket ticket) {
  runtime::per_thread<Running>().push_back(find_task(stream, ticket));
}

Task* running_task() {
  const Running& running = runtime::per_thread<Running>();
  if (running.empty()) return nullptr;
  return running.back()->whole ? running.back()->whole.get() : running.back().get();
}

bool has_overtaken() {
  const Task* own = running_task();
  const std::scoped_lock lock(state().mutex);
  return own != nullptr && state().unrun > 1 && std::ranges::any_of(state().timelines, [&](const auto& entry) {
           const auto first = std::ranges::partition_point(entry.second.tasks, &Task::has_run);
           return entry.first != own->stream && first != entry.second.tasks.end() && (*first)->serial < own->serial;
         });
}

void note_area(Area area) {
  if (area.deed != Deed::read) note_used(area.hull);
  const std::scoped_lock lock(state().mutex);
  running_task()->areas.push_back(std::move(area));
}

void note_kernel(const char* name, std::vector<Area> areas, bool has_failed) {
  for (const Area& area : areas) note_used(area.hull);
  Task* task = running_task();
  if (task == nullptr) return;
  const std::scoped_lock lock(state().mutex);
  task->kernel = name;
  task->has_reported_fault |= has_failed;
  std::ranges::move(areas, std::back_inserter(task->areas));
}

void note_ended(const Error* error) {
  auto& running = runtime::per_thread<Running>();
  const std::shared_ptr<Task> task = std::move(running.back());
  running.pop_back();
  if (error != nullptr && !task->has_reported_fault && !task->whole) report_failed_task(*task, *error);
  // The library's own memory belongs to no device, and kernels order their uses of HCCL's windows themselves.
  std::erase_if(task->areas, [](const Area& area) { return allocation_at(area.hull.begin).is_internal; });
  if (!task->areas.empty()) check_devices(*task);

  State& all = state();
  const std::scoped_lock lock(all.mutex);
  for (const Area& area : task->areas) task->patterns += area.patterns.size();
  all.timelines.at(task->stream).patterns += task->patterns;
  task->has_run = true;
  --all.unrun;
  if (task->areas.empty()) return;
  if (task->kernel.empty()) ++tally().tasks;
  for (const auto& [id, timeline] : all.timelines) {
    if (id == task->stream) continue;
    // Once one is ordered, so are all before it.
    for (auto other = timeline.tasks.rbegin(); other != timeline.tasks.rend() && !precedes(**other, *task); ++other) {
      if (!(*other)->has_run) continue;
      const bool is_later = (*other)->serial > task->serial;
      const Task& first = is_later ? *task : **other;
      const Task& second = is_later ? **other : *task;
      if (const auto clash = find_clash(first.areas, second.areas)) report_stream_race(first, second, *clash);
    }
  }
}

void note_order(const runtime::Stream& waiter, const runtime::Stream& other, Ticket ticket) {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  const auto source = all.timelines.find(other.id());
  if (source == all.timelines.end() || source->second.awaited >= ticket) return;
  Timeline& timeline = all.timelines[waiter.id()];
  timeline.stream = std::const_pointer_cast<runtime::Stream>(waiter.shared_from_this());
  std::map<int, Ticket> known = {{other.id(), ticket}};
  const std::shared_ptr<Task> record = source->second.find(ticket);
  for (const StreamClock& clock : {timeline.clock, record ? record->clock : source->second.clock}) {
    for (const auto& [id, last] : clock ? std::span(*clock) : std::span<const std::pair<int, Ticket>>()) {
      if (all.timelines.contains(id)) known[id] = std::max(known[id], last);
    }
  }
  timeline.clock = std::make_shared<std::vector<std::pair<int, Ticket>>>(known.begin(), known.end());
}

void note_awaited(int stream, Ticket ticket) {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.timelines.find(stream);
  if (found == all.timelines.end() || found->second.awaited >= ticket) return;
  const std::shared_ptr<Task> last = found->second.find(ticket);
  ++all.serial;
  all.mark_awaited(stream, ticket);
  if (const StreamClock clock = last ? last->clock : found->second.clock) {
    for (const auto& [id, known] : *clock) all.mark_awaited(id, known);
  }
  all.prune();
}

// What a kernel uses is known only once it has run.
void check_host_access(const Area& area, const char* deed) {
  State& all = state();
  std::vector<std::pair<std::shared_ptr<runtime::Stream>, Ticket>> unrun;
  std::unique_lock lock(all.mutex);
  for (const auto& [id, timeline] : all.timelines) {
    if (timeline.tasks.empty() || timeline.tasks.back()->has_run) continue;
    if (!std::exchange(timeline.tasks.back()->was_waited_for, true))
      unrun.emplace_back(timeline.stream.lock(), timeline.tasks.back()->ticket);
  }
  lock.unlock();
  const runtime::Deadline deadline = runtime::Clock::now() + kLongestWait;
  for (const auto& [stream, ticket] : unrun) {
    if (stream) stream->wait(ticket, deadline);
  }
  unrun.clear();

  lock.lock();
  for (const auto& [id, timeline] : all.timelines) {
    for (auto task = timeline.tasks.rbegin(); task != timeline.tasks.rend() && (*task)->is_pending(); ++task) {
      if (!(*task)->has_run) continue;
      if (const auto clash = find_clash((*task)->areas, {&area, 1}))
        return report_pending(**task, *clash, area.user, deed);
    }
  }
}

}  // namespace uncanny::check

#include "check/host/task_reports.h"

#include "runtime/peers.h"

namespace uncanny::check {
namespace {

std::string user_of(const Task& task, const Area& area) {
  return area.user != nullptr ? area.user : "kernel " + task.kernel;
}

Place place_of(const Task& task, const Area& area) {
  return {fmt::format("{} {} {} on stream {}", user_of(task, area), verb_of(area.deed),
                      area.name != nullptr ? area.name : "it", task.stream),
          task.trace};
}

void add_kernel_line(Finding& finding, const Task& task, const Area& area) {
  if (area.site == nullptr) return;
  finding.places.push_back({fmt::format("where {} {} it", user_of(task, area), verb_of(area.deed)), {area.site}});
  if (finding.kernel.empty()) finding.kernel = task.kernel;
}

std::string describe(Range range) { return describe_global(range, allocation_at(range.begin)); }

}  // namespace

void report_stream_race(const Task& first, const Task& second, const Clash& clash) {
  report({Kind::stream_race, fingerprint(second.trace), fingerprint(first.trace)}, [&] {
    Finding finding{.message = fmt::format("{} {} memory that {} {} on another stream, and nothing orders the two",
                                           user_of(second, *clash.second), verb_of(clash.second->deed),
                                           user_of(first, *clash.first), verb_of(clash.first->deed)),
                    .fix =
                        "call aclrtRecordEvent after the first and aclrtStreamWaitEvent before the second, or "
                        "synchronise between them",
                    .places = {place_of(second, *clash.second), place_of(first, *clash.first)},
                    .buffer = describe(clash.range)};
    add_kernel_line(finding, second, *clash.second);
    add_kernel_line(finding, first, *clash.first);
    return finding;
  });
}

void report_pending(const Task& task, const Clash& clash, const char* user, const char* deed) {
  const Trace trace = host_trace();
  report({Kind::pending_memory, fingerprint(trace), fingerprint(task.trace)}, [&] {
    Finding finding{.message = fmt::format("{} {} memory that {} {}, and the host has not waited for that", user, deed,
                                           user_of(task, *clash.first), verb_of(clash.first->deed)),
                    .fix = "call aclrtSynchronizeStream first",
                    .places = {{fmt::format("{} it", deed), trace}, place_of(task, *clash.first)},
                    .buffer = describe(clash.range)};
    add_kernel_line(finding, task, *clash.first);
    return finding;
  });
}

void report_failed_task(const Task& task, const Error& error) {
  report({Kind::device_fault, fingerprint(task.trace)}, [&] {
    return Finding{.message = error.what(), .places = {{fmt::format("gave it to stream {}", task.stream), task.trace}}};
  });
}

void check_devices(const Task& task) {
  for (const Area& area : task.areas) {
    const runtime::Allocation allocation = allocation_at(area.hull.begin);
    if (allocation.device == runtime::kHost || runtime::are_peers(allocation.device, task.device)) continue;
    report({Kind::wrong_context, fingerprint(task.trace)}, [&] {
      Finding finding{
          .message = fmt::format("{} runs on device {}, but {} memory of device {}", user_of(task, area), task.device,
                                 verb_of(area.deed), allocation.device),
          .fix = "allocate it after aclrtSetDevice of the stream's device, or call aclrtDeviceEnablePeerAccess",
          .places = {place_of(task, area)},
          .buffer = describe_global(area.hull, allocation)};
      add_kernel_line(finding, task, area);
      return finding;
    });
  }
}

}  // namespace uncanny::check

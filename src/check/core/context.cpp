#include "check/core/context.h"

#include <fmt/format.h>

namespace uncanny::check {

Finding Context::completed(Finding finding) const {
  constexpr size_t kMostFrames = 64;
  finding.kernel = launch->kernel.name;
  finding.core = launch->name_of(rank);
  const Trace calls = aicore::current_trace(kMostFrames);
  Trace& blamed = finding.places.front().trace;
  if (const auto own = std::ranges::find(calls, blamed.front()); own != calls.end()) blamed.assign(own, calls.end());
  return finding;
}

Finding Context::describe_race(const Act& act, const char* operand, bool writes, Earlier earlier) {
  const char* from = name_of(earlier.pipe);
  const char* to = name_of(act.pipe);
  const auto verb = [](bool is_write) { return is_write ? "write" : "read"; };
  return {
      .message = fmt::format("{} after {}: {} {}s {} while {} may still be {} it", verb(writes), verb(earlier.writes),
                             act.name, verb(writes), operand, from, earlier.writes ? "writing" : "reading"),
      .fix = earlier.pipe == act.pipe
                 ? fmt::format("put PipeBarrier<PIPE_{}>() between them", to)
                 : fmt::format("put SetFlag<HardEvent::{0}_{1}> after the {2}, and its WaitFlag before this {3}", from,
                               to, verb(earlier.writes), verb(writes)),
      .places = {{fmt::format("{} {}s", to, verb(writes)), {act.site}},
                 {fmt::format("{} {}s earlier", from, verb(earlier.writes)), {earlier.site}}},
      .pipe = to};
}

}  // namespace uncanny::check

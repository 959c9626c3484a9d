#include "check/host/leaks.h"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <unordered_map>

#include "check/host/streams.h"
#include "runtime/per_process.h"

namespace uncanny::check {
namespace {

struct Held {
  const char* kind;
  size_t bytes;
  Trace trace;
};

struct State {
  std::mutex mutex;
  std::unordered_map<const void*, Held> held;
  bool cleans_up = false;
};

State& state() { return runtime::per_process<State>(); }

// torch_npu keeps pools of memory, streams and events to the end, and its users can do nothing about them.
bool is_pooled(const Trace& trace) {
  return std::ranges::any_of(trace, [](Site site) {
    Dl_info place;
    return dladdr(site, &place) != 0 && std::string_view(place.dli_fname).ends_with("/libtorch_npu.so");
  });
}

}  // namespace

void note_created(const char* kind, const void* handle, size_t bytes) {
  Held held{kind, bytes, host_trace()};
  const std::scoped_lock lock(state().mutex);
  state().held.insert_or_assign(handle, std::move(held));
}

bool note_destroyed(const void* handle) {
  const std::scoped_lock lock(state().mutex);
  return state().held.erase(handle) != 0;
}

void expect_no_leaks() {
  const std::scoped_lock lock(state().mutex);
  state().cleans_up = true;
}

void report_leaks() {
  const std::scoped_lock lock(state().mutex);
  if (!state().cleans_up) return;
  // In order of their addresses, so that the report is the same from run to run.
  const std::map<const void*, Held> leaked(state().held.begin(), state().held.end());
  for (const auto& [handle, held] : leaked) {
    if (is_pooled(held.trace)) continue;
    report({Kind::leak, fingerprint(held.trace)}, [&] {
      return Finding{.message = held.bytes != 0 ? fmt::format("{} bytes of {} are never freed", held.bytes, held.kind)
                                                : fmt::format("{} is never destroyed", held.kind),
                     .fix = "give it back before the device is reset",
                     .places = {{"made it", held.trace}}};
    });
  }
}

}  // namespace uncanny::check

#include "check/launch/log.h"

#include <fmt/format.h>

#include "base/error.h"

namespace uncanny::check {

runtime::Allocation allocation_at(uint64_t address) {
  try {
    if (const auto found = runtime::check_range(reinterpret_cast<const void*>(address), 1, "operand")) return *found;
  } catch (const Error&) {
    return {.begin = address, .requested_bytes = 0, .bytes = 1, .device = runtime::kHost};  // it has just been freed
  }
  // A kernel's constants, or on the CPU-debug route any memory of the host.
  constexpr uint64_t kStretch = uint64_t{1} << 24;
  return {.begin = address / kStretch * kStretch, .requested_bytes = 0, .bytes = kStretch, .device = runtime::kHost};
}

std::string describe_global(Range range, const runtime::Allocation& allocation) {
  if (allocation.requested_bytes == 0) return fmt::format("{} bytes at {:#x}", range.size(), range.begin);
  return fmt::format("bytes {} to {} of the {}allocation of {} bytes", range.begin - allocation.begin,
                     range.end - 1 - allocation.begin, allocation.device == runtime::kHost ? "pinned " : "",
                     allocation.requested_bytes);
}

}  // namespace uncanny::check

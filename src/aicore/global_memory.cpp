#include "aicore/global_memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "aicore/loaded_code.h"
#include "runtime/memory.h"

namespace uncanny::aicore {
namespace {

// No process has memory at the lowest addresses, where a null pointer with an offset points.
constexpr uintptr_t kNullBytes = 1 << 20;

// A few tensors of this size pass the share of the last cache that most CPUs give a process.
constexpr uint64_t kOutgrowsCacheBytes = 16 << 20;

}  // namespace

void GlobalMemory::refresh(bool host_is_global) {
  const uint64_t epoch = runtime::allocation_epoch();
  if (epoch == epoch_ && host_is_global == host_is_global_) return;
  epoch_ = epoch;
  host_is_global_ = host_is_global;
  known_ = {};
  trails_.fill({});
  load_forecasts_.fill({});
  drop_store_forecasts();
}

Window GlobalMemory::find_window(uintptr_t address, bool writes) {
  for (const Window& window : known_) {
    if (window.covers(address, 1)) return window;
  }
  if (runtime::is_device_address(address)) {
    const auto allocation = runtime::find_device_allocation(address);
    if (!allocation) return {};
    return known_[next_known_++ % known_.size()] = {allocation->begin, allocation->bytes};
  }
  if (host_is_global_ && address >= kNullBytes) return {address, uint64_t{1} << 32};
  // A kernel's constants are in global memory on the device.
  const Segment segment = segment_at(address);
  return writes || segment.writable ? Window{} : Window{segment.begin, segment.bytes};
}

Trail& GlobalMemory::add_trail(Site site, Window window) {
  Trail* home = home_of(site);
  std::shift_right(home, home + kProbes, 1);
  return *home = {.site = site, .window = window, .outgrows_cache = window.bytes >= kOutgrowsCacheBytes};
}

bool GlobalMemory::admit(Site site, uintptr_t address, uint64_t bytes, bool writes) {
  if (find(site, address, bytes) != nullptr) return true;
  const Window window = find_window(address, writes);
  if (!window.covers(address, bytes)) return false;
  add_trail(site, window);
  return true;
}

uint64_t GlobalMemory::fingerprint() const {
  uint64_t sum = 0;
  for (const Trail& trail : trails_) sum += trail.last;
  for (const Forecast& forecast : load_forecasts_) sum += forecast.next;
  return sum;
}

std::string describe_stray_access(uintptr_t address, uint64_t bytes) {
  if (address < kNullBytes) return fmt::format("{:#x}, a null pointer", address);
  if (!runtime::is_device_address(address)) return fmt::format("{:#x}, which is not device memory", address);
  const auto below = runtime::device_allocation_below(address);
  if (!below) return fmt::format("{:#x}, which is in no allocation: it was freed, or lies before one", address);
  const uint64_t offset = address - below->begin;
  const std::string allocation = fmt::format("the allocation of {} bytes ({} with padding) at {:#x}",
                                             below->requested_bytes, below->bytes, below->begin);
  if (offset < below->bytes) {
    return fmt::format("offset {} of {}, which overruns it by {} bytes", offset, allocation,
                       offset + bytes - below->bytes);
  }
  return fmt::format("{:#x}, which is in no allocation: it was freed, or is {} bytes past the end of {}", address,
                     offset - below->bytes, allocation);
}

}  // namespace uncanny::aicore

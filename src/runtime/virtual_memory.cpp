// On the host, physical memory is a set of anonymous pages that move between their mapping and a home of their own.
// Shared memory would allow two mappings at once, but most systems deny it huge pages.
#include "runtime/virtual_memory.h"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <vector>

#include "runtime/memory_state.h"

namespace uncanny::runtime {
namespace {

constexpr Status kInvalid = Status::rt_invalid_parameter;

struct Physical {
  int device;
  size_t bytes;
  uintptr_t home = 0;
  Accelerator::Pages pages = 0;  // in place of a home
  bool is_mapped = false;
  bool has_contents = false;
  bool is_freed = false;
};

struct Reservation {
  size_t bytes;
  std::map<uintptr_t, Handle> mappings = {};
};

// Guarded by the memory's mutex, and like it never destroyed.
struct Tables {
  std::map<Handle, Physical> physicals;
  std::map<uintptr_t, Reservation> reservations;
};

Tables& tables() {
  static auto* instance = new Tables;
  return *instance;
}

size_t whole_granules(size_t bytes) {
  require(bytes > 0, Status::invalid_parameter, "the size is 0");
  require(bytes <= PTRDIFF_MAX, Status::rt_out_of_memory, "{} bytes exceed any memory", bytes);
  return (bytes + kGranularity - 1) / kGranularity * kGranularity;
}

uintptr_t take_span(size_t bytes) {
  const std::optional<uintptr_t> span = memory().device.take_span(bytes);
  if (!span) fail(Status::rt_out_of_memory, "the host cannot reserve {} more bytes of addresses", bytes);
  return *span;
}

Physical& physical_of(Handle handle) {
  const auto found = tables().physicals.find(handle);
  require(found != tables().physicals.end() && !found->second.is_freed, Status::rt_invalid_handle,
          "{} is no physical memory of this process; was it freed?", handle);
  return found->second;
}

auto& reservation_holding(uintptr_t address) {
  const auto above = tables().reservations.upper_bound(address);
  if (above != tables().reservations.begin()) {
    auto& below = *std::prev(above);
    if (address - below.first < below.second.bytes) return below;
  }
  fail(kInvalid, "{:#x} is not in a range from aclrtReserveMemAddress", address);
}

void discard(Handle handle) {
  const Physical physical = tables().physicals.extract(handle).mapped();
  if (Accelerator* gpu = memory().accelerator) {
    gpu->destroy_pages(physical.pages);
  } else {
    memory().device.give_back_span(physical.home, physical.bytes);
  }
  memory().bytes_in_use.at(physical.device) -= physical.bytes;
}

// The source stays accessible, so a task that still uses it cannot crash.
void move_pages(uintptr_t from, uintptr_t to, size_t bytes) {
  constexpr int kKeepSource = 4;  // MREMAP_DONTUNMAP, which came with Linux 5.7
  auto* source = reinterpret_cast<void*>(from);
  auto* target = reinterpret_cast<void*>(to);
  if (mremap(source, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | kKeepSource, target) != MAP_FAILED) return;
  // A failed move may have unmapped the target.
  const bool is_restored = mmap(target, bytes, PROT_READ | PROT_WRITE,
                                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
  require(is_restored, Status::rt_out_of_memory, "the host cannot map {} bytes", bytes);
  madvise(target, bytes, MADV_HUGEPAGE);
  std::memcpy(target, source, bytes);
  madvise(source, bytes, MADV_DONTNEED);
}

void publish(uintptr_t begin, const Reservation& reservation) {
  std::vector<Allocation> runs;
  for (const auto& [address, handle] : reservation.mappings) {
    const Physical& physical = tables().physicals.at(handle);
    if (runs.empty() || runs.back().begin + runs.back().bytes != address)
      runs.push_back({address, 0, 0, physical.device});
    runs.back().requested_bytes = runs.back().bytes += physical.bytes;
  }
  memory().device.set_mapped(begin, reservation.bytes, runs);
  advance_epoch();
}

}  // namespace

void* reserve_addresses(size_t bytes) {
  bytes = whole_granules(bytes);
  const std::scoped_lock lock(memory().mutex);
  const uintptr_t begin = take_span(bytes);
  tables().reservations.emplace(begin, Reservation{bytes});
  return reinterpret_cast<void*>(begin);
}

void release_addresses(void* begin) {
  const std::scoped_lock lock(memory().mutex);
  const auto address = reinterpret_cast<uintptr_t>(begin);
  const auto& [start, reservation] = reservation_holding(address);
  require(start == address, kInvalid, "{:#x} is inside the range at {:#x}, not its start", address, start);
  require(reservation.mappings.empty(), kInvalid, "the range still has {} mappings", reservation.mappings.size());
  memory().device.give_back_span(address, reservation.bytes);
  tables().reservations.erase(address);
}

Handle allocate_physical(int device, size_t bytes) {
  const size_t padded = whole_granules(bytes);
  const std::scoped_lock lock(memory().mutex);
  memory().check_room(device, bytes, padded);
  const Handle handle = new_handle();
  Physical physical{device, padded};
  if (Accelerator* gpu = memory().accelerator) {
    physical.pages = gpu->create_pages(padded);
    if (physical.pages == 0) memory().refuse_for_lack_of_room(bytes);
  } else {
    physical.home = take_span(padded);
  }
  tables().physicals.emplace(handle, physical);
  memory().bytes_in_use.at(device) += padded;
  return handle;
}

void free_physical(Handle handle) {
  const std::scoped_lock lock(memory().mutex);
  Physical& physical = physical_of(handle);
  physical.is_freed = true;
  if (!physical.is_mapped) discard(handle);
}

void map_physical(void* begin, size_t bytes, Handle handle) {
  const std::scoped_lock lock(memory().mutex);
  const auto address = reinterpret_cast<uintptr_t>(begin);
  auto& [start, reservation] = reservation_holding(address);
  Physical& physical = physical_of(handle);
  require(address % kGranularity == 0, kInvalid, "{:#x} is not a multiple of the granularity, {}", address,
          kGranularity);
  require(bytes <= physical.bytes, kInvalid, "size is {}, but the memory has only {} bytes", bytes, physical.bytes);
  require(whole_granules(bytes) == physical.bytes, Status::rt_unsupported,
          "mapping a part of the memory is not implemented");
  require(!physical.is_mapped, Status::rt_unsupported, "mapping memory at two places at once is not implemented");
  require(address - start + physical.bytes <= reservation.bytes, kInvalid,
          "{} bytes at offset {} overrun the reserved range of {}", bytes, address - start, reservation.bytes);
  if (const auto next = reservation.mappings.lower_bound(address + physical.bytes);
      next != reservation.mappings.begin()) {
    const auto& [other, owner] = *std::prev(next);
    require(other + tables().physicals.at(owner).bytes <= address, kInvalid, "it overlaps the mapping at {:#x}", other);
  }

  if (Accelerator* gpu = memory().accelerator) {
    gpu->map(address, physical.bytes, physical.pages);
  } else {
    if (physical.has_contents) move_pages(physical.home, address, physical.bytes);
    madvise(begin, physical.bytes, MADV_HUGEPAGE);
  }
  physical.is_mapped = physical.has_contents = true;
  reservation.mappings.emplace(address, handle);
  publish(start, reservation);
}

void unmap_physical(void* begin) {
  const std::scoped_lock lock(memory().mutex);
  const auto address = reinterpret_cast<uintptr_t>(begin);
  auto& [start, reservation] = reservation_holding(address);
  require(reservation.mappings.contains(address), kInvalid, "no mapping begins at {:#x}", address);
  const Handle handle = reservation.mappings.extract(address).mapped();
  publish(start, reservation);

  Physical& physical = tables().physicals.at(handle);
  physical.is_mapped = false;
  if (Accelerator* gpu = memory().accelerator) {
    gpu->unmap(address, physical.bytes);
  } else if (physical.is_freed) {
    madvise(begin, physical.bytes, MADV_DONTNEED);
  } else {
    move_pages(address, physical.home, physical.bytes);
  }
  if (physical.is_freed) discard(handle);
}

}  // namespace uncanny::runtime

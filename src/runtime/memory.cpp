#include "runtime/memory.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>

#include "base/chip.h"
#include "base/error.h"
#include "runtime/ipc.h"
#include "runtime/memory_state.h"

namespace uncanny::runtime {
namespace {

std::atomic<uint64_t> epoch{0};
std::atomic<uint64_t> device_allocations_made{0};

// The allocations that a thread has lately looked up.
struct Recent {
  uint64_t epoch;
  uint32_t next;
  std::array<Allocation, 8> allocations;
};
thread_local constinit Recent recent{};

std::optional<Allocation> holding(const Heap& heap, uintptr_t address) {
  const std::optional<Allocation> below = heap.at_or_below(address);
  return below && address - below->begin < below->bytes ? below : std::nullopt;
}

const char* kind_of(uintptr_t address) {
  if (memory().device.contains(address)) return "device memory";
  return memory().pinned.contains(address) ? "pinned host memory" : "ordinary host memory";
}

Allocation release(Heap& heap, const char* kind, void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  require(heap.contains(address), Status::rt_invalid_parameter, "{:#x} is {}, not {}", address, kind_of(address), kind);
  const std::optional<Allocation> allocation = holding(heap, address);
  if (!allocation) fail(Status::rt_invalid_parameter, "{:#x} is not allocated; was it freed already?", address);
  require(allocation->begin == address, Status::rt_invalid_parameter,
          "{:#x} is {} bytes into the allocation at {:#x}, not its start", address, address - allocation->begin,
          allocation->begin);
  require(!heap.is_mapped(address), Status::rt_invalid_parameter,
          "{:#x} is from aclrtMapMem or aclrtIpcMemImportByKey; see aclrtUnmapMem and aclrtIpcMemClose", address);
  close_exports_of(address);
  heap.free(address);
  advance_epoch();
  return *allocation;
}

[[gnu::noinline]] std::optional<Allocation> look_up(uintptr_t address, size_t bytes, const char* role) {
  const Heap& heap = is_device_address(address) ? memory().device : memory().pinned;
  if (!heap.contains(address)) return std::nullopt;

  const std::scoped_lock lock(memory().mutex);
  const std::optional<Allocation> allocation = holding(heap, address);
  if (!allocation) {
    fail(Status::rt_invalid_parameter, "the {} {:#x} is {} that is not allocated; was it freed?", role, address,
         kind_of(address));
  }
  const size_t offset = address - allocation->begin;
  require(bytes <= allocation->bytes - offset, Status::rt_invalid_parameter,
          "the {} overruns its allocation: {} bytes at offset {} of the {} bytes at {:#x}", role, bytes, offset,
          allocation->requested_bytes, allocation->begin);
  if (const uint64_t now = allocation_epoch(); recent.epoch != now) recent = {now, 0, {}};
  return recent.allocations[recent.next++ % recent.allocations.size()] = *allocation;
}

void* allocate(int device, size_t bytes, size_t padding, bool is_internal) {
  require(bytes > 0, Status::invalid_parameter, "cannot allocate 0 bytes");
  const size_t padded = (bytes + 31) / 32 * 32 + padding;

  const std::scoped_lock lock(memory().mutex);
  memory().check_room(device, bytes, padded);
  const auto allocation = memory().device.allocate({0, bytes, padded, device, is_internal});
  if (!allocation) memory().refuse_for_lack_of_room(bytes);
  memory().bytes_in_use.at(device) += padded;
  ++device_allocations_made;
  return reinterpret_cast<void*>(allocation->begin);
}

}  // namespace

// Never destroyed: static destructors free memory too.
Memory& memory() {
  static Memory& instance = *[] {
    auto* created = new Memory;
    const auto unlock = [] { memory().mutex.unlock(); };
    pthread_atfork([] { memory().mutex.lock(); }, unlock, unlock);
    return created;
  }();
  return instance;
}

void Memory::check_room(int device_id, size_t bytes, size_t padded) const {
  const size_t capacity = current_chip().memory_bytes;
  const size_t room = capacity - bytes_in_use.at(device_id);
  require(bytes <= capacity && padded <= room, Status::rt_out_of_memory,
          "cannot allocate {} bytes: device {} has {} of its {} bytes free", bytes, device_id, room, capacity);
}

void Memory::refuse_for_lack_of_room(size_t bytes) const {
  if (accelerator == nullptr)
    fail(Status::rt_out_of_memory, "the host cannot map {} more bytes of device memory", bytes);
  fail(Status::rt_out_of_memory, "cannot allocate {} bytes: the GPU has {} free", bytes, accelerator->free_bytes());
}

void advance_epoch() { epoch.fetch_add(1, std::memory_order_release); }

void* allocate_device(int device, size_t bytes, size_t padding) { return allocate(device, bytes, padding, false); }

void* allocate_internal(size_t bytes) { return allocate(0, bytes, 0, true); }

void free_device(void* pointer) {
  const std::scoped_lock lock(memory().mutex);
  const Allocation freed = release(memory().device, "device memory", pointer);
  memory().bytes_in_use.at(freed.device) -= freed.bytes;
}

size_t device_bytes_free(int device) {
  const std::scoped_lock lock(memory().mutex);
  const size_t room = current_chip().memory_bytes - memory().bytes_in_use.at(device);
  return memory().accelerator != nullptr ? std::min(room, memory().accelerator->free_bytes()) : room;
}

void* allocate_host(size_t bytes) {
  require(bytes > 0, Status::invalid_parameter, "cannot allocate 0 bytes");
  const std::scoped_lock lock(memory().mutex);
  // Padded like device memory, so that a copy which fits one side fits the other.
  const size_t padded = (bytes + 31) / 32 * 32 + 32;
  const auto allocation = bytes <= PTRDIFF_MAX ? memory().pinned.allocate({0, bytes, padded, kHost}) : std::nullopt;
  if (!allocation) fail(Status::rt_out_of_memory, "the host cannot map {} more bytes of pinned memory", bytes);
  return reinterpret_cast<void*>(allocation->begin);
}

void free_host(void* pointer) {
  const std::scoped_lock lock(memory().mutex);
  release(memory().pinned, "pinned host memory", pointer);
}

std::optional<Allocation> check_range(const void* begin, size_t bytes, const char* role) {
  const auto address = reinterpret_cast<uintptr_t>(begin);
  if (const Recent& known = recent; known.epoch == allocation_epoch()) {
    for (const Allocation& allocation : known.allocations) {
      const size_t offset = address - allocation.begin;
      if (offset < allocation.bytes && bytes <= allocation.bytes - offset) return allocation;
    }
  }
  return look_up(address, bytes, role);
}

std::optional<Allocation> find_device_allocation(uintptr_t address) {
  const std::scoped_lock lock(memory().mutex);
  return holding(memory().device, address);
}

std::optional<Allocation> device_allocation_below(uintptr_t address) {
  const std::scoped_lock lock(memory().mutex);
  return memory().device.at_or_below(address);
}

std::vector<Allocation> device_allocations() {
  const std::scoped_lock lock(memory().mutex);
  return memory().device.all();
}

uint64_t device_allocations_version() { return allocation_epoch() + device_allocations_made; }

bool is_device_address(uintptr_t address) { return memory().device.contains(address); }

uint64_t allocation_epoch() { return epoch.load(std::memory_order_acquire); }

}  // namespace uncanny::runtime

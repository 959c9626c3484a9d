#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace uncanny::runtime {

// Stands for the device in an allocation of pinned host memory.
inline constexpr int kHost = -1;

struct Allocation {
  uintptr_t begin;
  size_t requested_bytes;
  size_t bytes;  // with the padding that aclrtMalloc documents; a kernel may touch all of it
  int device;
  bool is_internal = false;
};

// Device memory: 512-byte aligned, inside one reserved range of addresses that holds nothing else.
// The size is rounded up to 32 bytes before the padding is added.
void* allocate_device(int device, size_t bytes, size_t padding = 32);
// For Uncanny's own use.
void* allocate_internal(size_t bytes);
void free_device(void* pointer);
size_t device_bytes_free(int device);

// Pinned host memory, in a range of its own.
void* allocate_host(size_t bytes);
void free_host(void* pointer);

// The device or pinned allocation that holds all of the bytes, or nothing if they are ordinary host memory.
// Throws if they are freed or overrun their allocation; `role` names them in the message. Takes no lock for an
// allocation that the thread has lately asked about.
std::optional<Allocation> check_range(const void* begin, size_t bytes, const char* role);

// The live device allocation that holds the address.
std::optional<Allocation> find_device_allocation(uintptr_t address);

// The live device allocation that begins closest below the address, for messages about stray accesses.
std::optional<Allocation> device_allocation_below(uintptr_t address);

// All that are live, in order, and a number that changes whenever they do.
[[gnu::visibility("default")]] std::vector<Allocation> device_allocations();
[[gnu::visibility("default")]] uint64_t device_allocations_version();

// Whether the address is in the reserved range, allocated or not.
bool is_device_address(uintptr_t address);

// Changes whenever an allocation is freed or changes its bounds, so that cached look-ups can be dropped. One atomic
// load.
uint64_t allocation_epoch();

}  // namespace uncanny::runtime

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace uncanny::runtime {

struct Allocation {
  uintptr_t begin;
  size_t requested_bytes;
  size_t bytes;  // with the padding that aclrtMalloc documents; a kernel may touch all of it
  int device;
};

// Device memory: 512-byte aligned, inside one reserved range of addresses that holds nothing else.
void* allocate_device(int device, size_t bytes);
void free_device(void* pointer);

// The live device allocation that holds the address.
std::optional<Allocation> find_device_allocation(uintptr_t address);

// The live device allocation that begins closest below the address, for messages about stray accesses.
std::optional<Allocation> device_allocation_below(uintptr_t address);

// Whether the address is in the reserved range, allocated or not.
bool is_device_address(uintptr_t address);

// Changes whenever an allocation is freed, so that cached look-ups can be dropped. One atomic load.
uint64_t allocation_epoch();

}  // namespace uncanny::runtime

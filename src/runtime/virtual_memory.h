// Device addresses and device memory, got separately and then joined.
#pragma once

#include <cstddef>

#include "runtime/handle_table.h"

namespace uncanny::runtime {

// Sizes are rounded up to this, and mappings begin at its multiples.
inline constexpr size_t kGranularity = size_t{2} << 20;

void* reserve_addresses(size_t bytes);
void release_addresses(void* begin);

Handle allocate_physical(int device, size_t bytes);
// Memory that is mapped lasts until it is unmapped.
void free_physical(Handle physical);

// Mappings that touch count as one allocation. Memory keeps its contents from one mapping to the next.
void map_physical(void* begin, size_t bytes, Handle physical);
void unmap_physical(void* begin);

}  // namespace uncanny::runtime

// Tells compute-sanitizer where allocations lie, or it would take any access to a mapped page for a good one.
#pragma once

#include <cstddef>
#include <cstdint>

namespace uncanny::cuda::sanitizer {

// Null if no tool is listening, and then the others do nothing.
void* add_heap(uintptr_t begin, size_t bytes);
void remove_heap(void* heap);

void add_region(void* heap, uintptr_t begin, size_t bytes);
void remove_region(void* heap, uintptr_t begin);

}  // namespace uncanny::cuda::sanitizer

#pragma once

#include <cstddef>
#include <cstdint>

namespace uncanny::simd {

// Moves the k least keys to the front, in order. It touches nothing beyond the keys.
[[gnu::visibility("default")]] void sort_least(uint64_t* keys, size_t count, size_t k);

// Puts at `rank` the key that a sort would.
[[gnu::visibility("default")]] void place_one(uint64_t* keys, size_t count, size_t rank);

}  // namespace uncanny::simd

#pragma once

#include <cstddef>
#include <vector>

#include "simd/kernels.h"

namespace uncanny::simd {

// Room for that many elements and the slack after them, until this thread next asks for the same type.
template <typename T>
T* workspace(size_t count) {
  thread_local std::vector<T> room;
  const size_t needed = count + kSlackBytes / sizeof(T);
  if (room.size() < needed) room.resize(needed);
  return room.data();
}

}  // namespace uncanny::simd

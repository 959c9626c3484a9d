// The host's form of a tiling structure, in namespace optiling: the kernel's struct, with accessors.
#pragma once

#include <cstddef>
#include <cstring>

#include "kernel_tiling/structure.h"

extern "C" __attribute__((visibility("default"))) void uncanny_report_short_tiling_buffer(size_t bytes,
                                                                                          size_t capacity);

namespace uncanny {
namespace tiling {

// Writes nothing to a buffer that is too short, and says so.
inline void save(const void* data, size_t bytes, void* buffer, size_t capacity) {
  if (buffer == nullptr || capacity < bytes) {
    return uncanny_report_short_tiling_buffer(bytes, buffer == nullptr ? 0 : capacity);
  }
  std::memcpy(buffer, data, bytes);
}

template <typename Fields>
struct Stored : Fields {
  size_t GetDataSize() const { return sizeof(Fields); }
  void SaveToBuffer(void* buffer, size_t capacity) const {
    save(static_cast<const Fields*>(this), sizeof(Fields), buffer, capacity);
  }
};

}  // namespace tiling
}  // namespace uncanny

#define UNCANNY_TILING_ACCESSORS(type, name)    \
  void set_##name(type value) { name = value; } \
  type get_##name() const { return name; }

#define UNCANNY_HOST_TILING(Name, fields)                        \
  namespace optiling {                                           \
  struct Name : uncanny::tiling::Stored<AscendC::tiling::Name> { \
    fields(UNCANNY_TILING_ACCESSORS)                             \
  };                                                             \
  }

// The host's form of a tiling structure, in namespace optiling: the kernel's struct, with accessors.
#pragma once

#include <cstddef>
#include <cstring>

#include "kernel_tiling/structure.h"

extern "C" __attribute__((visibility("default"))) void uncanny_report_short_tiling_buffer(size_t bytes,
                                                                                          size_t capacity);

namespace uncanny::tiling {

template <typename Fields>
struct Stored : Fields {
  size_t GetDataSize() const { return sizeof(Fields); }

  // Writes nothing to a buffer that is too short, and says so.
  void SaveToBuffer(void* buffer, size_t capacity) const {
    if (buffer == nullptr || capacity < sizeof(Fields)) {
      return uncanny_report_short_tiling_buffer(sizeof(Fields), buffer == nullptr ? 0 : capacity);
    }
    std::memcpy(buffer, static_cast<const Fields*>(this), sizeof(Fields));
  }
};

}  // namespace uncanny::tiling

#define UNCANNY_TILING_ACCESSORS(type, name)    \
  void set_##name(type value) { name = value; } \
  type get_##name() const { return name; }

#define UNCANNY_HOST_TILING(Name, fields)                        \
  namespace optiling {                                           \
  struct Name : uncanny::tiling::Stored<AscendC::tiling::Name> { \
    fields(UNCANNY_TILING_ACCESSORS)                             \
  };                                                             \
  }

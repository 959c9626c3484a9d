// A tiling structure of the high-level API is declared once, as a list of fields: a macro that applies its argument
// to the type and the name of each.
#pragma once

#include <stdint.h>

namespace AscendC {
namespace tiling {}
}  // namespace AscendC

#define UNCANNY_TILING_FIELD(type, name) type name = 0;

// The plain struct that kernels read.
#define UNCANNY_TILING_STRUCT(Name, fields) \
  namespace AscendC {                       \
  namespace tiling {                        \
  struct Name {                             \
    fields(UNCANNY_TILING_FIELD)            \
  };                                        \
  }                                         \
  }

// The `_sync` twin of a call starts once all pipes are idle and returns once it is done, so it needs no flags.
#pragma once

#include "ascendc/isa/sync.h"

#define UNCANNY_SYNC_TWIN_ON(chips, name)                         \
  template <typename... Arguments>                                \
  UNCANNY_INLINE chips void name##_sync(Arguments... arguments) { \
    uncanny::isa::barrier(uncanny::isa::Pipe::all);               \
    name(arguments...);                                           \
    uncanny::isa::barrier(uncanny::isa::Pipe::all);               \
  }

#define UNCANNY_SYNC_TWIN(name) UNCANNY_SYNC_TWIN_ON(, name)

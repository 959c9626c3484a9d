#pragma once

#include "base/thread_pool.h"

namespace uncanny::runtime {

// The one pool on which cores and operators run.
[[gnu::visibility("default")]] ThreadPool& pool();

}  // namespace uncanny::runtime

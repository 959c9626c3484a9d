// The checker, which `uncanny check` turns on in each process that loads the library.
#pragma once

#include "aicore/observer.h"

namespace uncanny::check {

// For tests of kernels alone. Findings go to the file, as lines of JSON.
UNCANNY_EXPORT aicore::Observer& kernel_checker(const char* log);

}  // namespace uncanny::check

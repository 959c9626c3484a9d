#pragma once

#include "cc/options.h"

namespace uncanny::tool {

// Compiles and links as the options say. Returns an exit status.
int build(Options options);

}  // namespace uncanny::tool

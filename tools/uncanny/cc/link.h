#pragma once

#include "cc/options.h"
#include "files.h"

namespace uncanny::tool {

// Makes the product from compiled inputs. Returns an exit status.
int link(const Options& options, Scratch& scratch);

}  // namespace uncanny::tool

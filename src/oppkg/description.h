#pragma once

#include "oppkg/registry.h"

namespace uncanny::oppkg {

// JSON from which the build writes an operator's aclnn functions, its kernel's tiling structs and its package's index.
// Throws for a definition that makes no sense.
std::string describe(const HostLibrary& library);

}  // namespace uncanny::oppkg

// Findings as people read them.
#pragma once

#include "log.h"

namespace uncanny::tool {

// The kernel, core, pipe and buffer, as far as the finding has them.
std::string setting_of(const Finding& finding);

std::string to_text(const Finding& finding);

}  // namespace uncanny::tool

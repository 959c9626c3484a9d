// Findings in SARIF 2.1.0, which code scanners and editors read.
#pragma once

#include <span>

#include "log.h"

namespace uncanny::tool {

std::string to_sarif(std::span<const Finding> findings, std::span<const Finding> suppressed);

}  // namespace uncanny::tool

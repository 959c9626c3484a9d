#pragma once

#include "cc/sources.h"

namespace uncanny::tool {

// Makes clang's messages about a rewritten launch show the user's own text, line and column.
std::string restore_positions(std::string_view messages, const Sources& sources);

}  // namespace uncanny::tool

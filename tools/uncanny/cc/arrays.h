// Clang refuses an automatic variable in an address space, so `__ubuf__ half x[N];` becomes a static one, which the
// pass then places. A macro of the qualifier's length does that, so everything keeps its line and column.
#pragma once

#include <span>
#include <string>

#include "cc/tokens.h"
#include "commands.h"

namespace uncanny::tool {

bool may_declare_arrays(std::string_view source);

// Changes `text`, which has the same length as the source that the tokens point into.
void rewrite_arrays(std::string_view source, std::span<const Token> tokens, std::string& text);

// The flags that define those macros.
Arguments array_macros();

}  // namespace uncanny::tool

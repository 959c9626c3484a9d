// Turns `kernel<<<configuration>>>` into C++: ` _K_(configuration)kernel`, with a macro of ascendc/isa/dialect.h.
// The two have the same length, so everything else keeps its line and column.
#pragma once

#include <span>
#include <string>

#include "cc/tokens.h"

namespace uncanny::tool {

// Offsets in the source.
struct Launch {
  size_t kernel;
  size_t open;        // of `<<<`
  size_t begin, end;  // of the configuration
  size_t close;       // of `>>>`, if any spaces in it came first
};

std::vector<Launch> find_launches(std::string_view source, std::span<const Token> tokens);

std::string rewrite_launches(std::string_view source, std::span<const Launch> launches);

// In the rewritten text, makes all of each launch the arguments of this macro.
inline constexpr std::string_view kDroppedLaunch = "_N_";
void drop_launches(std::string_view source, std::span<const Token> tokens, std::span<const Launch> launches,
                   std::string& text);

// Where the character at this offset of the rewritten text came from.
size_t original_offset(size_t offset, std::span<const Launch> launches);

}  // namespace uncanny::tool

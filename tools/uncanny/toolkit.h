// Where the toolkit keeps its parts.
#pragma once

#include <string>
#include <string_view>

#include "commands.h"

namespace uncanny::tool {

std::string toolkit_path(std::string_view relative);

// A program of the environment that the toolkit was built with.
std::string environment_program(std::string_view name);

// Starts a command that runs clang against the system's C++ library, or the environment's if the system has none.
Arguments clang_command();

}  // namespace uncanny::tool

#pragma once

#include "cc/options.h"
#include "files.h"

namespace uncanny::tool {

struct Output {
  std::string path;
  std::string known_as;  // differs from the path if that is a temporary object on its way to the linker
};

// Takes one source file to the options' stage. Returns an exit status.
int compile(const Options& options, const Source& source, const Output& output, Scratch& scratch);

// Prints the command if -v was given.
void show_command(const Options& options, const Arguments& command);

}  // namespace uncanny::tool

// Dependency files, in make's syntax.
#pragma once

#include "cc/options.h"

namespace uncanny::tool {

// Adds the files that clang listed, if it got far enough to write the list.
void read_dependencies(const std::string& file, Arguments& paths);

// Writes what -M, -MD and their kin ask for.
void write_dependencies(const Options& options, const Source& source, const std::string& output,
                        const Arguments& paths);

std::string quote_for_make(std::string_view path);

// Whether the header belongs to the system or to the compiler.
bool is_system_header(const std::string& path);

}  // namespace uncanny::tool

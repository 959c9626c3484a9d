// The parts of the toolkit that are loaded when they are first needed.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <string_view>

namespace uncanny::runtime {

// Of libuncanny_NAME.so, which lies beside this library.
std::filesystem::path library_path(std::string_view name);
void* load_library(const std::filesystem::path& path);

// The table of functions that libuncanny_NAME.so exports as uncanny_NAME.
template <typename Table>
const Table& table_of_library(const std::string& name) {
  return *static_cast<const Table*>(dlsym(load_library(library_path(name)), ("uncanny_" + name).c_str()));
}

}  // namespace uncanny::runtime

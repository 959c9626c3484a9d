// The parts of the toolkit that are loaded when they are first needed.
#pragma once

#include <filesystem>
#include <string_view>

namespace uncanny::runtime {

// Of libuncanny_NAME.so, which lies beside this library.
std::filesystem::path library_path(std::string_view name);
void* load_library(const std::filesystem::path& path);

}  // namespace uncanny::runtime

#include "toolkit.h"

#include <glob.h>

#include <filesystem>

namespace uncanny::tool {
namespace {

bool system_has_cxx_library() {
  glob_t found{};
  const bool exists = glob("/usr/include/c++/*/iostream", 0, nullptr, &found) == 0;
  globfree(&found);
  return exists;
}

}  // namespace

std::string toolkit_path(std::string_view relative) {
  static const std::filesystem::path root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return root / relative;
}

std::string environment_program(std::string_view name) {
  std::error_code error;
  const std::string link = toolkit_path("libexec/uncanny/environment");
  const std::filesystem::path environment = std::filesystem::canonical(link, error);
  if (error) stop("the environment that {} points to is gone; build the toolkit again", link);
  return environment / "bin" / name;
}

Arguments clang_command() {
  Arguments command = {environment_program("clang++")};
  if (system_has_cxx_library()) {
    append(command, {"--no-default-config", "--sysroot=/", "--start-no-unused-arguments", "--gcc-toolchain=/usr",
                     "--end-no-unused-arguments"});
  }
  return command;
}

}  // namespace uncanny::tool

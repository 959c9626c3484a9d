#include "toolkit.h"

#include <glob.h>
#include <sys/utsname.h>

#include <filesystem>
#include <span>

namespace uncanny::tool {
namespace {

constexpr int kFirstGccWithCxx17 = 7;

// The folder of the newest g++ that has its headers, or nothing. Clang would take a newer gcc that has none.
std::string system_gcc_folder() {
  utsname system{};
  uname(&system);
  glob_t found{};
  glob(fmt::format("/usr/lib*/gcc/{}-*/*/crtbegin.o", system.machine).c_str(), 0, nullptr, &found);
  std::pair<long, std::string> newest = {kFirstGccWithCxx17, ""};
  for (const std::filesystem::path start_file : std::span(found.gl_pathv, found.gl_pathc)) {
    const std::filesystem::path version = start_file.parent_path().filename();
    if (!std::filesystem::exists("/usr/include/c++" / version / "iostream")) continue;
    newest = std::max(newest, {std::strtol(version.c_str(), nullptr, 10), start_file.parent_path()});
  }
  globfree(&found);
  return newest.second;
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
  static const std::string gcc = system_gcc_folder();
  if (!gcc.empty()) append(command, {"--no-default-config", "--sysroot=/", "--gcc-install-dir=" + gcc});
  return command;
}

}  // namespace uncanny::tool

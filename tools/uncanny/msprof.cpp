// CANN's profiler, which samples' scripts call, leads to `uncanny profile`.
#include <fmt/chrono.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>
#include <unistd.h>

#include <filesystem>

#include "profile.h"

namespace uncanny::tool {
namespace {

Arguments split_command(llvm::StringRef text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

// The program is the value of --application, or else everything after the options.
ProfileOptions parse_msprof_options(const Arguments& arguments, std::filesystem::path& output) {
  auto word = arguments.begin();
  if (word != arguments.end() && *word == "op") ++word;
  if (word != arguments.end() && *word == "simulator") ++word;
  ProfileOptions options;
  for (; word != arguments.end() && word->starts_with('-'); ++word) {
    auto [name, value] = llvm::StringRef(*word).split('=');
    if (name == "--") {
      ++word;
      break;
    }
    if (name.size() == word->size() && word + 1 != arguments.end()) value = *++word;
    if (name == "--application") options.command = split_command(value);
    if (name == "--output") output = value.str();
    if (name == "--launch-count") options.set_launch_count(value.str());
  }
  options.command.insert(options.command.end(), word, arguments.end());
  return options;
}

}  // namespace

int msprof(const Arguments& arguments) {
  std::filesystem::path output;
  ProfileOptions options = parse_msprof_options(arguments, output);
  Arguments& command = options.command;
  if (command.empty() && !arguments.empty() && (arguments.back() == "--help" || arguments.back() == "-h")) {
    fmt::println(
        "usage: msprof [op [simulator]] [--OPTION=VALUE...] (--application=COMMAND | PROGRAM [ARGUMENT...])\n"
        "Runs `uncanny profile`, and writes its files to a new folder in --output. It also takes --launch-count, and\n"
        "passes over other options.");
    return 0;
  }
  if (command.empty()) stop("name a program to run; Uncanny's msprof cannot read or export profiles");
  if (command[0].find('/') == std::string::npos && std::filesystem::is_regular_file(command[0])) {
    command[0].insert(0, "./");
  }
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  options.write_into(output / fmt::format("OPPROF_{:%Y%m%d%H%M%S}_{}", now, getpid()));
  return run_profiled(options);
}

}  // namespace uncanny::tool

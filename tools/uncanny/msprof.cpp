// CANN's profiler is how many scripts start their program.
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <filesystem>

#include "commands.h"
#include "process.h"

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
Arguments profiled_command(const Arguments& arguments) {
  auto word = arguments.begin();
  if (word != arguments.end() && *word == "op") ++word;
  if (word != arguments.end() && *word == "simulator") ++word;
  Arguments command;
  for (; word != arguments.end() && word->starts_with('-'); ++word) {
    auto [name, value] = llvm::StringRef(*word).split('=');
    if (name == "--") {
      ++word;
      break;
    }
    if (name.size() == word->size() && word + 1 != arguments.end()) value = *++word;
    if (name == "--application") command = split_command(value);
  }
  command.insert(command.end(), word, arguments.end());
  return command;
}

}  // namespace

int msprof(const Arguments& arguments) {
  Arguments command = profiled_command(arguments);
  if (command.empty() && !arguments.empty() && (arguments.back() == "--help" || arguments.back() == "-h")) {
    fmt::println(
        "usage: msprof [op [simulator]] [--OPTION=VALUE...] (--application=COMMAND | PROGRAM [ARGUMENT...])\n"
        "Runs the program. Uncanny's msprof takes no profile.");
    return 0;
  }
  if (command.empty()) stop("name a program to run; Uncanny's msprof cannot read or export profiles");
  if (command[0].find('/') == std::string::npos && std::filesystem::is_regular_file(command[0])) {
    command[0].insert(0, "./");
  }
  const int status = Process(command).wait();
  fmt::println(stderr, "msprof: ran {} and took no profile: Uncanny does not profile yet", command[0]);
  return status;
}

}  // namespace uncanny::tool

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

#include "commands.h"
#include "process.h"

namespace uncanny::tool {
namespace {

struct Command {
  std::string_view name;
  std::string_view synopsis;
  std::string_view summary;
  int (*function)(const Arguments&);
};

constexpr std::array kCommands = {
    Command{"cc", "[OPTION...] FILE... -o PROGRAM", "compile and link Ascend C", cc},
    Command{"run", "[OPTION...] FILE [ARGUMENT...]", "compile one file and run it", run},
    Command{"test", "OPERATOR [OPTION...]", "sweep a custom operator against a reference", test},
    Command{"check", "[OPTION...] -- COMMAND...", "name the lines that would fail on the chip", check},
    Command{"profile", "[OPTION...] -- COMMAND...", "estimate each kernel's time and pipeline on the chip", profile},
};

// CANN's programs, which are links to this one.
constexpr std::array kOtherNames = {
    Command{"bisheng", "", "", cc},      Command{"ccec", "", "", cc},           Command{"msprof", "", "", msprof},
    Command{"msopgen", "", "", msopgen}, Command{"op_build", "", "", op_build}, Command{"opc", "", "", opc},
};

void print_usage(std::FILE* stream) {
  fmt::println(stream, "usage:");
  for (const Command& command : kCommands) {
    fmt::println(stream, "  uncanny {:40} {}", fmt::format("{} {}", command.name, command.synopsis), command.summary);
  }
  fmt::println(stream, "  uncanny --version\nEach command describes itself with --help.");
}

int dispatch(const std::string& program, const Arguments& arguments) {
  if (const auto* other = std::ranges::find(kOtherNames, program, &Command::name); other != kOtherNames.end()) {
    return other->function(arguments);
  }
  const std::string name = arguments.empty() ? "" : arguments.front();
  if (const auto* command = std::ranges::find(kCommands, name, &Command::name); command != kCommands.end()) {
    return command->function({arguments.begin() + 1, arguments.end()});
  }
  if (name == "--version") {
    fmt::println("Uncanny " UNCANNY_VERSION);
    return 0;
  }
  if (name == "--help" || name == "-h" || name == "help") {
    print_usage(stdout);
    return 0;
  }
  if (!name.empty()) fmt::println(stderr, "uncanny: error: there is no command \"{}\"", name);
  print_usage(stderr);
  return 2;
}

}  // namespace
}  // namespace uncanny::tool

int main(int argc, char** argv) {
  using namespace uncanny::tool;
  const std::string program = std::filesystem::path(argv[0]).filename();
  defer_stop_signals();
  int status = 1;
  try {
    status = dispatch(program, {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    if (!stop_requested()) std::fprintf(stderr, "%s: error: %s\n", program.c_str(), error.what());
  }
  obey_stop_signal();
  return status;
}

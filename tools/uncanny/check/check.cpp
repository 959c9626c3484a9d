// Runs a command with the checker on in each of its processes, and reports what they found.
#include <llvm/ADT/StringRef.h>

#include <cstdlib>

#include "check/kinds.h"
#include "commands.h"
#include "files.h"
#include "process.h"
#include "sarif.h"
#include "suppressions.h"
#include "text.h"

namespace uncanny::tool {
namespace {

struct CheckOptions {
  Arguments command;
  std::string sarif;
  Suppressions suppressions;
};

void print_check_help() {
  fmt::println(
      "usage: uncanny check [OPTION...] [--] COMMAND [ARGUMENT...]\n"
      "Runs the command, and reports the lines that would fail on the chip. The status is 1 if there are any, and\n"
      "otherwise the command's.\n\n"
      "  --sarif=FILE      also write the reports as SARIF\n"
      "  --suppress=FILE   leave out what its lines name, each as KIND:KERNEL, KIND:FILE or KIND:FILE:LINE\n\n"
      "The kinds of fault:");
  for (const auto& [name, summary] : uncanny::check::kKinds) fmt::println("  {:16}  {}", name, summary);
}

CheckOptions parse_check_options(const Arguments& arguments) {
  CheckOptions options;
  auto word = arguments.begin();
  for (; word != arguments.end() && word->starts_with('-'); ++word) {
    auto [name, value] = llvm::StringRef(*word).split('=');
    if (*word == "--") {
      ++word;
      break;
    }
    if (name != "--sarif" && name != "--suppress")
      stop("check has no option {}; see `uncanny check --help`", name.str());
    if (name.size() == word->size() && word + 1 != arguments.end() && word[1] != "--") value = *++word;
    if (value.empty()) stop("{} needs a file", name.str());
    name == "--sarif" ? void(options.sarif = value) : options.suppressions.read(value.str());
  }
  options.command.assign(word, arguments.end());
  if (options.command.empty()) stop("name a command to check, as in `uncanny check -- ./program`");
  return options;
}

std::string counted(uint64_t count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string summary_of(const Log& log, size_t faults, size_t suppressed) {
  if (log.processes == 0) return "nothing was checked: no process of the command loaded Uncanny's library";
  std::string text = faults == 0 ? "no faults" : counted(faults, "fault", "faults");
  if (log.launches + log.tasks != 0) {
    text += fmt::format(" in {} and {}", counted(log.launches, "launch", "launches"),
                        counted(log.tasks, "other task", "other tasks"));
  }
  return suppressed == 0 ? text : fmt::format("{}; {} suppressed", text, suppressed);
}

}  // namespace

int check(const Arguments& arguments) {
  if (!arguments.empty() && (arguments[0] == "--help" || arguments[0] == "-h")) {
    print_check_help();
    return 0;
  }
  const CheckOptions options = parse_check_options(arguments);
  if (!options.sarif.empty()) require_writable(options.sarif);
  Scratch scratch;
  const std::string path = scratch.path("findings");
  create_file(path);
  setenv(uncanny::check::kLogVariable, path.c_str(), /*replace=*/1);
  const int status = Process(options.command).wait();

  const Log log = read_log(path);
  std::vector<Finding> faults;
  std::vector<Finding> suppressed;
  for (const Finding& finding : log.findings)
    (options.suppressions.cover(finding) ? suppressed : faults).push_back(finding);
  for (const Finding& finding : faults) fmt::println(stderr, "{}", to_text(finding));
  fmt::println(stderr, "uncanny check: {}", summary_of(log, faults.size(), suppressed.size()));
  if (!options.sarif.empty()) write_file(options.sarif, to_sarif(faults, suppressed));
  return faults.empty() ? status : 1;
}

}  // namespace uncanny::tool

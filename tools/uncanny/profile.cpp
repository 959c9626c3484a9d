// Runs a command with the profiler on in each of its processes. Python then shows what they recorded.
#include "profile.h"

#include <llvm/ADT/StringRef.h>
#include <unistd.h>

#include <cstdlib>

#include "files.h"
#include "process.h"

namespace uncanny::tool {
namespace {

void print_profile_help() {
  fmt::println(
      "usage: uncanny profile [OPTION...] [--] COMMAND [ARGUMENT...]\n"
      "       uncanny profile --diff BEFORE AFTER [--fail-above=PERCENT]\n"
      "Runs the command, and estimates the time and the pipeline of each kernel on the chip that SOC_VERSION names.\n"
      "The status is the command's.\n\n"
      "  --html=FILE           write a report with a timeline, a roofline, a map of UB and the source\n"
      "  --trace=FILE          write a trace for Perfetto\n"
      "  --json[=FILE]         write the summary as JSON. With no file, the command's output goes to stderr\n"
      "  --output=FOLDER       write report.html, trace.json and profile.json there\n"
      "  --launch-count=N      estimate only the first N launches of each kernel\n"
      "  --diff                compare two JSON files, or folders of --output\n"
      "  --fail-above=PERCENT  make the status of --diff 1 if a kernel's time has grown by more");
}

int compare_profiles(const Arguments& arguments) {
  Arguments words = {"diff"};
  std::string most;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    auto [name, value] = llvm::StringRef(*word).split('=');
    if (name == "--fail-above") {
      if (name.size() == word->size() && word + 1 != arguments.end()) value = *++word;
      value.consume_back("%");
      if (double percent = 0; value.getAsDouble(percent) || !(percent >= 0)) stop("--fail-above needs a percentage");
      most = value;
    } else if (*word != "--diff") {
      words.push_back(*word);
    }
  }
  if (words.size() != 3) stop("--diff needs two profiles, and takes no option but --fail-above");
  words.push_back(most);
  return run_python_tool("profile", words);
}

ProfileOptions parse_profile_options(const Arguments& arguments) {
  ProfileOptions options;
  auto word = arguments.begin();
  for (; word != arguments.end() && word->starts_with('-'); ++word) {
    auto [name, value] = llvm::StringRef(*word).split('=');
    if (*word == "--") {
      ++word;
      break;
    }
    if (name != "--json" && name != "--trace" && name != "--html" && name != "--output" && name != "--launch-count") {
      stop("profile has no option {}; see `uncanny profile --help`", name.str());
    }
    if (name.size() == word->size()) {
      const bool has_next = word + 1 != arguments.end() && word[1] != "--";
      value = has_next && (name != "--json" || word[1].ends_with(".json")) ? llvm::StringRef(*++word)
              : name == "--json"                                           ? "-"
                                                                           : "";
    }
    if (value.empty()) stop("{} needs a value", name.str());
    if (name == "--output") {
      options.write_into(value.str());
    } else if (name == "--launch-count") {
      options.set_launch_count(value.str());
    } else {
      (name == "--json" ? options.json : name == "--trace" ? options.trace : options.html) = value;
    }
  }
  options.command.assign(word, arguments.end());
  if (options.command.empty()) stop("name a command to profile, as in `uncanny profile -- ./program`");
  return options;
}

}  // namespace

void ProfileOptions::write_into(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) stop("cannot make {}: {}", folder, error.message());
  const std::filesystem::path path(folder);
  json = path / "profile.json";
  trace = path / "trace.json";
  html = path / "report.html";
}

void ProfileOptions::set_launch_count(const std::string& text) {
  if (uint64_t count = 0; llvm::StringRef(text).getAsInteger(10, count) || count == 0) {
    stop("--launch-count is {}; it must be a whole number from 1", text);
  }
  launch_count = text;
}

int run_profiled(const ProfileOptions& options) {
  std::vector<Redirection> redirections;
  for (const std::string& path : {options.json, options.trace, options.html}) {
    if (path == "-") redirections = {{STDERR_FILENO, STDOUT_FILENO}};
    if (!path.empty() && path != "-") require_writable(path);
  }
  Scratch scratch;
  const std::string folder = scratch.path("profile");
  std::filesystem::create_directory(folder);
  setenv("UNCANNY_PROFILE_FOLDER", folder.c_str(), /*replace=*/1);
  setenv("UNCANNY_PROFILE_LAUNCHES", options.launch_count.c_str(), /*replace=*/1);
  const int status = Process(options.command, redirections).wait();
  const int shown = run_python_tool("profile", {"show", folder, options.json, options.trace, options.html});
  return status != 0 ? status : shown;
}

int profile(const Arguments& arguments) {
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (first == "--help" || first == "-h") {
    print_profile_help();
    return 0;
  }
  if (first == "--diff" || first.starts_with("--fail-above")) return compare_profiles(arguments);
  return run_profiled(parse_profile_options(arguments));
}

}  // namespace uncanny::tool

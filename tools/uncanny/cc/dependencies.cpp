#include "cc/dependencies.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "files.h"
#include "toolkit.h"

namespace uncanny::tool {

void read_dependencies(const std::string& file, Arguments& paths) {
  if (!std::filesystem::exists(file)) return;
  const std::string text = read_file(file) + "\n";
  std::string path;
  for (size_t at = text.find(':') + 1; at < text.size(); ++at) {
    const std::string_view pair = std::string_view(text).substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      path += text[++at];
    } else if (text[at] != ' ' && text[at] != '\n' && pair != "\\\n") {
      path += text[at];
    } else if (!path.empty()) {
      if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
      path.clear();
    }
  }
}

void write_dependencies(const Options& options, const Source& source, const std::string& output,
                        const Arguments& paths) {
  const DependencyOptions& request = options.dependencies;
  const bool is_the_output = options.stage == Stage::dependencies;
  if (!request.wanted && !is_the_output) return;
  const std::string object =
      options.stage >= Stage::assembly ? output : std::filesystem::path(source.path).stem().string() + ".o";

  Arguments listed;
  for (const std::string& path : paths) {
    if (request.system_headers || listed.empty() || !is_system_header(path)) listed.push_back(quote_for_make(path));
  }
  const Arguments targets = request.targets.empty() ? Arguments{quote_for_make(object)} : request.targets;
  std::string text = fmt::format("{}: {}\n", fmt::join(targets, " "), fmt::join(listed, " \\\n  "));
  for (size_t header = 1; request.phony_targets && header < listed.size(); ++header) text += listed[header] + ":\n";

  const std::string beside_object = std::filesystem::path(object).replace_extension(".d");
  write_file(!request.file.empty() ? request.file : is_the_output ? output : beside_object, text);
}

std::string quote_for_make(std::string_view path) {
  std::string quoted;
  for (const char letter : path) {
    if (letter == ' ' || letter == '#') quoted += '\\';
    if (letter == '$') quoted += '$';
    quoted += letter;
  }
  return quoted;
}

bool is_system_header(const std::string& path) {
  static const std::string environment = std::filesystem::path(environment_program("")).parent_path().parent_path();
  return path.starts_with("/usr/include/") || path.starts_with("/usr/lib/") || path.starts_with(environment + "/");
}

}  // namespace uncanny::tool

#include "suppressions.h"

#include <fnmatch.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "check/kinds.h"
#include "commands.h"
#include "files.h"

namespace uncanny::tool {
namespace {

bool matches(const std::string& pattern, const std::string& text) {
  return !text.empty() && fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool names(const std::string& pattern, const Frame& frame) {
  const auto names_path = [&](const std::string& path) {
    return matches(pattern, path) || matches("*/" + pattern, path);
  };
  return names_path(frame.file) || names_path(fmt::format("{}:{}", frame.file, frame.line));
}

bool is_allowed_by_comment(const std::string& kind, const Frame& frame) {
  std::string kinds = llvm::StringRef(frame.text).split("uncanny: allow ").second.str();
  std::ranges::replace_if(kinds, [](char letter) { return !llvm::isAlpha(letter) && letter != '-'; }, ' ');
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(kinds, words);
  return llvm::is_contained(words, kind);
}

}  // namespace

void Suppressions::read(const std::string& path) {
  const std::string whole = read_file(path);
  llvm::StringRef text = whole;
  text.consume_front("\xEF\xBB\xBF");
  size_t number = 0;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    ++number;
    line = line.trim();
    if (line.empty() || line.starts_with('#')) continue;
    const Rule rule{line.split(':').first.trim().str(), line.split(':').second.trim().str()};
    if (rule.pattern.empty()) stop("{}:{}: a suppression is KIND:PATTERN, such as core-race:my_kernel", path, number);
    if (llvm::none_of(uncanny::check::kKinds, [&](const auto& kind) { return matches(rule.kind, kind.name); })) {
      stop("{}:{}: there is no kind \"{}\"; `uncanny check --help` lists them", path, number, rule.kind);
    }
    rules_.push_back(rule);
  }
}

bool Suppressions::cover(const Finding& finding) const {
  const auto any_frame = [&](const auto& holds) {
    return llvm::any_of(finding.places, [&](const Place& place) { return llvm::any_of(place.frames, holds); });
  };
  const auto applies = [&](const Rule& rule) {
    return matches(rule.kind, finding.kind) &&
           (rule.pattern == "*" || matches(rule.pattern, finding.kernel) ||
            any_frame([&](const Frame& frame) { return names(rule.pattern, frame); }));
  };
  return llvm::any_of(rules_, applies) ||
         any_frame([&](const Frame& frame) { return is_allowed_by_comment(finding.kind, frame); });
}

}  // namespace uncanny::tool

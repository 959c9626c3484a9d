#include "cc/diagnostics.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/Unicode.h>

#include <filesystem>
#include <optional>

namespace uncanny::tool {
namespace {

using llvm::StringRef;

struct Position {
  size_t line;
  size_t column;
  StringRef text;  // of the whole line
};

Position place_at(StringRef source, size_t offset) {
  const size_t start = source.take_front(offset).rfind('\n') + 1;
  return {source.take_front(offset).count('\n') + 1, offset - start + 1,
          source.substr(start).split('\n').first.rtrim()};
}

size_t offset_at(StringRef source, size_t line, size_t column) {
  StringRef rest = source;
  for (; line > 1 && rest.contains('\n'); --line) rest = rest.split('\n').second;
  return std::min(source.size(), source.size() - rest.size() + column - 1);
}

// Nothing if the place is on a line that was not rewritten.
std::optional<Position> original_place(const Sources& sources, StringRef path, size_t line, size_t column) {
  for (const RewrittenFile& file : sources.rewritten_files()) {
    std::error_code ignored;
    if (!std::filesystem::equivalent(file.path, path.str(), ignored)) continue;
    const size_t offset = offset_at(file.rewritten, line, column);
    const Position shown = place_at(file.rewritten, offset);
    const Position original = place_at(file.original, original_offset(offset, file.launches));
    if (shown.text != original.text || shown.line != original.line) return original;
  }
  return std::nullopt;
}

std::string excerpt(const Position& place) {
  std::string indent;
  for (const StringRef part : llvm::split(place.text.take_front(place.column - 1), '\t')) {
    const int width = llvm::sys::unicode::columnWidthUTF8(part);
    indent += std::string(width >= 0 ? width : part.size(), ' ') + '\t';
  }
  indent.pop_back();
  return fmt::format("{:5} | {}\n      | {}^\n", place.line, place.text.str(), indent);
}

}  // namespace

std::string restore_positions(std::string_view messages, const Sources& sources) {
  const std::string colours = "((\x1b\\[[0-9;]*m)*)";
  const llvm::Regex heading("^" + colours + "(.+):([0-9]+):([0-9]+): (.*(error|warning|note): .*)$");
  const llvm::Regex quoted_line("^" + colours + " *[0-9]* \\| ");
  std::string restored;
  bool keeps_quoted_lines = true;
  for (StringRef rest = messages; !rest.empty();) {
    StringRef line;
    std::tie(line, rest) = rest.split('\n');
    if (!keeps_quoted_lines && quoted_line.match(line)) continue;
    keeps_quoted_lines = !line.contains("expanded from macro '_K_'");
    if (!keeps_quoted_lines) continue;

    llvm::SmallVector<StringRef> parts;
    std::optional<Position> place;
    if (heading.match(line, &parts)) {
      place = original_place(sources, parts[3], std::stoul(parts[4].str()), std::stoul(parts[5].str()));
    }
    keeps_quoted_lines = !place;
    restored += place ? fmt::format("{}{}:{}:{}: {}\n{}", parts[1].str(), parts[3].str(), place->line, place->column,
                                    parts[6].str(), excerpt(*place))
                      : line.str() + '\n';
  }
  return restored;
}

}  // namespace uncanny::tool

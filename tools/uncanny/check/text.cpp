#include "text.h"

#include <fmt/ranges.h>
#include <llvm/ADT/ArrayRef.h>

#include <algorithm>

namespace uncanny::tool {
namespace {

constexpr size_t kMostFramesShown = 4;

std::string position_of(const Frame& frame) {
  if (frame.line != 0) return fmt::format("{}:{}", shortened(frame.file), frame.line);
  return frame.function.empty() ? shortened(frame.file)
                                : fmt::format("{} in {}", frame.function, shortened(frame.file));
}

}  // namespace

std::string setting_of(const Finding& finding) {
  std::vector<std::string> parts;
  if (!finding.kernel.empty()) parts.push_back("kernel " + finding.kernel);
  if (!finding.core.empty()) parts.push_back(finding.core);
  if (!finding.pipe.empty()) parts.push_back("pipe " + finding.pipe);
  if (!finding.buffer.empty()) parts.push_back(finding.buffer);
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string to_text(const Finding& finding) {
  const bool has_line =
      !finding.places.empty() && !finding.places[0].frames.empty() && finding.places[0].frames[0].line != 0;
  std::string text = fmt::format("{}: error: {}: {}\n", has_line ? position_of(finding.places[0].frames[0]) : "uncanny",
                                 finding.kind, finding.message);
  if (const std::string setting = setting_of(finding); !setting.empty()) text += fmt::format("  in {}\n", setting);
  for (const Place& place : finding.places) {
    if (place.frames.empty()) continue;
    const Frame& own = place.frames[0];
    text += fmt::format("  {}: {}\n", position_of(own), place.role);
    if (!own.text.empty()) text += fmt::format("      {}\n", own.text);
    for (const Frame& caller : llvm::ArrayRef(place.frames).take_front(kMostFramesShown).drop_front()) {
      text += fmt::format("    from {}\n", position_of(caller));
    }
  }
  if (!has_line) text += "  note: compile with -g to see the line\n";
  if (!finding.fix.empty()) text += fmt::format("  fix: {}\n", finding.fix);
  if (finding.count > 1) text += fmt::format("  seen {} times\n", finding.count);
  // A source line must not be able to command the terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }, '?');
  return text;
}

}  // namespace uncanny::tool

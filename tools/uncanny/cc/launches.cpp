#include "cc/launches.h"

#include <llvm/ADT/STLExtras.h>

#include <optional>

namespace uncanny::tool {
namespace {

constexpr std::string_view kOpening = " _K_(";
constexpr size_t kChevrons = 3;

using Tokens = std::span<const Token>;

bool is_any_of(const Token& token, std::initializer_list<std::string_view> texts) {
  return llvm::is_contained(texts, token.text);
}

bool is_name(const Token& token) { return token.is_word() && !is_any_of(token, {"return", "else", "do", "operator"}); }

// Formatters that do not know launches write `<< <` and `>> >`.
bool starts_with_chevrons(Tokens tokens, std::string_view chevron) {
  return tokens.size() >= kChevrons &&
         llvm::all_of(tokens.first(kChevrons), [&](const Token& token) { return token.text == chevron; }) &&
         std::all_of(tokens[0].begin(), tokens[2].begin(),
                     [&](char each) { return each == chevron[0] || each == ' '; });
}

// The tokens that may be part of the same expression as this one, up to it. A macro's name and parameters are not.
Tokens context_before(Tokens tokens, size_t index) {
  size_t first = index;
  while (first > 0 && tokens[first - 1].directive == tokens[index].directive && tokens[first - 1].text != ";") --first;
  Tokens context = tokens.subspan(first, index - first);
  if (tokens[index].directive == 0 || context.empty() || context[0].text != "#") return context;
  if (context.size() < 4 || context[1].text != "define") return {};
  size_t body = 3;
  if (context[3].text == "(" && context[3].begin() == context[2].end()) {
    while (body < context.size() && context[body++].text != ")") {
    }
  }
  return context.subspan(body);
}

// Removes the bracketed group that the tokens end with. Returns false if it has no beginning.
bool drop_group(Tokens& tokens) {
  const std::string_view closing = tokens.back().text;
  const std::string_view opening = closing == ">" ? "<" : closing == ")" ? "(" : closing == "]" ? "[" : "{";
  tokens = tokens.first(tokens.size() - 1);
  while (!tokens.empty()) {
    const Token& last = tokens.back();
    if (last.text == closing || is_any_of(last, {")", "]", "}"})) {
      if (!drop_group(tokens)) return false;
      continue;
    }
    tokens = tokens.first(tokens.size() - 1);
    if (last.text != opening) continue;
    const bool is_shift = opening == "<" && !tokens.empty() && tokens.back().text == "<";
    if (!is_shift) return true;
    tokens = tokens.first(tokens.size() - 1);
  }
  return false;
}

// The first token of the postfix expression that the tokens end with, such as `ns::add<half, 2>` or `PICK(kind)`.
const Token* start_of_kernel(Tokens tokens) {
  const Token* const end = tokens.data() + tokens.size();
  const auto take = [&](bool matches) {
    if (matches) tokens = tokens.first(tokens.size() - 1);
    return matches;
  };
  while (!tokens.empty()) {
    if (is_any_of(tokens.back(), {">", ")", "]"})) {
      const bool is_parenthesis = tokens.back().text == ")";
      if (!drop_group(tokens)) return nullptr;
      // In `if (ready) (*kernel)<<<`, the first parentheses are not part of it.
      if (is_parenthesis && !tokens.empty() && tokens.back().text == ")") break;
      continue;
    }
    if (!take(is_name(tokens.back()))) break;
    take(!tokens.empty() && tokens.back().text == "template");
    if (tokens.empty() || !is_any_of(tokens.back(), {"::", ".", "->", "##"})) break;
    const bool is_scope = tokens.back().text == "::";
    take(true);
    if (is_scope && !tokens.empty() && tokens.back().text == ")") break;
  }
  const Token* start = tokens.data() + tokens.size();
  if (start == end) return nullptr;
  const bool is_cast_to_void = tokens.size() >= 3 && start[-3].text == "(" && start[-2].text == "void";
  return is_cast_to_void ? start - 3 : start;
}

// The last `>>>` of the statement, since an earlier one closes template arguments inside the configuration.
const Token* end_of_configuration(Tokens tokens) {
  const Token* close = nullptr;
  int depth = 0;
  for (size_t index = kChevrons; index < tokens.size() && depth >= 0; ++index) {
    const Token& token = tokens[index];
    if (token.directive != tokens[0].directive && (tokens[0].directive != 0 || close != nullptr)) break;
    if (depth == 0 && (token.text == ";" || starts_with_chevrons(tokens.subspan(index), "<"))) break;
    if (depth == 0 && starts_with_chevrons(tokens.subspan(index), ">")) close = &token;
    if (is_any_of(token, {"(", "[", "{"})) ++depth;
    if (is_any_of(token, {")", "]", "}"})) --depth;
  }
  return close;
}

}  // namespace

std::vector<Launch> find_launches(std::string_view source, Tokens tokens) {
  const auto offset = [&](const Token& token) { return static_cast<size_t>(token.begin() - source.data()); };
  std::vector<Launch> launches;
  for (size_t index = 1; index < tokens.size(); ++index) {
    if (!starts_with_chevrons(tokens.subspan(index), "<")) continue;
    const Token* kernel = start_of_kernel(context_before(tokens, index));
    const Token* close = end_of_configuration(tokens.subspan(index));
    // What does not look like a launch is left for clang to judge.
    if (kernel == nullptr || close == nullptr) continue;
    if (!launches.empty() && offset(*kernel) < launches.back().close + kChevrons) continue;
    launches.push_back({.kernel = offset(*kernel),
                        .open = offset(tokens[index]),
                        .begin = offset(tokens[index + 2]) + 1,
                        .end = offset(*close),
                        .close = offset(close[2]) + 1 - kChevrons});
  }
  return launches;
}

std::string rewrite_launches(std::string_view source, std::span<const Launch> launches) {
  std::string text(source);
  for (const auto [kernel, open, begin, end, close] : launches) {
    std::string call(kOpening);
    call.append(begin - open - kChevrons, ' ').append(source.substr(begin, end - begin));
    call.append(close - end, ' ').append(")");
    call.append(source.substr(kernel, open - kernel));
    text.replace(kernel, call.size(), call);
  }
  return text;
}

void drop_launches(std::string_view source, Tokens tokens, std::span<const Launch> launches, std::string& text) {
  for (const auto [kernel, open, begin, end, close] : launches) {
    const auto next = std::ranges::lower_bound(tokens, source.data() + close + kChevrons, {}, &Token::begin);
    // A macro may leave the arguments to its user.
    if (next == tokens.end() || next->text != "(" || next->directive != next[-1].directive) continue;
    text.replace(kernel + 1, kDroppedLaunch.size(), kDroppedLaunch);
    text[close + kChevrons - (open - kernel) - 1] = ',';
    text[next->begin() - source.data()] = ',';
  }
}

size_t original_offset(size_t offset, std::span<const Launch> launches) {
  for (const auto [kernel, open, begin, end, close] : launches) {
    if (offset < kernel || offset >= close + kChevrons) continue;
    const size_t configuration = kernel + kOpening.size();
    const size_t moved_kernel = close + kChevrons - (open - kernel);
    if (offset >= moved_kernel) return kernel + (offset - moved_kernel);
    return offset < configuration ? open : open + kChevrons + (offset - configuration);
  }
  return offset;
}

}  // namespace uncanny::tool

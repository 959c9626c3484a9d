#include "cc/tokens.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace uncanny::tool {
namespace {

using llvm::StringRef;

// Bytes outside ASCII may be part of a name.
bool is_word_character(char letter) {
  return llvm::isAlnum(letter) || letter == '_' || letter == '$' || !llvm::isASCII(letter);
}

// The length of a backslash and the line end that it hides, or 0.
size_t splice_length(StringRef rest) {
  if (!rest.starts_with('\\')) return 0;
  const size_t end = rest.find_first_not_of(" \t\r", 1);
  return end != StringRef::npos && rest[end] == '\n' ? end + 1 : 0;
}

size_t length_through(StringRef rest, StringRef ending, size_t from) {
  const size_t at = rest.find(ending, from);
  return at == StringRef::npos ? rest.size() : at + ending.size();
}

size_t comment_length(StringRef rest) {
  if (rest.starts_with("/*")) return length_through(rest, "*/", 2);
  if (!rest.starts_with("//")) return 0;
  size_t length = 2;
  while (length < rest.size() && rest[length] != '\n')
    length += std::max<size_t>(1, splice_length(rest.substr(length)));
  return length;
}

// An unclosed literal, such as an apostrophe in the text of an #error, ends with its line.
size_t quoted_length(StringRef rest) {
  size_t length = 1;
  while (length < rest.size() && rest[length] != '\n') {
    if (rest[length] == rest[0]) return length + 1;
    length += rest[length] == '\\' ? std::max<size_t>(2, splice_length(rest.substr(length))) : 1;
  }
  return std::min(length, rest.size());
}

size_t token_length(StringRef rest) {
  if (rest[0] == '"' || rest[0] == '\'') return quoted_length(rest);
  if (llvm::isDigit(rest[0])) {
    return rest.take_while([](char letter) { return is_word_character(letter) || letter == '\''; }).size();
  }
  const StringRef word = rest.take_while(is_word_character);
  if (word.empty()) return rest.starts_with("::") || rest.starts_with("->") || rest.starts_with("##") ? 2 : 1;
  const StringRef after = rest.substr(word.size());
  if (after.starts_with('"') && llvm::is_contained({"R", "LR", "uR", "UR", "u8R"}, word)) {
    return length_through(rest, (")" + after.drop_front().split('(').first + "\"").str(), word.size());
  }
  return word.size();
}

}  // namespace

bool Token::is_word() const { return is_word_character(text.front()) && text.back() != '"'; }

std::vector<Token> tokenize(std::string_view source) {
  StringRef rest = source;
  rest.consume_front("\xEF\xBB\xBF");
  std::vector<Token> tokens;
  int directives = 0;
  int directive = 0;
  bool at_line_start = true;
  while (!rest.empty()) {
    size_t length = splice_length(rest) + comment_length(rest);
    if (length == 0 && llvm::isSpace(rest[0])) {
      length = 1;
      if (rest[0] == '\n') {
        at_line_start = true;
        directive = 0;
      }
    } else if (length == 0) {
      length = token_length(rest);
      if (at_line_start && rest[0] == '#') directive = ++directives;
      at_line_start = false;
      tokens.push_back({rest.take_front(length), directive});
    }
    rest = rest.drop_front(length);
  }
  return tokens;
}

}  // namespace uncanny::tool

// Just enough of C++'s lexical rules to tell code from comments and literals, before preprocessing.
#pragma once

#include <string_view>
#include <vector>

namespace uncanny::tool {

struct Token {
  std::string_view text;  // a word, a literal, one of `::` `->` `##`, or any other single character
  int directive;          // numbers the preprocessing directive that it is part of, from 1; 0 outside them

  bool is_word() const;
  const char* begin() const { return text.data(); }
  const char* end() const { return text.data() + text.size(); }
};

std::vector<Token> tokenize(std::string_view source);

}  // namespace uncanny::tool

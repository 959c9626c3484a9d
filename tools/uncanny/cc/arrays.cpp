#include "cc/arrays.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <array>

namespace uncanny::tool {
namespace {

constexpr std::array<std::string_view, 6> kQualifiers = {"__ubuf__", "__cbuf__", "__ca__",
                                                         "__cb__",   "__cc__",   "__fbuf__"};

// Replaces the qualifier's second character.
constexpr char kStaticMark = 'S';

// Whether the words that the tokens end with rule out an automatic variable.
bool has_other_storage(std::span<const Token> before) {
  for (const Token& token : llvm::reverse(before)) {
    if (llvm::is_contained({"static", "extern", "typedef", "="}, token.text)) return true;
    if (!token.is_word()) break;
  }
  return false;
}

// Whether the rest of a statement names arrays, with no pointers or initializers. A parameter ends in a parenthesis.
bool declares_arrays(std::span<const Token> rest) {
  bool has_bounds = false;
  int depth = 0;
  for (size_t index = 1; index < rest.size() && rest[index].directive == rest[0].directive; ++index) {
    const std::string_view text = rest[index].text;
    if (text == "[" || (text == "(" && (depth > 0 || rest[index - 1].text == "__attribute__"))) {
      has_bounds = has_bounds || text == "[";
      ++depth;
    } else if (depth > 0) {
      if (text == "]" || text == ")") --depth;
    } else if (text == ";") {
      break;
    } else if (!rest[index].is_word() && !llvm::is_contained({"::", "<", ">", ",", "##"}, text)) {
      return false;
    }
  }
  return has_bounds;
}

}  // namespace

bool may_declare_arrays(std::string_view source) {
  return llvm::any_of(kQualifiers, [&](std::string_view word) { return llvm::StringRef(source).contains(word); });
}

void rewrite_arrays(std::string_view source, std::span<const Token> tokens, std::string& text) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (llvm::is_contained(kQualifiers, tokens[index].text) && declares_arrays(tokens.subspan(index)) &&
        !has_other_storage(tokens.first(index))) {
      text[tokens[index].begin() - source.data() + 1] = kStaticMark;
    }
  }
}

Arguments array_macros() {
  Arguments flags;
  for (const std::string_view word : kQualifiers) {
    flags.push_back(fmt::format("-D_{}{}=static {}", kStaticMark, word.substr(2), word));
  }
  return flags;
}

}  // namespace uncanny::tool

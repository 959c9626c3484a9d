#include "cc/sources.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "cc/arrays.h"
#include "cc/dependencies.h"
#include "toolkit.h"

namespace uncanny::tool {
namespace {

constexpr std::array<std::string_view, 3> kDeviceMacros = {"__CCE_AICORE__", "__NPU_ARCH__", "__CCE_IS_AICORE__"};
constexpr std::array<std::string_view, 2> kHostMacros = {"__NPU_HOST__", "__ASC_NPU_HOST__"};
constexpr std::array<std::string_view, 7> kRewrittenWords = {"<<<",     "<< <",    "< < <",   "__global__",
                                                             "[aicore", "aicore]", "aicore ]"};
constexpr std::string_view kOverloadedKernel = "_Xglobal__";

// A condition's tokens, without parentheses and with every device macro spelt DEVICE and every host macro HOST.
std::string normal_form(std::span<const Token> directive) {
  std::string form;
  for (const Token& token : directive) {
    if (token.text == "(" || token.text == ")") continue;
    form += llvm::is_contained(kDeviceMacros, token.text) ? "DEVICE"
            : llvm::is_contained(kHostMacros, token.text) ? "HOST"
                                                          : token.text;
    form += ' ';
  }
  return form;
}

// A test of a macro's value, such as `__CCE_AICORE__ == 220`, tells chips apart and does not count.
bool selects_host_code(std::span<const Token> tokens) {
  std::vector<bool> else_is_for_host;
  while (!tokens.empty()) {
    const int number = tokens.front().directive;
    const size_t length =
        llvm::find_if(tokens, [&](const Token& token) { return token.directive != number; }) - tokens.begin();
    const std::string text = number != 0 ? normal_form(tokens.first(length)) : "";
    const llvm::StringRef form = text;
    tokens = tokens.subspan(length);
    if (form.starts_with("# if") || form.starts_with("# elif")) {
      if (form.contains(" HOST ") || form.contains("! defined DEVICE ") || form.ends_with(" ! DEVICE ") ||
          form == "# ifndef DEVICE ") {
        return true;
      }
    }
    if (form.starts_with("# if")) {
      else_is_for_host.push_back(form == "# ifdef DEVICE " || form == "# if defined DEVICE " || form == "# if DEVICE ");
    } else if (form.starts_with("# el") && !else_is_for_host.empty() && else_is_for_host.back()) {
      return true;
    } else if (form.starts_with("# endif") && !else_is_for_host.empty()) {
      else_is_for_host.pop_back();
    }
  }
  return false;
}

bool tests_dtypes(std::span<const Token> tokens) {
  int condition = 0;
  for (size_t index = 1; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (tokens[index - 1].text == "#" && (token.text == "if" || token.text == "elif")) condition = token.directive;
    if (condition != 0 && token.directive == condition && token.text.starts_with("DT_")) return true;
  }
  return false;
}

void blank(std::string_view source, std::span<const Token> tokens, std::string& text) {
  for (const Token& token : tokens) {
    text.replace(token.begin() - source.data(), token.text.size(), token.text.size(), ' ');
  }
}

// `[aicore]` and `[host, aicore]` are the older spellings of `__aicore__`, and like it they mean nothing here.
void blank_core_marks(std::string_view source, std::span<const Token> tokens, std::string& text) {
  for (size_t open = 0; open < tokens.size(); ++open) {
    if (tokens[open].text != "[") continue;
    size_t close = open + 1;
    while (close < tokens.size() && llvm::is_contained({"aicore", "host", ","}, tokens[close].text)) ++close;
    if (close == tokens.size() || tokens[close].text != "]") continue;
    const std::span<const Token> mark = tokens.subspan(open, close + 1 - open);
    // A subscript is followed by an operator, and a mark by a word or the end of its macro.
    const bool ends = close + 1 == tokens.size() || tokens[close + 1].directive != mark[0].directive;
    if ((!ends && !tokens[close + 1].is_word()) || std::ranges::count(mark, "aicore", &Token::text) == 0) continue;
    blank(source, mark, text);
  }
}

bool is_in_c_library(std::string_view name) {
  static void* const library = dlopen(LIBM_SO, RTLD_LAZY);  // which needs libc
  return dlsym(library, std::string(name).c_str()) != nullptr;
}

// A card has no C library, so a kernel may be an extern "C" `hypot`. With C++ linkage that is an overload.
void overload_c_functions(std::string_view source, std::span<const Token> tokens, std::string& text) {
  for (size_t index = 1; index < tokens.size(); ++index) {
    const Token &token = tokens[index], &before = tokens[index - 1];
    if (token.text != "__global__") continue;
    if (before.directive == token.directive && !llvm::is_contained({"\"C\"", "{", "}", ";"}, before.text)) continue;
    const auto type = std::ranges::find(tokens.subspan(index), "void", &Token::text);
    if (tokens.end() - type < 3 || type[2].text != "(" || !is_in_c_library(type[1].text)) continue;
    text.replace(token.begin() - source.data(), token.text.size(), kOverloadedKernel);
    if (index > 1 && before.text == "\"C\"") blank(source, tokens.subspan(index - 2, 2), text);
  }
}

bool mentions_any(std::string_view text, std::span<const std::string_view> words) {
  return llvm::any_of(words, [&](std::string_view word) { return llvm::StringRef(text).contains(word); });
}

}  // namespace

bool Sources::examine(const Arguments& paths, bool rewrite) {
  const auto before = std::tuple(rewritten_.size(), have_host_only_code_, needs_dtype_macros_);
  if (examined_.empty()) needs_intrinsics_ = paths.front().ends_with(".cce");
  const std::string our_headers = toolkit_path("include/");
  for (const std::string& path : paths) {
    if (!examined_.empty() && (path.starts_with(our_headers) || is_system_header(path))) continue;
    std::error_code missing;
    if (!examined_.insert(std::filesystem::canonical(path, missing)).second || missing) continue;
    std::string text = read_file(path);
    if (text.find('\n') == std::string::npos) llvm::replace(text, '\r', '\n');  // clang takes either as a line's end
    const bool may_change = rewrite && (mentions_any(text, kRewrittenWords) || may_declare_arrays(text));
    if (!may_change && !mentions_any(text, kDeviceMacros) && !mentions_any(text, kHostMacros) &&
        !llvm::StringRef(text).contains("DT_")) {
      continue;
    }

    const std::vector<Token> tokens = tokenize(text);
    have_host_only_code_ = have_host_only_code_ || selects_host_code(tokens);
    needs_dtype_macros_ = needs_dtype_macros_ || tests_dtypes(tokens);
    const std::vector<Launch> launches = find_launches(text, tokens);
    std::string changed = rewrite_launches(text, launches);
    if (!keeps_launches_) drop_launches(text, tokens, launches, changed);
    rewrite_arrays(text, tokens, changed);
    blank_core_marks(text, tokens, changed);
    overload_c_functions(text, tokens, changed);
    if (!may_change || changed == text) continue;
    rewritten_.push_back({path, text, changed, launches, scratch_.path("source")});
    write_file(rewritten_.back().copy, rewritten_.back().rewritten);
  }
  return before != std::tuple(rewritten_.size(), have_host_only_code_, needs_dtype_macros_);
}

Arguments Sources::clang_flags() const {
  Arguments flags;
  if (!rewritten_.empty()) {
    flags = array_macros();
    append(flags, {fmt::format("-D{}=extern \"C++\" __global__", kOverloadedKernel),
                   fmt::format("-D{}(...)=(void)0", kDroppedLaunch)});
  }
  if (needs_dtype_macros_) flags.emplace_back("-DUNCANNY_DTYPE_MACROS");
  if (needs_intrinsics_) append(flags, {"-include", toolkit_path("include/ascendc/cce/intrinsics.h")});
  for (const RewrittenFile& file : rewritten_) {
    if (file.path.find(';') != std::string::npos) stop("the path of a file with <<<>>> cannot hold ';': {}", file.path);
    append(flags, {"-Xclang", "-remap-file", "-Xclang", file.path + ";" + file.copy});
  }
  return flags;
}

}  // namespace uncanny::tool

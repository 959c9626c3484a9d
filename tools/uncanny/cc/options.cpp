#include "cc/options.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/Path.h>

#include <ranges>

#include "cc/dependencies.h"

namespace uncanny::tool {
namespace {

using llvm::StringRef;
using Names = std::initializer_list<StringRef>;

// Flags whose value may be the next word.
const Names kCompileFlagsWithValue = {
    "-I",           "-D",        "-U",      "-isystem",       "-iquote", "-include", "-imacros",   "-idirafter",
    "-include-pch", "-isysroot", "-Xclang", "-Xpreprocessor", "-mllvm",  "--param",  "-Xassembler"};
const Names kLinkFlagsWithValue = {"-l", "-L", "-Xlinker", "-u", "-z", "-T", "-e", "-rpath"};
const Names kOtherFlagsWithValue = {"-o",      "-x", "-MF",       "-MT",        "-MQ",
                                    "-target", "-B", "--sysroot", "--npu-arch", "--cce-aicore-arch"};

const Names kLinkFlags = {"-shared", "-static", "-rdynamic", "-pie", "-no-pie", "-r", "-s", "-nostdlib", "-nostdlib++"};
const Names kLinkFlagPrefixes = {"-l", "-L", "-Wl,", "-fuse-ld=", "--ld-path=", "-static-lib"};
const Names kCompileFlagPrefixes = {"-I", "-D", "-U", "-i", "-std=", "--std=", "-W"};
const Names kQueryPrefixes = {"--version", "-dumpversion", "-dumpmachine", "-print-", "--print-"};

// They steer a card's code generator, or the packing of its code, and cannot change a result here.
const Names kIgnoredPrefixes = {"--cce-", "-cce-", "--asc-", "-api-deps-filter", "-forward-options-to-host-compiler"};

bool starts_with_any(StringRef word, Names prefixes) {
  return llvm::any_of(prefixes, [&](StringRef prefix) { return word.starts_with(prefix); });
}

bool takes_next_word(StringRef word) {
  return is_contained(kCompileFlagsWithValue, word) || is_contained(kLinkFlagsWithValue, word) ||
         is_contained(kOtherFlagsWithValue, word);
}

// Empty for Ascend C; nothing for a file that goes to the linker.
std::optional<std::string> language_of_file(StringRef path) {
  return llvm::StringSwitch<std::optional<std::string>>(llvm::sys::path::extension(path))
      .CasesLower({".asc", ".cce", ".cpp", ".cc", ".cxx", ".c++"}, "")
      .Case(".C", "")
      .Case(".c", "c")
      .Case(".s", "assembler")
      .Case(".S", "assembler-with-cpp")
      .Default(std::nullopt);
}

struct Architecture {
  const char* name;
  isa::Family family;
  Cores cores;
};

constexpr Architecture kArchitectures[] = {
    {"dav-2201", isa::Family::ascend910b, Cores::both},       {"dav-c220", isa::Family::ascend910b, Cores::both},
    {"dav-c220-vec", isa::Family::ascend910b, Cores::vector}, {"dav-c220-cube", isa::Family::ascend910b, Cores::cube},
    {"dav-2002", isa::Family::ascend310p, Cores::vector},     {"dav-m200", isa::Family::ascend310p, Cores::vector},
    {"dav-m200-vec", isa::Family::ascend310p, Cores::vector}};

const Architecture& architecture_named(StringRef name) {
  for (const Architecture& architecture : kArchitectures) {
    if (name == architecture.name) return architecture;
  }
  stop("the architecture \"{}\" is not supported; choose one of {}", name.str(),
       fmt::join(kArchitectures | std::views::transform(&Architecture::name), ", "));
}

KernelMetaType kernel_type_named(StringRef name) {
  constexpr std::array<StringRef, KERNEL_TYPE_MAX> kNames = {
      "AIV_ONLY",    "AIC_ONLY", "MIX_AIV_1_0", "MIX_AIC_1_0", "MIX_AIC_1_1",
      "MIX_AIC_1_2", "AICORE",   "VECTORCORE",  "MIX_AICORE",  "MIX_VECTOR_CORE"};
  name.consume_front("KERNEL_TYPE_");
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) stop("there is no kernel type \"{}\"", name.str());
  return static_cast<KernelMetaType>(found - kNames.begin());
}

Arguments expand_response_files(const Arguments& arguments) {
  llvm::BumpPtrAllocator allocator;
  llvm::SmallVector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  if (llvm::Error error =
          llvm::cl::ExpansionContext(allocator, llvm::cl::TokenizeGNUCommandLine).expandResponseFiles(words)) {
    stop("{}", llvm::toString(std::move(error)));
  }
  return {words.begin(), words.end()};
}

class Parser {
 public:
  explicit Parser(Arguments words) : words_(std::move(words)) {}

  Options parse() {
    const char* backend = std::getenv("UNCANNY_BACKEND");
    options_.for_gpu = backend != nullptr && backend == std::string_view("cuda");
    for (; next_ < words_.size(); ++next_) {
      word_ = words_[next_];
      if (takes_next_word(word_) && next_ + 1 == words_.size()) stop("{} needs a value", word_.str());
      if (!word_.starts_with('-') || word_ == "-") {
        add_input();
      } else if (!read_stage() && !read_dependency_flag() && !read_cann_flag() && !read_common_flag()) {
        pass_to_clang();
      }
    }
    if (options_.verbose && options_.link_words.empty()) options_.stage = Stage::query;
    settle_chip();
    return options_;
  }

 private:
  // Either the chip or the architecture gives the family.
  void settle_chip() {
    if (chip_ != nullptr && architecture_ != nullptr && chip_->family != architecture_->family) {
      stop("{} is the architecture of {}, not of {}", architecture_->name, name_of(architecture_->family), chip_->name);
    }
    if (architecture_ != nullptr) options_.family = architecture_->family;
    if (chip_ != nullptr) options_.family = chip_->family;
    if (options_.family == isa::Family::ascend310p) {
      options_.cores = Cores::vector;
      if (chip_ == nullptr) chip_ = &default_chip(options_.family);
    }
    if (chip_ != nullptr) options_.compile_flags.push_back(fmt::format("-DUNCANNY_SOC_VERSION=\"{}\"", chip_->name));
  }

  // The value of a flag that is written `-oVALUE`, `--name=VALUE` or as two words.
  std::optional<std::string> value_of(StringRef name) {
    StringRef rest = word_;
    if (!rest.consume_front(name)) return std::nullopt;
    if (rest.empty() && takes_next_word(name)) return words_[++next_];
    if (name.starts_with("--") && !rest.consume_front("=")) return std::nullopt;
    return rest.str();
  }

  void add_input() {
    const std::optional<std::string> language = language_ ? language_ : language_of_file(word_);
    // CANN's compilers take objects even after -x.
    if (language && !is_contained(Names{".o", ".a", ".so"}, llvm::sys::path::extension(word_))) {
      options_.sources.push_back({word_.str(), *language, options_.link_words.size()});
    } else {
      options_.link_inputs.push_back(word_.str());
    }
    options_.link_words.push_back(word_.str());
    if (word_ == "-") append(options_.compile_flags, {"-iquote", "."});  // it is compiled from a temporary file
  }

  bool read_stage() {
    const auto stage = llvm::StringSwitch<std::optional<Stage>>(word_)
                           .Cases({"--help", "-h"}, Stage::help)
                           .Case("-E", Stage::preprocess)
                           .Cases({"-M", "-MM"}, Stage::dependencies)
                           .Case("-fsyntax-only", Stage::syntax)
                           .Case("-S", Stage::assembly)
                           .Case("-c", Stage::object)
                           .Default(std::nullopt);
    if (stage) options_.stage = std::min(options_.stage, *stage);
    if (word_ == "-MM") options_.dependencies.system_headers = false;
    return stage.has_value();
  }

  bool read_dependency_flag() {
    DependencyOptions& dependencies = options_.dependencies;
    if (word_ == "-MD" || word_ == "-MMD") {
      dependencies.wanted = true;
      dependencies.system_headers = word_ == "-MD";
    } else if (word_ == "-MP") {
      dependencies.phony_targets = true;
    } else if (const auto file = value_of("-MF")) {
      dependencies.file = *file;
    } else if (const auto target = value_of("-MT")) {
      dependencies.targets.push_back(*target);
    } else if (const auto unquoted = value_of("-MQ")) {
      dependencies.targets.push_back(quote_for_make(*unquoted));
    } else {
      return false;
    }
    return true;
  }

  bool read_cann_flag() {
    if (const auto name = value_of_either("--npu-arch", "--cce-aicore-arch")) {
      architecture_ = &architecture_named(*name);
      options_.cores = architecture_->cores;
    } else if (const auto chip = value_of_either("--npu-soc", "--cce-soc-version")) {
      chip_ = &chip_named(*chip);
    } else if (const auto core_type = value_of("--cce-soc-core-type")) {
      if (*core_type == "VecCore") options_.cores = Cores::vector;
      if (*core_type == "CubeCore") options_.cores = Cores::cube;
    } else if (word_ == "--cce-auto-sync") {
      options_.auto_sync = true;
    } else if (const auto setting = value_of("--cce-auto-sync")) {
      if (*setting != "on" && *setting != "off") stop("--cce-auto-sync takes on or off, not \"{}\"", *setting);
      options_.auto_sync = *setting == "on";
    } else if (word_ == "--cce-build-static-lib") {
      options_.product = Product::static_library;
    } else if (word_ == "--cce-aicore-only") {
      options_.product = Product::kernel_binary;
    } else if (const auto folder = value_of("--launcher-headers")) {
      options_.launcher_folder = *folder;
    } else if (const auto entry = value_of("--operator-entry")) {
      options_.operator_entry = *entry;
    } else if (const auto type = value_of("--kernel-type")) {
      options_.kernel_type = kernel_type_named(*type);
    } else if (word_ == "--gpu" || word_ == "--no-gpu") {
      options_.for_gpu = word_ == "--gpu";
    } else if (word_ == "--check") {
      options_.shows_pointers = true;
    } else if (word_ == "--workspace-parameter") {
      options_.workspace_parameter = true;
    } else if (word_ == "-mllvm" && starts_with_any(words_[next_ + 1], kIgnoredPrefixes)) {
      ++next_;
    } else {
      return starts_with_any(word_, kIgnoredPrefixes);
    }
    return true;
  }

  std::optional<std::string> value_of_either(StringRef name, StringRef other_name) {
    const auto value = value_of(name);
    return value ? value : value_of(other_name);
  }

  bool read_common_flag() {
    if (const auto output = value_of("-o")) {
      options_.output = *output;
    } else if (const auto language = value_of("-x")) {
      language_ = *language == "asc" || *language == "cce" ? "" : *language;
      if (*language == "none") language_.reset();
    } else if (const auto definition = value_of("-D")) {
      const StringRef name = StringRef(*definition).split('=').first;
      options_.has_workspace |= name == "HAVE_WORKSPACE";
      options_.has_tiling |= name == "HAVE_TILING";
      options_.compile_flags.push_back("-D" + *definition);
    } else if (word_ == "-g0" || word_ == "-ggdb0") {
      options_.debug_level = "none";
    } else if (is_contained(Names{"-g1", "-ggdb1", "-gline-tables-only", "-gmlt"}, word_)) {
      options_.debug_level = "lines";
    } else if (word_ == "-flto" || word_.starts_with("-flto=")) {
      return true;  // the environment's linker cannot, and kernels are already whole in their own files
    } else if (word_ == "-v") {
      options_.verbose = true;
    } else {
      if (is_contained(Names{"-g", "-g2", "-g3"}, word_) || starts_with_any(word_, {"-ggdb", "-gdwarf"})) {
        options_.debug_level = "full";
      }
      if (starts_with_any(word_, kQueryPrefixes)) options_.stage = std::min(options_.stage, Stage::query);
      return false;
    }
    return true;
  }

  void pass_to_clang() {
    Arguments flag = {word_.str()};
    if (takes_next_word(word_)) flag.push_back(words_[++next_]);
    const bool only_links = is_contained(kLinkFlags, word_) || is_contained(kLinkFlagsWithValue, word_) ||
                            starts_with_any(word_, kLinkFlagPrefixes);
    const bool only_compiles =
        !only_links && (is_contained(kCompileFlagsWithValue, word_) || starts_with_any(word_, kCompileFlagPrefixes));
    if (!only_links) append(options_.compile_flags, flag);
    if (!only_compiles) append(options_.link_words, flag);
  }

  Arguments words_;
  size_t next_ = 0;
  StringRef word_;
  std::optional<std::string> language_;
  const Architecture* architecture_ = nullptr;
  const Chip* chip_ = nullptr;
  Options options_;
};

}  // namespace

Options parse_options(const Arguments& arguments) { return Parser(expand_response_files(arguments)).parse(); }

size_t first_source(const Arguments& arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (takes_next_word(arguments[index])) {
      ++index;
    } else if (!arguments[index].starts_with('-') && language_of_file(arguments[index])) {
      return index;
    }
  }
  return arguments.size();
}

}  // namespace uncanny::tool

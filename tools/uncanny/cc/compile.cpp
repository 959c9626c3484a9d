// Runs clang on one file once for each kind of code, all at the same time. The first compilation is for the host and
// writes the output; the others send it their kernels (see tools/pass/plugin.cpp).
#include "cc/compile.h"

#include <llvm/Support/Program.h>
#include <unistd.h>

#include "cc/dependencies.h"
#include "cc/diagnostics.h"
#include "cc/sources.h"
#include "process.h"
#include "toolkit.h"

namespace uncanny::tool {
namespace {

// Far above the descriptors that this process opens, so that moving one there overwrites none.
constexpr int kFirstPipeNumber = 200;

struct Compilation {
  std::string core;  // "vector", "cube" or "none"
  std::string dependency_file;
  std::string message_file;
  std::string unused_output;
  int status = 0;
};

// The host shares a compilation with one kind of core, unless the source tells the two apart.
std::vector<Compilation> plan(const Options& options, bool separate_host, Scratch& scratch) {
  std::vector<Compilation> compilations;
  const auto add = [&](const char* core) {
    compilations.push_back({core, scratch.path("dependencies"), scratch.path("messages"), scratch.path("output")});
  };
  if (separate_host) add("none");
  if (options.cores != Cores::cube) add("vector");
  if (options.cores != Cores::vector) add("cube");
  return compilations;
}

Arguments predefined_macros(isa::Family family, std::string_view core) {
  const bool is_310p = family == isa::Family::ascend310p;
  Arguments macros = {"-D__UNCANNY_CC__", "-D__CCE__", is_310p ? "-DUNCANNY_310P=1" : "-DUNCANNY_310P=0"};
  if (core == "none") {
    append(macros, {"-D__NPU_HOST__", "-D__ASC_NPU_HOST__"});
  } else if (is_310p) {
    append(macros, {"-D__CCE_AICORE__=200", "-D__NPU_ARCH__=2002", "-D__CCE_IS_AICORE__=1", "-D__DAV_M200__"});
  } else {
    append(macros, {"-D__CCE_AICORE__=220", "-D__NPU_ARCH__=2201", "-D__CCE_IS_AICORE__=1"});
    if (core == "vector") append(macros, {"-D__DAV_C220_VEC__", "-D__DAV_VEC__"});
    if (core == "cube") append(macros, {"-D__DAV_C220_CUBE__", "-D__DAV_CUBE__"});
  }
  return macros;
}

// The user's flags come after our defaults, and so override them.
Arguments ascend_c_command(const Options& options, std::string_view core) {
  Arguments command = clang_command();
  // Calls that -fno-plt sends through the GOT lose `nomerge`, and with it their source lines when branches end alike.
  append(command, {"-Xclang", "-mllvm", "-Xclang", "-enable-tail-merge=false"});
  append(command, {"-O2", "-std=gnu++17", "-fPIC", "-fno-semantic-interposition", "-fno-plt", "-fno-strict-aliasing",
                   "-fsigned-char", "-ffp-contract=off", "-Xclang", "-ffloat16-excess-precision=none", "-Xclang",
                   "-fbfloat16-excess-precision=none", "-include", toolkit_path("include/ascendc/isa/dialect.h")});
  // Reports name a call by its return address.
  command.emplace_back("-fno-optimize-sibling-calls");
  // Public kernels do both, and a card's compiler takes them.
  append(command, {"-Wno-error=c++11-narrowing", "-Wno-missing-template-arg-list-after-template-kw"});
  append(command, predefined_macros(options.family, core));
  append(command, options.compile_flags);
  append(command, {"-isystem", toolkit_path("include"), "-isystem", toolkit_path("include/ascendc"), "-x", "c++"});
  return command;
}

void add_pass_option(Arguments& command, std::string_view name, const auto& value) {
  append(command, {"-mllvm", fmt::format("-uncanny-{}={}", name, value)});
}

void add_pass(Arguments& command, const Options& options, std::string_view core) {
  const std::string pass = toolkit_path("libexec/uncanny/pass.so");
  // The pass reads the kernels' parameters from debug information, and then strips what was not asked for.
  append(command, {"-fplugin=" + pass, "-fpass-plugin=" + pass, "-g", "-Xclang", "-debug-info-kind=limited"});
  append(command, {"-Xclang", "-fexperimental-assignment-tracking=disabled", "-fno-crash-diagnostics"});
  add_pass_option(command, "bitcode", toolkit_path("libexec/uncanny"));
  add_pass_option(command, "core", core);
  add_pass_option(command, "310p", options.family == isa::Family::ascend310p);
  add_pass_option(command, "debug", options.debug_level);
  add_pass_option(command, "auto-sync", options.auto_sync);
  add_pass_option(command, "check", options.shows_pointers);
  add_pass_option(command, "gpu", options.for_gpu);
  add_pass_option(command, "kernel-type", fmt::underlying(options.kernel_type));
  if (!options.operator_entry.empty()) add_pass_option(command, "entry", options.operator_entry);
  if (!options.launcher_folder.empty()) add_pass_option(command, "launchers", options.launcher_folder);
  if (options.workspace_parameter && options.has_workspace) {
    add_pass_option(command, "workspace", options.has_tiling ? 2 : 1);
  }
}

Arguments stage_flags(Stage stage, const std::string& output) {
  switch (stage) {
    case Stage::preprocess:
      return {"-E", "-o", output};
    case Stage::dependencies:
      return {"-E", "-o", "/dev/null"};
    case Stage::syntax:
      return {"-fsyntax-only"};
    case Stage::assembly:
      return {"-S", "-o", output};
    default:
      return {"-c", "-o", output};
  }
}

Arguments dependency_flags(const std::string& file) { return {"-MD", "-MF", file, "-MT", "output"}; }

bool wants_colour() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && terminal != std::string_view("dumb") &&
         std::getenv("NO_COLOR") == nullptr;
}

void run_together(std::vector<Compilation>& compilations, const Options& options, const std::string& path,
                  const Sources& sources, const std::string& output) {
  const bool makes_code = options.stage >= Stage::assembly;
  std::vector<Pipe> pipes;
  while (makes_code && pipes.size() + 1 < compilations.size()) pipes.push_back(make_pipe());
  std::vector<Process> processes;
  for (const Compilation& compilation : compilations) {
    Arguments command = ascend_c_command(options, compilation.core);
    if (wants_colour()) command.insert(command.begin() + 1, "-fcolor-diagnostics");
    if (makes_code) add_pass(command, options, compilation.core);
    append(command, sources.clang_flags());
    append(command, dependency_flags(compilation.dependency_file));
    const Descriptor messages = create_file(compilation.message_file);
    std::vector<Redirection> redirections = {{messages.number(), STDERR_FILENO}};
    const auto connect = [&](std::string_view direction, const Descriptor& end) {
      redirections.push_back({end.number(), kFirstPipeNumber + static_cast<int>(redirections.size())});
      add_pass_option(command, direction, redirections.back().childs);
    };
    if (processes.empty()) {
      for (const Pipe& pipe : pipes) connect("receive", pipe.read_end);
      append(command, stage_flags(options.stage, output));
    } else if (makes_code) {
      connect("send", pipes[processes.size() - 1].write_end);
      append(command, {"-w", "-c", "-emit-llvm", "-o", compilation.unused_output});
    } else {
      append(command, stage_flags(options.stage, compilation.unused_output));
    }
    command.push_back(path);
    show_command(options, command);
    processes.emplace_back(command, redirections);
  }
  pipes.clear();
  for (auto [compilation, process] : llvm::zip(compilations, processes)) compilation.status = process.wait();
  if (stop_requested()) stop("interrupted");
}

// Each message appears once. Later compilations have nothing to add if the first has reported an error.
void print_messages(const std::vector<Compilation>& compilations, const Sources& sources) {
  for (const Compilation& compilation : compilations) {
    const bool is_first = &compilation == &compilations.front();
    if (!is_first && compilation.status == 0) continue;
    const std::string messages = restore_positions(read_file(compilation.message_file), sources);
    std::fwrite(messages.data(), 1, messages.size(), stderr);
    if (compilation.status == 0 || messages.find("error:") == std::string::npos) continue;
    if (!is_first) fmt::println(stderr, "note: this arose while compiling for {} cores", compilation.core);
    return;
  }
}

struct Result {
  int status = 0;
  Arguments dependencies;
};

// Few headers hold a launch, so the first attempt assumes that none does, and tells which headers to look at.
Result compile_ascend_c(const Options& options, const std::string& path, const std::string& output, Scratch& scratch) {
  for (const std::string& flag : options.compile_flags) {
    // These write files of their own, which the compilations would fight over.
    if (flag.starts_with("-save-temps") || flag == "--coverage" || flag == "-fprofile-arcs" ||
        flag == "-ftest-coverage") {
      stop("{} is not supported for Ascend C", flag);
    }
  }
  // A card's compiler reads no host code in an operator's file, so public ones hold launches that could not compile.
  Sources sources(scratch, /*keeps_launches=*/options.operator_entry.empty());
  const bool parses = options.stage >= Stage::syntax;
  sources.examine({path}, parses);
  while (true) {
    std::vector<Compilation> compilations = plan(options, sources.have_host_only_code(), scratch);
    run_together(compilations, options, path, sources, output);
    Result result;
    for (const Compilation& compilation : compilations) {
      if (compilation.status != 0) result.status = 1;
      read_dependencies(compilation.dependency_file, result.dependencies);
    }
    if (options.stage != Stage::preprocess && sources.examine(result.dependencies, parses)) continue;
    print_messages(compilations, sources);
    return result;
  }
}

Result compile_other(const Options& options, const Source& source, const std::string& output, Scratch& scratch) {
  const std::string dependency_file = scratch.path("dependencies");
  Arguments command = clang_command();
  append(command, {"-O2", "-fPIC", "-Qunused-arguments", "-isystem", toolkit_path("include")});
  for (const std::string& flag : options.compile_flags) {
    if (source.language.starts_with("c++") || !flag.starts_with("-std=") || !llvm::StringRef(flag).contains("++")) {
      command.push_back(flag);
    }
  }
  append(command, dependency_flags(dependency_file));
  append(command, stage_flags(options.stage, output));
  append(command, {"-x", source.language, source.path});
  show_command(options, command);
  Result result = {.status = Process(command).wait(), .dependencies = {}};
  read_dependencies(dependency_file, result.dependencies);
  return result;
}

}  // namespace

int compile(const Options& options, const Source& source, const Output& output, Scratch& scratch) {
  std::string path = source.path;
  if (path == "-" && source.language.empty()) {
    path = scratch.path("stdin");
    write_file(path, "#line 1 \"<stdin>\"\n" + read_file("-"));
  }
  const Result result = source.language.empty() ? compile_ascend_c(options, path, output.path, scratch)
                                                : compile_other(options, source, output.path, scratch);
  if (result.status == 0) write_dependencies(options, source, output.known_as, result.dependencies);
  return result.status;
}

void show_command(const Options& options, const Arguments& command) {
  if (!options.verbose) return;
  for (const std::string& word : command) llvm::sys::printArg(llvm::errs() << ' ', word, false);
  llvm::errs() << '\n';
}

}  // namespace uncanny::tool

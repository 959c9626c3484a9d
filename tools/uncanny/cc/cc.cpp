#include "cc/cc.h"

#include <algorithm>
#include <filesystem>

#include "cc/compile.h"
#include "cc/link.h"
#include "process.h"
#include "toolkit.h"

namespace uncanny::tool {
namespace {

constexpr char kHelp[] = R"(usage: uncanny cc [OPTION...] FILE... -o PROGRAM
Compiles Ascend C (.asc, .cce, .cpp) and links it with the toolkit. It is also named bisheng and ccec.
It takes clang's options, with -O2, -std=c++17 and line tables as defaults, and these:

  --npu-arch=dav-2201              compile for vector and cube cores (the default)
  --cce-aicore-arch=dav-c220-vec   or dav-c220-cube: compile for one kind of core
  --npu-arch=dav-2002              or --cce-aicore-arch=dav-m200: compile for the 310P
  --npu-soc=CHIP                   compile for this chip, and run as it unless SOC_VERSION names another
  --cce-auto-sync=on|off           recorded with each kernel (on by default)
  --cce-aicore-only                write a kernel binary for aclrtBinaryLoadFromFile
  --cce-build-static-lib           write a static library
  --check                          let `uncanny check` see accesses through raw pointers too
  --gpu, --no-gpu                  also compile vector kernels for NVIDIA GPUs (the default if UNCANNY_BACKEND=cuda)
  --kernel-type=TYPE               give every kernel this type, such as KERNEL_TYPE_AIV_ONLY
  --operator-entry=KERNEL          require this kernel, and give an instance of a template its plain name
  --launcher-headers=FOLDER        define aclrtlaunch_KERNEL and write its header
  --workspace-parameter            let -DHAVE_WORKSPACE and -DHAVE_TILING describe each kernel's last parameters
  -x asc, -x cce                   treat the files that follow as Ascend C
  -v                               show the commands that are run)";

std::string default_output(const Options& options, const Source& source) {
  const std::string stem = std::filesystem::path(source.path).stem();
  if (options.stage == Stage::assembly) return stem + ".s";
  return options.stage >= Stage::object ? stem + ".o" : "-";
}

void check_files(const Options& options) {
  if (options.sources.empty() && (options.link_inputs.empty() || options.stage != Stage::link)) stop("no input files");
  if (options.stage != Stage::link && options.sources.size() > 1 && !options.output.empty()) {
    stop("-o cannot name the outputs of several files");
  }
  for (const Source& source : options.sources) {
    std::error_code error;
    if (source.path != "-" && !std::filesystem::exists(source.path, error)) stop("no such file: {}", source.path);
    if (std::filesystem::is_directory(source.path, error)) stop("{} is a folder", source.path);
    if (std::filesystem::equivalent(source.path, options.output, error)) {
      stop("the output would overwrite the source file {}", source.path);
    }
  }
}

}  // namespace

int build(Options options) {
  check_files(options);
  if (options.product == Product::kernel_binary && options.stage == Stage::object && options.sources.size() == 1) {
    if (options.output.empty()) options.output = default_output(options, options.sources[0]);
    options.stage = Stage::link;
  }
  const bool links = options.stage == Stage::link;
  Scratch scratch;
  int status = 0;
  for (const Source& source : options.sources) {
    const std::string named = options.output.empty() ? default_output(options, source) : options.output;
    const std::string output = links ? scratch.path(default_output(options, source)) : named;
    status = std::max(status, compile(options, source, {.path = output, .known_as = named}, scratch));
    options.link_words[source.link_position] = output;
    options.link_inputs.push_back(output);
  }
  return status == 0 && links ? link(options, scratch) : status;
}

int cc(const Arguments& arguments) {
  const Options options = parse_options(arguments);
  if (options.stage == Stage::help) {
    fmt::println(kHelp);
    return 0;
  }
  if (options.stage != Stage::query) return build(options);
  Arguments command = clang_command();
  append(command, options.verbose ? Arguments{"-v"} : options.compile_flags);
  if (options.verbose || std::ranges::count(command, "--version") != 0) {
    fmt::println("Uncanny " UNCANNY_VERSION " compiler for Ascend C");
    std::fflush(stdout);
  }
  return Process(command).wait();
}

}  // namespace uncanny::tool

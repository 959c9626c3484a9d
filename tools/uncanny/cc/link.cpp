#include "cc/link.h"

#include <algorithm>

#include "aicore/kernel_binary_format.h"
#include "cc/compile.h"
#include "process.h"
#include "toolkit.h"

namespace uncanny::tool {
namespace {

int run_linker(const Options& options, const Arguments& extra_flags, const std::string& output) {
  const std::string libraries = toolkit_path("lib64");
  Arguments command = clang_command();
  command.emplace_back("-Qunused-arguments");
  append(command, options.link_words);
  append(command, extra_flags);
  if (std::ranges::count(command, "-r") == 0) {
    command.emplace_back("-Wl,--push-state,--as-needed,-lopapi,--pop-state");
    append(command, {"-L" + libraries, "-luncanny", "-pthread", "-ldl", "-Xlinker", "-rpath", "-Xlinker", libraries});
  }
  append(command, {"-o", output});
  show_command(options, command);
  const int status = Process(command).wait();
  std::error_code ignored;
  if (status != 0 && std::filesystem::is_regular_file(output, ignored)) std::filesystem::remove(output, ignored);
  return status;
}

}  // namespace

int link(const Options& options, Scratch& scratch) {
  const std::string output = options.output.empty() ? "a.out" : options.output;
  if (options.product == Product::program) return run_linker(options, {}, output);

  const std::string temporary = scratch.path("linked");
  if (options.product == Product::static_library) {
    Arguments command = {environment_program("ar"), "qcsD", temporary};
    append(command, options.link_inputs);
    show_command(options, command);
    if (const int status = Process(command).wait(); status != 0) return status;
    write_file(output, read_file(temporary));
    return 0;
  }
  if (const int status = run_linker(options, {"-shared", "-Wl,-Bsymbolic"}, temporary); status != 0) return status;
  write_file(output, kernel_binary::wrap(read_file(temporary)));
  return 0;
}

}  // namespace uncanny::tool

#include "cc/cc.h"
#include "commands.h"
#include "files.h"
#include "process.h"

namespace uncanny::tool {

int run(const Arguments& arguments) {
  if (!arguments.empty() && arguments.front() == "--help") {
    fmt::println(
        "usage: uncanny run [OPTION...] FILE [ARGUMENT...]\n"
        "Compiles FILE with the options of `uncanny cc`, and runs it with the arguments.");
    return 0;
  }
  const auto source = arguments.begin() + static_cast<ptrdiff_t>(first_source(arguments));
  if (source == arguments.end()) stop("name a source file to run, such as add.asc");
  Options options = parse_options({arguments.begin(), source + 1});
  if (options.stage != Stage::link || options.product != Product::program || !options.output.empty()) {
    stop("`uncanny run` makes a temporary program; use `uncanny cc` for any other output");
  }

  Scratch scratch;
  options.output = scratch.path(std::filesystem::path(*source).stem().string());
  if (const int status = build(options); status != 0) return status;
  Arguments command = {options.output};
  command.insert(command.end(), source + 1, arguments.end());
  return Process(command).wait();
}

}  // namespace uncanny::tool

// The two halves of `kernel<<<configuration>>>(arguments)`: the configuration is evaluated first, then the kernel's
// host stub is called like any function.
#include <cstdlib>
#include <vector>

#include "ascendc/isa/kernel.h"
#include "base/error.h"
#include "runtime/per_thread.h"

namespace {

struct Configuration {
  uint32_t blocks;
  void* stream;
};

// A stack, because computing one launch's arguments may launch another kernel.
std::vector<Configuration>& configurations() { return uncanny::runtime::per_thread<std::vector<Configuration>>(); }

}  // namespace

extern "C" UNCANNY_EXPORT void uncanny_configure_launch(uint32_t blocks, void* stream) {
  configurations().push_back({blocks, stream});
}

void uncanny_launch_configured(const uncanny::isa::Kernel* kernel, const void* arguments, size_t bytes) {
  std::vector<Configuration>& pending = configurations();
  if (pending.empty()) {
    uncanny::print_error(
        {uncanny::Status::invalid_parameter,
         fmt::format("the kernel {} was called like a function; launch it with <<<>>>", kernel->name)});
    std::exit(EXIT_FAILURE);
  }
  const Configuration configuration = pending.back();
  pending.pop_back();
  uncanny_launch(kernel, configuration.blocks, configuration.stream, arguments, bytes);
}

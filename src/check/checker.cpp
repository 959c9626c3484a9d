#include "check/checker.h"

#include <cstdlib>

#include "aicore/run.h"
#include "check/core/core_checker.h"
#include "check/host/host_checker.h"
#include "check/host/leaks.h"
#include "check/launch/launch_checker.h"

namespace uncanny::check {
namespace {

class KernelChecker final : public aicore::Observer {
 public:
  std::unique_ptr<aicore::LaunchObserver> observe(const isa::Kernel& kernel, uint32_t blocks) override {
    const auto shape = aicore::BlockShape::of(kernel);
    return std::make_unique<LaunchChecker>(kernel, blocks, shape.cube_cores, shape.vector_cores);
  }
  std::unique_ptr<aicore::CoreObserver> make_core_observer() override { return make_core_checker(); }
};

[[gnu::constructor]] void start() {
  const char* log = std::getenv(kLogVariable);
  if (log == nullptr || *log == '\0') return;
  aicore::set_observer(&kernel_checker(log));
  runtime::observer = &host_checker();
}

// It follows the destructors of the program, and of every library that uses this one.
[[gnu::destructor]] void finish() {
  if (runtime::observer != &host_checker()) return;
  report_leaks();
  close_log();
}

}  // namespace

aicore::Observer& kernel_checker(const char* log) {
  static constinit KernelChecker checker;
  open_log(log);
  return checker;
}

}  // namespace uncanny::check

#include "aicore/launch.h"

#include "aicore/crash.h"
#include "aicore/pipes.h"
#include "aicore/run.h"
#include "aicore/watchdog.h"
#include "base/chip.h"
#include "runtime/mirror.h"
#include "runtime/stopwatch.h"
#include "simd/kernels.h"

namespace uncanny::aicore {

void check_launch(const isa::Kernel& kernel, uint32_t blocks) {
  constexpr uint32_t kMostBlocks = 65535;
  [[maybe_unused]] static const bool prepared = [] {
    simd::load_kernels();
    install_crash_handlers();
    return true;
  }();
  require(
      kernel.version == isa::kKernelVersion, Status::rt_invalid_parameter,
      "a kernel was compiled for version {} of Uncanny's kernel interface, and this is version {}; compile it again",
      kernel.version, isa::kKernelVersion);
  require(kernel.family == current_chip().family, Status::rt_invalid_parameter,
          "kernel {} was compiled for {}, and the program runs as {}; compile it for that chip, or change SOC_VERSION",
          kernel.name, name_of(kernel.family), current_chip().name);
  require(blocks >= 1 && blocks <= kMostBlocks, Status::rt_invalid_parameter,
          "kernel {} is launched with {} blocks; it must have 1 to {}", kernel.name, blocks, kMostBlocks);
  delayed_pipe();
  const BlockShape shape = BlockShape::of(kernel);
  require((shape.cube_cores == 0 || kernel.cube != nullptr) && (shape.vector_cores == 0 || kernel.vector != nullptr),
          Status::rt_invalid_parameter, "kernel {} was not compiled for every kind of core that its task type has",
          kernel.name);
}

void run_kernel(const isa::Kernel& kernel, uint32_t blocks, const void* arguments, Service* service) {
  const runtime::Stopwatch stopwatch(runtime::Activity::kernel, kernel.name);
  runtime::with_device_memory([&] { Run(kernel, blocks, arguments, service).lead(); });
}

void set_kernel_timeout(std::chrono::milliseconds timeout) { Watch::set_timeout(timeout); }

}  // namespace uncanny::aicore

// Kernels: launching them and limiting their time.
#include "aicore/launch.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "acl/acl.h"
#include "aicore/gpu.h"
#include "api/status.h"
#include "runtime/context.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

struct Launch {
  const isa::Kernel* kernel;
  uint32_t blocks;

  void run(const void* arguments) const { aicore::run_kernel(*kernel, blocks, arguments); }
};

// The arguments come first, where the task's storage is aligned for any of them.
struct SmallLaunch {
  SmallLaunch(Launch launch, const void* source, size_t bytes) : launch(launch) {
    std::copy_n(static_cast<const std::byte*>(source), bytes, arguments);
  }
  void operator()() const { launch.run(arguments); }

  std::byte arguments[runtime::Task::kInlineBytes - sizeof(Launch)];
  Launch launch;
};
static_assert(runtime::Task::kFits<SmallLaunch>);

struct LargeLaunch {
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  LargeLaunch(Launch launch, const void* source, size_t bytes) : arguments(bytes / sizeof(Line) + 1), launch(launch) {
    std::memcpy(arguments.data(), source, bytes);
  }
  void operator()() const { launch.run(arguments.data()); }

  std::vector<Line> arguments;
  Launch launch;
};

// It waits for nothing, so the caller may hand it over, and a CUDA graph may keep it.
struct GpuLaunch {
  void operator()() const { kernel->launch(blocks, arguments.data(), arguments.size()); }

  const aicore::GpuKernel* kernel;
  uint32_t blocks;
  std::vector<std::byte> arguments;
};

void enqueue(runtime::Stream& stream, const isa::Kernel& kernel, uint32_t blocks, const void* arguments, size_t bytes) {
  runtime::check_in_current_context(stream);
  aicore::check_launch(kernel, blocks);
  if (bytes > 0) not_null(arguments, "arguments");
  if (const aicore::GpuKernel* on_gpu = aicore::GpuKernel::of(kernel)) {
    const auto* first = static_cast<const std::byte*>(arguments);
    stream.run_or_enqueue(GpuLaunch{on_gpu, blocks, {first, first + bytes}});
    return;
  }
  const Launch launch{&kernel, blocks};
  if (bytes <= sizeof(SmallLaunch::arguments)) {
    stream.emplace<SmallLaunch>(launch, arguments, bytes);
  } else {
    stream.emplace<LargeLaunch>(launch, arguments, bytes);
  }
}

// Zero asks for the longest time that the device allows.
std::chrono::milliseconds set_timeout(std::chrono::microseconds timeout) {
  constexpr std::chrono::milliseconds kLongest = std::chrono::hours(24 * 365);
  const auto actual =
      timeout.count() <= 0 || timeout > kLongest ? kLongest : std::chrono::ceil<std::chrono::milliseconds>(timeout);
  aicore::set_kernel_timeout(actual);
  return actual;
}

}  // namespace

int uncanny_launch(const isa::Kernel* kernel, uint32_t blocks, void* stream, const void* arguments, size_t bytes) {
  const auto launch = [&] {
    std::shared_ptr<runtime::Stream> found;
    try {
      found = runtime::find_stream(stream);
      enqueue(*found, *not_null(kernel, "the kernel"), blocks, arguments, bytes);
    } catch (const Error& error) {
      found ? found->report(error) : print_error(error);
      throw;
    }
  };
  return guarded(launch, "kernel launch");
}

int uncanny_run(const isa::Kernel* kernel, uint32_t blocks, const void* arguments) {
  const auto run = [&] {
    try {
      aicore::check_launch(*not_null(kernel, "the kernel"), blocks);
      aicore::run_kernel(*kernel, blocks, arguments);
    } catch (...) {
      print_error(current_error());
      throw;
    }
  };
  return guarded(run, "kernel run");
}

aclError aclrtSetOpExecuteTimeOut(uint32_t timeout) {
  return guarded([&] { set_timeout(std::chrono::seconds(timeout)); });
}

aclError aclrtSetOpExecuteTimeOutWithMs(uint32_t timeout) {
  return guarded([&] { set_timeout(std::chrono::milliseconds(timeout)); });
}

aclError aclrtSetOpExecuteTimeOutV2(uint64_t timeout, uint64_t* actualTimeout) {
  return guarded([&] {
    not_null(actualTimeout, "actualTimeout");
    *actualTimeout = std::chrono::microseconds(set_timeout(std::chrono::microseconds(timeout))).count();
  });
}

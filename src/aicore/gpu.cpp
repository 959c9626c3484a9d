#include "aicore/gpu.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "aicore/core.h"
#include "aicore/run.h"
#include "aicore/watchdog.h"
#include "ascendc/isa/kernel.h"
#include "runtime/accelerator.h"

namespace uncanny::aicore {
namespace {

template <typename Function>
Function* of_back_end(const char* name) {
  return reinterpret_cast<Function*>(runtime::backend_symbol(name));
}

// Gives the reason if it cannot.
std::string load(GpuKernel& loaded, const isa::Kernel& kernel) {
  auto* load_kernel = of_back_end<decltype(uncanny_backend_load_kernel)>("uncanny_backend_load_kernel");
  if (load_kernel == nullptr) return "the back end runs no kernels";
  if (kernel.gpu == nullptr) return "it was compiled with neither --gpu nor UNCANNY_BACKEND=cuda";
  if (kernel.gpu->ptx == nullptr) return kernel.gpu->refusal;
  if (observer() != nullptr) return "it is being checked or profiled";
  if (delayed_pipe() != isa::Pipe::all) return "a pipe is delayed";
  try {
    loaded = {kernel.name, kernel.gpu->sites != nullptr ? kernel.gpu->sites : "", load_kernel(kernel.gpu->ptx)};
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string_view lines_of(const GpuKernel& kernel, uint32_t site) {
  auto all = kernel.sites | std::views::split('\f') | std::views::drop(site);
  return all.empty() ? "" : std::string_view(all.front().begin(), all.front().end());
}

}  // namespace

const GpuKernel* GpuKernel::of(const isa::Kernel& kernel) {
  if (runtime::accelerator() == nullptr) return nullptr;
  struct Known {
    std::once_flag is_loaded;
    GpuKernel kernel;
  };
  static std::mutex mutex;
  static auto* all = new std::map<std::pair<uint64_t, bool>, Known>;
  const uint64_t hash = kernel.gpu != nullptr ? kernel.gpu->hash : std::hash<std::string_view>()(kernel.name);
  std::unique_lock lock(mutex);
  Known& known = (*all)[{hash, observer() == nullptr}];
  lock.unlock();
  std::call_once(known.is_loaded, [&] {
    const std::string reason = load(known.kernel, kernel);
    if (!reason.empty()) fmt::println(stderr, "uncanny: kernel {} runs on the CPU model: {}", kernel.name, reason);
  });
  return known.kernel.code != nullptr ? &known.kernel : nullptr;
}

void GpuKernel::launch(uint32_t blocks, const void* arguments, size_t bytes) const {
  static auto* const launch_kernel =
      of_back_end<decltype(uncanny_backend_launch_kernel)>("uncanny_backend_launch_kernel");
  gpucore::Launch launch{};
  launch.kernel = this;
  launch.nanoseconds = std::chrono::nanoseconds(Watch::timeout()).count();
  launch.blocks = blocks;
  std::ranges::copy(capacities(), launch.capacity);
  // The driver reads as many bytes as the kernel has parameters, whatever the caller gave.
  std::array<std::byte, gpucore::kMostArgumentBytes> packed;
  std::copy_n(static_cast<const std::byte*>(arguments), std::min(bytes, packed.size()), packed.begin());
  launch_kernel(code, &launch, packed.data());
}

void throw_gpu_fault(const gpucore::Report& report) {
  const auto& kernel = *static_cast<const GpuKernel*>(report.kernel);
  std::string cause = report.kind == isa::Fault::timeout ? Watch::overdue_text() : report.text;
  if (report.stray.bytes != 0) cause += describe_stray_access(report.stray.begin, report.stray.bytes);
  throw Error(status_of(report.kind, /*vector_only=*/true),
              describe_fault(kernel.name, fmt::format("vector core {}", report.core), report.kind, cause)
                  .append(lines_of(kernel, report.site)));
}

}  // namespace uncanny::aicore

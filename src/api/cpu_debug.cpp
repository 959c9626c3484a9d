// The library's side of tikicpulib.h.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "ascendc/tikicpulib.h"
#include "base/error.h"
#include "runtime/accelerator.h"
#include "runtime/memory.h"

namespace {

std::atomic<KernelMetaType> kernel_type = KERNEL_TYPE_MIX_AIC_1_2;
std::atomic<uint64_t> tiling_key = 0;

template <typename Body>
auto or_exit(const char* function, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    const uncanny::Error error = uncanny::current_error();
    uncanny::print_error({error.status(), fmt::format("{}: {}", function, error.what())});
    std::exit(EXIT_FAILURE);
  }
}

}  // namespace

void* uncanny_cpu_debug_allocate(size_t bytes) {
  return or_exit("GmAlloc", [&] {
    uncanny::require(uncanny::runtime::keep_to_cpu(), uncanny::Status::rt_unsupported,
                     "the CPU-debug route cannot follow calls that have started the GPU; unset UNCANNY_BACKEND");
    return std::memset(uncanny::runtime::allocate_device(0, std::max<size_t>(bytes, 1)), 0, bytes);
  });
}

void uncanny_cpu_debug_free(void* pointer) {
  if (pointer != nullptr) or_exit("GmFree", [&] { uncanny::runtime::free_device(pointer); });
}

void uncanny_cpu_debug_set_type(KernelMetaType type) { kernel_type = type; }

void uncanny_cpu_debug_set_tiling_key(uint64_t key) { tiling_key = key; }

extern "C" UNCANNY_EXPORT uint64_t uncanny_cpu_debug_tiling_key() { return tiling_key; }

void uncanny_cpu_debug_run(const char* name, uncanny::isa::Family family, uint32_t blocks, void (*entry)(const void*),
                           const void* arguments) {
  uncanny::runtime::keep_to_cpu();
  // One compilation serves both kinds of core.
  const uncanny::isa::KernelCode code = {.entry = entry, .declared_type = kernel_type, .uses_own_unit = true};
  const uncanny::isa::Kernel kernel = {.version = uncanny::isa::kKernelVersion,
                                       .auto_sync = true,
                                       .cpu_debug = true,
                                       .name = name,
                                       .vector = &code,
                                       .cube = &code,
                                       .family = family};
  if (uncanny_run(&kernel, blocks, arguments) != 0) std::exit(EXIT_FAILURE);
}

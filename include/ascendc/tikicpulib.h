// The CPU-debug route: the host calls a kernel with ICPU_RUN_KF, and needs no device or stream.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ascendc/launch/launch.h"
#include "ascendc/launch/tiling_data.h"
#include "securec.h"

// NOLINTBEGIN(readability-identifier-naming): CANN's names
enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

extern "C" {
// Each of these ends the program with a message if it fails, since their callers get no status.
UNCANNY_EXPORT void* uncanny_cpu_debug_allocate(size_t bytes);
UNCANNY_EXPORT void uncanny_cpu_debug_free(void* pointer);
UNCANNY_EXPORT void uncanny_cpu_debug_set_type(KernelMetaType type);
UNCANNY_EXPORT void uncanny_cpu_debug_set_tiling_key(uint64_t key);
UNCANNY_EXPORT void uncanny_cpu_debug_run(const char* name, uncanny::isa::Family family, uint32_t blocks,
                                          void (*entry)(const void*), const void* arguments);
}

namespace AscendC {

using ::KernelMode;

// Global memory that the host can also read and write. It starts as zeros.
inline void* GmAlloc(size_t bytes) { return uncanny_cpu_debug_allocate(bytes); }
inline void GmFree(void* pointer) { uncanny_cpu_debug_free(pointer); }

// Until this is called, the mode is MIX_MODE.
inline void SetKernelMode(KernelMode mode) {
  uncanny_cpu_debug_set_type(mode == KernelMode::AIV_MODE   ? KERNEL_TYPE_AIV_ONLY
                             : mode == KernelMode::AIC_MODE ? KERNEL_TYPE_AIC_ONLY
                             : mode == KernelMode::MIX_MODE ? KERNEL_TYPE_MIX_AIC_1_2
                                                            : KERNEL_TYPE_MIX_AIC_1_1);
}

}  // namespace AscendC
// NOLINTEND(readability-identifier-naming)

namespace uncanny::isa {

// The arguments are evaluated once, and each core gets its own copy of them.
template <typename Call, typename... Arguments>
void run_on_cpu(const char* name, Call call, uint32_t blocks, Arguments... arguments) {
  const auto bound = [&] { call(arguments...); };
  uncanny_cpu_debug_run(
      name, kFamily, blocks, [](const void* closure) { (*static_cast<decltype(&bound)>(closure))(); }, &bound);
}

}  // namespace uncanny::isa

// ICPU_RUN_KF(kernel, blockDim, arguments...)
#define ICPU_RUN_KF(kernel, ...) \
  ::uncanny::isa::run_on_cpu(#kernel, [&](auto&... uncanny_arguments) { kernel(uncanny_arguments...); }, __VA_ARGS__)

#define ICPU_SET_TILING_KEY(key) uncanny_cpu_debug_set_tiling_key(key)

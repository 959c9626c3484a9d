// How a compiled kernel is described to the library, and how it is launched.
#pragma once

#include "ascendc/isa/chip.h"
#include "ascendc/isa/dialect.h"

enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_AIC_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_AIC_1_1,
  KERNEL_TYPE_MIX_AIC_1_2,
  KERNEL_TYPE_AICORE,
  KERNEL_TYPE_VECTORCORE,
  KERNEL_TYPE_MIX_AICORE,
  KERNEL_TYPE_MIX_VECTOR_CORE,
  KERNEL_TYPE_MAX,
};

namespace uncanny::isa {

// Raised whenever compiled kernels would no longer fit the library. A kernel of another version is refused.
inline constexpr uint32_t kKernelVersion = 5;

// What one compilation pass, for vector cores or for cube cores, made of a kernel.
struct KernelCode {
  void (*entry)(const void* arguments);
  KernelMetaType declared_type;  // KERNEL_TYPE_MAX if the source declares none
  bool uses_own_unit;            // reaches an instruction that only this kind of core has
};

// What the compiler made of a kernel for NVIDIA GPUs.
struct GpuCode {
  const char* ptx;
  const char* refusal;  // why there is no PTX, or null
  const char* sites;    // the source lines of each site that a fault may name, each ended by a form feed
  uint64_t hash;        // of all three
};

struct Kernel {
  uint32_t version;
  bool auto_sync;  // compiled with --cce-auto-sync
  bool cpu_debug;  // run by ICPU_RUN_KF, where any host memory may serve as global memory
  const char* name;
  const KernelCode* vector;  // either may be null. A core that has both units runs the first.
  const KernelCode* cube;
  Family family = kFamily;
  const GpuCode* gpu = nullptr;  // null unless the compiler was asked for it
};

// What a kernel binary exports for each kernel, under the name kKernelSymbolPrefix + the kernel's name.
// Arguments are laid out like the members of a C struct.
struct KernelSignature {
  const Kernel* kernel;
  uint32_t argument_bytes;  // to the end of the last parameter
  uint32_t parameter_count;
  const uint32_t* parameter_offsets;
};

inline constexpr char kKernelSymbolPrefix[] = "uncanny.kernel.";

}  // namespace uncanny::isa

extern "C" {

// Copies the arguments and queues the kernel on an aclrtStream. Returns a CANN status code; since `<<<>>>` drops it,
// a refused launch is also reported by the stream's next synchronisation.
UNCANNY_EXPORT int uncanny_launch(const uncanny::isa::Kernel* kernel, uint32_t blocks, void* stream,
                                  const void* arguments, size_t bytes);

// Launches with what this thread last gave to uncanny_configure_launch. On the host, a kernel's body is this call.
UNCANNY_EXPORT void uncanny_launch_configured(const uncanny::isa::Kernel* kernel, const void* arguments, size_t bytes);

// Runs the kernel to its end, with no need of a device or a stream. Prints any fault and returns its status code.
UNCANNY_EXPORT int uncanny_run(const uncanny::isa::Kernel* kernel, uint32_t blocks, const void* arguments);
}

// How a kernel states its type, and how the host names its launcher.
#pragma once

#include "ascendc/isa/kernel.h"

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif

#if defined(__UNCANNY_CC__) && !defined(ASCENDC_CPU_DEBUG)
// Has no definition: the compiler's pass reads each call and removes it.
extern "C" void uncanny_declare_kernel_type(uint32_t type) noexcept;
#define KERNEL_TASK_TYPE_DEFAULT(type) uncanny_declare_kernel_type(KernelMetaType{type})
#else
// On the CPU-debug route SetKernelMode chooses the cores.
#define KERNEL_TASK_TYPE_DEFAULT(type) static_assert(KernelMetaType{type} < KERNEL_TYPE_MAX, "not a kernel type")
#endif

// Applies to one tiling key, which a direct launch does not have.
#define KERNEL_TASK_TYPE(key, type) static_assert(KernelMetaType{type} < KERNEL_TYPE_MAX, "not a kernel type")

#pragma once

#include "acl/acl.h"
#include "ascendc/isa/kernel.h"

// A kernel whose body is a plain function, described as the compiler would describe it.
template <typename Arguments>
const uncanny::isa::Kernel* kernel_for() {
  static constexpr uncanny::isa::KernelCode code{
      [](const void* arguments) { (*static_cast<const Arguments*>(arguments))(); }, KERNEL_TYPE_AIV_ONLY, true};
  static constexpr uncanny::isa::Kernel kernel{uncanny::isa::kKernelVersion, true, false, "probe", &code, nullptr};
  return &kernel;
}

template <typename Arguments>
int launch(aclrtStream stream, uint32_t blocks, const Arguments& arguments) {
  return uncanny_launch(kernel_for<Arguments>(), blocks, stream, &arguments, sizeof arguments);
}

#pragma once

#include <chrono>
#include <cstdint>

#include "ascendc/isa/kernel.h"

namespace uncanny::aicore {

// What serves some of a launch's instructions from outside its cores.
class Service {};

// Throws if the device would refuse the launch.
void check_launch(const isa::Kernel& kernel, uint32_t blocks);

// Runs a checked launch to its end, on this thread and any idle workers. Throws the first fault of any core.
void run_kernel(const isa::Kernel& kernel, uint32_t blocks, const void* arguments, Service* service = nullptr);

// How long a kernel may run before it is stopped with the device's timeout error.
void set_kernel_timeout(std::chrono::milliseconds timeout);

}  // namespace uncanny::aicore

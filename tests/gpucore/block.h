// A GPU's thread block, made of fibers. It defines what src/gpucore/machine.cpp does on a GPU.
#pragma once

#include <cstdint>
#include <functional>

namespace fibers {

// Runs `thread` on each of the block's threads. False if they came to wait for each other for ever.
//
// The workers do each job as soon as it is posted, and copies end at once, since code that the pass has not seen does
// not wait for either.
bool run_block(uint32_t block, const std::function<void()>& thread);

}  // namespace fibers

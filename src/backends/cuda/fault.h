// How a kernel reports a fault that only the data show, such as an index out of range.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace uncanny::cuda {

// Its pointers are the host's, to text that outlives the queue.
struct Fault {
  const char* activity;
  const char* text;  // each {} stands for the next of the numbers
  Status status;
  int64_t numbers[4];
};

// A queue's first fault, in host memory that the GPU reaches.
struct FaultRecord {
  enum State : uint32_t { none, raised };

  Fault fault;
  State state;
};

// A kernel's parameter. Raising does not end the kernel, which must skip the access itself.
struct FaultSink {
#ifdef __CUDACC__
  __device__ void raise(int64_t first = 0, int64_t second = 0, int64_t third = 0, int64_t fourth = 0) const {
    if (atomicExch(is_taken, 1) != 0) return;
    record->fault = {activity, text, status, {first, second, third, fourth}};
    __threadfence_system();
    *const_cast<volatile FaultRecord::State*>(&record->state) = FaultRecord::raised;
  }
#endif

  uint32_t* is_taken;  // in device memory, since not every bus has atomics
  FaultRecord* record;
  const char* activity;
  const char* text;
  Status status;
};

}  // namespace uncanny::cuda

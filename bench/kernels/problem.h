// What every benchmark kernel is given, and how it shares rows among cores.
#pragma once

#include "acl/acl.h"
#include "kernel_operator.h"

enum class DataType : uint32_t { fp32, fp16, bf16, int8 };

// bench/harness.py has the same layout.
struct Problem {
  uint8_t* inputs[3];
  uint8_t* output;
  uint8_t* workspace;
  void* stream;
  DataType type;
  uint32_t blocks;
  uint32_t rows;
  uint32_t columns;
  uint32_t strided;    // cores take every Nth row or tile, not a run of them
  uint32_t parameter;  // the kernel's own
};

struct Share {
  uint32_t begin, end, step;

  __aicore__ inline Share(uint32_t items, bool strided) {
    const uint32_t core = AscendC::GetBlockIdx();
    const uint32_t cores = AscendC::GetBlockNum();
    begin = strided ? core : static_cast<uint64_t>(items) * core / cores;
    end = strided ? items : static_cast<uint64_t>(items) * (core + 1) / cores;
    step = strided ? cores : 1;
  }
};

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> global(GM_ADDR address) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

// Defines the C function that launches the kernel for the problem's type and waits for it.
#define BENCHMARK(name, Kernel)                                                        \
  template <typename T>                                                                \
  __global__ __aicore__ void name##_kernel(Problem problem) {                          \
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);                                    \
    AscendC::TPipe pipe;                                                               \
    Kernel<T>(pipe, problem).Process();                                                \
  }                                                                                    \
  extern "C" int name(const Problem* problem) {                                        \
    const auto kernel = problem->type == DataType::fp32   ? name##_kernel<float>       \
                        : problem->type == DataType::fp16 ? name##_kernel<half>        \
                                                          : name##_kernel<bfloat16_t>; \
    kernel<<<problem->blocks, nullptr, problem->stream>>>(*problem);                   \
    return aclrtSynchronizeStream(problem->stream);                                    \
  }

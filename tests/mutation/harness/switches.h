// What mutants.py puts around each synchronisation call, so that one compilation serves every mutant.
#pragma once

#include "kernel_operator.h"

// `core` tells the callers apart, `site` the calls in the source, and `channel` which sets go with which waits.
extern "C" bool mutation_keeps(int core, int site, int role, int channel);
extern "C" int mutation_number_of_queue(int core, const void* queue);
extern "C" void mutation_push(int core, int channel, const void* tensor, size_t bytes);
extern "C" bool mutation_pop(int core, int channel, void* tensor, size_t bytes);

namespace mutation {

enum Role { set, wait, barrier };

constexpr int kCrossFlags = 10000, kFilled = 20000, kFreed = 30000, kCubeCores = 1000;

constexpr int flag(pipe_t from, pipe_t to, int id) { return (from * 16 + to) * 8 + id; }
constexpr int flag(AscendC::HardEvent event, int id) { return 5000 + static_cast<int>(event) * 8 + id; }

__aicore__ inline int core() {
  const int index = static_cast<int>(AscendC::GetBlockIdx());
  if ASCEND_IS_AIC
    return kCubeCores + index;
  return index;
}

__aicore__ inline bool keeps(int site, Role role, int channel = 0) {
  return mutation_keeps(core(), site, role, channel);
}

__aicore__ inline int channel_of(int direction, const void* queue) {
  return direction + core() / kCubeCores * kCubeCores + mutation_number_of_queue(core(), queue);
}

// A queue's calls also pass tensors. Where one is deleted, the tensor goes round the queue, with nothing to order it.
template <typename Queue, typename T>
__aicore__ inline void give(int site, int direction, Queue& queue, const AscendC::LocalTensor<T>& tensor) {
  const int channel = channel_of(direction, &queue);
  mutation_push(core(), channel, &tensor.address_, sizeof(tensor.address_));
  if (keeps(site, set, channel)) direction == kFilled ? void(queue.EnQue(tensor)) : queue.FreeTensor(tensor);
}

template <typename T, typename Queue>
__aicore__ inline AscendC::LocalTensor<T> receive(int site, int direction, Queue& queue) {
  const int channel = channel_of(direction, &queue);
  AscendC::TBuffAddr given;
  if (mutation_pop(core(), channel, &given, sizeof(given)) && !keeps(site, wait, channel)) {
    return AscendC::LocalTensor<T>(given);
  }
  return direction == kFilled ? queue.template DeQue<T>() : queue.template AllocTensor<T>();
}

}  // namespace mutation

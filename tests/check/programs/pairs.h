// What the programs of pairs share. `PROGRAM NAME bad` has one fault, at the line marked `// NAME: KIND`, and
// `PROGRAM NAME good` has none. A CLEAN case has only the good half: it looks like a fault and is not one.
#pragma once
#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t N = 256;
constexpr uint32_t kTotal = 16 * N;

// Each has kTotal words: `in` is random, `out` is new, and `work` is zero.
struct Memory {
  GM_ADDR in;
  GM_ADDR out;
  GM_ADDR work;
};

template <HardEvent event>
__aicore__ inline void Sync() {
  SetFlag<event>(EVENT_ID0);
  WaitFlag<event>(EVENT_ID0);
}

template <typename T>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer((__gm__ T*)address);
  return tensor;
}

template <typename T>
__aicore__ inline void Flush(const GlobalTensor<T>& line) {
  DataCacheCleanAndInvalid<T, CacheLine::SINGLE_CACHE_LINE>(line);
}

struct Globals {
  __aicore__ inline explicit Globals(Memory m)
      : in(Global<float>(m.in)), out(Global<float>(m.out)), work(Global<int32_t>(m.work)) {}
  template <typename T, TPosition position = TPosition::VECCALC>
  __aicore__ inline LocalTensor<T> New(uint32_t count) {
    TBuf<position> buffer;
    pipe.InitBuffer(buffer, count * sizeof(T));
    return buffer.template Get<T>();
  }

  TPipe pipe;
  GlobalTensor<float> in, out;
  GlobalTensor<int32_t> work;
};

// Three tiles of N floats, one after another from the start of UB.
struct Scene : Globals {
  using Globals::Globals;
  __aicore__ inline void LoadA(uint32_t count = N) {
    DataCopy(a, in, count);
    Sync<HardEvent::MTE2_V>();
  }
  __aicore__ inline void FillB(float value = 1) {
    Duplicate(b, value, N);
    Sync<HardEvent::V_MTE3>();
  }

  LocalTensor<float> a = New<float>(N), b = New<float>(N), c = New<float>(N);
};

bool Register(const char* name, void (*kernel)(Memory, bool), uint32_t blocks);

#define PAIR(name, blocks)                               \
  __global__ __aicore__ void name(Memory, bool);         \
  const bool has_##name = Register(#name, name, blocks); \
  __global__ __aicore__ void name(Memory m, bool bad)
#define CLEAN PAIR

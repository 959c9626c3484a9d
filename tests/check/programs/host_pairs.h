// Pairs whose body is host code.
#pragma once
#include "host.h"
#include "pairs.h"

struct Host : Device {
  Buffer<float> in{Random<float>(kTotal, 1)}, out{kTotal};
  Buffer<int32_t> work{std::vector<int32_t>(kTotal)};
  Memory memory{in.ptr, out.ptr, work.ptr};
};

bool Register(const char* name, void (*run)(Host&, bool));

#define HOST_PAIR(name)                          \
  void name(Host&, bool);                        \
  const bool has_##name = Register(#name, name); \
  void name(Host& h, bool bad)
#define HOST_CLEAN HOST_PAIR

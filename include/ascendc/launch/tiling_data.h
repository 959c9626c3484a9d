// How a kernel reads its tiling data and its tiling key. A build may define any of these macros first.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

template <typename Tiling>
UNCANNY_INLINE Tiling read_tiling(const void* data, size_t offset = 0) {
  Tiling tiling;
  const Global place{static_cast<const uint8_t*>(data) + offset, sizeof tiling};
  __builtin_memcpy(static_cast<void*>(&tiling), uncanny_core_global_address(place, sizeof tiling, Touch::read),
                   sizeof tiling);
  return tiling;
}

template <typename... Keys>
constexpr bool is_among(uint64_t key, Keys... keys) {
  return ((key == static_cast<uint64_t>(keys)) || ...);
}

}  // namespace uncanny::isa

#ifndef REGISTER_TILING_DEFAULT
#define REGISTER_TILING_DEFAULT(...) using TheStructOf_REGISTER_TILING_DEFAULT [[maybe_unused]] = __VA_ARGS__
#endif

// These tell an operator's package how much to copy for a key. A direct launch passes the data itself.
#ifndef REGISTER_TILING_FOR_TILINGKEY
#define REGISTER_TILING_FOR_TILINGKEY(condition, ...) static_assert(sizeof(__VA_ARGS__) != 0, condition)
#endif
#ifndef REGISTER_NONE_TILING
#define REGISTER_NONE_TILING static_assert(true)
#endif

#ifndef GET_TILING_DATA_WITH_STRUCT
#define GET_TILING_DATA_WITH_STRUCT(Tiling, name, data) \
  [[maybe_unused]] auto name = uncanny::isa::read_tiling<Tiling>(data)
#endif
#ifndef GET_TILING_DATA
#define GET_TILING_DATA(name, data) GET_TILING_DATA_WITH_STRUCT(TheStructOf_REGISTER_TILING_DEFAULT, name, data)
#endif
#ifndef GET_TILING_DATA_MEMBER
#define GET_TILING_DATA_MEMBER(Tiling, member, name, data)                                               \
  struct name##_holder {                                                                                 \
    decltype(Tiling::member) value;                                                                      \
  };                                                                                                     \
  auto name##_held = uncanny::isa::read_tiling<name##_holder>(data, __builtin_offsetof(Tiling, member)); \
  [[maybe_unused]] auto& name = name##_held.value
#endif

#if defined(ASCENDC_CPU_DEBUG) && !defined(TILING_KEY_VAR)
// What ICPU_SET_TILING_KEY last set.
extern "C" UNCANNY_EXPORT uint64_t uncanny_cpu_debug_tiling_key();
#define TILING_KEY_VAR uncanny_cpu_debug_tiling_key()
#endif

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) uncanny::isa::is_among(TILING_KEY_VAR, __VA_ARGS__)

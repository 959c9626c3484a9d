// The family of chips that a kernel is compiled for.
#pragma once

#include <stdint.h>

// The driver says which, since a compilation for the host alone has no __CCE_AICORE__.
#ifndef UNCANNY_310P
#if defined(__CCE_AICORE__) && __CCE_AICORE__ == 200
#define UNCANNY_310P 1
#else
#define UNCANNY_310P 0
#endif
#endif

// A call that the chip lacks is a compile error. The table of names in the docs is made from these marks.
#if UNCANNY_310P
#define UNCANNY_NOT_ON_310P __attribute__((unavailable("the 310P lacks this call")))
#define UNCANNY_ONLY_ON_310P
#else
#define UNCANNY_NOT_ON_310P
#define UNCANNY_ONLY_ON_310P __attribute__((unavailable("the 910B and 910_93 lack this call")))
#endif
#define UNCANNY_ONLY_ON_950 __attribute__((unavailable("only the Ascend 950 has this, and it is not modelled")))

namespace uncanny::isa {

// The 910B and 910_93 have cube cores and vector cores. Each core of the 310P has both units.
enum class Family : uint8_t { ascend910b, ascend310p };

inline constexpr bool kIs310P = UNCANNY_310P;
inline constexpr Family kFamily = kIs310P ? Family::ascend310p : Family::ascend910b;

}  // namespace uncanny::isa

// The family of chips that a kernel is compiled for.
#pragma once

// A call that the chip lacks is a compile error. The table of names in the docs is made from these marks.
#if defined(__CCE_AICORE__) && __CCE_AICORE__ == 200
#define UNCANNY_310P 1
#define UNCANNY_NOT_ON_310P __attribute__((unavailable("the 310P lacks this call")))
#define UNCANNY_ONLY_ON_310P
#else
#define UNCANNY_310P 0
#define UNCANNY_NOT_ON_310P
#define UNCANNY_ONLY_ON_310P __attribute__((unavailable("the 910B and 910_93 lack this call")))
#endif

namespace uncanny::isa {

inline constexpr bool kIs310P = UNCANNY_310P;

}  // namespace uncanny::isa

#pragma once

#include "base/error.h"

namespace uncanny::collectives {

// What a stream reports. The values are CANN's, for the unit that runs a collective's tasks.
inline constexpr Status kTimedOut{507048};
inline constexpr Status kPeerFailed{507049};

}  // namespace uncanny::collectives

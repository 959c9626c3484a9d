#pragma once

#include <cstdint>
#include <string>

#include "aicore/core.h"

namespace uncanny::aicore {

// Whether a wait for the cross-core flag would pass.
bool has_cross_flag(const Core& core, uint32_t id);

void await_cross_flag(Core& core, uint32_t id);
// Observers are not told that the wait has ended.
void await_cross_flag_unseen(Core& core, uint32_t id);

// For a core that waits in vain.
std::string describe_cross_wait(const Core& core);

}  // namespace uncanny::aicore

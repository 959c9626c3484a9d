// From what an instruction says about itself to what it costs.
#pragma once

#include "profile/step.h"

namespace uncanny::profile {

// With `auto_sync`, the compiler makes vector and scalar work wait for what they depend on.
Step price(const Costs& costs, const aicore::StatementView& statement, bool auto_sync);

}  // namespace uncanny::profile

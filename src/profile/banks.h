// Conflicts between a vector instruction's accesses to the banks of UB.
#pragma once

#include "profile/step.h"

namespace uncanny::profile {

struct BankUse {
  float cycles = 1;  // that the banks need for a repeat, on average
  uint8_t conflicts = 0;
};

BankUse bank_use(const Costs& costs, std::span<const aicore::Operand> operands);

}  // namespace uncanny::profile

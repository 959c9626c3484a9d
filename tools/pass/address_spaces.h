#pragma once

#include <llvm/IR/Function.h>

namespace uncanny::pass {

// An on-chip pointer holds the device's own offset. This makes each access through one ask the core for the address.
void lower_on_chip_accesses(llvm::Function& function);

}  // namespace uncanny::pass

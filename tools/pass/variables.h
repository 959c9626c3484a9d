// Variables of which each core has its own: the built-in ones, and arrays in the on-chip memories.
#pragma once

#include <llvm/IR/Module.h>

namespace uncanny::pass {

// Replaces block_idx and block_num with what the core's state says.
void lower_builtin_variables(llvm::Module& module);

// Replaces each array with an offset in its memory. Arrays that one kernel reaches do not overlap.
void place_on_chip_arrays(llvm::Module& module);

}  // namespace uncanny::pass

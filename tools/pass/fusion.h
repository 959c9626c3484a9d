#pragma once

#include <llvm/IR/Module.h>

namespace uncanny::pass {

// Gives each run of count-form Map instructions a loop that does them all in one pass over the tile. The instructions
// stay in the kernel, for when they are observed, would fault, or overlap. `folder` holds the pieces.
void fuse_maps(llvm::Module& module, llvm::StringRef folder);

}  // namespace uncanny::pass

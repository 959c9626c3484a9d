#pragma once

#include <llvm/IR/Module.h>

namespace uncanny::pass {

// Links in the bitcode of builtins/ if the optimised module computes with half or bfloat16_t.
void link_builtins(llvm::Module& module, llvm::StringRef bitcode_path);

}  // namespace uncanny::pass

// `--check`: lets observers see what kernels do through `__gm__` pointers, and through others that have no address
// space.
#pragma once

#include <llvm/IR/Module.h>

namespace uncanny::pass {

void show_plain_accesses(llvm::ArrayRef<llvm::Function*> entries);

}  // namespace uncanny::pass

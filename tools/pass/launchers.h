// The aclrtlaunch_<kernel> functions and headers of the ascendc.cmake route.
#pragma once

#include <llvm/IR/Function.h>

namespace uncanny::pass {

// Defines the kernel's launcher and writes its header to the folder. Templates get none.
void make_launcher(llvm::Function& kernel, llvm::Constant& description, llvm::StringRef header_folder);

}  // namespace uncanny::pass

// Finds a module's kernels and the code that they reach.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "ascendc/isa/kernel.h"

namespace uncanny::pass {

using Reached = llvm::SetVector<llvm::GlobalValue*>;

// Reports a compile error at a place in the user's source.
void report_error(const llvm::Instruction& at, const llvm::Twine& message);
void report_error(const llvm::Function& at, const llvm::Twine& message);

// Turns the marks of `__global__` and its kin into function attributes, which survive linking, and obeys
// those of `__BLOCK_LOCAL__`.
void read_kernel_marks(llvm::Module& module);

std::vector<llvm::Function*> defined_kernels(llvm::Module& module);

// The roots and everything that they call or refer to.
Reached reached_from(llvm::ArrayRef<llvm::Function*> roots);

// KERNEL_TYPE_MAX if the source declares none.
KernelMetaType declared_type(llvm::Function& kernel);
void erase_type_declarations(llvm::Module& module);

bool is_instruction(const llvm::Function& function);
bool reaches_instruction(llvm::Function& kernel, llvm::StringRef name_prefix);

// Reports each `<<<>>>` whose function is visibly not a kernel.
void check_launched_functions(llvm::Module& module);

}  // namespace uncanny::pass

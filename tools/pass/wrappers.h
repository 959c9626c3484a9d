// Splits a kernel function in two: a stub that the host calls, and an entry that each core runs.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>

#include "gpu/ptx.h"
#include "kernels.h"
#include "parameters.h"

namespace uncanny::pass {

// The kernel's body as a function of the packed arguments. If one of the parameters is the workspace, the entry
// announces it to the core and gives the body the part that belongs to the user.
llvm::Function* make_entry(llvm::Function& kernel, std::optional<size_t> workspace_parameter);

// A function with the kernel's signature that packs its arguments and launches the isa::Kernel.
llvm::Function* make_stub(llvm::Function& kernel, llvm::Constant& description);

// Copies each parameter from its storage to a new buffer on the stack.
llvm::Value* pack_arguments(llvm::IRBuilder<>& builder, const Parameters& parameters);

// These build the structs of ascendc/isa/kernel.h.
llvm::Constant* describe_code(llvm::Function& entry, KernelMetaType declared_type, bool uses_own_unit);
llvm::Constant* describe_kernel(llvm::Module& module, llvm::StringRef name, isa::Family family, bool auto_sync,
                                llvm::Constant* vector, llvm::Constant* cube, llvm::Constant* gpu);
llvm::Constant* describe_gpu_code(llvm::Module& module, llvm::StringRef name, const gpu::Code& code);
void export_signature(llvm::Module& module, llvm::StringRef name, llvm::Constant& description,
                      const Parameters& parameters);

}  // namespace uncanny::pass

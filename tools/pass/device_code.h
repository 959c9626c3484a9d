// Moves device code from the compilation that made it to the one that writes the object file, and readies it to run.
#pragma once

#include <llvm/IR/Module.h>

#include "kernels.h"

namespace uncanny::pass {

// Marks a received kernel that was static, inline or an implicit instance of a template.
inline constexpr char kFileLocalAttribute[] = "uncanny-file-local";

void set_linkage(llvm::GlobalValue& global, llvm::GlobalValue::LinkageTypes linkage);
void erase_all_but(llvm::Module& module, const Reached& kept);

// Cuts the module down to what its kernels reach, adds the suffix to each kernel's name, and writes bitcode.
void send_device_code(llvm::Module& module, llvm::StringRef suffix, int descriptor);

// Links in what another compilation sent. Returns false if that compilation failed.
bool receive_device_code(llvm::Module& module, int descriptor);

void prepare_device_code(llvm::Module& module, llvm::ArrayRef<llvm::Function*> entries);

}  // namespace uncanny::pass

// Compiles vector kernels for NVIDIA GPUs, with the vector core of src/gpucore.
#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace uncanny::pass::gpu {

// The fields of isa::GpuCode.
struct Code {
  std::string ptx;
  std::string refusal;
  std::string sites;
};

struct Entry {
  llvm::Function* function;
  uint32_t argument_bytes;
};

// Leaves the module as it is. `folder` holds the toolkit's bitcode.
std::vector<Code> compile(llvm::ArrayRef<Entry> entries, llvm::StringRef folder);

}  // namespace uncanny::pass::gpu

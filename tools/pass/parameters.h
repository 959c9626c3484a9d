// A kernel's parameters as its source declares them. The calling convention splits and merges them, so they are read
// from debug information, which the driver always asks for.
#pragma once

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include <vector>

namespace uncanny::pass {

struct Parameter {
  llvm::StringRef name;
  const llvm::DIType* type;  // without typedefs and qualifiers
  llvm::Value* storage;      // the address at which the function's body finds it
  uint32_t offset;           // among the packed arguments
  uint32_t bytes;

  bool is_pointer() const;
  bool is_struct() const;
};

struct Parameters {
  std::vector<Parameter> list;
  uint32_t bytes = 0;
  llvm::Instruction* body = nullptr;  // before this, the function only moves its arguments to their storage
};

Parameters read_parameters(llvm::Function& kernel);

// Reports a kernel that cannot be launched as it is declared.
bool check_signature(llvm::Function& kernel);

const llvm::DIType* plain_type(const llvm::DIType* type);

}  // namespace uncanny::pass

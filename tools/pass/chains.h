// Finds runs of count-form Map instructions that could wait for the last of them, and be done in one loop.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "ascendc/isa/fusion.h"

namespace uncanny::pass {

// A call to uncanny_aiv_map_count with a known opcode.
struct MapCall {
  llvm::CallInst* call;
  isa::Opcode code;

  // 0 is the destination.
  llvm::Value* operand(unsigned index) const { return call->getArgOperand(index); }
  llvm::Value* scalar() const { return call->getArgOperand(3); }
  // The count is its low half.
  llvm::Value* operation() const { return call->getArgOperand(4); }
  llvm::Value* core() const { return call->getArgOperand(5); }
};

// At least two calls. Each is the only way to the next, and nothing between them can tell whether they have run.
using Chain = std::vector<MapCall>;

std::vector<Chain> find_chains(llvm::Module& module);

}  // namespace uncanny::pass

// Builds the loop that does a chain's instructions a few vectors at a time, from pieces of the library's vector code.
#pragma once

#include <llvm/IR/Module.h>

#include <array>
#include <string>
#include <vector>

#include "ascendc/isa/fusion.h"

namespace uncanny::pass {

// A chain with its values taken out.
struct Recipe {
  // It passes twice as many arguments in registers.
  static constexpr llvm::CallingConv::ID kConvention = llvm::CallingConv::PreserveNone;

  struct Step {
    isa::Opcode code;
    std::array<unsigned, 3> operands;  // the destination and two sources, as positions in `operand_bytes`
    bool has_scalar;                   // other than 0
  };
  std::vector<Step> steps;
  std::vector<uint32_t> operand_bytes;  // of an element

  // The same for equal recipes, which therefore share their loops.
  std::string name() const;
  bool writes(size_t operand) const;

  // void(CoreState* core, uint32_t count, void* operand..., uint64_t scalar...)
  llvm::Function* declare_loop(llvm::Module& module, const isa::FusionTarget& target) const;
};

// `folder` holds the target's pieces.
void define_loops(llvm::Module& module, llvm::ArrayRef<Recipe> recipes, const isa::FusionTarget& target,
                  llvm::StringRef folder);

}  // namespace uncanny::pass

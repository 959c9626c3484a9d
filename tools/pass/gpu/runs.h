// Neighbouring maps of one length become one job, which keeps their values in registers. A reduction may end it.
#pragma once

#include <llvm/IR/Instructions.h>

#include "workshop.h"

namespace uncanny::pass::gpu {

class Guards;

class Runs {
 public:
  explicit Runs(Workshop& workshop) : workshop_(workshop) {}

  // Makes each map and reduction a call that the optimiser keeps whole.
  void hide_instructions();

  // Undoes that, and posts each run as one job where its operands are valid and apart. Otherwise its maps go one by
  // one, and so fault and overlap as they would have.
  void fuse(llvm::Function& program, const Guards& guards);

  // The piece of the run with this key, made of its maps' pieces.
  llvm::Function* define_piece(uint32_t key, llvm::function_ref<llvm::Function*(uint32_t)> piece_of) const;

 private:
  struct Operand {
    uint32_t bits;
    bool is_written = false;
  };
  struct Step {
    uint32_t key;
    llvm::SmallVector<uint32_t, 3> operands;  // the destination, then the sources
    llvm::Constant* scalar;                   // or null, if it is in the job's fields
  };
  struct Plan {
    llvm::SmallVector<Operand> operands;
    llvm::SmallVector<Step> steps;
  };
  struct Draft;

  void post(const Draft& draft);

  Workshop& workshop_;
  std::vector<Plan> plans_;
};

}  // namespace uncanny::pass::gpu

// Keeps scalar code from what the GPU would not survive, and in order with the instructions that it has posted.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ValueHandle.h>

#include "workshop.h"

namespace uncanny::pass::gpu {

// Numbers the places that a fault may name.
class Sites {
 public:
  llvm::Constant* number_of(const llvm::Instruction& instruction);
  const std::string& text() const { return text_; }

 private:
  llvm::StringMap<uint32_t> numbers_;
  std::string text_;
};

class Guards {
 public:
  // Notes the kernel's own constants, which it may read as global memory.
  explicit Guards(llvm::Function& program);

  // Marks each access to a queue's isa::Buffer, while types still show. These are always in the frame, and are most of
  // a kernel's accesses through pointers that cannot be followed.
  void mark_buffers();
  bool is_in_buffer(const llvm::Instruction& access) const;

  Sites& sites() { return sites_; }

  // For the optimised program, whose variables are in the frame: guards accesses, loops and traps.
  void insert();

 private:
  void guard(llvm::Instruction& access, llvm::Value* pointer, llvm::Value* bytes, llvm::MaybeAlign alignment,
             bool writes);
  void confine(llvm::Instruction& access);
  void guard_accesses(llvm::Instruction& instruction);
  void call(llvm::StringRef name, llvm::Instruction& before, llvm::ArrayRef<llvm::Value*> arguments = {});
  void list_constants();

  llvm::Function& program_;
  llvm::MDNode* buffer_mark_ = nullptr;
  std::vector<llvm::WeakTrackingVH> constants_;
  Sites sites_;
};

}  // namespace uncanny::pass::gpu

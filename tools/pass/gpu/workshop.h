// A module on its way from the host's processor to the GPU, and the tools that work on it.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <functional>

namespace uncanny::pass::gpu {

class Workshop {
 public:
  // `give_up` must not return. It also gets LLVM's own errors.
  Workshop(llvm::Module& module, llvm::StringRef folder, std::function<void(const llvm::Twine&)> give_up);

  llvm::Module& module() const { return module_; }

  // `reason` completes "The kernel runs on the CPU model, because ...".
  [[noreturn]] void refuse(const llvm::Twine& reason) const;
  [[noreturn]] void refuse(const llvm::Twine& reason, const llvm::Instruction& at) const;

  // One of the toolkit's gpu-*.bc. Linking takes from it what the module has declared.
  std::unique_ptr<llvm::Module> load(llvm::StringRef name) const;
  void link(std::unique_ptr<llvm::Module> library);
  void retarget();

  // Erases what the roots do not reach, and makes the rest internal.
  void keep_only(llvm::ArrayRef<llvm::Function*> roots);

  // These two spare what is marked noinline. The first simplifies little, and so keeps each field's own address.
  void inline_everything();
  void optimize();

  // Refuses code that calls or uses what a GPU does not have.
  void require_definitions(llvm::Function& function) const;

  std::string emit();

 private:
  void run_passes(llvm::StringRef pipeline);

  llvm::Module& module_;
  llvm::StringRef folder_;
  std::function<void(const llvm::Twine&)> give_up_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

// The kernel's own lines behind an instruction, as a fault of the CPU model lists them.
std::string source_lines(const llvm::Instruction& instruction);

// The calls of the function with this name, if there is one.
std::vector<llvm::CallInst*> calls_of(llvm::Module& module, llvm::StringRef name);

}  // namespace uncanny::pass::gpu

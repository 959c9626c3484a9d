#include "builtins.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

namespace uncanny::pass {
namespace {

using namespace llvm;

bool is_16_bit_float(const Value* value) { return value->getType()->getScalarType()->is16bitFPTy(); }

// Even a mere move counts, since the code generator may make it in single precision.
bool uses_16_bit_float(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    return is_16_bit_float(&instruction) || any_of(instruction.operand_values(), is_16_bit_float);
  });
}

}  // namespace

void link_builtins(Module& module, StringRef bitcode_path) {
  if (none_of(module, uses_16_bit_float)) return;
  SMDiagnostic error;
  std::unique_ptr<Module> builtins = parseIRFile(bitcode_path, error, module.getContext());
  if (builtins == nullptr) return module.getContext().emitError(bitcode_path + ": " + error.getMessage());
  if (builtins->getTargetTriple().getArch() != module.getTargetTriple().getArch()) return;
  builtins->setTargetTriple(module.getTargetTriple());
  builtins->getOrInsertModuleFlagsMetadata()->clearOperands();  // the user's options hold
  Linker::linkModules(module, std::move(builtins));
}

}  // namespace uncanny::pass

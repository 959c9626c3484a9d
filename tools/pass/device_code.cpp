#include "device_code.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>

#include "address_spaces.h"
#include "kernels.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

bool is_mutable_variable(const GlobalValue& global) {
  const auto* variable = dyn_cast<GlobalVariable>(&global);
  return variable != nullptr && !variable->isConstant();
}

// Reports find an instruction's source line from its return address.
void keep_calls_apart(Function& instruction) {
  for (User* user : instruction.users()) {
    auto* call = dyn_cast<CallBase>(user);
    if (call != nullptr) call->addFnAttr(Attribute::NoMerge);
    if (auto* plain = dyn_cast<CallInst>(user)) plain->setTailCallKind(CallInst::TCK_NoTail);
  }
}

}  // namespace

void set_linkage(GlobalValue& global, GlobalValue::LinkageTypes linkage) {
  global.setLinkage(linkage);
  if (auto* object = dyn_cast<GlobalObject>(&global)) object->setComdat(nullptr);
}

void erase_all_but(Module& module, const Reached& kept) {
  std::vector<GlobalValue*> unused;
  for (GlobalValue& global : module.global_values()) {
    if (!kept.contains(&global)) unused.push_back(&global);
  }
  for (GlobalValue* global : unused) {
    if (auto* function = dyn_cast<Function>(global)) function->dropAllReferences();
  }
  for (GlobalValue* global : unused) {
    global->replaceAllUsesWith(PoisonValue::get(global->getType()));
    global->eraseFromParent();
  }
}

void send_device_code(Module& module, StringRef suffix, int descriptor) {
  const std::vector<Function*> kernels = defined_kernels(module);
  const Reached reached = reached_from(kernels);
  erase_all_but(module, reached);
  module.setModuleInlineAsm("");
  for (GlobalValue* global : reached) {
    if (global->isDeclaration() || is_contained(kernels, global)) continue;
    const bool is_shared = is_mutable_variable(*global) && !global->hasLocalLinkage();
    set_linkage(*global, is_shared ? GlobalValue::WeakAnyLinkage : GlobalValue::InternalLinkage);
  }
  for (Function* kernel : kernels) {
    // The linker would drop a kernel of any weaker linkage, since nothing calls it.
    if (kernel->isDiscardableIfUnused()) kernel->addFnAttr(kFileLocalAttribute);
    set_linkage(*kernel, kernel->hasWeakLinkage() ? GlobalValue::WeakODRLinkage : GlobalValue::ExternalLinkage);
    kernel->setName(kernel->getName() + suffix);
  }
  {
    raw_fd_ostream pipe(descriptor, true);
    WriteBitcodeToFile(module, pipe);
    pipe.close();
    pipe.clear_error();  // the reader has failed, and reports why
  }
  erase_all_but(module, {});
}

bool receive_device_code(Module& module, int descriptor) {
  const auto bitcode = MemoryBuffer::getOpenFile(descriptor, "device code", -1);
  if (!bitcode) return false;
  auto received = expectedToOptional(parseBitcodeFile(**bitcode, module.getContext()));
  if (!received) return false;
  return defined_kernels(**received).empty() || !Linker::linkModules(module, std::move(*received));
}

void prepare_device_code(Module& module, ArrayRef<Function*> entries) {
  // Not only what the entries reach: a kernel in another file may call any function here.
  for (Function& function : module) lower_on_chip_accesses(function);
  for (GlobalValue* global : reached_from(entries)) {
    // Otherwise two files that each define a class of one name would share the first file's methods.
    if (global->hasLinkOnceLinkage() && !is_mutable_variable(*global)) {
      set_linkage(*global, GlobalValue::InternalLinkage);
    }
    // The device's compiler inlines everything. Short of that, this lets tensors stay in registers, and gives each
    // copy a return address of its own, by which the library predicts the next.
    if (auto* function = dyn_cast<Function>(global)) function->addFnAttr("function-inline-threshold", "3000");
  }
  for (Function& function : module) {
    if (!is_instruction(function)) continue;
    function.setDoesNotThrow();
    if (!function.doesNotAccessMemory()) keep_calls_apart(function);
  }
}

}  // namespace uncanny::pass

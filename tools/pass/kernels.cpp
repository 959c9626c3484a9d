#include "kernels.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/ReplaceConstant.h>

namespace uncanny::pass {
namespace {

using namespace llvm;

constexpr char kKernelAttribute[] = "uncanny-kernel";
constexpr char kTypeAttribute[] = "uncanny-kernel-type";
constexpr char kTypeDeclaration[] = "uncanny_declare_kernel_type";

KernelMetaType mix_type(Function& function, Constant& arguments) {
  const Constant* counts = cast<GlobalVariable>(arguments).getInitializer();
  const auto count = [&](unsigned index) {
    const auto* value = dyn_cast<ConstantInt>(counts->getAggregateElement(index));
    return value != nullptr ? value->getSExtValue() : -1;
  };
  const int64_t cube = count(0);
  const int64_t vector = count(1);
  if (cube == 0 && vector == 1) return KERNEL_TYPE_MIX_AIV_1_0;
  if (cube == 1 && vector == 0) return KERNEL_TYPE_MIX_AIC_1_0;
  if (cube == 1 && vector == 1) return KERNEL_TYPE_MIX_AIC_1_1;
  if (cube == 1 && vector == 2) return KERNEL_TYPE_MIX_AIC_1_2;
  report_error(function, "__mix__ takes (1, 2), (1, 1), (1, 0) or (0, 1)");
  return KERNEL_TYPE_MAX;
}

// Sends each use of a __BLOCK_LOCAL__ variable to the running core's copy.
void use_own_copies(GlobalVariable& variable) {
  Module& module = *variable.getParent();
  IRBuilder<> builder(module.getContext());
  const FunctionCallee own_copy =
      module.getOrInsertFunction("uncanny_core_own_copy", builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty());
  Value* bytes = builder.getInt64(module.getDataLayout().getTypeAllocSize(variable.getValueType()));
  convertUsersOfConstantsToInstructions({&variable});
  for (Use* use : to_vector(make_pointer_range(variable.uses()))) {
    auto* user = dyn_cast<Instruction>(use->getUser());
    // A constructor that runs when the program starts sets the value that every copy begins with.
    if (user == nullptr || user->getFunction()->getName().starts_with("__cxx_global_var_init")) continue;
    auto* phi = dyn_cast<PHINode>(user);
    builder.SetInsertPoint(phi != nullptr ? phi->getIncomingBlock(*use)->getTerminator() : user);
    use->set(builder.CreateCall(own_copy, {&variable, bytes}));
  }
}

// Returns false for an annotation that is not ours.
bool read_mark(Constant& annotation) {
  StringRef mark;
  if (!getConstantStringInfo(annotation.getOperand(1), mark) || !mark.consume_front("uncanny.")) return false;
  if (auto* variable = dyn_cast<GlobalVariable>(annotation.getOperand(0));
      variable != nullptr && mark == "block_local") {
    use_own_copies(*variable);
    return true;
  }
  auto* function = dyn_cast<Function>(annotation.getOperand(0));
  if (function == nullptr) return false;
  if (mark == "kernel") {
    function->addFnAttr(kKernelAttribute);
    return true;
  }
  const KernelMetaType type = mark == "vector" ? KERNEL_TYPE_AIV_ONLY
                              : mark == "cube" ? KERNEL_TYPE_AIC_ONLY
                                               : mix_type(*function, *cast<Constant>(annotation.getOperand(4)));
  function->addFnAttr(kTypeAttribute, std::to_string(type));
  return true;
}

// A launch is `configure_launch(...) ? (void)0 : kernel(...)`, so the kernel's is the last call of the second branch.
const CallBase* launched_call(const CallBase& configuration) {
  const auto* branch = configuration.hasOneUse() ? dyn_cast<BranchInst>(configuration.user_back()) : nullptr;
  if (branch == nullptr) return nullptr;
  const BasicBlock* skip = branch->getSuccessor(0);
  const BasicBlock* join = skip->getSingleSuccessor();
  if (join == nullptr || !join->hasNPredecessors(2)) return nullptr;
  const BasicBlock* last = *find_if(predecessors(join), [&](const BasicBlock* block) { return block != skip; });
  if (last->size() > 1) return dyn_cast<CallBase>(last->getTerminator()->getPrevNode());
  const BasicBlock* invoking = last->getSinglePredecessor();
  return invoking != nullptr ? dyn_cast<InvokeInst>(invoking->getTerminator()) : nullptr;
}

}  // namespace

void report_error(const Instruction& at, const Twine& message) {
  at.getContext().diagnose(DiagnosticInfoUnsupported(*at.getFunction(), message, at.getDebugLoc()));
}

void report_error(const Function& at, const Twine& message) {
  at.getContext().diagnose(DiagnosticInfoUnsupported(at, message));
}

void read_kernel_marks(Module& module) {
  GlobalVariable* annotations = module.getNamedGlobal("llvm.global.annotations");
  if (annotations == nullptr) return;
  std::vector<Constant*> others;
  for (Value* annotation : annotations->getInitializer()->operand_values()) {
    if (!read_mark(*cast<Constant>(annotation))) others.push_back(cast<Constant>(annotation));
  }
  if (others.empty()) {
    annotations->eraseFromParent();
  } else {
    annotations->replaceInitializer(ConstantArray::get(ArrayType::get(others[0]->getType(), others.size()), others));
  }
}

std::vector<Function*> defined_kernels(Module& module) {
  std::vector<Function*> kernels;
  for (Function& function : module) {
    if (function.hasFnAttribute(kKernelAttribute) && !function.isDeclarationForLinker()) kernels.push_back(&function);
  }
  return kernels;
}

Reached reached_from(ArrayRef<Function*> roots) {
  SetVector<Constant*> constants(roots.begin(), roots.end());
  const auto add_operands = [&](User& user) {
    for (Value* operand : user.operand_values()) {
      if (isa_and_nonnull<Constant>(operand) && !llvm::isa<ConstantData>(operand))
        constants.insert(cast<Constant>(operand));
    }
  };
  Reached reached;
  for (size_t next = 0; next < constants.size(); ++next) {
    Constant* constant = constants[next];
    add_operands(*constant);
    if (auto* global = dyn_cast<GlobalValue>(constant)) reached.insert(global);
    if (auto* function = dyn_cast<Function>(constant)) for_each(instructions(*function), add_operands);
  }
  return reached;
}

KernelMetaType declared_type(Function& kernel) {
  uint64_t type = kernel.getFnAttributeAsParsedInteger(kTypeAttribute, KERNEL_TYPE_MAX);
  Function* declaration = kernel.getParent()->getFunction(kTypeDeclaration);
  if (declaration == nullptr) return static_cast<KernelMetaType>(type);
  const Reached reached = reached_from(&kernel);
  for (User* user : declaration->users()) {
    auto* call = cast<CallBase>(user);
    if (!reached.contains(call->getFunction())) continue;
    const auto* value = dyn_cast<ConstantInt>(call->getArgOperand(0));
    if (value == nullptr || value->getZExtValue() >= KERNEL_TYPE_MAX) {
      report_error(*call, "a kernel's type must be one of the KERNEL_TYPE_* constants");
    } else if (type != KERNEL_TYPE_MAX && type != value->getZExtValue()) {
      report_error(*call, "this kernel is declared with two different types");
    } else {
      type = value->getZExtValue();
    }
  }
  return static_cast<KernelMetaType>(type);
}

void erase_type_declarations(Module& module) {
  Function* declaration = module.getFunction(kTypeDeclaration);
  if (declaration == nullptr) return;
  for (User* call : make_early_inc_range(declaration->users())) cast<Instruction>(call)->eraseFromParent();
  declaration->eraseFromParent();
}

bool is_instruction(const Function& function) {
  const StringRef name = function.getName();
  return name.starts_with("uncanny_aiv_") || name.starts_with("uncanny_aic_") || name.starts_with("uncanny_core_");
}

bool reaches_instruction(Function& kernel, StringRef name_prefix) {
  return any_of(reached_from(&kernel), [&](GlobalValue* global) { return global->getName().starts_with(name_prefix); });
}

void check_launched_functions(Module& module) {
  Function* configure = module.getFunction("uncanny_configure_launch");
  if (configure == nullptr) return;
  for (User* use : configure->users()) {
    for (User* launch : cast<Instruction>(use)->getFunction()->users()) {
      const CallBase* call = llvm::isa<CallBase>(launch) ? launched_call(*cast<CallBase>(launch)) : nullptr;
      const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee == nullptr || callee->getSubprogram() == nullptr || callee->isDeclaration()) continue;
      if (callee->hasFnAttribute(kKernelAttribute)) continue;
      report_error(*call, "'" + callee->getSubprogram()->getName() + "' is launched, but is not declared __global__");
    }
  }
}

}  // namespace uncanny::pass

#include "variables.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "ascendc/isa/core.h"
#include "kernels.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

// Calls `visit` for each use in code, with a builder that inserts just before it.
void for_each_use(GlobalVariable& variable, function_ref<void(Use&, IRBuilder<>&)> visit) {
  convertUsersOfConstantsToInstructions({&variable});
  for (Use& use : make_early_inc_range(variable.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    auto* phi = dyn_cast<PHINode>(user);
    IRBuilder<> builder(phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : user);
    visit(use, builder);
  }
}

// Each use gets a local copy, since it may take the variable's address.
void lower_builtin(Module& module, StringRef symbol, bool is_index) {
  GlobalVariable* variable = module.getNamedGlobal(symbol);
  if (variable == nullptr) return;
  for_each_use(*variable, [&](Use& use, IRBuilder<>& builder) {
    CallInst* core = builder.CreateCall(module.getOrInsertFunction("uncanny_core_state", builder.getPtrTy()));
    core->setDoesNotAccessMemory();
    const auto read = [&](size_t offset) {
      return builder.CreateLoad(builder.getInt32Ty(), builder.CreateConstGEP1_64(builder.getInt8Ty(), core, offset));
    };
    Value* value = read(is_index ? offsetof(isa::CoreState, block_index) : offsetof(isa::CoreState, block_count));
    if (is_index) value = builder.CreateUDiv(value, read(offsetof(isa::CoreState, sub_block_count)));
    BasicBlock& entry = core->getFunction()->getEntryBlock();
    use.set(IRBuilder<>(&entry, entry.begin()).CreateAlloca(builder.getInt64Ty()));
    builder.CreateStore(builder.CreateZExt(value, builder.getInt64Ty()), use.get());
  });
}

struct KernelArrays {
  Function* kernel;
  Reached reached;
  uint64_t ends[isa::kOnChipMemories] = {};
};

// Only the file's own kernels are known, so another file's would get an offset that may be taken.
void refuse_use(Use& /*use*/, IRBuilder<>& builder) {
  Type* int64 = builder.getInt64Ty();
  const FunctionCallee fault = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      "uncanny_core_fault", builder.getVoidTy(), builder.getInt8Ty(), builder.getPtrTy(), int64, int64, int64);
  Value* cause = builder.CreateGlobalString("a function with an on-chip array must be in the same file as its kernel");
  Value* zero = builder.getInt64(0);
  builder.CreateCall(fault, {builder.getInt8(static_cast<uint8_t>(isa::Fault::exception)), cause, zero, zero, zero})
      ->addParamAttr(0, Attribute::ZExt);
}

void check_array(GlobalVariable& array, const KernelArrays& user) {
  const std::string name = demangle(array.getName());
  if (array.isDeclaration()) {
    report_error(*user.kernel, "the on-chip array " + name + " must be defined in a function or at file scope");
  } else if (!array.getInitializer()->isNullValue() && !llvm::isa<UndefValue>(array.getInitializer())) {
    report_error(*user.kernel, "the on-chip array " + name + " cannot have an initializer");
  } else if (user.reached.contains(array.getParent()->getFunction("uncanny_core_create_buffers"))) {
    report_error(*user.kernel,
                 "the on-chip array " + name + " would overlap the buffers of a TPipe; use one or the other");
  }
}

void place_array(GlobalVariable& array, std::vector<KernelArrays>& kernels) {
  constexpr uint64_t kFractalBytes = 512;
  const unsigned memory = array.getAddressSpace() - 1;
  const uint64_t alignment = memory <= static_cast<unsigned>(isa::Memory::l1) ? isa::kBlockBytes : kFractalBytes;
  auto users = make_filter_range(kernels, [&](const KernelArrays& kernel) { return kernel.reached.contains(&array); });
  uint64_t offset = 0;
  for (const KernelArrays& user : users) {
    check_array(array, user);
    offset = std::max(offset, user.ends[memory]);
  }
  offset = alignTo(offset, std::max(Align(alignment), array.getAlign().valueOrOne()));
  for (KernelArrays& user : users)
    user.ends[memory] = offset + array.getDataLayout().getTypeAllocSize(array.getValueType());
  if (users.empty()) for_each_use(array, refuse_use);
  array.replaceAllUsesWith(
      ConstantExpr::getIntToPtr(ConstantInt::get(Type::getInt64Ty(array.getContext()), offset), array.getType()));
}

}  // namespace

void lower_builtin_variables(Module& module) {
  lower_builtin(module, "uncanny.block_idx", true);
  lower_builtin(module, "uncanny.block_num", false);
}

void place_on_chip_arrays(Module& module) {
  std::vector<GlobalVariable*> arrays;
  for (GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() >= 1 && variable.getAddressSpace() <= isa::kOnChipMemories)
      arrays.push_back(&variable);
  }
  if (arrays.empty()) return;
  std::vector<KernelArrays> kernels;
  for (Function* kernel : defined_kernels(module)) kernels.push_back({kernel, reached_from({kernel})});
  for (GlobalVariable* array : arrays) place_array(*array, kernels);
  for (GlobalVariable* array : arrays) array->eraseFromParent();
}

}  // namespace uncanny::pass

#include "plain_pointers.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "ascendc/isa/core.h"
#include "kernels.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

CallInst* call_library(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  SmallVector<Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  Module& module = *builder.GetInsertBlock()->getModule();
  CallInst* call =
      builder.CreateCall(module.getOrInsertFunction(name, FunctionType::get(result, types, false)), arguments);
  for (const auto& [index, type] : enumerate(types)) {
    if (type->isIntegerTy(1) || type->isIntegerTy(8)) call->addParamAttr(index, Attribute::ZExt);
  }
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::NoMerge);
  call->setTailCallKind(CallInst::TCK_NoTail);
  return call;
}

void show(Instruction& access, unsigned pointer_index, Value* bytes, bool writes) {
  Value* pointer = access.getOperand(pointer_index);
  const Value* object = getUnderlyingObject(pointer);
  const auto* call = dyn_cast<CallBase>(object);
  const bool is_shown =
      call != nullptr && call->getCalledOperand()->getName() == "uncanny_core_address" &&
      !(llvm::isa<Constant>(call->getArgOperand(2)) && cast<Constant>(call->getArgOperand(2))->isNullValue());
  if (is_shown || llvm::isa<AllocaInst, GlobalValue>(object) || !access.getDebugLoc()) return;
  IRBuilder<> builder(&access);
  access.setOperand(pointer_index, call_library(builder, "uncanny_core_plain_address", builder.getPtrTy(),
                                                {pointer, builder.CreateZExtOrTrunc(bytes, builder.getInt64Ty()),
                                                 builder.getInt1(writes)}));
}

void show_accesses(Function& function) {
  const auto size_of = [&](Type* type) {
    return ConstantInt::get(Type::getInt64Ty(function.getContext()), function.getDataLayout().getTypeStoreSize(type));
  };
  for (Instruction& instruction : instructions(function)) {
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      show(*load, LoadInst::getPointerOperandIndex(), size_of(load->getType()), false);
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      show(*store, StoreInst::getPointerOperandIndex(), size_of(store->getValueOperand()->getType()), true);
    } else if (auto* call = dyn_cast<MemIntrinsic>(&instruction)) {
      if (llvm::isa<MemTransferInst>(call)) show(*call, 1, call->getLength(), false);
      show(*call, 0, call->getLength(), true);
    }
  }
}

}  // namespace

void show_plain_accesses(ArrayRef<Function*> entries) {
  for (GlobalValue* global : reached_from(entries)) {
    auto* function = dyn_cast<Function>(global);
    const DISubprogram* source = function != nullptr ? function->getSubprogram() : nullptr;
    // The toolkit's own functions tell of their accesses already.
    if (source != nullptr && !source->getFilename().contains("include/ascendc/")) show_accesses(*function);
  }
  for (Function* entry : entries) {
    IRBuilder<> builder(&*entry->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    call_library(builder, "uncanny_core_remark", builder.getVoidTy(),
                 {builder.getInt8(static_cast<uint8_t>(isa::Remark::shows_pointers)), builder.getInt64(0)});
  }
}

}  // namespace uncanny::pass

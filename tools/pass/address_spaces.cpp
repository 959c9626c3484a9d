#include "address_spaces.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace uncanny::pass {
namespace {

using namespace llvm;

constexpr unsigned kLastOnChipSpace = 7;

// Larger than any on-chip memory, and below any address of the host's.
constexpr uint64_t kOffsetLimit = 4 << 20;

bool is_on_chip(const Value* value) {
  const auto* type = dyn_cast<PointerType>(value->getType());
  return type != nullptr && type->getAddressSpace() >= 1 && type->getAddressSpace() <= kLastOnChipSpace;
}

Value* host_address(IRBuilder<>& builder, Value* pointer, Value* bytes, bool writes) {
  Type* int64 = builder.getInt64Ty();
  const FunctionCallee lookup = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      "uncanny_core_address", builder.getPtrTy(), builder.getInt32Ty(), int64, int64, builder.getInt1Ty());
  CallInst* call = builder.CreateCall(lookup, {builder.getInt32(pointer->getType()->getPointerAddressSpace() - 1),
                                               builder.CreatePtrToInt(pointer, int64),
                                               builder.CreateZExtOrTrunc(bytes, int64), builder.getInt1(writes)});
  call->addParamAttr(3, Attribute::ZExt);
  call->setDoesNotThrow();
  return call;
}

void lower_access(Instruction& access, unsigned pointer_index, Type* type, bool writes) {
  Value* pointer = access.getOperand(pointer_index);
  if (!is_on_chip(pointer)) return;
  IRBuilder<> builder(&access);
  Value* bytes = builder.getInt64(access.getDataLayout().getTypeStoreSize(type));
  access.setOperand(pointer_index, host_address(builder, pointer, bytes, writes));
}

void lower_memory_call(MemIntrinsic& call) {
  auto* transfer = dyn_cast<MemTransferInst>(&call);
  if (!is_on_chip(call.getRawDest()) && (transfer == nullptr || !is_on_chip(transfer->getRawSource()))) return;
  IRBuilder<> builder(&call);
  Value* bytes = call.getLength();
  const auto on_host = [&](Value* pointer, bool writes) {
    return is_on_chip(pointer) ? host_address(builder, pointer, bytes, writes) : pointer;
  };
  if (transfer != nullptr) {
    Value* source = on_host(transfer->getRawSource(), false);
    builder.CreateMemMove(on_host(call.getRawDest(), true), Align(1), source, Align(1), bytes, call.isVolatile());
  } else {
    Value* value = cast<MemSetInst>(call).getValue();
    builder.CreateMemSet(on_host(call.getRawDest(), true), value, bytes, Align(1), call.isVolatile());
  }
  call.eraseFromParent();
}

// A plain pointer made from an on-chip one is a host address, so that it can be used. Casting back restores the offset.
void lower_cast(AddrSpaceCastInst& cast) {
  Value* source = cast.getPointerOperand();
  if (!is_on_chip(source) && !is_on_chip(&cast)) return;
  IRBuilder<> builder(&cast);
  Type* int64 = builder.getInt64Ty();
  Value* number = builder.CreatePtrToInt(source, int64);
  for (User* user : make_early_inc_range(cast.users())) {
    if (!is_on_chip(source) || !llvm::isa<PtrToIntInst>(user)) continue;
    user->setOperand(0, source);
  }
  Value* result = nullptr;
  if (!is_on_chip(&cast)) {
    result = host_address(builder, source, builder.getInt64(0), false);
  } else if (is_on_chip(source)) {
    result = builder.CreateIntToPtr(number, cast.getType());
  } else {
    Value* base = host_address(builder, Constant::getNullValue(cast.getType()), builder.getInt64(0), false);
    Value* offset = builder.CreateSub(number, builder.CreatePtrToInt(base, int64));
    Value* is_inside = builder.CreateICmpULT(offset, builder.getInt64(kOffsetLimit));
    result = builder.CreateIntToPtr(builder.CreateSelect(is_inside, offset, number), cast.getType());
  }
  cast.replaceAllUsesWith(result);
  cast.eraseFromParent();
}

bool holds_cast(const Value* value) {
  const auto* expression = dyn_cast<ConstantExpr>(value);
  return expression != nullptr &&
         (expression->getOpcode() == Instruction::AddrSpaceCast || any_of(expression->operand_values(), holds_cast));
}

// A cast of a literal address is a constant, not an instruction.
void expand_constant_casts(Instruction& user) {
  for (Use& operand : user.operands()) {
    if (!holds_cast(operand)) continue;
    Instruction* expanded = cast<ConstantExpr>(operand)->getAsInstruction();
    auto* phi = dyn_cast<PHINode>(&user);
    expanded->insertBefore((phi != nullptr ? phi->getIncomingBlock(operand)->getTerminator() : &user)->getIterator());
    expanded->setDebugLoc(user.getDebugLoc());
    operand.set(expanded);
    expand_constant_casts(*expanded);
  }
}

}  // namespace

void lower_on_chip_accesses(Function& function) {
  for (Instruction& instruction : instructions(function)) expand_constant_casts(instruction);
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      lower_access(*load, LoadInst::getPointerOperandIndex(), load->getType(), false);
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      lower_access(*store, StoreInst::getPointerOperandIndex(), store->getValueOperand()->getType(), true);
    } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      lower_access(*update, AtomicRMWInst::getPointerOperandIndex(), update->getType(), true);
    } else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      lower_access(*exchange, AtomicCmpXchgInst::getPointerOperandIndex(), exchange->getNewValOperand()->getType(),
                   true);
    } else if (auto* call = dyn_cast<MemIntrinsic>(&instruction)) {
      lower_memory_call(*call);
    } else if (auto* cast = dyn_cast<AddrSpaceCastInst>(&instruction)) {
      lower_cast(*cast);
    }
  }
}

}  // namespace uncanny::pass

#include "guards.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include "gpucore/launch.h"
#include "program.h"

namespace uncanny::pass::gpu {
namespace {

using namespace llvm;

// Only src/gpucore's own code reaches the first two.
bool needs_no_guard(const Value* object) {
  return object->getName() == "uncanny_gpu_mailbox" || object->getName() == "uncanny_gpu_issuer" ||
         llvm::isa<Argument>(object);
}

uint64_t bytes_in(const GlobalVariable& variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

// The GPU's trap is an error for the whole process, and a thread that just ended would leave the others waiting.
bool is_trap(const Instruction& instruction) {
  if (const auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
    return is_contained({Intrinsic::trap, Intrinsic::debugtrap, Intrinsic::ubsantrap}, call->getIntrinsicID());
  }
  const auto* last_call = dyn_cast_or_null<CallBase>(instruction.getPrevNode());
  return llvm::isa<UnreachableInst>(instruction) && (last_call == nullptr || !last_call->doesNotReturn());
}

}  // namespace

Constant* Sites::number_of(const Instruction& instruction) {
  const auto [known, is_new] = numbers_.try_emplace(source_lines(instruction), numbers_.size());
  if (is_new) text_ += known->first().str() + '\f';
  return ConstantInt::get(Type::getInt32Ty(instruction.getContext()), known->second);
}

Guards::Guards(Function& program) : program_(program) {
  for (GlobalVariable& variable : program.getParent()->globals()) constants_.emplace_back(&variable);
}

// The mark is a type for alias analysis, which the optimiser keeps up as it moves and merges accesses.
void Guards::mark_buffers() {
  MDBuilder builder(program_.getContext());
  MDNode* type = builder.createTBAAScalarTypeNode("buffer", builder.createTBAARoot("uncanny"));
  buffer_mark_ = builder.createTBAAStructTagNode(type, type, 0);
  const auto points_into_buffer = [](const Value* pointer) {
    for (; llvm::isa<GEPOperator>(pointer); pointer = cast<GEPOperator>(pointer)->getPointerOperand()) {
      const auto* object = dyn_cast<StructType>(cast<GEPOperator>(pointer)->getSourceElementType());
      if (object != nullptr && object->hasName() &&
          object->getName().rtrim(".0123456789") == "struct.uncanny::isa::Buffer")
        return true;
    }
    return false;
  };
  for (Function& function : *program_.getParent()) {
    for (Instruction& instruction : instructions(function)) {
      // The other side of such a copy is a local variable.
      const auto* copy = dyn_cast<MemCpyInst>(&instruction);
      const Value* pointer = copy != nullptr ? copy->getRawSource() : getLoadStorePointerOperand(&instruction);
      if (pointer != nullptr && points_into_buffer(pointer))
        instruction.setMetadata(LLVMContext::MD_tbaa, buffer_mark_);
    }
  }
}

bool Guards::is_in_buffer(const Instruction& access) const {
  return llvm::isa<LoadInst, StoreInst>(access) && access.getMetadata(LLVMContext::MD_tbaa) == buffer_mark_;
}

// With no branch. If the pointer has been spoilt, the access goes to the wrong place in the frame.
void Guards::confine(Instruction& access) {
  Use& pointer = access.getOperandUse(llvm::isa<LoadInst>(access) ? LoadInst::getPointerOperandIndex()
                                                                  : StoreInst::getPointerOperandIndex());
  Value* frame = program_.getParent()->getNamedGlobal(kFrameName);
  if (llvm::isa<Constant>(pointer)) return;
  IRBuilder<> builder(&access);
  const auto low_half = [&](Value* address) { return builder.CreatePtrToInt(address, builder.getInt32Ty()); };
  const uint64_t unit = getLoadStoreAlignment(&access).value();
  Value* offset = builder.CreateAnd(builder.CreateSub(low_half(pointer), low_half(frame)), gpucore::kFrameBytes - unit);
  pointer.set(builder.CreatePtrAdd(frame, offset));
}

void Guards::insert() {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(program_, back_edges);
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(program_)))) {
    is_trap(*instruction) ? call("uncanny_gpu_trap", *instruction) : guard_accesses(*instruction);
  }
  for (const auto& [from, to] : back_edges) call("uncanny_gpu_tick", *const_cast<BasicBlock*>(from)->getTerminator());
  list_constants();
}

void Guards::call(StringRef name, Instruction& before, ArrayRef<Value*> arguments) {
  SmallVector<Value*> with_site(arguments);
  with_site.push_back(sites_.number_of(before));
  IRBuilder<>(&before).CreateCall(program_.getParent()->getFunction(name), with_site);
}

void Guards::guard_accesses(Instruction& instruction) {
  const auto size_of = [&](const Value* value) {
    return ConstantInt::get(Type::getInt64Ty(value->getContext()),
                            program_.getDataLayout().getTypeStoreSize(value->getType()));
  };
  if (is_in_buffer(instruction)) {
    confine(instruction);
  } else if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    guard(*load, load->getPointerOperand(), size_of(load), load->getAlign(), false);
  } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    guard(*store, store->getPointerOperand(), size_of(store->getValueOperand()), store->getAlign(), true);
  } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
    guard(*update, update->getPointerOperand(), size_of(update), update->getAlign(), true);
  } else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
    guard(*exchange, exchange->getPointerOperand(), size_of(exchange->getNewValOperand()), exchange->getAlign(), true);
  } else if (auto* fill = dyn_cast<MemIntrinsic>(&instruction)) {
    if (auto* copy = dyn_cast<MemTransferInst>(fill)) {
      guard(*copy, copy->getRawSource(), copy->getLength(), copy->getSourceAlign(), false);
    }
    guard(*fill, fill->getRawDest(), fill->getLength(), fill->getDestAlign(), true);
  }
}

void Guards::guard(Instruction& access, Value* pointer, Value* bytes, MaybeAlign alignment, bool writes) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  if (all_of(objects, needs_no_guard)) return;
  for (const Value* object : objects) constants_.emplace_back(const_cast<Value*>(object));

  Value* home = program_.getParent()->getNamedGlobal(kFrameName);
  uint64_t home_bytes = gpucore::kFrameBytes;
  const auto* only = objects.size() == 1 ? dyn_cast<GlobalVariable>(objects[0]) : nullptr;
  if (only != nullptr && only != home) {
    home = const_cast<GlobalVariable*>(only);
    home_bytes = only->isConstant() && !writes ? bytes_in(*only) : 0;
  }
  int64_t offset = 0;
  const auto* known_bytes = dyn_cast<ConstantInt>(bytes);
  if (known_bytes != nullptr && GetPointerBaseWithConstantOffset(pointer, offset, access.getDataLayout()) == home &&
      offset >= 0 && offset + known_bytes->getZExtValue() <= home_bytes) {
    return;
  }
  IRBuilder<> builder(&access);
  call("uncanny_gpu_guard", access,
       {pointer, builder.CreateZExt(bytes, builder.getInt64Ty()), builder.getInt32(alignment.valueOrOne().value()),
        builder.getInt1(writes), home, builder.getInt32(home_bytes)});
}

void Guards::list_constants() {
  IRBuilder<> builder(program_.getContext());
  StructType* window = StructType::get(builder.getPtrTy(), builder.getInt64Ty());
  SetVector<Constant*> windows;
  for (Value* value : constants_) {
    auto* variable = dyn_cast_or_null<GlobalVariable>(value);
    if (variable == nullptr || !variable->isConstant() || variable->isDeclaration() || bytes_in(*variable) == 0)
      continue;
    windows.insert(ConstantStruct::get(window, variable, builder.getInt64(bytes_in(*variable))));
  }
  windows.insert(Constant::getNullValue(window));
  GlobalVariable* list = program_.getParent()->getNamedGlobal("uncanny_gpu_constants");
  list->replaceInitializer(ConstantArray::get(ArrayType::get(window, windows.size()), windows.getArrayRef()));
}

}  // namespace uncanny::pass::gpu

#include "runs.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "gpucore/run.h"
#include "guards.h"

namespace uncanny::pass::gpu {
namespace {

using namespace llvm;
using gpucore::Operation;
using gpucore::Run;

constexpr char kMap[] = "uncanny_gpu_map";
constexpr char kReduce[] = "uncanny_gpu_reduce";
constexpr char kHidden[] = ".hidden";

// Of those two.
constexpr unsigned kKeyArgument = 0;
constexpr unsigned kDstArgument = 1;
constexpr unsigned kSrcArgument = 2;
constexpr unsigned kScalarArgument = 4;  // of a map
constexpr unsigned kBitsArgument = 4;    // of a reduction
constexpr unsigned kCountArgument = 5;

constexpr uint32_t kLanesInQuad = 4;

// Whether a map may be posted after it instead of before.
bool lets_maps_pass(const Instruction& instruction, const Guards& guards) {
  if (const Value* pointer = getLoadStorePointerOperand(&instruction)) {
    return guards.is_in_buffer(instruction) || llvm::isa<AllocaInst>(getUnderlyingObject(pointer));
  }
  return instruction.isLifetimeStartOrEnd() ||
         (!instruction.mayReadOrWriteMemory() && !instruction.mayHaveSideEffects());
}

SmallVector<Value*> arguments_for(const Function& callee, CallInst& call) {
  return {call.arg_begin(), call.arg_begin() + callee.arg_size()};
}

// The hidden call is given all that it touches, so that the kernel's own variables keep their values across it.
void hide_calls(Module& module, StringRef name) {
  for (CallInst* call : calls_of(module, name)) {
    SmallVector<Value*> arguments(call->args());
    for (const char* touched : {"uncanny_gpu_ub", "uncanny_gpu_mailbox", "uncanny_gpu_issuer"}) {
      arguments.push_back(module.getOrInsertGlobal(touched, Type::getInt8Ty(module.getContext())));
    }
    const auto types = map_to_vector(arguments, [](const Value* value) { return value->getType(); });
    CallInst* hidden = IRBuilder<>(call).CreateCall(
        module.getOrInsertFunction((name + kHidden).str(), FunctionType::get(call->getType(), types, false)),
        arguments);
    hidden->setOnlyAccessesInaccessibleMemOrArgMem();
    hidden->setDoesNotThrow();
    hidden->setConvergent();
    hidden->setCannotMerge();
    call->eraseFromParent();
  }
}

Function* reveal_calls(Module& module, StringRef name) {
  Function* function = module.getFunction(name);
  function->removeFnAttr(Attribute::NoInline);
  for (CallInst* hidden : calls_of(module, (name + kHidden).str())) {
    IRBuilder<>(hidden).CreateCall(function, arguments_for(*function, *hidden));
    hidden->eraseFromParent();
  }
  return function;
}

Value* field_at(IRBuilder<>& builder, Value* fields, uint64_t offset) {
  return builder.CreateInBoundsPtrAdd(fields, builder.getInt64(offset));
}
Value* offset_field(IRBuilder<>& builder, Value* fields, size_t operand) {
  return field_at(builder, fields, offsetof(Run, offsets) + operand * sizeof(uint32_t));
}
Value* scalar_field(IRBuilder<>& builder, Value* fields, size_t step) {
  return field_at(builder, fields, offsetof(Run, scalars) + step * sizeof(uint64_t));
}

}  // namespace

struct Runs::Draft {
  Value* count() const { return calls.front()->getArgOperand(kCountArgument); }

  // Changes nothing if the map cannot join.
  bool add(CallInst& call) {
    const auto* key = dyn_cast<ConstantInt>(call.getArgOperand(kKeyArgument));
    if (key == nullptr || calls.size() == Run::kMostSteps) return false;
    if (!calls.empty() && call.getArgOperand(kCountArgument) != count()) return false;
    Step step{
        static_cast<uint32_t>(key->getZExtValue()), {}, dyn_cast<ConstantInt>(call.getArgOperand(kScalarArgument))};
    const Operation operation(step.key);
    if (operation.counts_lanes) return false;
    Draft longer = *this;
    for (uint32_t i = 0; i <= operation.sources; ++i) {
      Value* offset = call.getArgOperand(kDstArgument + i);
      const uint32_t bits = i == 0 ? operation.dst_bits : operation.src_bits;
      const size_t number = find(longer.offsets, offset) - longer.offsets.begin();
      if (number == longer.offsets.size()) {
        longer.offsets.push_back(offset);
        longer.plan.operands.push_back({bits});
      }
      if (bits < 8 || number == Run::kMostOperands || longer.plan.operands[number].bits != bits) return false;
      longer.plan.operands[number].is_written |= i == 0;
      step.operands.push_back(number);
    }
    longer.plan.steps.push_back(step);
    longer.calls.push_back(&call);
    *this = longer;
    return true;
  }

  // It must read one of the operands, whole.
  void end_with(CallInst& reduce) {
    const auto* bits = dyn_cast<ConstantInt>(reduce.getArgOperand(kBitsArgument));
    const size_t number = find(offsets, reduce.getArgOperand(kSrcArgument)) - offsets.begin();
    if (number < offsets.size() && bits != nullptr && bits->equalsInt(plan.operands[number].bits) &&
        reduce.getArgOperand(kCountArgument) == count() && llvm::isa<ConstantInt>(reduce.getArgOperand(kKeyArgument))) {
      reduction = &reduce;
    }
  }

  // Whole quads, in bounds and aligned, and nothing that is written overlaps another operand.
  Value* can_fuse(IRBuilder<>& builder) const {
    const auto number = [&](uint32_t value) { return builder.getInt32(value); };
    const auto bytes = [&](size_t i) { return builder.CreateMul(count(), number(plan.operands[i].bits / 8)); };
    Value* holds = builder.CreateIsNull(builder.CreateAnd(count(), kLanesInQuad - 1));
    const auto require = [&](Value* condition) { holds = builder.CreateAnd(holds, condition); };
    Value* all_bits = number(0);
    for (size_t i = 0; i < offsets.size(); ++i) {
      const uint32_t most_lanes = gpucore::kUbBytes * 8 / plan.operands[i].bits;
      require(builder.CreateICmpULT(builder.CreateSub(count(), number(1)), number(most_lanes)));
      require(builder.CreateICmpULE(offsets[i], builder.CreateSub(number(gpucore::kUbBytes), bytes(i))));
      all_bits = builder.CreateOr(all_bits, offsets[i]);
      for (size_t j = 0; j < i; ++j) {
        if (!plan.operands[i].is_written && !plan.operands[j].is_written) continue;
        Value* last = builder.CreateSub(bytes(i), number(1));
        require(builder.CreateICmpUGE(builder.CreateAdd(builder.CreateSub(offsets[i], offsets[j]), last),
                                      builder.CreateAdd(last, bytes(j))));
      }
    }
    require(builder.CreateIsNull(builder.CreateAnd(all_bits, isa::kBlockBytes - 1)));
    if (reduction != nullptr) {
      Function* can_reduce = reduction->getModule()->getFunction("uncanny_gpu_can_reduce");
      require(builder.CreateCall(can_reduce, arguments_for(*can_reduce, *reduction)));
    }
    return holds;
  }

  Plan plan;
  SmallVector<CallInst*> calls;
  SmallVector<Value*> offsets;
  CallInst* reduction = nullptr;
};

void Runs::hide_instructions() {
  for (const char* name : {kMap, kReduce}) hide_calls(workshop_.module(), name);
}

void Runs::fuse(Function& program, const Guards& guards) {
  const Function* map = reveal_calls(workshop_.module(), kMap);
  const Function* reduce = reveal_calls(workshop_.module(), kReduce);
  std::vector<Draft> drafts(1);
  for (BasicBlock& block : program) {
    for (Instruction& instruction : block) {
      auto* call = dyn_cast<CallInst>(&instruction);
      const bool is_map = call != nullptr && call->getCalledFunction() == map;
      if (is_map ? drafts.back().add(*call) : !instruction.isTerminator() && lets_maps_pass(instruction, guards)) {
        continue;
      }
      if (call != nullptr && call->getCalledFunction() == reduce) drafts.back().end_with(*call);
      if (!drafts.back().calls.empty()) drafts.emplace_back();
      if (is_map) drafts.back().add(*call);
    }
  }
  for (const Draft& draft : drafts) {
    if (draft.calls.size() > 1 || draft.reduction != nullptr) post(draft);
  }
}

void Runs::post(const Draft& draft) {
  Module& module = workshop_.module();
  CallInst* reduction = draft.reduction;
  CallInst* last = reduction != nullptr ? reduction : draft.calls.back();
  IRBuilder<> builder(last);
  Instruction* together = nullptr;
  Instruction* one_by_one = nullptr;
  Value* can_fuse = builder.CreateFreeze(draft.can_fuse(builder));
  SplitBlockAndInsertIfThenElse(can_fuse, last->getIterator(), &together, &one_by_one,
                                MDBuilder(module.getContext()).createLikelyBranchWeights());
  builder.SetInsertPoint(together);
  plans_.push_back(draft.plan);
  Value* key = builder.getInt32(Run::kKeyStep * plans_.size());
  if (reduction != nullptr) key = builder.CreateAdd(key, reduction->getArgOperand(kKeyArgument));
  Value* fields = builder.CreateCall(
      module.getFunction(reduction != nullptr ? "uncanny_gpu_begin_reduced_run" : "uncanny_gpu_begin_run"), key);
  builder.CreateAlignedStore(draft.count(), field_at(builder, fields, offsetof(Run, count)), Align(16));
  for (const auto [i, offset] : enumerate(draft.offsets)) builder.CreateStore(offset, offset_field(builder, fields, i));
  for (const auto [i, call] : enumerate(draft.calls)) {
    if (draft.plan.steps[i].scalar == nullptr) {
      builder.CreateStore(call->getArgOperand(kScalarArgument), scalar_field(builder, fields, i));
    }
    call->moveBefore(one_by_one->getIterator());
  }
  if (reduction != nullptr) {
    builder.CreateStore(reduction->getArgOperand(kDstArgument), field_at(builder, fields, offsetof(Run, reduced_dst)));
    builder.CreateStore(reduction->getArgOperand(kSrcArgument), field_at(builder, fields, offsetof(Run, reduced_src)));
    reduction->moveBefore(one_by_one->getIterator());
  }
  builder.CreateCall(module.getFunction("uncanny_gpu_end_run"));
}

// An operand is loaded when it is first read, and stored once, at the end.
Function* Runs::define_piece(uint32_t key, function_ref<Function*(uint32_t)> piece_of) const {
  const Plan& plan = plans_.at(key / Run::kKeyStep - 1);
  Module& module = workshop_.module();
  Function* piece = Function::Create(piece_of(plan.steps.front().key)->getFunctionType(), GlobalValue::InternalLinkage,
                                     "uncanny.run", module);
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", piece));
  Type* word = builder.getInt32Ty();
  Value* fields = piece->getArg(1);
  const auto words_of = [&](size_t i) { return plan.operands[i].bits * kLanesInQuad / 32; };
  const auto alignment_of = [&](size_t i) { return Align(std::min(16U, 4 * words_of(i))); };
  const auto address_of = [&](size_t i) {
    Value* within = builder.CreateMul(builder.CreateTrunc(piece->getArg(3), word), builder.getInt32(4 * words_of(i)));
    Value* offset = builder.CreateAdd(builder.CreateLoad(word, offset_field(builder, fields, i)), within);
    return builder.CreateInBoundsPtrAdd(piece->getArg(0), builder.CreateZExt(offset, builder.getInt64Ty()));
  };
  const auto new_quad = [&] {
    constexpr uint32_t kMostWords = 8;
    BasicBlock& entry = piece->getEntryBlock();  // at its start, where inlining leaves them static
    AllocaInst* quad = IRBuilder<>(&entry, entry.begin()).CreateAlloca(ArrayType::get(word, kMostWords));
    quad->setAlignment(Align(16));
    builder.CreateStore(Constant::getNullValue(quad->getAllocatedType()), quad);
    return quad;
  };
  SmallVector<Value*> quads(plan.operands.size());
  const auto read = [&](size_t i) {
    if (quads[i] != nullptr) return quads[i];
    quads[i] = new_quad();
    Value* words = builder.CreateAlignedLoad(FixedVectorType::get(word, words_of(i)), address_of(i), alignment_of(i));
    for (uint32_t j = 0; j < words_of(i); ++j) {
      builder.CreateStore(builder.CreateExtractElement(words, j), builder.CreateConstGEP1_32(word, quads[i], j));
    }
    return quads[i];
  };
  for (const auto [number, step] : enumerate(plan.steps)) {
    const auto source = [&](size_t i) { return i < step.operands.size() ? read(step.operands[i]) : new_quad(); };
    const uint32_t dst = step.operands[0];
    Value* result = new_quad();
    if (Operation(step.key).reads_dst) builder.CreateMemCpy(result, Align(16), read(dst), Align(16), 4 * words_of(dst));
    Value* scalar = step.scalar;
    if (scalar == nullptr) scalar = builder.CreateLoad(builder.getInt64Ty(), scalar_field(builder, fields, number));
    builder.CreateCall(piece_of(step.key), {result, source(1), source(2), scalar, piece->getArg(4)});
    quads[dst] = result;
  }
  for (size_t i = 0; i < quads.size(); ++i) {
    if (!plan.operands[i].is_written) continue;
    Value* words = PoisonValue::get(FixedVectorType::get(word, words_of(i)));
    for (uint32_t j = 0; j < words_of(i); ++j) {
      words = builder.CreateInsertElement(words,
                                          builder.CreateLoad(word, builder.CreateConstGEP1_32(word, quads[i], j)), j);
    }
    builder.CreateAlignedStore(words, address_of(i), alignment_of(i));
  }
  builder.CreateRetVoid();
  return piece;
}

}  // namespace uncanny::pass::gpu

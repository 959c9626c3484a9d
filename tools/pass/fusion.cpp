#include "fusion.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>
#include <random>

#include "chains.h"
#include "fused_loop.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

// Whether two values are computed alike. Memory that they load may have changed in between, so this is only a guess.
bool look_alike(const Value* first, const Value* second, int depth = 6) {
  if (first == second) return true;
  const auto* one = dyn_cast<Instruction>(first);
  const auto* other = dyn_cast<Instruction>(second);
  if (depth == 0 || one == nullptr || other == nullptr || llvm::isa<PHINode, CallBase, AllocaInst>(one) ||
      !one->isSameOperationAs(other)) {
    return false;
  }
  const int deeper = llvm::isa<LoadInst>(one) ? 0 : depth - 1;
  return all_of_zip(one->operand_values(), other->operand_values(),
                    [&](const Value* a, const Value* b) { return look_alike(a, b, deeper); });
}

// Rewrites a chain `a(); b(); c();` as
//   target = core->fusion_target;
//   if (!target) a();
//   if (!target) b();
//   if (target && the guesses hold && the operands are approved) loop[target](...);
//   else { if (target) { a(); b(); } c(); }
class Fusion {
 public:
  explicit Fusion(const Chain& chain) : chain_(chain), builder_(chain.front().call) {
    for (const MapCall& map : chain) {
      const unsigned dst = position_of(map.operand(0), map.code.dst());
      const auto source = [&](unsigned index) {
        return index <= isa::sources_of(map.code.op()) ? position_of(map.operand(index), map.code.src()) : dst;
      };
      recipe_.steps.push_back(
          {map.code, {dst, source(1), source(2)}, !PatternMatch::match(map.scalar(), PatternMatch::m_Zero())});
      guesses_.insert({chain.front().operation(), map.operation()});
    }
  }

  const Recipe& recipe() const { return recipe_; }

  void rewrite() {
    Value* target = builder_.CreateLoad(builder_.getInt32Ty(), field(offsetof(isa::CoreState, fusion_target)));
    Value* unfused = builder_.CreateIsNull(target);
    for (const MapCall& map : drop_end(chain_)) {
      map.call->moveBefore(SplitBlockAndInsertIfThen(unfused, map.call, false, seldom())->getIterator());
    }

    CallInst* last = chain_.back().call;
    BasicBlock* before = last->getParent();
    BasicBlock* only_last = before->splitBasicBlock(last);
    BasicBlock* after = only_last->splitBasicBlock(last->getNextNode());
    BasicBlock* catch_up = new_block();
    for (const MapCall& map : drop_end(chain_)) map.call->clone()->insertInto(catch_up, catch_up->end());
    BranchInst::Create(only_last, catch_up);

    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    builder_.SetCurrentDebugLocation(last->getDebugLoc());
    leave_if(unfused, only_last);
    leave_if(any_guess_is_wrong(), catch_up);
    require_approval(catch_up);
    call_loop(target, after);
  }

 private:
  unsigned position_of(Value* operand, isa::Type type) {
    const uint32_t bytes = isa::bits_of(type) / 8;
    unsigned position = 0;
    while (position < operands_.size() &&
           !(recipe_.operand_bytes[position] == bytes && look_alike(operands_[position], operand))) {
      ++position;
    }
    if (position == operands_.size()) {
      operands_.push_back(operand);
      recipe_.operand_bytes.push_back(bytes);
    }
    guesses_.insert({operands_[position], operand});
    return position;
  }

  Value* core() const { return chain_.front().core(); }
  Value* field(size_t offset) { return builder_.CreateConstGEP1_64(builder_.getInt8Ty(), core(), offset); }
  Value* low_half(Value* value) { return builder_.CreateTrunc(value, builder_.getInt32Ty()); }
  Value* wide_low_half(Value* value) { return builder_.CreateZExt(low_half(value), builder_.getInt64Ty()); }
  Value* count() { return low_half(chain_.front().operation()); }
  Function& kernel() const { return *chain_.back().call->getFunction(); }
  BasicBlock* new_block() { return BasicBlock::Create(builder_.getContext(), "", &kernel()); }
  MDNode* seldom() { return MDBuilder(builder_.getContext()).createUnlikelyBranchWeights(); }

  void leave_if(Value* condition, BasicBlock* destination) {
    BasicBlock* next = new_block();
    builder_.CreateCondBr(condition, destination, next, seldom());
    builder_.SetInsertPoint(next);
  }

  Value* any_guess_is_wrong() {
    Value* difference = builder_.getInt32(0);
    for (const auto& [first, second] : guesses_) {
      if (first != second)
        difference = builder_.CreateOr(builder_.CreateXor(low_half(first), low_half(second)), difference);
    }
    return builder_.CreateIsNotNull(difference);
  }

  // A random linear function of the count and the offsets, a different one for each recipe.
  Value* key() {
    std::mt19937_64 random(xxh3_64bits(recipe_.name()));
    Value* sum = builder_.getInt64(random());
    sum = builder_.CreateAdd(
        builder_.CreateMul(wide_low_half(chain_.front().operation()), builder_.getInt64(random() | 1)), sum);
    for (Value* operand : operands_)
      sum = builder_.CreateAdd(sum, builder_.CreateMul(wide_low_half(operand), builder_.getInt64(random() | 1)));
    return sum;
  }

  void require_approval(BasicBlock* refused) {
    Value* wanted = key();
    Value* slot = builder_.CreateGEP(builder_.getInt64Ty(), field(offsetof(isa::CoreState, approved_fusions)),
                                     builder_.CreateLShr(wanted, isa::kFusionKeyShift));
    BasicBlock* ask = new_block();
    leave_if(builder_.CreateICmpNE(builder_.CreateLoad(builder_.getInt64Ty(), slot), wanted), ask);
    const IRBuilderBase::InsertPointGuard approved(builder_);
    BasicBlock* go_on = builder_.GetInsertBlock();

    builder_.SetInsertPoint(ask);
    Value* list = IRBuilder<>(&kernel().getEntryBlock().front())
                      .CreateAlloca(builder_.getInt64Ty(), builder_.getInt32(operands_.size()));
    for (size_t i = 0; i < operands_.size(); ++i) {
      const isa::FusedOperand fixed{0, static_cast<uint16_t>(recipe_.operand_bytes[i]), recipe_.writes(i)};
      builder_.CreateStore(builder_.CreateOr(wide_low_half(operands_[i]), std::bit_cast<uint64_t>(fixed)),
                           builder_.CreateConstGEP1_64(builder_.getInt64Ty(), list, i));
    }
    const FunctionCallee approve = kernel().getParent()->getOrInsertFunction(
        "uncanny_core_approve_fusion", builder_.getInt1Ty(), builder_.getPtrTy(), builder_.getInt64Ty(),
        builder_.getInt32Ty(), builder_.getPtrTy(), builder_.getInt32Ty());
    builder_.CreateCondBr(
        builder_.CreateCall(approve, {core(), wanted, count(), list, builder_.getInt32(operands_.size())}), go_on,
        refused);
  }

  void call_loop(Value* target, BasicBlock* after) {
    constexpr size_t kMask = offsetof(isa::CoreState, registers) + offsetof(isa::Registers, mask);
    builder_.CreateStore(builder_.getInt8(0), field(kMask + offsetof(isa::MaskRegister, custom)));
    builder_.CreateStore(builder_.getInt8(0), field(kMask + offsetof(isa::MaskRegister, counted)));
    Value* ub = builder_.CreateLoad(builder_.getPtrTy(), field(offsetof(isa::CoreState, ub)));
    std::vector<Value*> arguments{core(), count()};
    for (Value* operand : operands_) arguments.push_back(builder_.CreatePtrAdd(ub, wide_low_half(operand)));
    for (const auto& [map, step] : zip(chain_, recipe_.steps)) {
      if (step.has_scalar) arguments.push_back(map.scalar());
    }
    for (const auto& [index, candidate] : enumerate(isa::kFusionTargets)) {
      BasicBlock* other = index + 1 < std::size(isa::kFusionTargets) ? new_block() : nullptr;
      if (other != nullptr) leave_if(builder_.CreateICmpNE(target, builder_.getInt32(index + 1)), other);
      builder_.CreateCall(recipe_.declare_loop(*kernel().getParent(), candidate), arguments)
          ->setCallingConv(Recipe::kConvention);
      builder_.CreateBr(after);
      if (other != nullptr) builder_.SetInsertPoint(other);
    }
  }

  const Chain& chain_;
  IRBuilder<> builder_;
  Recipe recipe_;
  std::vector<Value*> operands_;
  SetVector<std::pair<Value*, Value*>> guesses_;  // pairs whose low halves the recipe takes to be equal
};

}  // namespace

void fuse_maps(Module& module, StringRef folder) {
  std::map<std::string, Recipe> recipes;
  for (const Chain& chain : find_chains(module)) {
    Fusion fusion(chain);
    fusion.rewrite();
    recipes.emplace(fusion.recipe().name(), fusion.recipe());
  }
  if (recipes.empty()) return;
  for (const isa::FusionTarget& target : isa::kFusionTargets)
    define_loops(module, to_vector(make_second_range(recipes)), target, folder);
}

}  // namespace uncanny::pass

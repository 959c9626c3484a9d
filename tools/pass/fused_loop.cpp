#include "fused_loop.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace uncanny::pass {
namespace {

using namespace llvm;

// Loops longer than twice this many elements let the library prefetch after each so many.
constexpr uint32_t kPrefetchLanes = 256;

// A loop's operands and scalars follow the core and the count.
constexpr unsigned kFirstValue = 2;

// for (i = begin; i < end; i += step) body(i)
void build_for(IRBuilder<>& builder, Value* begin, Value* end, uint64_t step, function_ref<void(Value*)> body) {
  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* inside = BasicBlock::Create(builder.getContext(), "", before->getParent());
  BasicBlock* after = BasicBlock::Create(builder.getContext(), "", before->getParent());
  builder.CreateCondBr(builder.CreateICmpULT(begin, end), inside, after);
  builder.SetInsertPoint(inside);
  PHINode* index = builder.CreatePHI(builder.getInt64Ty(), 2);
  // Hidden from the optimiser, which would keep a pointer for each operand and run out of registers.
  body(builder.CreateCall(
      InlineAsm::get(FunctionType::get(index->getType(), {index->getType()}, false), "", "=r,0", false), index));
  Value* next = builder.CreateNUWAdd(index, builder.getInt64(step));
  index->addIncoming(begin, before);
  index->addIncoming(next, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateICmpULT(next, end), inside, after);
  builder.SetInsertPoint(after);
}

// Runs `body` if the condition holds, which it seldom does.
void build_if(IRBuilder<>& builder, Value* condition, function_ref<void()> body) {
  Function* function = builder.GetInsertBlock()->getParent();
  BasicBlock* inside = BasicBlock::Create(builder.getContext(), "", function);
  BasicBlock* after = BasicBlock::Create(builder.getContext(), "", function);
  builder.CreateCondBr(condition, inside, after, MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(inside);
  body();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

void inline_all(ArrayRef<CallInst*> calls) {
  for (CallInst* call : calls) {
    InlineFunctionInfo unused;
    InlineFunction(*call, unused);
  }
}

// Hands each result to the next step in a register, and drops the stores that a later step overwrites.
void optimize(ArrayRef<Function*> loops) {
  LoopAnalysisManager loop_analyses;
  FunctionAnalysisManager function_analyses;
  CGSCCAnalysisManager call_graph_analyses;
  ModuleAnalysisManager module_analyses;
  PassBuilder builder;
  builder.registerModuleAnalyses(module_analyses);
  builder.registerCGSCCAnalyses(call_graph_analyses);
  builder.registerFunctionAnalyses(function_analyses);
  builder.registerLoopAnalyses(loop_analyses);
  builder.crossRegisterProxies(loop_analyses, function_analyses, call_graph_analyses, module_analyses);
  FunctionPassManager passes;
  cantFail(builder.parsePassPipeline(passes, "simplifycfg,early-cse<memssa>,dse,adce,loop-mssa(licm)"));
  for (Function* loop : loops) passes.run(*loop, function_analyses);
}

Function* piece(Module& pieces, StringRef kind, isa::Opcode code) {
  // The function's name with its first template argument, as they are mangled.
  const std::string name = (kind + "_pieceILt" + Twine(code.index) + "E").str();
  Function& found = *find_if(pieces, [&](const Function& function) { return function.getName().contains(name); });
  cantFail(found.materialize());
  return &found;
}

// Does one piece of each step. It has the loop's parameters, with the count of a part piece in place of the whole's.
Function* join_pieces(Module& pieces, const Recipe& recipe, FunctionType* type, bool whole) {
  Function* joined = Function::Create(type, GlobalValue::InternalLinkage, "", pieces);
  const auto operands = static_cast<unsigned>(recipe.operand_bytes.size());
  for (unsigned i = 0; i < operands; ++i) joined->addParamAttr(kFirstValue + i, Attribute::NoAlias);
  IRBuilder<> builder(BasicBlock::Create(pieces.getContext(), "", joined));
  std::vector<CallInst*> calls;
  unsigned next_scalar = kFirstValue + operands;
  for (const Recipe::Step& step : recipe.steps) {
    SmallVector<Value*> values;
    for (const unsigned operand : step.operands) values.push_back(joined->getArg(kFirstValue + operand));
    values.push_back(step.has_scalar ? static_cast<Value*>(joined->getArg(next_scalar++)) : builder.getInt64(0));
    if (!whole) values.push_back(builder.CreateZExt(joined->getArg(1), builder.getInt64Ty()));
    calls.push_back(builder.CreateCall(piece(pieces, whole ? "whole" : "part", step.code), values));
  }
  builder.CreateRetVoid();
  inline_all(calls);
  return joined;
}

void build_prefetch(IRBuilder<>& builder, const Recipe& recipe, Value* core, Value* index, Value* count) {
  uint32_t work = 0;
  for (const Recipe::Step& step : recipe.steps)
    work += (kPrefetchLanes << step.code.lane_shift) * isa::cost_of(step.code.op());
  Value* is_short =
      builder.CreateZExt(builder.CreateICmpULE(count, builder.getInt64(2 * kPrefetchLanes)), builder.getInt64Ty());
  build_if(builder, builder.CreateIsNull(builder.CreateAnd(builder.CreateOr(index, is_short), kPrefetchLanes - 1)),
           [&] {
             Module& module = *builder.GetInsertBlock()->getModule();
             builder.CreateCall(module.getOrInsertFunction("uncanny_core_prefetch", builder.getVoidTy(),
                                                           core->getType(), builder.getInt32Ty()),
                                {core, builder.getInt32(work)});
           });
}

Function* build_loop(Module& pieces, const Recipe& recipe, const isa::FusionTarget& target) {
  Function* loop = recipe.declare_loop(pieces, target);
  for (const char* attribute : {"target-cpu", "target-features", "tune-cpu"}) {
    const Attribute value = piece(pieces, "whole", recipe.steps.front().code)->getFnAttribute(attribute);
    if (value.isValid()) loop->addFnAttr(value);
  }
  IRBuilder<> builder(BasicBlock::Create(pieces.getContext(), "", loop));
  std::vector<CallInst*> calls;
  const auto do_steps = [&](Value* index, Value* part_count) {
    SmallVector<Value*> values(make_pointer_range(loop->args()));
    if (part_count != nullptr) values[1] = builder.CreateTrunc(part_count, builder.getInt32Ty());
    for (const auto& [value, bytes] : zip(drop_begin(values, kFirstValue), recipe.operand_bytes)) {
      value = builder.CreateGEP(builder.getIntNTy(8 * bytes), value, index);
    }
    calls.push_back(
        builder.CreateCall(join_pieces(pieces, recipe, loop->getFunctionType(), part_count == nullptr), values));
  };

  const uint64_t lanes = target.lanes;
  Value* count = builder.CreateZExt(loop->getArg(1), builder.getInt64Ty());
  Value* whole = builder.CreateAnd(count, -(4 * lanes));
  build_for(builder, builder.getInt64(0), whole, 4 * lanes, [&](Value* index) {
    build_prefetch(builder, recipe, loop->getArg(0), index, count);
    do_steps(index, nullptr);
  });
  build_for(builder, whole, count, lanes, [&](Value* index) {
    do_steps(index,
             builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateSub(count, index), builder.getInt64(lanes)));
  });
  builder.CreateRetVoid();
  inline_all(calls);
  return loop;
}

}  // namespace

std::string Recipe::name() const {
  std::string text;
  for (const auto& [code, places, has_scalar] : steps) {
    text += formatv(".{}_{}_{}_{}{}", code.index, places[0], places[1], places[2], has_scalar ? "s" : "");
  }
  return text;
}

bool Recipe::writes(size_t operand) const {
  return any_of(steps, [&](const Step& step) { return step.operands[0] == operand; });
}

Function* Recipe::declare_loop(Module& module, const isa::FusionTarget& target) const {
  IRBuilder<> builder(module.getContext());
  std::vector<Type*> parameters{builder.getPtrTy(), builder.getInt32Ty()};
  parameters.insert(parameters.end(), operand_bytes.size(), builder.getPtrTy());
  parameters.insert(parameters.end(), std::ranges::count(steps, true, &Step::has_scalar), builder.getInt64Ty());
  auto* loop = cast<Function>(module
                                  .getOrInsertFunction("uncanny.fused." + (target.name + name()),
                                                       FunctionType::get(builder.getVoidTy(), parameters, false))
                                  .getCallee());
  loop->setCallingConv(kConvention);
  loop->setDoesNotThrow();
  return loop;
}

void define_loops(Module& module, ArrayRef<Recipe> recipes, const isa::FusionTarget& target, StringRef folder) {
  const std::string path = (folder + "/pieces-" + target.name + ".bc").str();
  SMDiagnostic error;
  std::unique_ptr<Module> pieces = getLazyIRFileModule(path, error, module.getContext());
  if (pieces == nullptr) return module.getContext().emitError(path + ": " + error.getMessage());
  optimize(map_to_vector(recipes, [&](const Recipe& recipe) { return build_loop(*pieces, recipe, target); }));

  // These lists would bring every piece along.
  for (const char* list : {"llvm.used", "llvm.compiler.used", "llvm.global_ctors"}) {
    if (GlobalVariable* variable = pieces->getNamedGlobal(list)) variable->eraseFromParent();
  }
  cantFail(pieces->materializeMetadata());
  pieces->setTargetTriple(module.getTargetTriple());
  pieces->getOrInsertModuleFlagsMetadata()->clearOperands();  // the user's options hold
  Linker::linkModules(module, std::move(pieces), Linker::LinkOnlyNeeded);
  for (const Recipe& recipe : recipes) recipe.declare_loop(module, target)->setLinkage(GlobalValue::InternalLinkage);
}

}  // namespace uncanny::pass

#include "program.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

#include "../device_code.h"
#include "../kernels.h"
#include "gpucore/mailbox.h"
#include "guards.h"

namespace uncanny::pass::gpu {
namespace {

using namespace llvm;

// What the pass calls once the program has been optimised.
constexpr std::array kLateCalls = {
    "uncanny_gpu_main",      "uncanny_gpu_guard",  "uncanny_gpu_tick",       "uncanny_gpu_trap",
    "uncanny_gpu_map",       "uncanny_gpu_reduce", "uncanny_gpu_can_reduce", "uncanny_gpu_begin_reduced_run",
    "uncanny_gpu_begin_run", "uncanny_gpu_end_run"};

// The code generator makes a loop over bytes of a longer memset or memcpy.
constexpr uint64_t kLongestInlineCopy = 64;
constexpr uint64_t kLongestSplitCopy = 2048;

void replace_call(CallInst* call, Value* value) {
  call->replaceAllUsesWith(value);
  call->eraseFromParent();
}

// It starts with the value, or with zeros.
AllocaInst* new_variable(Function& program, uint64_t bytes, GlobalVariable* value = nullptr) {
  IRBuilder<> builder(&program.getEntryBlock().front());
  AllocaInst* variable = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), bytes));
  variable->setAlignment(Align(16));
  if (value != nullptr) {
    builder.CreateMemCpy(variable, Align(16), value, value->getAlign(), bytes);
  } else {
    builder.CreateMemSet(variable, builder.getInt8(0), bytes, Align(16));
  }
  return variable;
}

// The host's code is about to be erased, and with it the stores that it makes.
void forget_host_variables(Workshop& workshop, const Reached& reached) {
  const auto is_own_copy = [](const User* user) {
    const auto* call = dyn_cast<CallBase>(user);
    return call != nullptr && call->getCalledOperand()->getName() == "uncanny_core_own_copy";
  };
  for (GlobalValue* global : reached) {
    auto* variable = dyn_cast<GlobalVariable>(global);
    if (variable == nullptr || variable->isConstant() || variable->isDeclaration()) continue;
    variable->removeDeadConstantUsers();
    if (all_of(variable->users(), is_own_copy)) {
      variable->setConstant(true);
    } else {
      variable->setInitializer(nullptr);
      set_linkage(*variable, GlobalValue::ExternalLinkage);
    }
  }
  Module& module = workshop.module();
  for (const char* name : {"sqrt", "sqrtf"}) {
    Function* function = module.getFunction(name);
    if (function == nullptr || !function->isDeclaration() || function->hasAddressTaken()) continue;
    function->replaceAllUsesWith(
        Intrinsic::getOrInsertDeclaration(&module, Intrinsic::sqrt, function->getReturnType()));
  }
}

void make_inlinable(Workshop& workshop) {
  for (Function& function : workshop.module()) {
    if (function.getName().starts_with("llvm.x86.") || function.getName().starts_with("llvm.aarch64.")) {
      workshop.refuse("it uses an instruction of the host's processor");
    }
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallInst>(&instruction);
      if (call == nullptr) continue;
      if (call->isInlineAsm() && !cast<InlineAsm>(call->getCalledOperand())->getAsmString().empty()) {
        workshop.refuse("it has assembly code", instruction);
      }
      call->removeFnAttr(Attribute::NoInline);
      call->setTailCallKind(CallInst::TCK_None);
    }
  }
}

void enclose(Function& program) {
  Module& module = *program.getParent();
  IRBuilder<> builder(&*program.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  builder.CreateCall(module.getOrInsertFunction("uncanny_gpu_begin", builder.getVoidTy()));
  for (BasicBlock& block : program) {
    if (!llvm::isa<ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    builder.CreateCall(module.getOrInsertFunction("uncanny_gpu_end", builder.getVoidTy()));
  }
}

// The tables at the end of CoreState take indices that are not constants, which would keep all of it in memory.
constexpr int64_t kTablesBegin = offsetof(isa::CoreState, registers) + offsetof(isa::Registers, events_taken);
constexpr int64_t kTablesEnd = offsetof(isa::CoreState, approved_fusions);

void move_tables(Value& field, int64_t offset, AllocaInst& tables) {
  for (User* user : make_early_inc_range(field.users())) {
    auto* step = dyn_cast<GetElementPtrInst>(user);
    APInt further(64, 0);
    if (step == nullptr || !step->accumulateConstantOffset(tables.getDataLayout(), further)) continue;
    const int64_t total = offset + further.getSExtValue();
    if (total < kTablesBegin) {
      move_tables(*step, total, tables);
      continue;
    }
    IRBuilder<> builder(step);
    step->replaceAllUsesWith(builder.CreateInBoundsPtrAdd(&tables, builder.getInt64(total - kTablesBegin)));
    step->eraseFromParent();
  }
}

// Once all is inlined, what the core has one of can be a variable of the program.
void make_variables(Workshop& workshop, Function& program, Sites& sites) {
  Module& module = workshop.module();
  for (const Function& function : module) {
    if (&function == &program || function.getSubprogram() == nullptr || function.isDeclaration()) continue;
    workshop.refuse("it calls " + function.getSubprogram()->getName() + " recursively or through a pointer");
  }
  AllocaInst* state = new_variable(program, kTablesBegin);
  for (CallInst* call : calls_of(module, "uncanny_core_state")) replace_call(call, state);
  move_tables(*state, 0, *new_variable(program, kTablesEnd - kTablesBegin));
  for (CallInst* call : calls_of(module, "uncanny_gpu_site")) replace_call(call, sites.number_of(*call));
  for (CallInst* call : calls_of(module, "uncanny_gpu_trail")) {
    replace_call(call, new_variable(program, sizeof(gpucore::Trail)));
  }
  DenseMap<GlobalVariable*, AllocaInst*> copies;
  for (CallInst* call : calls_of(module, "uncanny_core_own_copy")) {
    auto* original = cast<GlobalVariable>(call->getArgOperand(0));
    AllocaInst*& copy = copies[original];
    const uint64_t bytes = cast<ConstantInt>(call->getArgOperand(1))->getZExtValue();
    if (copy == nullptr) copy = new_variable(program, bytes, original);
    replace_call(call, copy);
  }
}

// Each thread's own memory has a cache line for every word, and shares that cache with the kernel's data.
void move_variables_to_frame(Workshop& workshop, Function& program) {
  IRBuilder<> builder(program.getContext());
  auto* frame =
      cast<GlobalVariable>(workshop.module().getOrInsertGlobal(kFrameName, ArrayType::get(builder.getInt8Ty(), 0)));
  frame->setAlignment(Align(128));
  uint64_t bytes = 0;
  for (Instruction& instruction : make_early_inc_range(instructions(program))) {
    if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
  }
  for (Instruction& instruction : make_early_inc_range(instructions(program))) {
    auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (variable == nullptr) continue;
    if (!variable->isStaticAlloca()) workshop.refuse("it has an array of variable length", instruction);
    bytes = alignTo(bytes, variable->getAlign());
    variable->replaceAllUsesWith(builder.CreatePtrAdd(frame, builder.getInt64(bytes)));
    bytes += *variable->getAllocationSize(program.getDataLayout());
    variable->eraseFromParent();
  }
  if (bytes > gpucore::kFrameBytes) {
    workshop.refuse("its variables have " + Twine(bytes) + " bytes, and a GPU has room for " +
                    Twine(gpucore::kFrameBytes));
  }
}

void split_long_copies(Function& program) {
  for (Instruction& instruction : make_early_inc_range(instructions(program))) {
    if (!llvm::isa<MemSetInst, MemCpyInst>(instruction)) continue;
    auto& whole = cast<MemIntrinsic>(instruction);
    const auto* length = dyn_cast<ConstantInt>(whole.getLength());
    const uint64_t bytes = length != nullptr ? length->getZExtValue() : 0;
    if (bytes < 2 * kLongestInlineCopy || bytes > kLongestSplitCopy) continue;
    IRBuilder<> builder(&whole);
    for (uint64_t done = 0; done < bytes; done += kLongestInlineCopy) {
      Value* to = builder.CreatePtrAdd(whole.getDest(), builder.getInt64(done));
      const uint64_t part = std::min(kLongestInlineCopy, bytes - done);
      const Align alignment = commonAlignment(whole.getDestAlign().valueOrOne(), kLongestInlineCopy);
      if (auto* copy = dyn_cast<MemCpyInst>(&whole)) {
        builder.CreateMemCpyInline(to, alignment, builder.CreatePtrAdd(copy->getSource(), builder.getInt64(done)),
                                   commonAlignment(copy->getSourceAlign().valueOrOne(), kLongestInlineCopy),
                                   builder.getInt64(part));
      } else {
        builder.CreateMemSetInline(to, alignment, cast<MemSetInst>(whole).getValue(), builder.getInt64(part));
      }
    }
    whole.eraseFromParent();
  }
}

}  // namespace

std::string prepare_program(Workshop& workshop, Function& entry, Runs& runs) {
  Module& module = workshop.module();
  forget_host_variables(workshop, reached_from(&entry));
  workshop.keep_only(&entry);
  stripNonLineTableDebugInfo(module);
  workshop.retarget();
  make_inlinable(workshop);
  Guards guards(entry);
  entry.setName("uncanny_gpu_program");
  entry.addFnAttr(Attribute::NoInline);
  entry.removeFnAttr(Attribute::AlwaysInline);
  enclose(entry);

  std::unique_ptr<Module> library = workshop.load("instructions");
  for (const char* late : kLateCalls) module.getOrInsertFunction(late, library->getFunction(late)->getFunctionType());
  workshop.link(std::move(library));
  std::vector<Function*> roots = {&entry};
  for (const char* late : kLateCalls) roots.push_back(module.getFunction(late));
  workshop.keep_only(roots);
  guards.mark_buffers();
  workshop.inline_everything();
  make_variables(workshop, entry, guards.sites());

  // Jobs wait until their keys are known.
  for (CallInst* call : calls_of(module, "uncanny_gpu_job")) {
    auto* job = cast<Function>(call->getArgOperand(0));
    job->removeFnAttr(Attribute::AlwaysInline);
    job->addFnAttr(Attribute::NoInline);
    job->addFnAttr(Attribute::OptimizeNone);
  }
  runs.hide_instructions();
  workshop.optimize();
  runs.fuse(entry, guards);
  workshop.inline_everything();
  workshop.require_definitions(entry);

  move_variables_to_frame(workshop, entry);
  guards.insert();
  split_long_copies(entry);
  workshop.keep_only({roots[1], &entry});
  workshop.inline_everything();
  GlobalVariable* issuer = module.getNamedGlobal("uncanny_gpu_issuer");
  convertUsersOfConstantsToInstructions(issuer);
  issuer->replaceAllUsesWith(new_variable(entry, sizeof(gpucore::Issuer)));
  entry.removeFnAttr(Attribute::NoInline);
  return guards.sites().text();
}

}  // namespace uncanny::pass::gpu

#include "jobs.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>

#include "../device_code.h"
#include "gpucore/mailbox.h"
#include "gpucore/run.h"

namespace uncanny::pass::gpu {
namespace {

using namespace llvm;

// Gives the piece a name by which the module can ask for it.
Function* declare_piece(Workshop& workshop, Module& pieces, uint64_t key, const Instruction& asker) {
  const std::string name = "uncanny.piece." + std::to_string(key);
  if (Function* declared = workshop.module().getFunction(name)) return declared;
  // The function's name with its first template argument, as they are mangled.
  const std::string mangled = ("gpu_pieceILj" + Twine(key) + "E").str();
  const auto piece = find_if(pieces, [&](const Function& function) { return function.getName().contains(mangled); });
  if (piece == pieces.end()) workshop.refuse("it has an operation on a type that the chip does not take", asker);
  piece->setName(name);
  set_linkage(*piece, GlobalValue::ExternalLinkage);
  return Function::Create(piece->getFunctionType(), GlobalValue::ExternalLinkage, name, workshop.module());
}

}  // namespace

void define_jobs(Workshop& workshop, const Runs& runs) {
  Module& module = workshop.module();
  IRBuilder<> builder(module.getContext());
  Function* run = module.getFunction("uncanny_gpu_run");
  BasicBlock* first = BasicBlock::Create(module.getContext(), "", run);
  BasicBlock* last = BasicBlock::Create(module.getContext(), "", run);
  ReturnInst::Create(module.getContext(), last);
  SwitchInst* choice = SwitchInst::Create(run->getArg(0), last, 0, first);

  std::unique_ptr<Module> pieces = workshop.load("pieces");
  DenseMap<std::pair<Function*, Value*>, ConstantInt*> numbers;
  for (CallInst* call : calls_of(module, "uncanny_gpu_job")) {
    auto* job = dyn_cast<Function>(call->getArgOperand(0));
    auto* key = dyn_cast<ConstantInt>(call->getArgOperand(1));
    if (job == nullptr || key == nullptr) workshop.refuse("it chooses an instruction's operation as it runs", *call);
    ConstantInt*& number = numbers[{job, key}];
    if (number == nullptr) {
      number = builder.getInt32(gpucore::kFirstJob + choice->getNumCases());
      const auto piece_of = [&](uint32_t piece_key) { return declare_piece(workshop, *pieces, piece_key, *call); };
      Constant* piece = ConstantPointerNull::get(builder.getPtrTy());
      if (cast<ConstantInt>(call->getArgOperand(2))->isOne()) {
        const uint32_t value = key->getZExtValue();
        piece = value >= gpucore::Run::kKeyStep ? runs.define_piece(value, piece_of) : piece_of(value);
      }
      builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", run));
      builder.CreateCall(job, {run->getArg(1), key, piece});
      builder.CreateBr(last);
      choice->addCase(number, builder.GetInsertBlock());
      job->removeFnAttr(Attribute::OptimizeNone);
      job->removeFnAttr(Attribute::NoInline);
    }
    call->replaceAllUsesWith(number);
    call->eraseFromParent();
  }
  StripDebugInfo(module);
  for (Function& function : *pieces) function.removeFnAttr(Attribute::NoInline);
  workshop.link(std::move(pieces));
}

}  // namespace uncanny::pass::gpu

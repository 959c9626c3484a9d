#include "workshop.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Local.h>

#include "../device_code.h"
#include "../kernels.h"

namespace uncanny::pass::gpu {
namespace {

using namespace llvm;

constexpr char kTriple[] = "nvptx64-nvidia-cuda";

// Earlier GPUs lack the shared memory for UB. The driver compiles this for later ones too.
constexpr char kOldestGpu[] = "sm_90";

// The GPU's own are approximations, and its code has no C library to call.
bool needs_library(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  if (call == nullptr) return instruction.getOpcode() == Instruction::FRem;
  constexpr std::array kNames = {"sin",  "cos",  "tan",   "asin",   "acos", "atan",  "atan2",
                                 "sinh", "cosh", "tanh",  "sincos", "exp",  "exp2",  "exp10",
                                 "log",  "log2", "log10", "pow",    "powi", "ldexp", "frexp"};
  return is_contained(kNames, Intrinsic::getBaseName(call->getIntrinsicID()).split('.').second);
}

std::string describe_missing(StringRef name) {
  if (name == "uncanny_core_print" || name == "uncanny_core_dump") return "it prints";
  if (name.ends_with("_cross_flag") || name == "uncanny_core_poll") return "its cores wait for each other";
  if (name == "uncanny_core_set_saturation") return "it sets how results saturate";
  if (name.consume_front("uncanny_aiv_") || name.consume_front("uncanny_aic_") || name.consume_front("uncanny_core_")) {
    return ("the instruction " + name + " has no GPU form").str();
  }
  return "it calls " + demangle(name) + ", which is not defined in its file";
}

}  // namespace

Workshop::Workshop(Module& module, StringRef folder, std::function<void(const Twine&)> give_up)
    : module_(module), folder_(folder), give_up_(std::move(give_up)) {
  remove_fatal_error_handler();
  install_fatal_error_handler(
      [](void* self, const char* text, bool) { static_cast<Workshop*>(self)->refuse(Twine("LLVM failed: ") + text); },
      this);
  module.getContext().setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
  module.getContext().setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo* diagnostic, void* self) {
        if (diagnostic->getSeverity() != DS_Error) return;
        std::string text;
        raw_string_ostream stream(text);
        DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
        static_cast<Workshop*>(self)->refuse("LLVM failed: " + StringRef(text).trim());
      },
      this);
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(Triple(kTriple), error);
  if (target == nullptr) refuse("this clang cannot make PTX");
  machine_.reset(target->createTargetMachine(Triple(kTriple), kOldestGpu, "+ptx80", {}, std::nullopt, std::nullopt,
                                             CodeGenOptLevel::Aggressive));
}

void Workshop::refuse(const Twine& reason) const {
  give_up_(reason);
  __builtin_unreachable();
}

void Workshop::refuse(const Twine& reason, const Instruction& at) const {
  const std::string lines = source_lines(at);
  const StringRef first = StringRef(lines).ltrim().split('\n').first;
  refuse(reason + (first.empty() ? "" : ", ") + first);
}

std::unique_ptr<Module> Workshop::load(StringRef name) const {
  const std::string path = (folder_ + "/gpu-" + name + ".bc").str();
  SMDiagnostic error;
  std::unique_ptr<Module> library = getLazyIRFileModule(path, error, module_.getContext());
  if (library == nullptr) refuse(path + ": " + error.getMessage());
  return library;
}

void Workshop::link(std::unique_ptr<Module> library) {
  // These lists would bring everything along.
  for (const char* list : {"llvm.used", "llvm.compiler.used", "llvm.global_ctors"}) {
    if (GlobalVariable* variable = library->getNamedGlobal(list)) variable->eraseFromParent();
  }
  cantFail(library->materializeMetadata());
  library->getOrInsertModuleFlagsMetadata()->clearOperands();
  library->setTargetTriple(module_.getTargetTriple());
  library->setDataLayout(module_.getDataLayout());
  Linker::linkModules(module_, std::move(library), Linker::LinkOnlyNeeded);
  retarget();
}

void Workshop::retarget() {
  module_.setTargetTriple(Triple(kTriple));
  module_.setDataLayout(machine_->createDataLayout());
  module_.setModuleInlineAsm("");
  for (Function& function : module_) {
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu", "probe-stack", "frame-pointer"}) {
      function.removeFnAttr(attribute);
    }
    for (const auto attribute :
         {Attribute::StackProtect, Attribute::StackProtectStrong, Attribute::StackProtectReq, Attribute::UWTable}) {
      function.removeFnAttr(attribute);
    }
    if (!function.hasPersonalityFn()) continue;
    for (BasicBlock& block : function) {
      if (auto* invoke = dyn_cast<InvokeInst>(block.getTerminator())) changeToCall(invoke);
    }
    removeUnreachableBlocks(function);
    function.setPersonalityFn(nullptr);
  }
}

void Workshop::keep_only(ArrayRef<Function*> roots) {
  const Reached reached = reached_from(roots);
  erase_all_but(module_, reached);
  for (GlobalValue* global : reached) {
    if (global->isDeclaration()) continue;
    global->setVisibility(GlobalValue::DefaultVisibility);
    set_linkage(*global, is_contained(roots, global) ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage);
  }
}

void Workshop::inline_everything() {
  for (Function& function : module_) {
    if (!function.isDeclaration() && !function.hasFnAttribute(Attribute::NoInline)) {
      function.addFnAttr(Attribute::AlwaysInline);
    }
  }
  // The host's calling convention packs small structs into words. That is undone only if no arithmetic is combined
  // first.
  run_passes(
      "cgscc(devirt<2>(inline<only-mandatory>,function(sroa,early-cse,simplifycfg,loop(loop-rotate,loop-unroll-full),"
      "sroa,early-cse,simplifycfg))),globaldce");
}

void Workshop::optimize() { run_passes("default<O3>"); }

void Workshop::run_passes(StringRef pipeline) {
  LoopAnalysisManager loop_analyses;
  FunctionAnalysisManager function_analyses;
  CGSCCAnalysisManager call_graph_analyses;
  ModuleAnalysisManager module_analyses;
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = false;
  PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback([](StringRef /*pass*/, Any unit) {
    const Function* const* function = any_cast<const Function*>(&unit);
    const Loop* const* loop = any_cast<const Loop*>(&unit);
    return loop != nullptr ? !(*loop)->getHeader()->getParent()->hasOptNone()
                           : function == nullptr || !(*function)->hasOptNone();
  });
  PassBuilder builder(machine_.get(), tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(module_analyses);
  builder.registerCGSCCAnalyses(call_graph_analyses);
  builder.registerFunctionAnalyses(function_analyses);
  builder.registerLoopAnalyses(loop_analyses);
  builder.crossRegisterProxies(loop_analyses, function_analyses, call_graph_analyses, module_analyses);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module_, module_analyses);
}

void Workshop::require_definitions(Function& function) const {
  for (GlobalValue* global : reached_from(&function)) {
    const bool is_ours = global->getName().starts_with("uncanny_gpu_");
    if (llvm::isa<GlobalVariable>(global) && global->isDeclaration() && !is_ours) {
      refuse("it uses the host's variable " + demangle(global->getName()));
    }
    auto* caller = dyn_cast<Function>(global);
    if (caller == nullptr || caller->hasOptNone()) continue;
    for (const Instruction& instruction : instructions(*caller)) {
      if (needs_library(instruction)) refuse("its scalar code calls the C library's mathematics", instruction);
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call == nullptr || call->isInlineAsm()) continue;
      const Function* callee = call->getCalledFunction();
      if (callee == nullptr) refuse("it calls a function through a pointer", instruction);
      if (callee->isDeclaration() && !callee->isIntrinsic() && !callee->getName().starts_with("uncanny_gpu_")) {
        refuse(describe_missing(callee->getName()), instruction);
      }
    }
  }
}

std::string Workshop::emit() {
  SmallString<0> text;
  raw_svector_ostream stream(text);
  legacy::PassManager passes;
  passes.add(new TargetLibraryInfoWrapperPass(Triple(kTriple)));
  machine_->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);
  passes.run(module_);
  return text.str().str();
}

std::string source_lines(const Instruction& instruction) {
  std::string text;
  for (const DILocation* at = instruction.getDebugLoc(); at != nullptr; at = at->getInlinedAt()) {
    SmallString<128> path = at->getFilename();
    sys::path::make_absolute(at->getDirectory(), path);
    if (at->getLine() == 0 || path.str().contains("include/ascendc/")) continue;
    text += (Twine(text.empty() ? "\n    at " : "\n    from ") + path + ":" + Twine(at->getLine())).str();
  }
  return text;
}

std::vector<CallInst*> calls_of(Module& module, StringRef name) {
  std::vector<CallInst*> calls;
  if (Function* function = module.getFunction(name)) {
    for (User* user : function->users()) calls.push_back(cast<CallInst>(user));
  }
  return calls;
}

}  // namespace uncanny::pass::gpu

// The pass that makes clang an Ascend C compiler. The driver compiles a file once for each kind of code, at the same
// time. The other compilations send their kernels through pipes to the one for the host, which writes the object file.
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Signals.h>
#include <unistd.h>

#include "builtins.h"
#include "device_code.h"
#include "fusion.h"
#include "kernels.h"
#include "launchers.h"
#include "plain_pointers.h"
#include "variables.h"
#include "wrappers.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

enum class Core : uint8_t { none, vector, cube };
enum class DebugLevel : uint8_t { none, lines, full };

cl::opt<Core> core_option("uncanny-core", cl::desc("The cores that this compilation's kernels are for"),
                          cl::values(clEnumValN(Core::none, "none", ""), clEnumValN(Core::vector, "vector", ""),
                                     clEnumValN(Core::cube, "cube", "")));
cl::opt<bool> for_310p_option("uncanny-310p", cl::desc("The one kind of core has both units"));
cl::opt<int> send_option("uncanny-send", cl::init(-1), cl::desc("Send the kernels to this file descriptor"));
cl::list<int> receive_option("uncanny-receive", cl::desc("Receive kernels from this file descriptor"));
cl::opt<bool> auto_sync_option("uncanny-auto-sync", cl::init(true));
cl::opt<bool> check_option("uncanny-check", cl::desc("Show accesses through plain pointers to observers"));
cl::opt<bool> gpu_option("uncanny-gpu", cl::desc("Also compile vector kernels for NVIDIA GPUs"));
cl::opt<DebugLevel> debug_option("uncanny-debug", cl::desc("How much debug information to keep"),
                                 cl::values(clEnumValN(DebugLevel::none, "none", ""),
                                            clEnumValN(DebugLevel::lines, "lines", ""),
                                            clEnumValN(DebugLevel::full, "full", "")));
cl::opt<std::string> bitcode_option("uncanny-bitcode", cl::desc("The folder of the toolkit's bitcode files"));
cl::opt<std::string> launchers_option("uncanny-launchers", cl::desc("Write aclrtlaunch_*.h to this folder"));
cl::opt<std::string> entry_option("uncanny-entry", cl::desc("The kernel that an operator's package calls"));
cl::opt<unsigned> type_option("uncanny-kernel-type", cl::init(KERNEL_TYPE_MAX),
                              cl::desc("The KernelMetaType of every kernel, whatever it declares"));
cl::opt<unsigned> workspace_option("uncanny-workspace",
                                   cl::desc("The workspace's place, from the last parameter as 1"));

constexpr char kVectorSuffix[] = ".vector";
constexpr char kCubeSuffix[] = ".cube";

// One kernel of the source, as each compilation made it. Any may be missing, and `host` may be one of the others.
struct Versions {
  Function* host = nullptr;
  Function* vector = nullptr;
  Function* cube = nullptr;

  Function& any() const { return *(host != nullptr ? host : vector != nullptr ? vector : cube); }
};

using KernelsBySymbol = MapVector<std::string, Versions, StringMap<unsigned>>;

KernelsBySymbol group_versions(Module& module) {
  KernelsBySymbol kernels;
  for (Function* function : defined_kernels(module)) {
    StringRef symbol = function->getName();
    if (symbol.consume_back(kVectorSuffix)) {
      kernels[symbol.str()].vector = function;
    } else if (symbol.consume_back(kCubeSuffix)) {
      kernels[symbol.str()].cube = function;
    } else {
      Versions& versions = kernels[symbol.str()];
      versions.host = function;
      if (core_option == Core::vector) versions.vector = function;
      if (core_option == Core::cube) versions.cube = function;
    }
  }
  return kernels;
}

bool is_operator_entry(const Function& kernel) {
  return kernel.getSubprogram()->getName().split('<').first == entry_option;
}

std::optional<size_t> workspace_parameter(Function& kernel) {
  if (workspace_option == 0 || (!entry_option.empty() && !is_operator_entry(kernel))) return std::nullopt;
  const std::vector<Parameter> list = read_parameters(kernel).list;
  if (list.size() >= workspace_option && list[list.size() - workspace_option].is_pointer()) {
    return list.size() - workspace_option;
  }
  report_error(kernel, workspace_option == 1
                           ? "with HAVE_WORKSPACE, a kernel's last parameter must be a pointer to the workspace"
                           : "with HAVE_WORKSPACE and HAVE_TILING, a kernel's last parameters must be a pointer to "
                             "the workspace and then the tiling");
  return std::nullopt;
}

// Each kernel's isa::GpuCode is filled in once its entry is ready to run.
class GpuKernels {
 public:
  // `entry` is null for a kernel that is refused.
  Constant* add(Function& kernel, Function* entry, const char* refusal) {
    Module& module = *kernel.getParent();
    const std::string name = kernel.getSubprogram()->getName().str();
    Constant* fields = describe_gpu_code(module, name, {"", entry == nullptr ? refusal : "", ""});
    auto* code =
        new GlobalVariable(module, fields->getType(), true, GlobalValue::PrivateLinkage, fields, "uncanny.gpu");
    if (entry != nullptr) {
      entries_.push_back({entry, read_parameters(kernel).bytes});
      places_.emplace_back(code, name);
    }
    return code;
  }

  void compile() {
    for (const auto& [place, code] : zip(places_, gpu::compile(entries_, bitcode_option))) {
      place.first->setInitializer(describe_gpu_code(*place.first->getParent(), place.second, code));
    }
  }

 private:
  std::vector<gpu::Entry> entries_;
  std::vector<std::pair<GlobalVariable*, std::string>> places_;
};

// Leaves out a version that no core would run, which spares optimising it.
Constant* describe(const Versions& versions, std::vector<Function*>& entries, GpuKernels& gpu_kernels) {
  const auto type_of = [](Function* kernel) { return kernel != nullptr ? declared_type(*kernel) : KERNEL_TYPE_MAX; };
  auto type = static_cast<KernelMetaType>(type_option.getValue());
  if (type == KERNEL_TYPE_MAX) type = type_of(versions.vector);
  if (type == KERNEL_TYPE_MAX) type = type_of(versions.cube);
  const bool uses_vector = versions.vector != nullptr && reaches_instruction(*versions.vector, "uncanny_aiv_");
  const bool uses_cube = versions.cube != nullptr && reaches_instruction(*versions.cube, "uncanny_aic_");
  const bool only_cube = is_contained({KERNEL_TYPE_AIC_ONLY, KERNEL_TYPE_MIX_AIC_1_0}, type);
  const bool only_vector =
      is_contained({KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_MIX_AIV_1_0, KERNEL_TYPE_VECTORCORE}, type) ||
      (type == KERNEL_TYPE_MAX && !uses_cube);

  const std::optional<size_t> workspace = workspace_parameter(versions.any());
  const auto code = [&](Function* kernel, bool is_idle, bool uses_own_unit) -> Constant* {
    if (kernel == nullptr || is_idle) return nullptr;
    entries.push_back(make_entry(*kernel, workspace));
    return describe_code(*entries.back(), type, uses_own_unit);
  };
  Constant* vector = code(versions.vector, only_cube && versions.cube != nullptr, uses_vector);
  Function* gpu_entry = vector != nullptr && only_vector && !for_310p_option ? entries.back() : nullptr;
  Constant* cube = code(versions.cube, only_vector && versions.vector != nullptr, uses_cube);
  Function& kernel = versions.any();
  const isa::Family family = for_310p_option ? isa::Family::ascend310p : isa::Family::ascend910b;
  const char* refusal = for_310p_option ? "it is for the 310P" : "it uses the cube unit";
  Constant* gpu = gpu_option ? gpu_kernels.add(kernel, gpu_entry, refusal) : nullptr;
  return describe_kernel(*kernel.getParent(), kernel.getSubprogram()->getName(), family, auto_sync_option, vector, cube,
                         gpu);
}

// Gives the kernel's symbol to the stub. Device code that calls the kernel as a function keeps the original.
void install_stub(Function& stub, const std::string& symbol, const Versions& versions, const Reached& device_code) {
  Function& kernel = versions.any();
  if (kernel.isDiscardableIfUnused() || kernel.hasFnAttribute(kFileLocalAttribute)) {
    stub.setLinkage(GlobalValue::InternalLinkage);
  }
  if (Function* named = kernel.getParent()->getFunction(symbol)) {
    if (named->hasMetadata(LLVMContext::MD_dbg) && named->isDeclaration()) named->setSubprogram(nullptr);
    named->replaceUsesWithIf(&stub, [&](Use& use) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      return named->isDeclaration() || user == nullptr || !device_code.contains(user->getFunction());
    });
    named->setName(symbol + ".original");
  }
  stub.setName(symbol);
  for (Function* version : {versions.host, versions.vector, versions.cube}) {
    if (version == nullptr) continue;
    version->setLinkage(GlobalValue::InternalLinkage);
    version->setComdat(nullptr);
  }
}

// Without optimisation nothing else would remove the original kernels, or the code that only they reach.
void erase_unused(const Reached& device_code) {
  std::vector<Function*> candidates;
  for (GlobalValue* global : device_code) {
    auto* function = dyn_cast<Function>(global);
    if (function != nullptr && function->isDiscardableIfUnused() && !function->hasComdat())
      candidates.push_back(function);
  }
  for (size_t before = 0; before != candidates.size();) {
    before = candidates.size();
    erase_if(candidates, [](Function* function) {
      if (!function->isDefTriviallyDead()) return false;
      function->eraseFromParent();
      return true;
    });
  }
}

void lower_kernels(Module& module) {
  check_launched_functions(module);
  const Reached device_code = reached_from(defined_kernels(module));
  const auto is_entry = [](const Function* kernel) { return is_operator_entry(*kernel); };
  if (!entry_option.empty() && none_of(defined_kernels(module), is_entry)) {
    module.getContext().emitError("the file defines no kernel named " + entry_option);
  }
  std::vector<Function*> entries;
  GpuKernels gpu_kernels;
  for (const auto& [symbol, versions] : group_versions(module)) {
    Function& kernel = versions.any();
    if (!check_signature(kernel)) continue;
    if (versions.vector == nullptr && versions.cube == nullptr) {
      report_error(kernel, "only host code sees this kernel; define or instantiate it where device code does too");
      continue;
    }
    Constant& description = *describe(versions, entries, gpu_kernels);
    const Parameters parameters = read_parameters(kernel);
    export_signature(module, symbol, description, parameters);
    export_signature(module, kernel.getSubprogram()->getName(), description, parameters);
    if (is_operator_entry(kernel)) export_signature(module, entry_option, description, parameters);
    if (!launchers_option.empty()) make_launcher(kernel, description, launchers_option);
    install_stub(*make_stub(kernel, description), symbol, versions, device_code);
  }
  erase_type_declarations(module);
  erase_unused(device_code);
  prepare_device_code(module, entries);
  gpu_kernels.compile();
  if (check_option) show_plain_accesses(entries);
}

struct AscendC : PassInfoMixin<AscendC> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    read_kernel_marks(module);
    lower_builtin_variables(module);
    place_on_chip_arrays(module);
    if (send_option >= 0) {
      send_device_code(module, core_option == Core::vector ? kVectorSuffix : kCubeSuffix, send_option);
      return PreservedAnalyses::none();
    }
    for (const int descriptor : receive_option) {
      if (receive_device_code(module, descriptor)) continue;
      sys::RunInterruptHandlers();  // removes the unfinished output; the driver shows the sender's errors
      _exit(1);
    }
    lower_kernels(module);
    if (debug_option == DebugLevel::lines) stripNonLineTableDebugInfo(module);
    if (debug_option == DebugLevel::none) StripDebugInfo(module);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name
};

// What needs the optimised code.
struct Finish : PassInfoMixin<Finish> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    fuse_maps(module, bitcode_option);
    link_builtins(module, bitcode_option + "/builtins.bc");
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name
};

void register_passes(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback([](ModulePassManager& passes, auto...) { passes.addPass(AscendC()); });
  builder.registerOptimizerLastEPCallback([](ModulePassManager& passes, auto...) { passes.addPass(Finish()); });
}

}  // namespace
}  // namespace uncanny::pass

extern "C" UNCANNY_EXPORT llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "uncanny", "1", uncanny::pass::register_passes};
}

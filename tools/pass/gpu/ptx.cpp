#include "ptx.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/Threading.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>

#include "ascendc/isa/sync.h"
#include "gpucore/mailbox.h"
#include "jobs.h"
#include "program.h"
#include "workshop.h"

namespace uncanny::pass::gpu {
namespace {

using namespace llvm;

constexpr unsigned kSharedSpace = 3;

cl::opt<std::string> save_option("uncanny-gpu-save",
                                 cl::desc("Write each kernel to this folder, for tests to run on fibers"));

// With all but src/gpucore/machine.cpp, so that it is still code for any processor.
void save(const Module& module, StringRef name) {
  std::error_code error;
  raw_fd_ostream file((save_option + "/" + name + ".ll").str(), error);
  module.print(file, nullptr);
}

Function* make_kernel(Module& module, uint32_t argument_bytes) {
  IRBuilder<> builder(module.getContext());
  Function* main = module.getFunction("uncanny_gpu_main");
  Function* kernel =
      Function::Create(main->getFunctionType(), GlobalValue::ExternalLinkage, gpucore::kKernelName, module);
  kernel->setCallingConv(CallingConv::PTX_Kernel);
  kernel->setConvergent();
  kernel->addFnAttr("nvvm.maxntid", std::to_string(gpucore::kThreads));
  kernel->addFnAttr("nvvm.minctasm", "1");
  for (const auto [parameter, bytes] :
       zip(kernel->args(), std::array<size_t, 2>{sizeof(gpucore::Launch), argument_bytes})) {
    parameter.addAttr(Attribute::getWithByValType(module.getContext(),
                                                  ArrayType::get(builder.getInt8Ty(), std::max<size_t>(bytes, 1))));
    parameter.addAttr(Attribute::getWithAlignment(module.getContext(), Align(16)));
  }
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", kernel));
  builder.CreateCall(main, {kernel->getArg(0), kernel->getArg(1)});
  builder.CreateRetVoid();
  return kernel;
}

// A variable with no bytes is the launch's dynamic shared memory.
void place_in_shared_memory(Module& module, StringRef name, uint64_t bytes) {
  GlobalVariable* declared = module.getNamedGlobal(name);
  if (declared == nullptr) return;
  Type* type = ArrayType::get(Type::getInt8Ty(module.getContext()), bytes);
  auto* placed = new GlobalVariable(
      module, type, false, bytes != 0 ? GlobalValue::InternalLinkage : GlobalValue::ExternalLinkage,
      bytes != 0 ? UndefValue::get(type) : nullptr, "", nullptr, GlobalValue::NotThreadLocal, kSharedSpace);
  placed->setAlignment(Align(128));
  placed->takeName(declared);
  declared->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(placed, declared->getType()));
  declared->eraseFromParent();
}

Code make_code(Workshop& workshop, const Entry& entry) {
  Module& module = workshop.module();
  if (entry.argument_bytes > gpucore::kMostArgumentBytes) {
    workshop.refuse("its arguments have more than " + Twine(gpucore::kMostArgumentBytes) + " bytes");
  }
  const std::string entry_name = entry.function->getSubprogram()->getName().str();
  Runs runs(workshop);
  const std::string sites = prepare_program(workshop, *entry.function, runs);
  define_jobs(workshop, runs);
  Function* kernel = make_kernel(module, entry.argument_bytes);
  if (!save_option.empty()) save(module, entry_name);
  workshop.link(workshop.load("machine"));
  workshop.keep_only({kernel});
  workshop.inline_everything();
  workshop.optimize();
  workshop.require_definitions(*kernel);
  place_in_shared_memory(module, "uncanny_gpu_ub", 0);
  place_in_shared_memory(module, "uncanny_gpu_mailbox", sizeof(gpucore::Mailbox));
  place_in_shared_memory(module, kFrameName, gpucore::kFrameBytes + sizeof(isa::Buffer));
  return {workshop.emit(), "", sites};
}

// Each kernel has a process of its own, which may change the module as it likes. They run side by side, and code that
// the GPU's code generator cannot take ends only that process.
class Child {
 public:
  Child(const Entry& entry, StringRef folder) {
    std::array<int, 2> ends = {-1, -1};
    if (pipe(ends.data()) == 0) id_ = fork();
    if (id_ == 0) serve(entry, folder, ends[1]);
    close(ends[1]);
    pipe_ = ends[0];
  }

  Code finish() const {
    const auto answer = MemoryBuffer::getOpenFile(pipe_, "PTX", -1);
    close(pipe_);
    int status = -1;
    while (id_ > 0 && waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    SmallVector<StringRef> fields;
    if (answer) (*answer)->getBuffer().split(fields, '\0');
    if (status != 0 || fields.size() != 3) return {"", "the compiler failed to make PTX of it", ""};
    return {fields[0].str(), fields[1].str(), fields[2].str()};
  }

 private:
  [[noreturn]] static void serve(const Entry& entry, StringRef folder, int descriptor) {
    sys::unregisterHandlers();  // they would remove the parent's output
    const auto answer = [descriptor](const Code& code) {
      raw_fd_ostream(descriptor, true) << code.ptx << '\0' << code.refusal << '\0' << code.sites;
      _exit(0);
    };
    Workshop workshop(*entry.function->getParent(), folder,
                      [&](const Twine& reason) { answer({"", reason.str(), ""}); });
    answer(make_code(workshop, entry));
    __builtin_unreachable();
  }

  pid_t id_ = -1;
  int pipe_;
};

}  // namespace

std::vector<Code> compile(ArrayRef<Entry> entries, StringRef folder) {
  const unsigned at_once = hardware_concurrency().compute_thread_count();
  std::vector<Code> codes;
  std::deque<Child> children;
  for (const Entry* next = entries.begin(); codes.size() < entries.size(); children.pop_front()) {
    while (next != entries.end() && children.size() < at_once) children.emplace_back(*next++, folder);
    codes.push_back(children.front().finish());
  }
  return codes;
}

}  // namespace uncanny::pass::gpu

// Runs an operator by its own host functions.
#include "oppkg/node.h"
#include "runtime/accelerator.h"
#include "runtime/context.h"
#include "runtime/memory.h"

namespace uncanny::oppkg {
namespace {

using Context = gert::OpExecuteContextBase;

class Workspaces {
 public:
  explicit Workspaces(runtime::Stream& stream) : stream_(stream) {}
  ~Workspaces() { release(); }

  void* allocate(size_t bytes) {
    return blocks_.emplace_back(runtime::allocate_internal(std::max<size_t>(bytes, 1)), runtime::free_device).get();
  }

  // A task owns them until the stream reaches it. A stream that takes no task runs none that could use them.
  void release() noexcept try {
    if (!blocks_.empty()) stream_.enqueue([blocks = std::exchange(blocks_, {})] { runtime::drain_current_queue(); });
  } catch (...) {
    print_error(current_error());
  }

 private:
  runtime::Stream& stream_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks_;
};

}  // namespace

void Node::execute(std::span<const Plan::Buffer> buffers, void* stream, const gert::OpExecuteOptions& options) {
  publish("OpExecute");
  for (Side* side : {&inputs, &outputs}) {
    for (size_t i = 0; i < side->count_; ++i) {
      const Tensor& tensor = side->operands_[i].tensor;
      if (tensor) side->tensors_[i].MutableTensorData().SetAddr(buffers[tensor.buffer].address, nullptr);
    }
  }
  const Functions& functions = op_->functions();
  Workspaces workspaces(runtime::own_stream(stream));
  WorkspaceList<size_t> sizes;
  WorkspaceList<gert::TensorData*> addresses;
  gert::Chain values[Context::kInputNum + size_t{Context::kOutputNum}];
  values[Context::kOptions].GetValue<const void*>() = &options;
  values[Context::kStream].Set(stream, nullptr);
  values[Context::kFunction].Set(reinterpret_cast<void*>(functions.op_execute_func), nullptr);
  values[Context::kWorkspaces].Set(&workspaces, nullptr);
  values[Context::kWorkspaceSizes].Set(&sizes, nullptr);
  values[Context::kWorkspaceAddresses].Set(&addresses, nullptr);
  gert::KernelContext running = context(values, Context::kInputNum);
  if (functions.op_execute_prepare_func == nullptr) {
    return op_->call(functions.op_execute_func, &running, Status::op_internal, "execute");
  }

  require(functions.op_execute_launch_func != nullptr, Status::op_internal, "{} has no launch function", op_->type());
  const std::unique_ptr<gert::Chain, void (*)(gert::Chain*)> parameters(
      running.GetOutput(Context::kParameters), [](gert::Chain* chain) { chain->Set(nullptr, nullptr); });
  op_->call(functions.op_execute_prepare_func, &running, Status::op_internal, "prepare");
  gert::TensorData blocks[kMostWorkspaces];
  addresses.list.SetSize(sizes.list.GetSize());
  for (size_t i = 0; const size_t bytes : sizes.used()) {
    blocks[i] = gert::TensorData(workspaces.allocate(bytes), nullptr, bytes, gert::kOnDeviceHbm);
    addresses.entries[i] = &blocks[i];
    ++i;
  }
  op_->call(functions.op_execute_launch_func, &running, Status::op_internal, "launch");
}

}  // namespace uncanny::oppkg

using uncanny::oppkg::Workspaces;

void* gert::OpExecuteContext::MallocWorkspace(size_t bytes) try {
  return GetInputValue<Workspaces*>(kWorkspaces)->allocate(bytes);
} catch (...) {
  uncanny::print_error(uncanny::current_error());
  return nullptr;
}

void gert::OpExecuteContext::FreeWorkspace() { GetInputValue<Workspaces*>(kWorkspaces)->release(); }

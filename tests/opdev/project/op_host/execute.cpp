// What runs the operators when they are called by their types.
#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_reduce_sum.h"
#include "register/op_impl_registry.h"
#include "toolchain/slog.h"

namespace {

using Handle = std::unique_ptr<aclTensor, aclnnStatus (*)(const aclTensor*)>;

Handle handle_of(const gert::Tensor* tensor, const void* address = nullptr) {
  const gert::Shape& shape = tensor->GetStorageShape();
  return {aclCreateTensor(&shape[0], shape.GetDimNum(), ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &shape[0],
                          shape.GetDimNum(), const_cast<void*>(address != nullptr ? address : tensor->GetAddr())),
          aclDestroyTensor};
}

ge::graphStatus ExecuteBlend(gert::OpExecuteContext* context) {
  DlogSub(OP, "Blend", DLOG_ERROR, "deterministic %d, hf32 %s, precision %d", context->GetDeterministic(),
          context->GetAllowHf32(), context->GetPrecisionMode());
  const gert::Tensor* y = context->GetOutputTensor(0);
  void* sum = context->MallocWorkspace(y->GetSize());
  float factor = *context->GetAttrs()->GetFloat(0);
  aclScalar* alpha = aclCreateScalar(&factor, ACL_FLOAT);
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  const bool has_failed =
      aclnnAddGetWorkspaceSize(handle_of(context->GetInputTensor(1)).get(), handle_of(context->GetInputTensor(0)).get(),
                               alpha, handle_of(y, sum).get(), &bytes, &executor) != 0 ||
      aclnnAdd(context->MallocWorkspace(bytes), bytes, executor, context->GetStream()) != 0 ||
      aclrtMemcpyAsync(const_cast<void*>(y->GetAddr()), y->GetSize(), sum, y->GetSize(), ACL_MEMCPY_DEVICE_TO_DEVICE,
                       context->GetStream()) != 0;
  aclDestroyScalar(alpha);
  context->FreeWorkspace();
  return has_failed ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
}

struct Prepared {
  ~Prepared() { dlog_error(OP, "the parameters are deleted"); }
  aclOpExecutor* executor = nullptr;
};

ge::graphStatus PrepareTotal(gert::OpExecutePrepareContext* context) {
  auto* prepared = new Prepared;
  context->SetOpApiParamsWithDefaultDeleter(prepared);
  const gert::Tensor* given = context->GetRequiredInputTensor(1);
  aclIntArray* axes = aclCreateIntArray(given->GetData<int64_t>(), given->GetShapeSize());
  uint64_t bytes = 0;
  const aclnnStatus status = aclnnReduceSumGetWorkspaceSize(
      handle_of(context->GetInputTensor(0)).get(), axes, *context->GetAttrs()->GetBool(0), ACL_FLOAT,
      handle_of(context->GetOutputTensor(0)).get(), &bytes, &prepared->executor);
  aclDestroyIntArray(axes);
  return status != 0 ? ge::GRAPH_FAILED : context->SetWorkspaceSizes({64, bytes});
}

ge::graphStatus LaunchTotal(gert::OpExecuteLaunchContext* context) {
  const gert::TensorData& workspace = *context->GetWorkspaceAddrs()->GetData()[1];
  if (context->GetWorkspaceAddrs()->GetData()[0]->GetSize() != 64) return ge::GRAPH_FAILED;
  return aclnnReduceSum(workspace.GetAddr(), context->GetWorkspaceSizes()->GetData()[1],
                        static_cast<Prepared*>(context->GetOpApiParams())->executor, context->GetStream());
}

}  // namespace

IMPL_OP(Blend).OpExecuteFunc(ExecuteBlend);
IMPL_OP(Total).Op2StageExecuteFuncs(PrepareTotal, LaunchTotal);

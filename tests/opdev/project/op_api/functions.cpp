// Functions that each try a part of the API. Like careless operators, they look at no result.
#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/contiguous.h"
#include "aclnn_kernels/pad.h"
#include "aclnn_kernels/reshape.h"
#include "aclnn_kernels/slice.h"
#include "aclnn_kernels/transdata.h"
#include "aclnn_kernels/transpose.h"
#include "exe_graph/runtime/tensor.h"
#include "opdev/aicpu/aicpu_task.h"
#include "opdev/data_type_utils.h"
#include "opdev/format_utils.h"
#include "opdev/framework_op.h"
#include "opdev/platform.h"
#include "opdev/shape_utils.h"
#include "opdev/tensor_view_utils.h"

using namespace op;
using namespace l0op;
using X = const aclTensor*;
using Ints = const aclIntArray*;

// FUNCTION(Name, (parameters), inputs, outputs, body), where the body has `executor`.
#define LIST(...) __VA_ARGS__
#define FUNCTION(Name, parameters, inputs, outputs, ...)                                                              \
  extern "C" ACLNN_API aclnnStatus aclnn##Name##GetWorkspaceSize(LIST parameters, uint64_t* bytes,                    \
                                                                 aclOpExecutor** result) {                            \
    L2_DFX_PHASE_1(aclnn##Name, inputs, outputs);                                                                     \
    auto unique = CREATE_EXECUTOR();                                                                                  \
    aclOpExecutor* executor = unique.get();                                                                           \
    __VA_ARGS__;                                                                                                      \
    *bytes = unique->GetWorkspaceSize();                                                                              \
    unique.ReleaseTo(result);                                                                                         \
    return ACLNN_SUCCESS;                                                                                             \
  }                                                                                                                   \
  extern "C" ACLNN_API aclnnStatus aclnn##Name(void* memory, uint64_t bytes, aclOpExecutor* executor, void* stream) { \
    return CommonOpExecutorRun(memory, bytes, executor, stream);                                                      \
  }

// clang-format off
FUNCTION(Rearrange, (X x, Ints shape, Ints order, Ints offsets, Ints sizes, Ints paddings, X out), DFX_IN(x), DFX_OUT(out), {
  x = Transpose(Reshape(Contiguous(x, executor), shape, executor), order, executor);
  X first = Slice(x, offsets, sizes, executor);
  if (first != nullptr && first->Numel() % 2 == 1) {
    first = Slice(x, executor->AllocTensor(first->GetViewShape(), x->GetDataType()),
                  executor->ConvertToTensor(offsets, ge::DT_INT32), executor->ConvertToTensor(sizes, ge::DT_INT64), executor);
  }
  ViewCopy(Pad(first, executor->ConvertToTensor(paddings, ge::DT_INT32), executor), out, executor);
})

FUNCTION(Pack, (X x, int64_t from, int64_t to, int64_t back, bool is_special, X stored, X out), DFX_IN(x), DFX_OUT(stored, out), {
  X named = ReFormat(x, static_cast<Format>(from), executor);
  X packed = (is_special ? TransDataSpecial : TransData)(named, static_cast<Format>(to), 1, executor);
  ViewCopy(packed, stored, executor);
  ViewCopy(TransData(packed, static_cast<Format>(back), 1, executor), out, executor);
})

FUNCTION(Above, (X x, const aclScalar* least, int64_t route, X out), DFX_IN(x, least), DFX_OUT(out), {
  const int64_t kept = platform_ascendc::PlatformAscendC(nullptr).GetLibApiWorkSpaceSize();
  X y = route == 0 ? out : executor->AllocTensor(x->GetViewShape(), ge::DT_FLOAT);
  ADD_TO_LAUNCHER_LIST_AICORE(Above, OP_INPUT(x, executor->ConvertToTensor(least, ge::DT_FLOAT)), OP_OUTPUT(y),
                              OP_WORKSPACE(executor->AllocTensor({kept + 4 * x->Numel()}, ge::DT_UINT8)),
                              OP_OUTSHAPE({executor->AllocTensor({9}, ge::DT_INT64), 0}), );
  if (route != 0) ViewCopy(route == 2 ? Cast(y, ge::DT_FLOAT16, executor) : y, out, executor);
})

FUNCTION(Total, (X x, Ints axes, bool keeps, X out), DFX_IN(x, axes, keeps), DFX_OUT(out), {
  static internal::AicpuTaskSpace space("ReduceSum");
  X list = executor->ConvertToTensor(axes, ge::DT_INT64);
  X y = executor->AllocTensor(ge::DT_FLOAT, ge::FORMAT_ND, ge::FORMAT_ND);
  INFER_SHAPE(Total, OP_INPUT(x, list), OP_OUTPUT(y), OP_ATTR(keeps));
  CHECK_COND(y->GetViewShape() == out->GetViewShape(), ACLNN_ERR_PARAM_INVALID, "y is %s", y->ToString().GetString());
  ADD_TO_LAUNCHER_LIST_AICPU(ReduceSum, OP_ATTR_NAMES({"keep_dims"}), OP_INPUT(x, list), OP_OUTPUT(y), OP_ATTR(keeps));
  ViewCopy(y, out, executor);
})

// Each step is four numbers: add with a built-in operator, add with a kernel, or copy; two sources; and a target. The
// caller's tensors come first, and then three of the workspace.
FUNCTION(Steps, (const aclTensorList* tensors, Ints steps), DFX_IN(tensors, steps), DFX_OUT(tensors), {
  FVector<X> all(tensors->begin(), tensors->end());
  for (int i = 0; i < 3; ++i) all.push_back(executor->AllocTensor(all[0]->GetViewShape(), ge::DT_FLOAT));
  for (const int64_t* step = steps->begin(); step != steps->end(); step += 4) {
    X a = all[step[1]], b = all[step[2]], to = all[step[3]];
    if (step[0] == 0) ADD_TO_LAUNCHER_LIST_AICORE(Add, OP_INPUT(a, b), OP_OUTPUT(to));
    if (step[0] == 1) ADD_TO_LAUNCHER_LIST_AICORE(Blend, OP_INPUT(a, b), OP_OUTPUT(to), OP_EMPTY_ARG);
    if (step[0] == 2) ViewCopy(a, to, executor);
  }
})

FUNCTION(FromHost, (Ints values, int64_t route, X out), DFX_IN(), DFX_OUT(out), {
  X host = executor->ConvertToTensor(values, out->GetDataType());
  host->SetData(0, fp16_t(0.5) * bfloat16(6), out->GetDataType());
  if (route == 0) ViewCopy(host, out, executor);
  if (route == 1) ViewCopy(CopyToNpu(host, executor), out, executor);
  if (route == 2) CopyNpuToNpu(CopyToNpuSync(host, executor), out, executor);
  if (route == 3) {
    X alias = executor->AllocTensor(out->GetViewShape(), out->GetDataType());
    alias->SetFromWorkspace(false);
    alias->SetStorageAddr(out->GetStorageAddr());
    ViewCopy(host, alias, executor);
  }
})

FUNCTION(Mistake, (X x, int64_t which, X out), DFX_IN(x, which), DFX_OUT(out), {
  X y = executor->AllocTensor(out->GetViewShape(), ge::DT_FLOAT);
  switch (which) {
    case 0: ADD_TO_LAUNCHER_LIST_AICORE(Missing, OP_INPUT(x), OP_OUTPUT(y)); break;
    case 1: ADD_TO_LAUNCHER_LIST_AICORE(Blend, OP_INPUT(x, nullptr), OP_OUTPUT(y)); break;
    case 2: ADD_TO_LAUNCHER_LIST_AICORE(Blend, OP_INPUT(x, x, x), OP_OUTPUT(y)); break;
    case 3: ADD_TO_LAUNCHER_LIST_AICORE(Blend, OP_INPUT(x, x), OP_OUTPUT(y), OP_ATTR("two")); break;
    case 4: ADD_TO_LAUNCHER_LIST_AICORE(Blend, OP_INPUT(x, x), OP_OUTPUT(y), OP_OUTSHAPE(y, 0)); break;
    case 5: ADD_TO_LAUNCHER_LIST_AICORE(SoftmaxV2, OP_INPUT(x), OP_OUTPUT(y), OP_ATTR(1)); break;
    case 6: INFER_SHAPE(Add, OP_INPUT(x, x), OP_OUTPUT(y)); break;
    case 7: y = executor->CreateView(y, y->GetViewShape(), 1); break;
    case 8: y = executor->CreateView(x, {2, 3}, {6}, {1, 2}, 0); break;
    case 9: y = Reshape(x, Shape{4, -1}, executor); break;
    case 10: y = Cast(x, ge::DT_INT32, executor); break;
    case 11: y->SetViewShape({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3}); break;
    case 12: y = CREATE_EXECUTOR()->AllocIntArray(nullptr, 2) == nullptr ? nullptr : y; break;
    case 13: y = ReFormat(x, ge::FORMAT_NCHW, executor); break;
    case 14: y = Pad(x, x, executor); break;
    case 15: INFER_SHAPE(Blend, OP_INPUT(x, executor->AllocTensor({5}, ge::DT_FLOAT)), OP_OUTPUT(y)); break;
    default: y = executor->AllocTensor({INT64_MAX / 2, 3}, ge::DT_FLOAT);
  }
  ViewCopy(y, out, executor);
})

// clang-format on

extern "C" ACLNN_API int promoted(int a, int b) {
  return PromoteType(static_cast<DataType>(a), static_cast<DataType>(b));
}

extern "C" ACLNN_API int overflows(const aclScalar* scalar) {
  return scalar->CheckOverflows<int8_t>() + 2 * scalar->CheckOverflows<uint32_t>() +
         4 * scalar->CheckOverflows<int64_t>() + 8 * scalar->CheckOverflows<fp16_t>();
}

// A letter for each thing that a tensor asks of its memory's manager.
extern "C" ACLNN_API const char* managed() {
  static std::string asked;
  const auto manager = [](void* block, gert::TensorOperateType operation, void** address) {
    asked += operation == gert::kGetTensorAddress ? 'g' : operation == gert::kPlusShareCount ? 's' : 'f';
    if (address != nullptr) *address = *static_cast<void**>(block);
    return ge::GRAPH_SUCCESS;
  };
  void* block = &asked;
  {
    gert::Tensor first({{2}, {2}}, {}, gert::kOnHost, ge::DT_FLOAT, static_cast<void*>(&block), manager), second;
    second.MutableTensorData().ShareFrom(first.GetTensorData());
    first.SetData(gert::TensorData());
    if (second.GetAddr() != &asked || second.GetSize() != 8) return "wrong";
  }
  return asked.c_str();
}

extern "C" ACLNN_API const char* facts(X x) {
  static std::string text;
  Strides dense;
  ToContiguousStrides(x->GetViewShape(), dense);
  const FVector<bool> flags = {IsContiguous(x), CanPickViewAsContiguous(x), Validate(x),
                               IsPrivateFormat(x->GetViewFormat())};
  text = std::string(x->ToString().GetString()) + "; dense " + ToString(dense).GetString() + "; ";
  for (size_t i = 0; i < flags.size(); ++i) text += flags.data()[i] ? 'y' : 'n';
  const PlatformInfo& platform = GetCurrentPlatformInfo();
  text += std::string("; ") + ToString(platform.GetSocVersion()).GetString() + " " + platform.GetSocLongVersion();
  return text.c_str();
}

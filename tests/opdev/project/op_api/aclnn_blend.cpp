// An operator in the manual's style, with a level 0 and a level 2.
#include "aclnn_blend.h"

#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "aclnn_kernels/contiguous.h"
#include "opdev/make_op_executor.h"

using namespace op;

namespace l0op {

OP_TYPE_REGISTER(Blend);

static const aclTensor* Blend(const aclTensor* x, const aclTensor* other, float factor, aclOpExecutor* executor) {
  L0_DFX(Blend, x, other, factor);
  aclTensor* y = executor->AllocTensor(DataType::DT_FLOAT, Format::FORMAT_ND, Format::FORMAT_ND);
  CHECK_RET(INFER_SHAPE(Blend, OP_INPUT(x, other), OP_OUTPUT(y), OP_ATTR(factor)) == ACLNN_SUCCESS, nullptr);
  const aclnnStatus status = ADD_TO_LAUNCHER_LIST_AICORE(Blend, OP_INPUT(x, other), OP_OUTPUT(y), OP_ATTR(factor),
                                                         OP_OPTION(OpImplMode::IMPL_MODE_HIGH_PRECISION));
  OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE(status != ACLNN_SUCCESS, return nullptr, "Blend was not added");
  return y;
}

}  // namespace l0op

static const std::initializer_list<DataType> kDtypes = {DataType::DT_FLOAT, DataType::DT_FLOAT16, DataType::DT_INT32};

static bool IsValid(const aclTensor* self, const aclTensor* other, const aclTensor* out) {
  Shape shape;
  OP_CHECK_DTYPE_NOT_SUPPORT(self, kDtypes, return false);
  OP_CHECK_RESULT_DTYPE_CAST_FAILED(PromoteType(self->GetDataType(), other->GetDataType()), out->GetDataType(),
                                    return false);
  OP_CHECK_MAX_DIM(self, 4, return false);
  OP_CHECK_BROADCAST_AND_INFER_SHAPE(self, other, shape, return false);
  OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(out, shape, return false);
  return true;
}

aclnnStatus aclnnBlendGetWorkspaceSize(const aclTensor* self, const aclTensor* other, const aclScalar* alpha,
                                       aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor) {
  L2_DFX_PHASE_1(aclnnBlend, DFX_IN(self, other, alpha), DFX_OUT(out));
  OP_CHECK_COMM_INPUT(workspaceSize, executor);
  auto uniqueExecutor = CREATE_EXECUTOR();
  CHECK_RET(uniqueExecutor.get() != nullptr, ACLNN_ERR_INNER_CREATE_EXECUTOR);
  OP_CHECK_NULL(self, return ACLNN_ERR_PARAM_NULLPTR);
  CHECK_RET(IsValid(self, other, out), ACLNN_ERR_PARAM_INVALID);
  if (self->IsEmpty()) {
    *workspaceSize = 0;
    uniqueExecutor.ReleaseTo(executor);
    return ACLNN_SUCCESS;
  }
  aclOpExecutor* e = uniqueExecutor.get();
  self = l0op::Cast(l0op::Contiguous(self, e), DataType::DT_FLOAT, e);
  other = l0op::Cast(l0op::Contiguous(other, e), DataType::DT_FLOAT, e);
  const aclTensor* result = l0op::Blend(self, other, alpha->ToFloat(), e);
  CHECK_RET(result != nullptr, ACLNN_ERR_INNER_NULLPTR);
  CHECK_RET(l0op::ViewCopy(l0op::Cast(result, out->GetDataType(), e), out, e) != nullptr, ACLNN_ERR_INNER_NULLPTR);
  *workspaceSize = uniqueExecutor->GetWorkspaceSize();
  uniqueExecutor.ReleaseTo(executor);
  return ACLNN_SUCCESS;
}

aclnnStatus aclnnBlend(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  L2_DFX_PHASE_2(aclnnBlend);
  return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);
}

// Rules for types and shapes that operators share.
#include "aclnn/opdev/shape_utils.h"
#include "op_common/common_infershape_fns.h"
#include "op_common/data_type_utils.h"
#include "op_common/log/log.h"
#include "ops/checks.h"

namespace opcommon {
namespace {

using Ops::Base::ToString;
using uncanny::Dtype;

// The type of a complex number's parts, and otherwise itself.
Dtype real_part(ge::DataType type) {
  if (!IsComplexType(type)) return static_cast<Dtype>(type);
  return type == ge::DT_COMPLEX32 ? Dtype::f16 : type == ge::DT_COMPLEX64 ? Dtype::f32 : Dtype::f64;
}

ge::graphStatus set_outputs(gert::InferShapeContext& context, const gert::Shape& shape) {
  for (size_t i = 0; i < context.GetComputeNodeOutputNum(); ++i) *context.GetOutputShape(i) = shape;
  return ge::GRAPH_SUCCESS;
}

}  // namespace

bool CanCast(ge::DataType from, ge::DataType to) {
  if (IsComplexType(from) && !IsComplexType(to)) return false;
  return from == to || (to != ge::DT_BOOL && !(IsFloatingType(from) && IsIntegralType(to)));
}

ge::DataType PromoteType(ge::DataType a, ge::DataType b) {
  if (a == b) return a;
  const uncanny::Dtypes promotable = uncanny::kNumbers | uncanny::kBool;
  if (!promotable.has(real_part(a)) || !promotable.has(real_part(b))) return ge::DT_UNDEFINED;
  const Dtype real = uncanny::ops::promoted(real_part(a), real_part(b));
  if (!IsComplexType(a) && !IsComplexType(b)) return static_cast<ge::DataType>(real);
  return real == Dtype::f16 ? ge::DT_COMPLEX32 : real == Dtype::f64 ? ge::DT_COMPLEX128 : ge::DT_COMPLEX64;
}

ge::graphStatus InferShape4ElewiseOp(gert::InferShapeContext* context) {
  OP_CHECK_NULL_WITH_CONTEXT(context, context);
  OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputShape(0));
  return set_outputs(*context, *context->GetInputShape(0));
}

ge::graphStatus InferShape4BroadcastOp(gert::InferShapeContext* context) {
  OP_CHECK_NULL_WITH_CONTEXT(context, context);
  gert::Shape all;
  for (size_t i = 0; i < context->GetComputeNodeInputNum(); ++i) {
    const gert::Shape& shape = *context->GetInputShape(i);
    OP_CHECK_IF(!op::BroadcastInferShape(all, shape, all),
                OP_LOGE(context, "input %zu has the shape %s, which does not broadcast with %s", i,
                        ToString(shape).c_str(), ToString(all).c_str()),
                return ge::GRAPH_FAILED);
  }
  return set_outputs(*context, all);
}

ge::graphStatus InferShape4ReduceOp(gert::InferShapeContext* context) {
  OP_CHECK_NULL_WITH_CONTEXT(context, context);
  const gert::Tensor* axes = context->GetInputTensor(1);
  const bool* keeps_axes = context->GetAttrs()->GetBool(0);
  OP_CHECK_NULL_WITH_CONTEXT(context, axes);
  OP_CHECK_NULL_WITH_CONTEXT(context, keeps_axes);
  const int64_t count = axes->GetShapeSize();
  const bool is_wide = axes->GetDataType() == ge::DT_INT64;
  OP_CHECK_IF((count != 0 && axes->GetAddr() == nullptr) || (!is_wide && axes->GetDataType() != ge::DT_INT32),
              OP_LOGE(context, "the axes must be INT32 or INT64, and on the host"), return ge::GRAPH_FAILED);

  const gert::Shape& input = *context->GetInputShape(0);
  const auto rank = static_cast<int64_t>(input.GetDimNum()), bound = std::max<int64_t>(rank, 1);
  uint32_t reduced = count == 0 ? ~0U : 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = is_wide ? axes->GetData<int64_t>()[i] : axes->GetData<int32_t>()[i];
    OP_CHECK_IF(axis < -bound || axis >= bound,
                OP_LOGE(context, "the shape %s has no axis %ld", ToString(input).c_str(), axis),
                return ge::GRAPH_FAILED);
    reduced |= 1U << (axis + bound) % bound;
  }
  gert::Shape result;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool is_reduced = (reduced >> axis & 1) != 0;
    if (!is_reduced || *keeps_axes) result.AppendDim(is_reduced ? 1 : input[axis]);
  }
  return set_outputs(*context, result);
}

}  // namespace opcommon

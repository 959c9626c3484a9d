// Operators with each kind of parameter, and with inference. The tests of uncanny.load use them too.
#include <csignal>

#include "../op_kernel/tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace {

ge::graphStatus TileForOneCore(gert::TilingContext* context) {
  Tiling& tiling = *context->GetTilingData<Tiling>();
  tiling.count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  tiling.inputs = context->GetComputeNodeInputNum();
  context->SetBlockDim(1);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus TilePlus(gert::TilingContext* context) {
  TileForOneCore(context);
  Tiling& tiling = *context->GetTilingData<Tiling>();
  tiling.bug = static_cast<Bug>(*context->GetAttrs()->GetInt(0));
  if (tiling.bug == kCrash && tiling.count == 9) std::raise(SIGSEGV);
  context->SetBlockDim(platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv());
  return tiling.bug == kRefusal && tiling.count > 5 ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
}

ge::graphStatus InferPlus(gert::InferShapeContext* context) {
  gert::Shape& shape = *context->GetOutputShape(0) = *context->GetInputShape(0);
  if (*context->GetAttrs()->GetInt(0) == kInference && shape.GetDimNum() == 1 && shape[0] > 50) shape[0] = 50;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus TileRowSums(gert::TilingContext* context) {
  TileForOneCore(context);
  Tiling& tiling = *context->GetTilingData<Tiling>();
  tiling.count = context->GetInputShape(0)->GetStorageShape()[0];
  tiling.columns = context->GetInputShape(0)->GetStorageShape()[1];
  tiling.factor = *context->GetAttrs()->GetFloat(0);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferRowSums(gert::InferShapeContext* context) {
  const gert::Shape& x = *context->GetInputShape(0);
  *context->GetOutputShape(0) = gert::Shape({x[0]});
  *context->GetOutputShape(1) = gert::Shape({x.GetShapeSize()});
  return x.GetDimNum() == 2 ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferTakeAbove(gert::InferShapeContext* context) {
  *context->GetOutputShape(1) = gert::Shape({context->GetInputShape(0)->GetShapeSize()});
  return ge::GRAPH_SUCCESS;
}

}  // namespace

namespace ops {

struct Plus : OpDef {
  explicit Plus(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
    Input("y").DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
    Output("z").DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
    Attr("bug").AttrType(OPTIONAL).Int(kNone);
    SetInferShape(InferPlus).AICore().SetTiling(TilePlus).AddConfig("ascend910b");
  }
};
OP_ADD(Plus);

struct RowSums : OpDef {
  explicit RowSums(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_BF16});
    Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT});
    Output("sums").DataType({ge::DT_FLOAT});
    Output("flat").DataType({ge::DT_BF16});
    Attr("lambda").AttrType(OPTIONAL).Float(0.5);
    Attr("label").AttrType(OPTIONAL).String("\"标签\"");
    Attr("flags").AttrType(OPTIONAL).ListBool({true, false});
    Attr("weights").AttrType(OPTIONAL).ListFloat({1e-9F, -2});
    Attr("pairs").AttrType(OPTIONAL).ListListInt({{1, 2}});
    SetInferShape(InferRowSums).AICore().SetTiling(TileRowSums).AddConfig("ascend910b");
  }
};
OP_ADD(RowSums);

struct TakeAbove : OpDef {
  explicit TakeAbove(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_INT32});
    Input("least").DataType({ge::DT_INT32}).Scalar();
    Output("x").DataType({ge::DT_INT32});
    Output("taken").DataType({ge::DT_INT32}).OutputShapeDependOnCompute();
    SetInferShape(InferTakeAbove).AICore().SetTiling(TileForOneCore).AddConfig("ascend910b");
  }
};
OP_ADD(TakeAbove);

struct NegateEach : OpDef {
  explicit NegateEach(const char* name) : OpDef(name) {
    Input("terms").ParamType(DYNAMIC).DataType({ge::DT_INT8});
    Input("start").ParamType(OPTIONAL).DataType({ge::DT_INT8});
    Output("negated").ParamType(DYNAMIC).Follow("terms");
    AICore().SetTiling(TileForOneCore).AddConfig("ascend910b");
  }
};
OP_ADD(NegateEach);

}  // namespace ops

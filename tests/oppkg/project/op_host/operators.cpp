// Each operator uses some features of the framework, and computes as little as shows them.
#include <array>
#include <stdexcept>

#include "../op_kernel/plain_tiling.h"
#include "../op_kernel/repeat_keys.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Extent)
TILING_DATA_FIELD_DEF(uint8_t, rank);
TILING_DATA_FIELD_DEF(int64_t, count);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ExtentOp, Extent)

BEGIN_TILING_DATA_DEF(ScaleTiling)
TILING_DATA_FIELD_DEF(bool, negates);
TILING_DATA_FIELD_DEF_ARR(int16_t, 3, steps);
TILING_DATA_FIELD_DEF_STRUCT(Extent, extent);
TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Scale, ScaleTiling)

static ge::graphStatus TileScale(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const std::string fault = attributes.GetStr(3);
  if (fault == "fails") return ge::GRAPH_FAILED;
  if (fault == "throws") throw std::runtime_error("形状 is wrong");
  if (fault == "throws a number") throw 7;
  ScaleTiling elsewhere, tiling;
  if (fault == "stray place") tiling.SetDataPtr(&elsewhere);
  tiling.set_factor(*attributes.GetFloat(0));
  tiling.set_negates(*attributes.GetBool(1));
  for (size_t i = 0; i < 3; ++i) tiling.get_steps()[i] = attributes.GetListInt(2)->GetData()[i];
  tiling.extent.set_count(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(fault == "too much data" ? 1 << 20 : tiling.GetDataSize());
  context->SetTilingKey(fault == "unknown key" ? 5 : context->GetOptionalInputShape(1) != nullptr ? 2 : 1);
  if (fault != "no blocks") context->SetBlockDim(3);
  if (fault == "huge struct") context->GetTilingData<std::array<int64_t, 20000>>()->fill(1);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus TilePlainly(gert::TilingContext* context) {
  PlainTiling& tiling = *context->GetTilingData<PlainTiling>();
  tiling.count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  tiling.inputs = context->GetComputeNodeInputNum();
  context->SetBlockDim(1);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus TileCumsum(gert::TilingContext* context) {
  TilePlainly(context);
  PlainTiling& tiling = *context->GetTilingData<PlainTiling>();
  tiling.count = context->GetInputTensor(1)->GetData<int64_t>()[0];
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + tiling.count * sizeof(float);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus TileRepeat(gert::TilingContext* context) {
  const int64_t times = *context->GetAttrs()->GetInt(0);
  const gert::StorageShape* last = context->GetInputShape(2);
  if (context->GetInputShape(1) != nullptr || last != context->GetRequiredInputShape(2)) return ge::GRAPH_FAILED;
  context->SetTilingKey(
      GET_TPL_TILING_KEY(context->GetInputDesc(0)->GetDataType(), times, context->GetDeterministic()));
  return TilePlainly(context);
}

}  // namespace optiling

namespace ops {

struct Scale : OpDef {
  explicit Scale(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).AutoContiguous();
    Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT});
    Output("y").Follow("x");
    Attr("factor").Float();
    Attr("negates").AttrType(OPTIONAL).Bool(false);
    Attr("steps").AttrType(OPTIONAL).ListInt({1, 2, 3});
    Attr("fault").AttrType(OPTIONAL).String("none").Version(2);
    AICore().SetTiling(optiling::TileScale).AddConfig("ascend910b").AddConfig("ascend310b");
  }
};
OP_ADD(Scale);

struct SumOfList : OpDef {
  explicit SumOfList(const char* name) : OpDef(name) {
    Input("terms").ParamType(DYNAMIC).DataType({ge::DT_INT32});
    Output("sum").DataType({ge::DT_INT32}).InitValue(0);
    AICore().SetTiling(optiling::TilePlainly).AddConfig("ascend910b");
  }
};
OP_ADD(SumOfList);

struct Above : OpDef {
  explicit Above(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Input("least").DataType({ge::DT_FLOAT}).Scalar();
    Output("y").DataType({ge::DT_FLOAT}).OutputShapeDependOnCompute();
    AICore().SetTiling(optiling::TilePlainly).AddConfig("ascend910b");
  }
};
OP_ADD(Above);

// A built-in operator has this name too.
struct Cumsum : OpDef {
  explicit Cumsum(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT}).AutoContiguous();
    Input("length").DataType({ge::DT_INT64}).ValueDepend(REQUIRED);
    Output("x").DataType({ge::DT_FLOAT});
    AICore().AddConfig("ascend910b");
  }
};
OP_ADD(Cumsum);
IMPL_OP_OPTILING(Cumsum).Tiling(optiling::TileCumsum);

struct Repeat : OpDef {
  explicit Repeat(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_INT32, ge::DT_INT8});
    Input("absent").ParamType(OPTIONAL).DataType({ge::DT_BOOL});
    Input("last").DataType({ge::DT_INT32, ge::DT_INT8});
    Output("y").Follow("x");
    Attr("times").Int();
    AICore().SetTiling(optiling::TileRepeat).AddConfig("ascend910b");
  }
};
OP_ADD(Repeat);

}  // namespace ops

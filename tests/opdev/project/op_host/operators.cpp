#include "infershape_broadcast_util.h"
#include "infershape_reduce_util.h"
#include "log/log.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "util/math_util.h"
#include "util/platform_util.h"

static_assert(Ops::Base::CeilAlign(33, 32) == 64 && Ops::Base::FloorAlign(63, 32) == 32, "");
static_assert(Ops::Base::CeilDiv(INT64_MAX, int64_t{2}) == int64_t{1} << 62 && Ops::Base::CeilDiv(5, 0) == 0, "");

namespace optiling {

BEGIN_TILING_DATA_DEF(Counts)
TILING_DATA_FIELD_DEF(int64_t, count);
TILING_DATA_FIELD_DEF(int64_t, period);
TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Blend, Counts)
REGISTER_TILING_DATA_CLASS(Above, Counts)

struct Chip {
  uint32_t ub_bytes = 0;
};

static ge::graphStatus Parse(gert::TilingParseContext* context) {
  context->GetCompiledInfo<Chip>()->ub_bytes = Ops::Base::GetUbSize(context);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context) {
  Counts tiling;
  tiling.SetDataPtr(context->GetRawTilingData()->GetData());
  tiling.set_count(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
  tiling.set_period(context->GetInputShape(1)->GetStorageShape().GetShapeSize());
  if (const float* factor = context->GetAttrs()->GetFloat(0)) {
    OP_CHECK_NULL_WITH_CONTEXT(context, context->GetCompileInfo<Chip>());
    OP_CHECK_IF(context->GetCompileInfo<Chip>()->ub_bytes == 0, OP_LOGE(context, "no UB"), return ge::GRAPH_FAILED);
    OP_CHECK_IF(*factor == 13, OP_LOGE_WITH_INVALID_ATTR(context, "factor", std::to_string(13), "luckier"),
                return ge::GRAPH_FAILED);
    tiling.set_factor(*factor);
  }
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  return context->SetBlockDim(1);
}

}  // namespace optiling

namespace ops {

struct Blend : OpDef {
  explicit Blend(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Input("other").DataType({ge::DT_FLOAT});
    Output("y").DataType({ge::DT_FLOAT});
    Attr("factor").AttrType(OPTIONAL).Float(1);
    SetInferShape(Ops::Base::InferShape4Broadcast);
    AICore()
        .SetTiling(optiling::Tile)
        .SetTilingParse(optiling::Parse)
        .SetCompileInfoCreator([]() -> void* { return new optiling::Chip; })
        .SetCompileInfoDeleter([](void* chip) { delete static_cast<optiling::Chip*>(chip); })
        .AddConfig("ascend910b", OpAICoreConfig().AsyncFlag(false).RangeLimitValue("limited"));
  }
};
OP_ADD(Blend);

struct Above : OpDef {
  explicit Above(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Input("least").DataType({ge::DT_FLOAT});
    Output("y").DataType({ge::DT_FLOAT}).OutputShapeDependOnCompute();
    AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
  }
};
OP_ADD(Above);

struct Total : OpDef {
  explicit Total(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Input("axes").DataType({ge::DT_INT64}).ValueDepend(REQUIRED);
    Output("y").DataType({ge::DT_FLOAT});
    Attr("keep_dims").Bool();
    SetInferShape(Ops::Base::InferShape4Reduce);
    AICore().AddConfig("ascend910b");
  }
};
OP_ADD(Total);

}  // namespace ops

#include "../op_kernel/sum_of_squares_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/hccl/hccl_tiling.h"

static ge::graphStatus tile(gert::TilingContext* context) {
  const int64_t count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  if (count % kRound != 0 || count / kRound > UINT8_MAX) return ge::GRAPH_FAILED;
  auto& tiling = *context->GetTilingData<SumOfSquaresTiling>();
  tiling.rounds = count / kRound;
  AscendC::Mc2CcTilingConfig config(context->GetAttrs()->GetStr(0), AscendC::HCCL_CMD_ALLREDUCE,
                                    "AllReduce=level0:fullmesh", AscendC::HCCL_REDUCE_SUM);
  if (config.GetTiling(tiling.init) != 0 || config.GetTiling(tiling.all_reduce) != 0) return ge::GRAPH_FAILED;
  return context->SetBlockDim(kCores);
}

namespace ops {

struct SumOfSquares : OpDef {
  explicit SumOfSquares(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Attr("group").AttrType(REQUIRED).String();
    AICore().SetTiling(tile).AddConfig("ascend910b");
    MC2().HcclGroup("group");
  }
};
OP_ADD(SumOfSquares);

}  // namespace ops

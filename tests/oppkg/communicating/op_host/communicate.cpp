#include <cstring>

#include "../op_kernel/orders.h"
#include "register/op_def_registry.h"
#include "tiling/hccl/hccl_tiling.h"

static ge::graphStatus tile(gert::TilingContext* context) {
  auto& tiling = *context->GetTilingData<CommunicateTiling>();
  std::memcpy(&tiling.orders, context->GetAttrs()->GetListInt(2)->GetData(), sizeof(Orders));
  AscendC::Mc2CcTilingConfig config(context->GetAttrs()->GetStr(0), 0, "AlltoAll=level0:fullmesh;level1:pairwise");
  uint32_t failures = config.GetTiling(tiling.init) + config.SetStepSize(tiling.orders.step) +
                      config.SetSkipLocalRankCopy(tiling.orders.skips_own);
  Mc2CcTiling* next = tiling.collectives;
  for (const auto type : {AscendC::HCCL_CMD_ALLGATHER, AscendC::HCCL_CMD_ALLTOALL, AscendC::HCCL_CMD_ALLTOALLV}) {
    config.SetOpType(type);
    failures += config.GetTiling(*next++);
  }
  context->SetBlockDim(3);
  context->GetWorkspaceSizes(1)[0] = (16 << 20) + (1 << 16);
  return failures == 0 ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

namespace ops {

struct Communicate : OpDef {
  explicit Communicate(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
    Attr("group").String();
    Attr("other_group").String();
    Attr("orders").ListInt();
    AICore().SetTiling(tile).AddConfig("ascend910b");
    MC2().HcclGroup({"group", "other_group"});
  }
};
OP_ADD(Communicate);

}  // namespace ops

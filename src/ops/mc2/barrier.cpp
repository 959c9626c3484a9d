#include "ops/mc2/exchanges.h"

namespace uncanny::ops {

ACLNN(DistributeBarrier, distribute_barrier)(Plan& plan, const Tensor& /*x_ref*/, Text group, int64_t world_size) {
  Exchanges exchanges(plan, group);
  exchanges.require_ranks("worldSize", world_size);
  exchanges.barrier();
}

ACLNN(DistributeBarrierV2, distribute_barrier_v2)(Plan& plan, const Tensor& x_ref, const Optional& time_out_optional,
                                                  const Optional& elastic_info_optional, Text group,
                                                  int64_t world_size) {
  require_implemented(!time_out_optional, "timeOutOptional");
  require_implemented(!elastic_info_optional, "elasticInfoOptional");
  DistributeBarrier(plan, x_ref, group, world_size);
}

}  // namespace uncanny::ops

// What the host tells a kernel about its collectives, and the names that both sides use for them.
#pragma once

#include <stdint.h>

namespace AscendC {

enum HcclCMDType {
  HCCL_CMD_INVALID = 0,
  HCCL_CMD_ALLREDUCE = 2,
  HCCL_CMD_ALLGATHER = 6,
  HCCL_CMD_REDUCE_SCATTER = 7,
  HCCL_CMD_ALLTOALLV = 8,
  HCCL_CMD_ALLTOALL = 10,
  HCCL_CMD_BATCH_WRITE = 18,
};

enum HcclReduceOp { HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN, HCCL_REDUCE_RESERVED };

enum HcclDataType {
  HCCL_DATA_TYPE_INT8,
  HCCL_DATA_TYPE_INT16,
  HCCL_DATA_TYPE_INT32,
  HCCL_DATA_TYPE_FP16,
  HCCL_DATA_TYPE_FP32,
  HCCL_DATA_TYPE_INT64,
  HCCL_DATA_TYPE_UINT64,
  HCCL_DATA_TYPE_UINT8,
  HCCL_DATA_TYPE_UINT16,
  HCCL_DATA_TYPE_UINT32,
  HCCL_DATA_TYPE_FP64,
  HCCL_DATA_TYPE_BFP16,
  HCCL_DATA_TYPE_RESERVED,
};

// The values of SetSkipBufferWindowCopy.
enum MC2_BUFFER_LOCATION { MC2_BUFFER_TYPE_DEFAULT, MC2_BUFFER_TYPE_OUTPUT, MC2_BUFFER_TYPE_WINDOW_IN };

namespace tiling {

// Mc2CcTilingConfig::GetTiling fills both.
struct Mc2InitTiling {
  uint8_t reserved[64] = {};
};
struct Mc2CcTiling {
  uint8_t reserved[280] = {};
};

}  // namespace tiling
}  // namespace AscendC

namespace uncanny {
namespace tiling {

// What the bytes of either structure begin with.
struct Collectives {
  static constexpr uint32_t kInitMark = 0x49324d55, kCcMark = 0x43324d55;

  uint32_t mark;
  uint32_t command;
  uint16_t sending_cores, queues;
  uint8_t step;  // the peers of each step of an AlltoAll, or 0 for all at once
  bool skips_own_part;
};

}  // namespace tiling
}  // namespace uncanny

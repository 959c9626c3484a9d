#pragma once

#include "kernel_tiling/kernel_tiling.h"

// In the order of ranks.py.
enum Program : int64_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAlltoAll,
  kAlltoAllV,
  kReceiveInSteps,
  kSendInSteps,
  kTwoGroups,
  kWindows,
  kBatchWrite,
  kPipeline,
  kOtherSender,
};

enum Mistake : int64_t {
  kNone,
  kNoCommit,
  kExtraCommit,
  kNoFinalize,
  kNoInit,
  kNoSender,
  kUnfilledTiling,
  kTooManyTasks,
  kTrap,
  kNoSync,
  kNoWait,
};

struct Orders {
  int64_t program, count, stride, repeat, step, skips_own, reduction, mistake;
};

struct CommunicateTiling {
  Mc2InitTiling init;
  Mc2CcTiling collectives[3];
  Mc2CcTiling unfilled;
  Orders orders;
};

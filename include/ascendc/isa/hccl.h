// Instructions for the server that carries out a kernel's collectives. A group is one of the launch's communicators.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

inline constexpr uint32_t kHcclGroups = 2;
inline constexpr int32_t kMostHcclTasks = 63;

// Counts and offsets are in elements. Each repeat moves on by its own counts, in both buffers.
struct Collective {
  enum class Kind : uint8_t { all_reduce, all_gather, reduce_scatter, all_to_all, all_to_all_v, batch_write };
  struct Side {
    uint8_t* buffer;
    uint32_t type;
    const void* counts = nullptr;  // both are arrays of uint64_t, for all_to_all_v
    const void* offsets = nullptr;
  };

  Kind kind;
  Side from, to;
  uint64_t count;
  uint64_t stride;  // between the parts of two ranks; 0 is the count
  uint8_t repeats;
  uint32_t reduction = 0;
  uint8_t step = 0;  // unless it is 0, a repeat takes several rounds, each with this many peers
  bool skips_own_part = false;
};

struct Membership {
  uint32_t group, rank, ranks;
};

// In the rounds of an AlltoAll, a rank sends ever further up the ring of ranks, and hears from ever further down.
constexpr uint32_t peer_at(uint32_t distance, const Membership& own, bool sends) {
  return (own.rank + (sends ? distance : own.ranks - distance)) % own.ranks;
}

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION uint8_t* uncanny_core_hccl_context(uint32_t group);
UNCANNY_INSTRUCTION uncanny::isa::Membership uncanny_core_hccl_join(const uint8_t* context);
UNCANNY_INSTRUCTION uint8_t* uncanny_core_hccl_window(uint32_t group, uint32_t rank, bool is_out);

// One core sends these four. Tasks are numbered from 0, and run in that order, a round for each commit.
UNCANNY_INSTRUCTION void uncanny_core_hccl_prepare(uint32_t group, const uncanny::isa::Collective* collective);
UNCANNY_INSTRUCTION void uncanny_core_hccl_commit(uint32_t group, uint32_t task);
// Later tasks wait for one of another group.
UNCANNY_INSTRUCTION void uncanny_core_hccl_follow(uint32_t group, uint32_t other_group, uint32_t task);
UNCANNY_INSTRUCTION void uncanny_core_hccl_close(uint32_t group);

// How many of the task's rounds have finished. The first gives way once if that is less than `rounds`, and the second
// until it is not.
UNCANNY_INSTRUCTION uint32_t uncanny_core_hccl_query(uint32_t group, uint32_t task, uint32_t rounds);
UNCANNY_INSTRUCTION void uncanny_core_hccl_wait(uint32_t group, uint32_t task, uint32_t rounds);
}

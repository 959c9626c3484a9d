// Flags between cores. A core's counter is how often the others have set the flag for it, less its own waits.
#include "aicore/instructions/cross_flags.h"

#include <algorithm>

#include "aicore/run.h"

namespace uncanny::aicore {
namespace {

BlockFlag& flag_of(Core& core, uint32_t id) {
  core.require(id < kCrossFlags, "cross-core flag id {} is outside 0 to {}", id, kCrossFlags - 1);
  if (!core.block_flags) core.block_flags = std::make_shared<BlockFlags>();
  return (*core.block_flags)[id];
}

uint32_t times_raised(const Core& core, uint32_t id) {
  const auto& [cube, first, second] = (*core.block_flags)[id].members;
  if (id >= kFirstDoorbell) return cube.partner_sets + first.partner_sets + second.partner_sets;
  const uint32_t by_kind = core.run().rendezvous(core.is_cube, id).completed();
  const bool has_second = core.run().shape().vector_cores == 2;
  if (core.is_cube)
    return by_kind + (has_second ? std::min(first.partner_sets, second.partner_sets) : first.partner_sets);
  return by_kind + cube.partner_sets + (has_second ? std::min(first.pair_sets, second.pair_sets) : first.pair_sets);
}

void set_cross_flag(Core& core, isa::CrossCoreMode mode, isa::Pipe pipe, uint32_t id) {
  BlockFlag::Member& mine = flag_of(core, id).members[core.member()];
  core.tell(&CoreObserver::sets_cross_flag, mode, pipe, id);
  core.publish_stores();
  if (mode == isa::CrossCoreMode::vector_pair) {
    ++mine.pair_sets;
  } else if (mode == isa::CrossCoreMode::cube_and_vectors) {
    ++mine.partner_sets;
  } else {
    if (core.block_count > core.run().resident_limit()) {
      core.fault(isa::Fault::deadlock,
                 "the cores cannot all meet: the launch has {} blocks, but the chip runs only {} at a time",
                 core.block_count, core.run().resident_limit());
    }
    Rendezvous& rendezvous = core.run().rendezvous(core.is_cube, id);
    core.require(mine.kind_sets - rendezvous.completed() < kMostCrossSets,
                 "cross-core flag {} is set more than {} times ahead of the other cores", id, kMostCrossSets);
    rendezvous.arrive(mine.kind_sets++, core.block_count * core.sub_block_count);
  }
}

}  // namespace

bool has_cross_flag(const Core& core, uint32_t id) {
  return times_raised(core, id) > (*core.block_flags)[id].members[core.member()].waits;
}

void await_cross_flag_unseen(Core& core, uint32_t id) {
  core.awaited_cross_flag = id;
  core.tell(&CoreObserver::begins_cross_wait, id);
  if (!has_cross_flag(core, id)) core.pipes.catch_up(core);
  while (!has_cross_flag(core, id)) core.pause(Core::Status::waiting);
  ++(*core.block_flags)[id].members[core.member()].waits;
}

void await_cross_flag(Core& core, uint32_t id) {
  await_cross_flag_unseen(core, id);
  core.tell(&CoreObserver::awaited_cross_flag, id);
}

std::string describe_cross_wait(const Core& core) {
  if (core.awaited_cross_flag >= kFirstDoorbell) {
    return core.is_cube ? "it serves Matmul for vector cores that neither call it nor end"
                        : "it waits for Matmul, but its cube core never reaches REGIST_MATMUL_OBJ";
  }
  if (core.awaited_cross_flag >= kFirstSyncAllFlag) return "it waits in SyncAll, which some other core never reaches";
  return fmt::format("it waits for cross-core flag {}, which is never set for it", core.awaited_cross_flag);
}

}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_core_set_cross_flag(isa::CrossCoreMode mode, isa::Pipe pipe, uint32_t id) {
  Core& core = current_core(UNCANNY_SITE);
  core.require(pipe != isa::Pipe::s && pipe != isa::Pipe::all,
               "a cross-core flag cannot be set from PIPE_S or PIPE_ALL");
  core.pipes.run(core, pipe, [&core, mode, pipe, id] { set_cross_flag(core, mode, pipe, id); });
}

void uncanny_core_wait_cross_flag(uint32_t id) {
  Core& core = current_core(UNCANNY_SITE);
  flag_of(core, id);
  await_cross_flag(core, id);
}

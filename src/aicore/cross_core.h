// Counters by which cores signal each other.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "ascendc/isa/sync.h"

namespace uncanny::aicore {

inline constexpr uint32_t kCrossFlags = 16;
inline constexpr uint32_t kFirstSyncAllFlag = 11;
inline constexpr uint32_t kMostCrossSets = 16;  // the device's counters hold no more

// A flag that rises for all cores of one kind each time that every one of them has set it.
class Rendezvous {
 public:
  // `round` is how often this core has set it before.
  void arrive(uint32_t round, uint32_t cores) {
    std::atomic<uint32_t>& arrived = arrivals_[round % arrivals_.size()];
    if (arrived.fetch_add(1) + 1 < cores) return;
    arrived = 0;
    ++completed_;
  }
  uint32_t completed() const { return completed_; }

 private:
  std::atomic<uint32_t> completed_ = 0;
  std::array<std::atomic<uint32_t>, kMostCrossSets> arrivals_ = {};
};

// Indexed by whether the cores are cube cores, and by id.
using RendezvousTable = std::array<std::array<Rendezvous, kCrossFlags>, 2>;

// One id, as the cores of one block see it. They share a thread. The cube core is member 0, its vector cores 1 and 2.
struct BlockFlag {
  struct Member {
    uint32_t kind_sets;
    uint32_t pair_sets;
    uint32_t partner_sets;
    uint32_t waits;
  };
  std::array<Member, 3> members;
};

namespace matmul {
class Block;
}

// Past the ids of kernels is a flag for each member, which any other member raises for it alone.
inline constexpr uint32_t kFirstDoorbell = kCrossFlags;

struct BlockFlags : std::array<BlockFlag, kFirstDoorbell + 3> {
  std::shared_ptr<matmul::Block> matmul;
};

}  // namespace uncanny::aicore

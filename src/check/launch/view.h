// Happens-before among cores.
#pragma once

#include <memory>
#include <vector>

#include "check/core/clocks.h"

namespace uncanny::check {

// Three for each block: its cube core, and then its vector cores.
using Rank = uint32_t;
inline constexpr Rank kBlockRanks = 3;

// A Clock of just the pipes that reach global memory.
struct Horizon {
  static constexpr size_t lane_of(Pipe pipe) { return pipe == Pipe::s ? 0 : index_of(pipe) - index_of(Pipe::mte1); }

  // Returns whether that has added anything.
  bool join(const Horizon& other);

  std::array<Time, 4> times = {};
};

// What a core knows of the others' progress. The cores of a block signal each other often, and so are kept apart from
// the rest, which views can share.
class View {
 public:
  static constexpr uint32_t kNoBlock = UINT32_MAX;

  explicit View(uint32_t block = kNoBlock) : block_(block) {}

  // What a signal from this core tells.
  View with(Rank own, const Horizon& horizon) const;
  void learn(const View& told);

  bool knows(Rank core, Pipe pipe, Time time) const;

  // It is greater than that of any view which this one has learnt from.
  uint32_t depth() const { return depth_; }

 private:
  struct Far {
    std::vector<std::pair<Rank, Horizon>> cores;  // in order
    Rank first_followed = 0;                      // lower ones count as ended
  };
  using SharedFar = std::shared_ptr<const Far>;

  static SharedFar merged(const SharedFar& a, const SharedFar& b);

  SharedFar far_;
  std::array<Horizon, kBlockRanks> near_ = {};
  uint32_t block_;
  uint32_t depth_ = 0;
};

}  // namespace uncanny::check

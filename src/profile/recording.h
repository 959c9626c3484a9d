// The tapes of one launch.
#pragma once

#include <mutex>

#include "aicore/run.h"
#include "profile/tape.h"

namespace uncanny::profile {

// A block's cube core is its member 0, and its vector cores are 1 and 2.
inline constexpr uint32_t kMembers = 3;

// One core's part in one block.
struct Track {
  Tape* tape = nullptr;  // null if the block has no such member
  size_t begin = 0, end = 0;
  uint64_t fingerprint = 0;
  bool is_whole = false;
};

struct BlockRecord {
  std::array<Track, kMembers> tracks;
  // The rings of Matmul's doorbells that have not been answered, by who is called and who rang. A block has one thread.
  std::array<std::array<uint32_t, kMembers>, kMembers> rings = {};
};

class Recording : public aicore::LaunchObserver {
 public:
  Recording(const isa::Kernel& launched, uint32_t count)
      : kernel(launched), shape(aicore::BlockShape::of(launched)), blocks(count) {}

  void add(std::shared_ptr<Tape> tape) {
    tape->begin(budget);
    const std::scoped_lock lock(mutex_);
    tapes.push_back(std::move(tape));
  }

  // Launches that have the same one did the same at the same addresses, so they have the same estimate.
  uint64_t fingerprint() const {
    uint64_t all = 0;
    for (const BlockRecord& block : blocks) {
      for (const Track& track : block.tracks) all = mix(all, track.fingerprint);
    }
    return all;
  }

  const uint64_t serial = ++count_;
  const isa::Kernel& kernel;
  const aicore::BlockShape shape;
  std::vector<BlockRecord> blocks;
  std::vector<std::shared_ptr<Tape>> tapes;
  Budget budget;

 private:
  static inline std::atomic<uint64_t> count_ = 0;
  std::mutex mutex_;
};

// Its launches must be recordings.
std::unique_ptr<aicore::CoreObserver> make_recorder();

}  // namespace uncanny::profile

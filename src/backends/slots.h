// Where tokens lie in the caches of primitives/paged.h.
#pragma once

#include "backends/lookup.h"
#include "primitives/paged.h"

namespace uncanny::prim {

// Takes a token's entry, the number of blocks and their size, after the index's name.
inline constexpr const char* kOutsideCache = " holds {}, which leads outside a cache of {} blocks of {} tokens";

class Slots {
 public:
  struct Slot {
    int64_t entry;  // of the index
    int64_t block, place;
    bool is_inside;  // if not, it is a fault unless the entry is negative
  };

  Slots(const Placement& placement, const Tensor& index, const Tensor& cache)
      : blocks(cache.shape[0]), block_size(cache.shape[1]), placement_(placement), index_(index) {}

  UNCANNY_ANYWHERE Slot of(int64_t sequence, int64_t token) const {
    using Entry = Placement::Entry;
    const int64_t number = placement_.run == 1 ? token : token / placement_.run;
    const int64_t entry = index_(sequence, number), within = token - number * placement_.run;
    Slot slot = {entry, entry, within, false};
    if (placement_.entry == Entry::place) {
      slot.block = sequence;
      slot.place += entry < block_size ? entry : block_size;
    } else if (placement_.entry != Entry::block) {
      slot.block = entry / block_size;
      if (placement_.entry == Entry::slot) slot.place += entry % block_size;
    }
    slot.is_inside = entry >= 0 && slot.block < blocks && slot.place < block_size;
    return slot;
  }

  int64_t blocks, block_size;

 private:
  Placement placement_;
  WholeTable index_;
};

// The sequences that PagedLoad reads.
class PagedSequences {
 public:
  enum Input : uint8_t { kCache, kTables, kLengths, kStarts };

  PagedSequences(const PagedLoad& load, std::span<const Tensor> inputs)
      : count(inputs[kTables].shape[0]),
        blocks_(inputs[kCache].shape[0]),
        block_size_(inputs[kCache].shape[1]),
        entries_(inputs[kTables].shape[1]),
        tables_(inputs[kTables]),
        lengths_(inputs[kLengths]),
        starts_(inputs[kStarts]),
        is_cumulative_(load.has_cumulative_lengths),
        cache_(inputs[kCache]) {}

  // Writes where each sequence begins in an output of so many tokens, and then where the last ends. It calls
  // `refuse(input, value)` for a number that makes no sense, and takes that sequence to be empty.
  template <typename Refuse>
  UNCANNY_ANYWHERE void find_bounds(int64_t tokens, int64_t* bounds, const Refuse& refuse) const {
    bounds[0] = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t from = is_cumulative_ ? lengths_(i) : 0, to = lengths_(is_cumulative_ ? i + 1 : i);
      const bool has_length = from >= 0 && to >= from;
      if (!has_length) refuse(kLengths, from < 0 ? from : to);
      if (starts_(i) < 0) refuse(kStarts, starts_(i));
      const int64_t length = has_length && starts_(i) >= 0 ? to - from : 0;
      bounds[i + 1] = length < tokens - bounds[i] ? bounds[i] + length : tokens;
    }
  }

  // Null for one that reads as zeros.
  UNCANNY_ANYWHERE const uint8_t* token(int64_t sequence, int64_t number) const {
    const int64_t skipped = starts_(sequence) / block_size_, entry = number / block_size_;
    const int64_t block = entry < entries_ - skipped ? tables_(sequence, skipped + entry) : -1;
    return block >= 0 && block < blocks_ ? cache_(block, number - entry * block_size_) : nullptr;
  }

  int64_t count;

 private:
  int64_t blocks_, block_size_, entries_;
  WholeTable tables_, lengths_, starts_;
  bool is_cumulative_;
  RowFinder cache_;
};

}  // namespace uncanny::prim

// Lists what prim::Taps describes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "primitives/filter.h"

namespace uncanny::cpu {

// A sparse matrix, with a row for each position that is written.
class TapTable {
 public:
  struct Tap {
    int64_t source;
    float weight;  // never 0
  };

  // Lanes of one vector of the output that read within two vectors of the input, from some start on.
  struct alignas(64) Shuffle {
    static constexpr int64_t kMostLanes = 16;

    int32_t lanes[kMostLanes];
    float weights[kMostLanes];  // 0 for the other lanes
  };

  struct Key {
    prim::Taps taps;
    int64_t reads, writes;  // the lengths
    bool transposed;
    int64_t lanes;  // for shuffles, or 0 for none
  };

  // Each thread keeps the last few.
  static std::shared_ptr<const TapTable> of(const Key& key);
  explicit TapTable(const Key& key);

  std::span<const Tap> operator[](int64_t position) const {
    return {taps_.data() + firsts_[position], taps_.data() + firsts_[position + 1]};
  }
  int64_t mean_count() const { return std::ssize(taps_) / (std::ssize(firsts_) - 1) + 1; }

  std::span<const int64_t> starts(int64_t vector) const {
    return {starts_.data() + first_shuffles_[vector], starts_.data() + first_shuffles_[vector + 1]};
  }
  // One for each start. Each lane meets its taps in their order.
  const Shuffle* shuffles(int64_t vector) const { return shuffles_.data() + first_shuffles_[vector]; }

 private:
  void transpose(int64_t columns);
  void find_shuffles(int64_t lanes);

  std::vector<Tap> taps_;
  std::vector<int64_t> firsts_ = {0};
  std::vector<Shuffle> shuffles_;
  std::vector<int64_t> starts_, first_shuffles_ = {0};
};

}  // namespace uncanny::cpu

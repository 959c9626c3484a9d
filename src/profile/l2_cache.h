// Which granules of global memory are in L2.
#pragma once

#include <bit>
#include <unordered_map>

#include "profile/step.h"

namespace uncanny::profile {

// Two generations, each of half the cache, stand for least-recently-used order. It starts empty.
class L2Cache {
 public:
  struct Visit {
    uint64_t bytes = 0, missed = 0;  // in whole granules
  };

  explicit L2Cache(uint64_t bytes) : generation_granules_(bytes / 2 / kGranuleBytes) {}

  Visit visit(uint64_t address, const Rows& rows) {
    uint64_t granules = 0, missed = 0;
    for (uint32_t row = 0; row < rows.count; ++row, address += rows.pitch) {
      const uint64_t end = (address + rows.bytes + kGranuleBytes - 1) / kGranuleBytes;
      granules += end - address / kGranuleBytes;
      for (uint64_t first = address / kGranuleBytes; first < end; first = (first | 63) + 1) {
        const uint64_t count = std::min(end - first, 64 - first % 64);
        Word& word = word_at(first / 64);
        const uint64_t added = ~uint64_t{0} >> (64 - count) << first % 64 & ~word.young;
        if (added == 0) continue;
        word.young |= added;
        // The usual cases need no count of bits, which the baseline x86-64 has no instruction for.
        const uint64_t gained = added == ~uint64_t{0} >> (64 - count) << first % 64 ? count : std::popcount(added);
        young_granules_ += gained;
        missed += (added & word.old) == 0 ? gained : std::popcount(added & ~word.old);
      }
    }
    if (young_granules_ >= generation_granules_) age();
    return {granules * kGranuleBytes, missed * kGranuleBytes};
  }

  // Whether new data now pushes old data out.
  bool is_full() const { return generations_ >= 2; }

 private:
  struct Word {
    uint64_t young = 0, old = 0;
  };
  static constexpr uint64_t kPageWords = 32;
  using Page = std::array<Word, kPageWords>;
  struct Recent {
    uint64_t number = UINT64_MAX;
    Page* page = nullptr;
  };

  Word& word_at(uint64_t index) {
    const uint64_t number = index / kPageWords;
    Recent& recent = recent_[(number ^ number >> 8) % recent_.size()];
    if (recent.number != number) recent = {number, &pages_[number]};
    return (*recent.page)[index % kPageWords];
  }

  void age() {
    std::erase_if(pages_, [](const auto& entry) {
      return std::ranges::all_of(entry.second, [](const Word& word) { return word.young == 0; });
    });
    for (auto& [number, page] : pages_) {
      for (Word& word : page) word = {0, word.young};
    }
    recent_ = {};
    young_granules_ = 0;
    ++generations_;
  }

  std::unordered_map<uint64_t, Page> pages_;
  std::array<Recent, 256> recent_ = {};
  uint64_t generation_granules_, young_granules_ = 0, generations_ = 0;
};

}  // namespace uncanny::profile

// Stable sorting and merging. A record's place is the number of records that precede it, which each worker counts
// alone.
#include "aicore/forms/sort.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

constexpr uint32_t kLists = aicore::MergeForm::kLists;

UNCANNY_INLINE int32_t key_at(uint32_t offset, uint32_t bytes) {
  return bytes == 2 ? simd::sort_key(in_ub<uint16_t>(offset)) : simd::sort_key(in_ub<uint32_t>(offset));
}

struct Scores {
  uint32_t dst, scores, indices, count;
};

UNCANNY_INLINE void sort(const Scores& fields, uint32_t bytes) {
  static_assert(isa::Sort::kScores == kWarpThreads);
  const auto [dst, scores, indices, count] = fields;
  const uint32_t own = worker() % kWarpThreads;
  for (uint32_t first = 0; first < count; first += kWorkers) {
    const uint32_t index = std::min(first + worker(), count - 1);
    const int32_t key = key_at(scores + index * bytes, bytes);
    const Words2 record = {load_element(scores + index * bytes, bytes), in_ub<uint32_t>(indices + index * 4)};
    uint32_t place = 0;
#pragma unroll 8
    for (uint32_t bits = 1; bits < kWarpThreads; ++bits) {
      const auto other = static_cast<int32_t>(uncanny_gpu_exchange(key, bits));
      place += other > key || (other == key && (own ^ bits) < own) ? 1 : 0;
    }
    sync_workers();
    if (first + worker() < count) in_ub<Words2>(dst + (index - own + place) * isa::kSortRecordBytes) = record;
  }
}

struct Lists {
  uint32_t src[kLists], lengths[kLists];
  uint32_t dst, repeats;
  bool stops_when_exhausted;
};

// How many of a list's records come before one with this key. The earlier list wins a tie.
UNCANNY_INLINE uint32_t count_before(uint32_t list, uint32_t length, int32_t key, bool wins_ties, uint32_t bytes) {
  uint32_t low = 0;
  for (uint32_t high = length; low < high;) {
    const uint32_t middle = (low + high) / 2;
    const int32_t other = key_at(list + middle * isa::kSortRecordBytes, bytes);
    const bool precedes = other > key || (other == key && wins_ties);
    low = precedes ? middle + 1 : low;
    high = precedes ? high : middle;
  }
  return low;
}

// The lists must be in order, as the device also asks.
UNCANNY_INLINE void merge(const Lists& fields, uint32_t bytes) {
  const uint32_t total = fields.lengths[0] + fields.lengths[1] + fields.lengths[2] + fields.lengths[3];
  const auto start = [&](uint32_t repeat, uint32_t list) {
    return fields.src[list] + repeat * total * isa::kSortRecordBytes;
  };
  // For each list, how many of its records precede this one, in 16 bits.
  const auto counts_before = [&](uint32_t repeat, uint32_t list, uint32_t index) {
    const int32_t key = key_at(start(repeat, list) + index * isa::kSortRecordBytes, bytes);
    uint64_t counts = 0;
#pragma nounroll
    for (uint32_t other = 0; other < kLists; ++other) {
      const uint64_t count =
          other == list ? index : count_before(start(repeat, other), fields.lengths[other], key, other < list, bytes);
      counts |= count << 16 * other;
    }
    return counts;
  };
  const auto sum_of = [](uint64_t counts) { return static_cast<uint32_t>(counts * 0x0001000100010001 >> 48); };
  const auto counts_taken = [&](uint32_t repeat) {
    uint64_t taken = 0;
    for (uint32_t list = 0; list < kLists; ++list) taken |= uint64_t{fields.lengths[list]} << 16 * list;
    for (uint32_t list = 0; list < kLists && fields.stops_when_exhausted; ++list) {
      if (fields.lengths[list] == 0) continue;
      const uint64_t counts = counts_before(repeat, list, fields.lengths[list] - 1) + (uint64_t{1} << 16 * list);
      if (sum_of(counts) < sum_of(taken)) taken = counts;
    }
    return taken;
  };
  for (uint32_t item = worker(); item < fields.repeats * total; item += kWorkers) {
    const uint32_t repeat = item / total;
    uint32_t list = 0;
    uint32_t index = item % total;
    for (; index >= fields.lengths[list]; ++list) index -= fields.lengths[list];
    const uint32_t place = sum_of(counts_before(repeat, list, index));
    const uint64_t taken = counts_taken(repeat);
    if (place < sum_of(taken)) {
      in_ub<Words2>(fields.dst + (repeat * total + place) * isa::kSortRecordBytes) =
          in_ub<Words2>(start(repeat, list) + index * isa::kSortRecordBytes);
    }
    if (item + 1 == fields.repeats * total) result(isa::Result::merged_counts) = taken;
  }
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_aiv_sort(const isa::Sort* given) {
  checked_operands<aicore::SortForm>(Core(), *given);
  post<sort>(
      Scores{given->dst.offset, given->scores.offset, given->indices.offset, given->repeats * isa::Sort::kScores},
      isa::bits_of(given->type) / 8);
}

// Only the 310P has proposals.
void uncanny_aiv_merge(const isa::Merge* given) {
  checked_operands<aicore::MergeForm>(Core(), *given);
  Lists fields{{}, {}, given->dst.offset, given->repeats, given->stops_when_exhausted};
#pragma unroll
  for (uint32_t list = 0; list < kLists; ++list) {
    fields.src[list] = given->src[list].offset;
    fields.lengths[list] = list < given->lists ? given->lengths[list] : 0;
  }
  post<merge>(fields, isa::bits_of(given->type) / 8);
}

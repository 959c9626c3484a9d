// A counting sort. It has one step for each pair, where the steps around it have a row.
#include <algorithm>
#include <numeric>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/experts.h"

namespace uncanny::cpu {
namespace {

using prim::SortByExpert;

void put(const Tensor& out, int64_t index, int64_t value) {
  if (!out) return;
  if (out.dtype == Dtype::i64) {
    out.as<int64_t>()[index] = value;
  } else {
    out.as<int32_t>()[index] = static_cast<int32_t>(value);
  }
}

void report_counts(const SortByExpert& sort, const int32_t* starts, Operands outputs) {
  const Tensor &counts = outputs[2], &ends = outputs[3], &listing = outputs[4];
  int64_t listed = 0;
  for (int64_t expert = 0; expert < sort.kept; ++expert) {
    const int64_t count = starts[expert + 1] - starts[expert];
    put(counts, expert, count);
    put(ends, expert, starts[expert + 1]);
    if (!listing || count == 0) continue;
    put(listing, listed++, sort.first_expert + expert);
    put(listing, listed++, count);
  }
  for (const int64_t end = listing ? listing.count() : 0; listed < end; ++listed) put(listing, listed, 0);
}

template <typename Id>
void sort_by_counting(const SortByExpert sort, std::span<const Id> ids, Operands outputs) {
  const int64_t buckets = int64_t{sort.experts} + 1;
  const Scratch memory((2 * buckets + 1) * sizeof(int32_t));
  int32_t *const starts = memory.as<int32_t>(), *const nexts = starts + buckets + 1;
  std::fill_n(starts, buckets + 1, 0);
  for (const Id id : ids) {
    const int64_t bucket = bucket_of(sort, id);
    if (bucket == sort.experts && sort.strays_are_faults) fault(prim::kStrayFault, id, sort.experts, sort.first_expert);
    ++starts[bucket + 1];
  }
  std::partial_sum(starts, starts + buckets + 1, starts);
  report_counts(sort, starts, outputs);

  int32_t *const places = outputs[0].as<int32_t>(), *const order = outputs[1].as<int32_t>();
  if (places == nullptr && order == nullptr) return;
  std::copy_n(starts, buckets, nexts);
  for (int32_t pair = 0; pair < std::ssize(ids); ++pair) {
    const int64_t bucket = bucket_of(sort, ids[pair]), position = nexts[bucket]++;
    if (places != nullptr) places[pair] = place_of(sort, bucket, starts[bucket], position);
    if (order != nullptr) order[position] = pair;
  }
}

template <typename Id>
void sort_by_comparing(std::span<const Id> ids, Operands outputs) {
  const Scratch memory(ids.size() * sizeof(int32_t));
  const std::span order(outputs[1] ? outputs[1].as<int32_t>() : memory.as<int32_t>(), ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t pair) { return std::pair(ids[pair], pair); });
  for (int32_t row = 0; outputs[0] && row < std::ssize(ids); ++row) outputs[0].as<int32_t>()[order[row]] = row;
}

template <typename Id>
void sort_as(const SortByExpert& sort, const Tensor& input, Operands outputs) {
  const std::span<const Id> ids(input.as<Id>(), input.count());
  if (sort.experts != 0) return sort_by_counting(sort, ids, outputs);
  uint64_t highest = 0;
  for (const Id id : ids) highest = std::max(highest, static_cast<uint64_t>(id));
  if (highest >= std::min<uint64_t>(16 * ids.size(), 1 << 20)) return sort_by_comparing(ids, outputs);
  const Tensor uncounted[] = {outputs[0], outputs[1], {}, {}, {}};
  sort_by_counting({.experts = static_cast<int32_t>(highest + 1)}, ids, uncounted);
}

void run(const SortByExpert& sort, Operands inputs, Operands outputs) {
  (inputs[0].dtype == Dtype::i32 ? sort_as<int32_t> : sort_as<int64_t>)(sort, inputs[0], outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(SortByExpert);

}  // namespace uncanny::cpu

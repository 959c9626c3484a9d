// Sorting pairs by expert, and moving rows to and from experts.
#include "backends/cuda/portable/operands.cuh"
#include "backends/experts.h"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::experts {
namespace {

void run(Step& step, const prim::SortByExpert& sort, Operands inputs, Operands outputs) {
  const int64_t pairs = inputs[0].count();
  const Tensor keys = step.temporary({pairs}, Dtype::i64), sorted = step.temporary({pairs}, Dtype::i64),
               sources = step.temporary({pairs}, Dtype::i64);
  int64_t *buckets = keys.as<int64_t>(), *ranked = sorted.as<int64_t>(), *pair_at = sources.as<int64_t>();
  const Wholes ids(inputs[0]), places(outputs[0]), order(outputs[1]), counts(outputs[2]), ends(outputs[3]),
      listing(outputs[4]);
  const FaultSink stray = step.fault_sink(prim::kStrayFault);
  for_each(step, pairs, [=] __device__(int64_t pair) {
    const int64_t id = ids.get(pair);
    buckets[pair] = sort.experts == 0 ? id : bucket_of(sort, id);
    if (sort.strays_are_faults && buckets[pair] == sort.experts) stray.raise(id, sort.experts, sort.first_expert);
  });
  if (pairs != 0) step.run(prim::Sort{false}, {keys}, {sorted, sources});

  int64_t* starts = scratch<int64_t>(step, int64_t{sort.experts} + 1);
  for_each(step, int64_t{sort.experts} + 1, [=] __device__(int64_t bucket) {
    starts[bucket] = count_leading(pairs, [&](int64_t i) { return ranked[i] < bucket; });
  });
  for_each(step, pairs, [=] __device__(int64_t position) {
    const int64_t bucket = ranked[position];
    places.put(pair_at[position], sort.experts == 0 ? position : place_of(sort, bucket, starts[bucket], position));
    order.put(position, pair_at[position]);
  });
  fill(step, outputs[4], 0);
  for_each(step, sort.kept, [=] __device__(int64_t expert) {
    const int64_t count = starts[expert + 1] - starts[expert];
    counts.put(expert, count);
    ends.put(expert, starts[expert + 1]);
    if (!listing || count == 0) return;
    int64_t line = 0;
    for (int64_t earlier = 0; earlier < expert; ++earlier) line += starts[earlier + 1] != starts[earlier];
    listing.put(2 * line, sort.first_expert + expert);
    listing.put(2 * line + 1, count);
  });
}

// A team takes a pair.
void run(Step& step, const prim::SpreadRows& spread, Operands inputs, Operands outputs) {
  const Tensor &from = inputs[0], &to = outputs[0];
  const prim::PlaceLimits limits = {to.shape[0], inputs[1].count()};
  const int64_t k = inputs[1].shape[1], width = to.shape[1], size = bytes_of(to.dtype), pitch = from.strides[0],
                partner_pitch = inputs[3] ? inputs[3].strides[0] : 0;
  const int32_t* places = inputs[1].as<int32_t>();
  const uint8_t* token_bytes = from.data;
  uint8_t* row_bytes = to.data;
  const Floats tokens(from), weights(inputs[2]), partners(inputs[3]), rows(to), dots(outputs[1]);
  const Tensor marks = spread.clears_the_rest ? step.temporary({limits.rows}, Dtype::i32) : Tensor();
  fill(step, marks, 0);
  if (spread.clears_the_rest) fill(step, to, 0);
  int32_t* is_taken = data_of<int32_t>(marks);
  const FaultSink bad_place = step.fault_sink(prim::kPlaceFault), shared_row = step.fault_sink(prim::kSharedRowFault);
  for_each_team(step, limits.pairs, team_size(width), [=] __device__(const Team& team, int64_t pair) {
    const int64_t place = places[pair], token = pair / k * pitch, length = limits.has_row(place) ? width : 0;
    if (team.leads() && !limits.allows(place)) bad_place.raise(place, limits.rows);
    if (team.leads() && is_taken != nullptr && limits.has_row(place) && atomicExch(is_taken + place, 1) != 0) {
      shared_row.raise(place);
    }
    if (!weights) {
      return team.each(length, [&](int64_t i) {
        move_element(row_bytes + (place * width + i) * size, token_bytes + (token + i) * size, size);
      });
    }
    const float weight = weights.get(pair), dot = team.sum(length, [&](int64_t i) {
      const float value = tokens.get(token + i);
      rows.put(place * width + i, value * weight);
      return value * partners.get(place * partner_pitch + i);
    });
    if (team.leads()) dots.put(pair, dot);
  });
}

// A matrix that may be absent.
class Rows {
 public:
  explicit Rows(const Tensor& tensor) : elements_(tensor), pitch_(tensor ? tensor.strides[0] : 0) {}

  __device__ void add_to(Floats::Four& sums, Stretch columns, int64_t row, float weight) const {
    columns.first += row * pitch_;
    const Floats::Four values = elements_.get(columns);
    unrolled<Stretch::kMost>([&](int i) { sums[i] = fmaf(values[i], weight, sums[i]); });
  }

 private:
  Floats elements_;
  int64_t pitch_;
};

// A thread takes a few columns of one token.
void run(Step& step, const prim::CombineRows& /*combine*/, Operands inputs, Operands outputs) {
  const Rows rows(inputs[0]), skip(inputs[3]), second_skip(inputs[4]), biases(inputs[5]);
  const Floats weights(inputs[2]), out(outputs[0]);
  const int32_t *places = inputs[1].as<int32_t>(), *chosen = data_of<int32_t>(inputs[6]),
                *ends = data_of<int32_t>(inputs[7]);
  const prim::PlaceLimits limits = {inputs[0].shape[0], inputs[1].count()};
  const int64_t tokens = outputs[0].shape[0], width = outputs[0].shape[1], k = limits.pairs / tokens,
                expert_count = inputs[5] ? inputs[5].shape[0] : 0;
  const Divisor by_parts(stretches_in(width));
  const FaultSink bad_place = step.fault_sink(prim::kPlaceFault), bad_expert = step.fault_sink(prim::kExpertFault);
  for_each(step, tokens * by_parts.value(), [=] __device__(int64_t number) {
    const Split part(number, by_parts);
    const int64_t token = part.outer, first = ends == nullptr ? token * k : token == 0 ? 0 : ends[token - 1];
    const Stretch columns = Stretch::of(part.inner, width);
    Floats::Four sums = {};
    skip.add_to(sums, columns, token, 1);
    second_skip.add_to(sums, columns, token, 1);
    for (int64_t pair = first, last = ends == nullptr ? first + k : ends[token]; pair < last; ++pair) {
      const int64_t place = places[pair];
      if (!limits.allows(place)) return bad_place.raise(place, limits.rows);
      const float weight = weights.get(ends == nullptr ? pair : place, 1);
      if (limits.has_row(place)) rows.add_to(sums, columns, place, weight);
      if (chosen == nullptr) continue;
      if (chosen[pair] < 0 || chosen[pair] >= expert_count) return bad_expert.raise(chosen[pair], expert_count);
      biases.add_to(sums, columns, chosen[pair], weight);
    }
    out.put(Stretch::of(part.inner, width, token * width), sums);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(SortByExpert);
UNCANNY_IMPLEMENT(SpreadRows);
UNCANNY_IMPLEMENT(CombineRows);

}  // namespace uncanny::cuda::portable::experts

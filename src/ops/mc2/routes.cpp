// These steps run on the host, which needs the counts to make its calls. A batch has a few thousand pairs at most.
#include "ops/mc2/routes.h"

#include <numeric>

#include "ops/fill.h"
#include "ops/mc2/host_integers.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kMostRoutedExperts = 1024, kMostSharedExperts = 4;

struct FindRoutes {
  static constexpr bool kWorksInPlace = false;

  ExpertLayout layout;
};

struct Tally {
  static constexpr bool kWorksInPlace = false;

  bool sums;
};

// Each pair's expert, numbered with the shared ones first, or -1 if it is masked.
std::vector<int32_t> experts_of_pairs(const ExpertLayout& layout, const Tensor& ids, const Tensor& mask) {
  const std::vector<int32_t> chosen = read_integers(ids), active = read_integers(mask);
  const int64_t k = ids.shape[1], all = layout.routed + layout.zeros + layout.copies + layout.constants;
  std::vector<int32_t> experts;
  for (int64_t token = 0; token < ids.shape[0]; ++token) {
    bool takes_part = false;
    for (int64_t pair = token * k; pair < (token + 1) * k; ++pair) {
      const bool is_active = !mask || active[pair] != 0;
      uncanny::require(!is_active || (chosen[pair] >= 0 && chosen[pair] < all), Status::vector_exception,
                       "expertIds gives token {} the expert {}, but there are {}", token, chosen[pair], all);
      experts.push_back(is_active ? static_cast<int32_t>(layout.shared + chosen[pair]) : -1);
      takes_part |= is_active;
    }
    for (int32_t shared = 0; shared < layout.shared; ++shared) experts.push_back(takes_part ? shared : -1);
  }
  return experts;
}

// Among the counts of all ranks' experts. Several ranks may hold one shared expert, and each sender uses one of them.
int64_t slot_of(const ExpertLayout& layout, int64_t expert) {
  if (expert >= layout.shared) return layout.shared_ranks * layout.per_rank() + expert - layout.shared;
  const int64_t holders = layout.shared_ranks / layout.shared;
  return (expert * holders + layout.rank % holders) * layout.per_rank();
}

void find_routes(const void* data, prim::Operands inputs, prim::Operands outputs) {
  const ExpertLayout& layout = static_cast<const FindRoutes*>(data)->layout;
  const std::vector<int32_t> experts = experts_of_pairs(layout, inputs[0], inputs[1]);
  const int64_t pairs = std::ssize(experts), tokens = inputs[0].shape[0], k = inputs[0].shape[1];
  const int64_t sent = layout.shared + layout.routed, first_copy = sent + layout.zeros, width = k + layout.shared;
  const auto is_sent = [&](int64_t pair) { return experts[pair] >= 0 && experts[pair] < sent; };

  std::vector<int32_t> ends(sent), places(pairs, -1), turns;
  for (int64_t pair = 0; pair < pairs; ++pair) {
    if (is_sent(pair)) places[pair] = ends[experts[pair]]++;
    if (pair % width < k) turns.push_back(places[pair]);
  }
  std::vector<int32_t> counts(layout.ranks * layout.per_rank()), rank_ends(layout.ranks);
  for (int64_t expert = 0; expert < sent; ++expert) {
    counts[slot_of(layout, expert)] = ends[expert];
    rank_ends[slot_of(layout, expert) / layout.per_rank()] += ends[expert];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::partial_sum(rank_ends.begin(), rank_ends.end(), rank_ends.begin());

  std::vector<int32_t> local_places(pairs);
  for (int64_t pair = 0; pair < pairs; ++pair) {
    if (is_sent(pair) && experts[pair] > 0) places[pair] += ends[experts[pair] - 1];
    const int64_t block = std::max<int64_t>(experts[pair] - first_copy - layout.copies + 1, 0);
    const auto local_row = static_cast<int32_t>(pairs + block * tokens + pair / width);
    local_places[pair] = experts[pair] >= first_copy ? local_row : places[pair];
  }
  const std::vector<int32_t>* results[] = {&places, &local_places, &turns, &ends, &rank_ends, &counts};
  for (size_t i = 0; i < outputs.size(); ++i) write_integers(outputs[i], *results[i]);
}

void tally(const void* data, prim::Operands inputs, prim::Operands outputs) {
  const std::vector<int32_t> counts = read_integers(inputs[0]);
  const int64_t ranks = inputs[0].shape[0], per_rank = inputs[0].shape[1];
  std::vector<int32_t> run_ends, expert_rows;
  int32_t end = 0;
  for (int64_t expert = 0; expert < outputs[1].count(); ++expert) {
    const int32_t start = static_cast<const Tally*>(data)->sums ? 0 : end;
    for (int64_t rank = 0; rank < ranks; ++rank) run_ends.push_back(end += counts[rank * per_rank + expert]);
    expert_rows.push_back(end - start);
  }
  write_integers(outputs[0], run_ends);
  write_integers(outputs[1], expert_rows);
}

ExpertLayout checked_layout(const Exchanges& exchanges, const ExpertGroup& group) {
  ExpertLayout layout = group.layout;
  exchanges.require_ranks("epWorldSize", layout.ranks);
  require(layout.rank == exchanges.rank(), "epRankId is {}, but this is rank {} of the group", layout.rank,
          exchanges.rank());
  require_implemented(group.tp_world_size <= 1, "a tpWorldSize of {}", group.tp_world_size);
  require(group.expert_shard_type == 0, "expertShardType is {}; it must be 0", group.expert_shard_type);
  require(layout.shared_ranks >= 0 && layout.shared_ranks < layout.ranks,
          "sharedExpertRankNum is {}; it must be 0 to {}", layout.shared_ranks, layout.ranks - 1);
  if (layout.shared_ranks == 0) layout.shared = 0;
  require(layout.shared_ranks == 0 ||
              (layout.shared > 0 && layout.shared <= kMostSharedExperts && layout.shared_ranks % layout.shared == 0),
          "sharedExpertNum is {}; it must be 1 to {}, and divide sharedExpertRankNum, {}", layout.shared,
          kMostSharedExperts, layout.shared_ranks);
  const int64_t holders = layout.ranks - layout.shared_ranks;
  require(layout.routed > 0 && layout.routed <= kMostRoutedExperts && layout.routed % holders == 0,
          "moeExpertNum is {}; it must be 1 to {}, and a multiple of the {} ranks that hold those experts",
          layout.routed, kMostRoutedExperts, holders);
  int64_t room = INT32_MAX - layout.shared - layout.routed;
  for (const int64_t count : {layout.zeros, layout.copies, layout.constants}) {
    require(count >= 0 && count <= room, "there are {} zero, {} copy and {} constant experts; their ids must fit INT32",
            layout.zeros, layout.copies, layout.constants);
    room -= count;
  }
  return layout;
}

}  // namespace

Routes::Routes(Plan& plan, const Exchanges& exchanges, const ExpertGroup& group)
    : layout(checked_layout(exchanges, group)) {
  const Tensor& ids = group.expert_ids;
  require_dtype(ids, {Dtype::i32});
  require_rank(ids, 2, 2);
  tokens = ids.shape[0];
  k = ids.shape[1];
  most_rows = tokens * (k + layout.shared);
  require(tokens > 0 && k > 0 && local_row(layout.constants + 1) <= INT32_MAX / layout.ranks,
          "expertIds has the shape {}, which is empty or too large", ids.shape);
  require(group.global_bs == 0 || group.global_bs >= tokens * layout.ranks,
          "globalBs is {}; it must be 0, or at least this rank's {} tokens times epWorldSize", group.global_bs, tokens);

  Tensor mask = group.active_mask;
  if (mask) {
    require_dtype(mask, kBool);
    require_shape(mask, ids.shape.first(std::clamp(mask.rank(), 1, 2)));
    mask = (mask.rank() == 1 ? mask.unsqueezed(1) : mask).broadcast_to(ids.shape);
  }
  const auto integers = [&](const Dims& shape) { return plan.temporary(shape, Dtype::i32); };
  places = integers({tokens, k + layout.shared});
  local_places = integers(places.shape);
  turns = integers(ids.shape);
  expert_ends = integers({layout.shared + layout.routed});
  rank_ends = integers({layout.ranks});
  counts = integers({layout.ranks, layout.per_rank()});
  plan.add(find_routes, FindRoutes{layout}, {plan.contiguous(ids), plan.contiguous(mask, Dtype::i32)},
           {places, local_places, turns, expert_ends, rank_ends, counts});
}

Tensor weights_of_pairs(Plan& plan, const Routes& routes, const Tensor& weights) {
  require_dtype(weights, {Dtype::f32});
  require_shape(weights, routes.turns.shape);
  if (routes.layout.shared == 0) return weights;
  const Tensor all = plan.temporary(routes.places.shape, Dtype::f32);
  plan.copy(weights, all.sliced(1, 0, routes.k));
  fill(plan, all.sliced(1, routes.k, routes.layout.shared), 1);
  return all;
}

void require_integers(const Tensor& tensor, int64_t least) {
  require_dtype(tensor, {Dtype::i32});
  require_rank(tensor, 1, 1);
  require(tensor.count() >= least, "{} has {} elements; it needs at least {}", tensor.name, tensor.count(), least);
}

void tally_arrivals(Plan& plan, const Tensor& counts, bool sums, const Tensor& run_ends, const Tensor& expert_rows) {
  plan.add(tally, Tally{sums}, {counts}, {run_ends, plan.contiguous_output(expert_rows, Dtype::i32)});
}

}  // namespace uncanny::ops

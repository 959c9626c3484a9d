// Where each token goes when the experts are spread over ranks. Dispatch and combine find the same routes.
#pragma once

#include "ops/mc2/exchanges.h"

namespace uncanny::ops {

// The first `shared_ranks` ranks hold the shared experts, one each, and the others equal shares of the routed ones. Ids
// after those name the experts that need no rank: zero, copy and constant ones, in that order.
struct ExpertLayout {
  int64_t ranks, rank, routed;
  int64_t shared, shared_ranks;
  int64_t zeros = 0, copies = 0, constants = 0;

  int64_t per_rank() const { return routed / (ranks - shared_ranks); }
  int64_t local() const { return rank < shared_ranks ? 1 : per_rank(); }
};

// The arguments that all forms of both operators have.
struct ExpertGroup {
  Text name;
  ExpertLayout layout;
  int64_t tp_world_size, expert_shard_type, global_bs;
  Tensor expert_ids, active_mask;
};

// A token has a pair for each of its k experts, and then one for each shared expert. Pairs have rows sorted by expert,
// with the shared ones first, and so by rank. All tensors are contiguous INT32.
struct Routes {
  // Checks the group's arguments.
  Routes(Plan& plan, const Exchanges& exchanges, const ExpertGroup& group);

  ExpertLayout layout;  // `shared` is 0 if no rank holds one
  int64_t tokens, k, most_rows;

  Tensor places;        // [tokens, k + shared]: the pair's row, or -1 if it is not sent
  Tensor local_places;  // the same, but the pairs of copy and constant experts have rows too; see local_row
  Tensor turns;         // [tokens, k]: how many earlier pairs have the same expert
  Tensor expert_ends;   // [shared + routed]
  Tensor rank_ends;     // [ranks]
  Tensor counts;        // [ranks, per_rank]: the rows for each expert of each rank

  // After `most_rows`, each token has a row in the block of all copy experts, and in that of each constant one.
  int64_t local_row(int64_t block) const { return most_rows + block * tokens; }
};

// [tokens, k + shared], from `weights` [tokens, k]. That of a shared expert is 1.
Tensor weights_of_pairs(Plan& plan, const Routes& routes, const Tensor& weights);

// For what dispatch leaves for combine: a line of INT32.
void require_integers(const Tensor& tensor, int64_t least);

// From the `counts` that each rank has sent this one, finds where each rank's run ends, [local, ranks], and each local
// expert's number of rows or the running sums of those.
void tally_arrivals(Plan& plan, const Tensor& counts, bool sums, const Tensor& run_ends, const Tensor& expert_rows);

}  // namespace uncanny::ops

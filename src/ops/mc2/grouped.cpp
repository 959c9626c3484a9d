// Grouped products of experts that are spread over ranks, with counts that the host knows.
#include <numeric>

#include "ops/matmul/linear.h"
#include "ops/mc2/exchanges.h"
#include "ops/mc2/projection.h"

namespace uncanny::ops {
namespace {

// From counts that are [ranks, experts]. At the experts' end of a journey rows are sorted by expert and then by rank,
// and at the tokens' end by rank alone.
struct Ends {
  Ends(Ints counts, const char* name, int64_t ranks, int64_t experts) : by_rank(ranks) {
    require(std::ssize(counts) == ranks * experts,
            "{} has {} elements; it must have one for each of {} experts of {} ranks", name, counts.size(), experts,
            ranks);
    for (int64_t expert = 0; expert < experts; ++expert) {
      for (int64_t rank = 0; rank < ranks; ++rank) {
        const int64_t count = counts[rank * experts + expert];
        require(count >= 0 && count <= INT32_MAX - rows, "{} holds {}, which is negative or too large", name, count);
        by_rank[rank] += count;
        by_expert_and_rank.push_back(rows += count);
      }
      by_expert.push_back(rows);
    }
    std::partial_sum(by_rank.begin(), by_rank.end(), by_rank.begin());
  }

  int64_t rows = 0;
  std::vector<int64_t> by_rank, by_expert, by_expert_and_rank;
};

struct Experts {
  Experts(const Tensor& x, const Tensor& given, bool is_transposed) : weights(given) {
    require_dtype(x, {Dtype::f16, Dtype::bf16});
    require_rank(x, 2, 2);
    require_same_dtype(weights, x);
    require_rank(weights, 3, 3);
    if (is_transposed) weights = weights.transposed(1, 2);
    require_same_k(x, weights);
  }

  void multiply(Plan& plan, const Tensor& rows, const Ends& ends, const Tensor& out) const {
    Linear{Weights::of(plan, weights, rows)}.apply(plan, rows, out, {plan.constant(ends.by_expert)});
  }

  Tensor weights;  // [experts, k, n]
};

// The shared expert's product is made while the rows travel.
void shuffle_beside_shared_expert(Plan& plan, Exchanges& exchanges, const Exchanges::Runs& sent,
                                  const Exchanges::Runs& received, const Optional& x, const Optional& weight,
                                  bool is_transposed, const OptionalOut& y) {
  require(!x == !weight && !x == !y, "mmXOptional, mmWeightOptional and mmYOptional must be given together");
  exchanges.shuffle(sent, received, x ? Timing::in_background : Timing::at_once);
  if (!x) return;
  require_rank(x, 2, 2);
  require_rank(weight, 2, 2);
  const Projection projection = {is_transposed ? weight.transposed(0, 1) : weight};
  projection.apply(plan, projection.checked_input(plan, x), y);
  exchanges.wait();
}

void require_matrix(const Tensor& matrix, const Tensor& model, int64_t rows, int64_t columns) {
  require_same_dtype(matrix, model);
  require_shape(matrix, {rows, columns});
}

}  // namespace

ACLNN(AlltoAllvGroupedMatMul,
      allto_allv_grouped_mat_mul)(Plan& plan, const Tensor& gmm_x, const Tensor& gmm_weight,
                                  const Optional& send_counts_tensor_optional,
                                  const Optional& recv_counts_tensor_optional, const Optional& mm_x_optional,
                                  const Optional& mm_weight_optional, Text group, int64_t ep_world_size,
                                  Ints send_counts, Ints recv_counts, bool trans_gmm_weight, bool trans_mm_weight,
                                  bool permute_out_flag, const Out& gmm_y, const OptionalOut& mm_y_optional,
                                  const OptionalOut& permute_out_optional) {
  require(!send_counts_tensor_optional && !recv_counts_tensor_optional, "the counts must be arrays, and not tensors");
  require(!permute_out_flag || permute_out_optional, "permuteOutFlag is set, but permuteOutOptional is null");
  Exchanges exchanges(plan, group);
  exchanges.require_ranks("epWorldSize", ep_world_size);
  const Experts experts(gmm_x, gmm_weight, trans_gmm_weight);
  const Ends sent(send_counts, "sendCounts", ep_world_size, gmm_weight.shape[0]);
  const Ends received(recv_counts, "recvCounts", ep_world_size, gmm_weight.shape[0]);
  require_shape(gmm_x, gmm_x.shape.with(0, sent.rows));
  require_matrix(gmm_y, gmm_x, received.rows, experts.weights.shape[2]);
  if (permute_out_flag) require_matrix(permute_out_optional, gmm_x, received.rows, gmm_x.shape[1]);

  const Tensor rows = permute_out_flag ? plan.contiguous_output(permute_out_optional)
                                       : plan.temporary(gmm_x.shape.with(0, received.rows), gmm_x.dtype);
  shuffle_beside_shared_expert(plan, exchanges, {plan.contiguous(gmm_x), plan.constant(sent.by_rank)},
                               {rows, plan.constant(received.by_expert_and_rank)}, mm_x_optional, mm_weight_optional,
                               trans_mm_weight, mm_y_optional);
  experts.multiply(plan, rows, received, gmm_y);
}

ACLNN(AlltoAllvGroupedMatMulV2,
      allto_allv_grouped_mat_mul_v2)(Plan& plan, const Tensor& gmm_x, const Tensor& gmm_weight,
                                     const Optional& send_counts_tensor_optional,
                                     const Optional& recv_counts_tensor_optional, const Optional& mm_x_optional,
                                     const Optional& mm_weight_optional, Text group, Text /*comm_mode*/,
                                     int64_t ep_world_size, Ints send_counts, Ints recv_counts, bool trans_gmm_weight,
                                     bool trans_mm_weight, bool permute_out_flag, const Out& gmm_y,
                                     const OptionalOut& mm_y_optional, const OptionalOut& permute_out_optional) {
  AlltoAllvGroupedMatMul(plan, gmm_x, gmm_weight, send_counts_tensor_optional, recv_counts_tensor_optional,
                         mm_x_optional, mm_weight_optional, group, ep_world_size, send_counts, recv_counts,
                         trans_gmm_weight, trans_mm_weight, permute_out_flag, gmm_y, mm_y_optional,
                         permute_out_optional);
}

ACLNN(GroupedMatMulAlltoAllv,
      grouped_mat_mul_allto_allv)(Plan& plan, const Tensor& gmm_x, const Tensor& gmm_weight,
                                  const Optional& send_counts_tensor_optional,
                                  const Optional& recv_counts_tensor_optional, const Optional& mm_x_optional,
                                  const Optional& mm_weight_optional, Text group, int64_t ep_world_size,
                                  Ints send_counts, Ints recv_counts, bool trans_gmm_weight, bool trans_mm_weight,
                                  const Out& y, const OptionalOut& mm_y_optional) {
  require(!send_counts_tensor_optional && !recv_counts_tensor_optional, "the counts must be arrays, and not tensors");
  Exchanges exchanges(plan, group);
  exchanges.require_ranks("epWorldSize", ep_world_size);
  const Experts experts(gmm_x, gmm_weight, trans_gmm_weight);
  const Ends sent(send_counts, "sendCounts", ep_world_size, gmm_weight.shape[0]);
  const Ends received(recv_counts, "recvCounts", ep_world_size, gmm_weight.shape[0]);
  require_shape(gmm_x, gmm_x.shape.with(0, sent.rows));
  require_matrix(y, gmm_x, received.rows, experts.weights.shape[2]);

  const Tensor products = plan.temporary(y.shape.with(0, sent.rows), y.dtype);
  experts.multiply(plan, gmm_x, sent, products);
  shuffle_beside_shared_expert(plan, exchanges, {products, plan.constant(sent.by_expert_and_rank)},
                               {plan.contiguous_output(y), plan.constant(received.by_rank)}, mm_x_optional,
                               mm_weight_optional, trans_mm_weight, mm_y_optional);
}

ACLNN(GroupedMatMulAlltoAllvV2,
      grouped_mat_mul_allto_allv_v2)(Plan& plan, const Tensor& gmm_x, const Tensor& gmm_weight,
                                     const Optional& send_counts_tensor_optional,
                                     const Optional& recv_counts_tensor_optional, const Optional& mm_x_optional,
                                     const Optional& mm_weight_optional, Text group, Text /*comm_mode*/,
                                     int64_t ep_world_size, Ints send_counts, Ints recv_counts, bool trans_gmm_weight,
                                     bool trans_mm_weight, const Out& y, const OptionalOut& mm_y_optional) {
  GroupedMatMulAlltoAllv(plan, gmm_x, gmm_weight, send_counts_tensor_optional, recv_counts_tensor_optional,
                         mm_x_optional, mm_weight_optional, group, ep_world_size, send_counts, recv_counts,
                         trans_gmm_weight, trans_mm_weight, y, mm_y_optional);
}

}  // namespace uncanny::ops

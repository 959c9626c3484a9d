// Products whose input or result is divided among the ranks.
#include "ops/mc2/exchanges.h"
#include "ops/mc2/projection.h"

namespace uncanny::ops {
namespace {

void require_no_fp8_options(const Optional& quant_scale, int64_t block_size, int64_t group_size,
                            const OptionalOut& amax) {
  require_implemented(!quant_scale && !amax, "a quantised output (quantScale, amaxOut)");
  require_implemented(block_size == 0 && group_size == 0, "a scale for each block (blockSize, groupSize)");
}

int64_t share_of(const Exchanges& exchanges, const Tensor& matrix, int axis) {
  require(matrix.shape[axis] % exchanges.ranks() == 0, "{} has {} {}, which {} ranks cannot share equally", matrix.name,
          matrix.shape[axis], axis == 0 ? "rows" : "columns", exchanges.ranks());
  return matrix.shape[axis] / exchanges.ranks();
}

// Two lists of shares of a contiguous matrix.
Tensor row_shares(Plan& plan, const Tensor& matrix, int64_t ranks) {
  return plan.reshaped(matrix, {ranks, matrix.shape[0] / ranks, matrix.shape[1]});
}

Tensor column_shares(Plan& plan, const Tensor& matrix, int64_t ranks) {
  return plan.reshaped(matrix, {matrix.shape[0], ranks, matrix.shape[1] / ranks}).transposed(0, 1);
}

// Clients leave such an output out by passing one with no elements.
Tensor kept_or_temporary(Plan& plan, const OptionalOut& kept, const Dims& shape, const Tensor& model) {
  if (!kept || kept.is_empty()) return plan.temporary(shape, model.dtype);
  require_same_dtype(kept, model);
  require_shape(kept, shape);
  return plan.contiguous_output(kept);
}

Projection all_to_all_projection(const Tensor& x1, const Tensor& x2, const Optional& bias, Ints axes,
                                 const Dims& usual_axes, bool transpose_x1, bool transpose_x2) {
  require(axes.empty() || std::ranges::equal(axes, usual_axes), "alltoAllAxesOptional is {}; it must be {}", axes,
          usual_axes);
  require(!transpose_x1, "transposeX1 must be false");
  require_rank(x1, 2, 2);
  require_rank(x2, 2, 2);
  return {transpose_x2 ? x2.transposed(0, 1) : x2, bias};
}

}  // namespace

ACLNN(AllGatherMatmulV2, all_gather_matmul_v2)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                               const Optional& x1_scale, const Optional& x2_scale,
                                               const Optional& quant_scale, int64_t block_size, Text group,
                                               int64_t gather_index, int64_t comm_turn, int64_t stream_mode,
                                               int64_t group_size, Text /*comm_mode*/, const Out& output,
                                               const OptionalOut& gather_out, const OptionalOut& amax_out) {
  require_usual_options("sum", comm_turn, stream_mode);
  require_no_fp8_options(quant_scale, block_size, group_size, amax_out);
  require(gather_index == 0, "gatherIndex is {}; it must be 0", gather_index);
  require_rank(x1, 2, 2);
  Exchanges exchanges(plan, group);
  const Projection projection = {x2, bias, x2_scale};
  const Projection::Input own = projection.checked_input(plan, x1, x1_scale);
  const int64_t share = x1.shape[0], rows = share * exchanges.ranks();
  require_shape(output, {rows, projection.columns()});

  Projection::Input all = {kept_or_temporary(plan, gather_out, x1.shape.with(0, rows), x1)};
  const Timing timing = share >= kLeastRowsToOverlap ? Timing::in_background : Timing::at_once;
  if (own.scales) {
    all.scales = plan.temporary({rows}, own.scales.dtype);
    exchanges.all_gather(plan.contiguous(own.scales).unsqueezed(0),
                         plan.reshaped(all.scales, {exchanges.ranks(), 1, share}), timing);
  }
  exchanges.all_gather(plan.contiguous(own.x), row_shares(plan, all.x, exchanges.ranks()), timing);
  if (timing == Timing::at_once) return projection.apply(plan, all, output);

  // This rank's rows need not wait for the others'.
  const int64_t first = share * exchanges.rank(), end = first + share;
  const Tensor out = plan.contiguous_output(output);
  projection.apply(plan, own, out.sliced(0, first, share));
  exchanges.wait();
  if (first > 0) projection.apply(plan, all.rows(0, first), out.sliced(0, 0, first));
  if (end < rows) projection.apply(plan, all.rows(end, rows - end), out.sliced(0, end, rows - end));
}

ACLNN(AllGatherMatmul, all_gather_matmul)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                          Text group, int64_t gather_index, int64_t comm_turn, int64_t stream_mode,
                                          const Out& output, const OptionalOut& gather_out) {
  AllGatherMatmulV2(plan, x1, x2, bias, {}, {}, {}, 0, group, gather_index, comm_turn, stream_mode, 0, "", output,
                    gather_out, {});
}

ACLNN(MatmulReduceScatterV2,
      matmul_reduce_scatter_v2)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                const Optional& x1_scale, const Optional& x2_scale, const Optional& quant_scale,
                                int64_t block_size, Text group, Text reduce_op, int64_t comm_turn, int64_t stream_mode,
                                int64_t group_size, Text /*comm_mode*/, const Out& output,
                                const OptionalOut& amax_out_optional) {
  require_usual_options(reduce_op, comm_turn, stream_mode);
  require_no_fp8_options(quant_scale, block_size, group_size, amax_out_optional);
  require_rank(x1, 2, 2);
  Exchanges exchanges(plan, group);
  const Projection projection = {x2, bias, x2_scale};
  const Projection::Input input = projection.checked_input(plan, x1, x1_scale);
  const int64_t share = share_of(exchanges, x1, 0), ranks = exchanges.ranks();
  require_dtype(output, {Dtype::f16, Dtype::bf16});
  require_shape(output, {share, projection.columns()});

  // The shares of some ranks are summed while the next ones are multiplied.
  Tensor products = plan.temporary({x1.shape[0], projection.columns()}, output.dtype);
  products.name = output.name;
  const Tensor sum = plan.contiguous_output(output);
  const int64_t parts = std::clamp<int64_t>(x1.shape[0] / kLeastRowsToOverlap, 1, ranks);
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t first = ranks * part / parts, count = ranks * (part + 1) / parts - first;
    const Tensor own = products.sliced(0, first * share, count * share);
    projection.apply(plan, input.rows(first * share, count * share), own);
    exchanges.reduce_scatter(row_shares(plan, own, count), first, sum,
                             part + 1 < parts ? Timing::in_background : Timing::at_once);
  }
}

ACLNN(MatmulReduceScatter, matmul_reduce_scatter)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                                  Text group, Text reduce_op, int64_t comm_turn, int64_t stream_mode,
                                                  const Out& output) {
  MatmulReduceScatterV2(plan, x1, x2, bias, {}, {}, {}, 0, group, reduce_op, comm_turn, stream_mode, 0, "", output, {});
}

// Each rank ends with a share of the columns of all ranks' products.
ACLNN(MatmulAlltoAll, matmul_allto_all)(Plan& plan, const Tensor& x1, const Tensor& x2, const Optional& bias_optional,
                                        OptionalInts allto_all_axes_optional, Text group, bool transpose_x1,
                                        bool transpose_x2, const Out& output) {
  const Projection projection =
      all_to_all_projection(x1, x2, bias_optional, allto_all_axes_optional, {-1, -2}, transpose_x1, transpose_x2);
  Exchanges exchanges(plan, group);
  const Projection::Input input = projection.checked_input(plan, x1);
  const int64_t rows = x1.shape[0], ranks = exchanges.ranks();
  require_same_dtype(output, x1);
  require_shape(output, {rows * ranks, share_of(exchanges, projection.weight, 1)});
  const Tensor products = plan.temporary({rows, projection.columns()}, output.dtype);
  const Tensor shares = row_shares(plan, plan.contiguous_output(output), ranks);
  in_parts(rows, [&](int64_t first, int64_t count, Timing timing) {
    const Tensor own = products.sliced(0, first, count);
    projection.apply(plan, input.rows(first, count), own);
    exchanges.all_to_all(plan.contiguous(column_shares(plan, own, ranks)), shares.sliced(1, first, count), timing);
  });
}

ACLNN(MatmulAlltoAllV2, matmul_allto_all_v2)(Plan& plan, const Tensor& x1, const Tensor& x2,
                                             const Optional& bias_optional, OptionalInts allto_all_axes_optional,
                                             Text group, Text /*comm_mode*/, bool transpose_x1, bool transpose_x2,
                                             const Out& output) {
  MatmulAlltoAll(plan, x1, x2, bias_optional, allto_all_axes_optional, group, transpose_x1, transpose_x2, output);
}

// Each rank multiplies a share of the rows of all ranks' inputs, side by side.
ACLNN(AlltoAllMatmul, allto_all_matmul)(Plan& plan, const Tensor& x1, const Tensor& x2, const Optional& bias_optional,
                                        OptionalInts allto_all_axes_optional, Text group, bool transpose_x1,
                                        bool transpose_x2, const Out& output,
                                        const OptionalOut& allto_all_out_optional) {
  const Projection projection =
      all_to_all_projection(x1, x2, bias_optional, allto_all_axes_optional, {-2, -1}, transpose_x1, transpose_x2);
  Exchanges exchanges(plan, group);
  const int64_t rows = share_of(exchanges, x1, 0), ranks = exchanges.ranks();
  Tensor joined = kept_or_temporary(plan, allto_all_out_optional, {rows, x1.shape[1] * ranks}, x1);
  joined.name = "x1, once it is exchanged,";
  const Projection::Input input = projection.checked_input(plan, joined);
  require_shape(output, {rows, projection.columns()});
  const Tensor sent = row_shares(plan, plan.contiguous(x1), ranks), received = column_shares(plan, joined, ranks);
  const Tensor out = plan.contiguous_output(output);

  // Each part arrives while the one before it is multiplied.
  int64_t done = 0;
  in_parts(rows, [&](int64_t first, int64_t count, Timing /*timing*/) {
    exchanges.all_to_all(sent.sliced(1, first, count), received.sliced(1, first, count),
                         first > 0 ? Timing::in_background : Timing::at_once);
    if (first == 0) return;
    projection.apply(plan, input.rows(done, first - done), out.sliced(0, done, first - done));
    exchanges.wait();
    done = first;
  });
  projection.apply(plan, input.rows(done, rows - done), out.sliced(0, done, rows - done));
}

ACLNN(AlltoAllMatmulV2, allto_all_matmul_v2)(Plan& plan, const Tensor& x1, const Tensor& x2,
                                             const Optional& bias_optional, OptionalInts allto_all_axes_optional,
                                             Text group, Text /*comm_mode*/, bool transpose_x1, bool transpose_x2,
                                             const Out& output, const OptionalOut& allto_all_out_optional) {
  AlltoAllMatmul(plan, x1, x2, bias_optional, allto_all_axes_optional, group, transpose_x1, transpose_x2, output,
                 allto_all_out_optional);
}

}  // namespace uncanny::ops

// Products whose results are summed over all ranks. Each rank adds its bias and x3 before that.
#include "ops/map.h"
#include "ops/mc2/exchanges.h"
#include "ops/mc2/projection.h"
#include "ops/quant/rows.h"

namespace uncanny::ops {
namespace {

struct Operands {
  Tensor x1, x3, output;
  Tensor row_scales = {};
};

// Each part of the rows is summed while the next is multiplied. Returns the output as a contiguous matrix.
template <typename Sum>
Tensor multiply_in_parts(Plan& plan, const Projection& projection, const Operands& operands, const Sum& sum) {
  require_rank(operands.x1, 2, 3);
  const Projection::Input input = projection.checked_input(plan, operands.x1, operands.row_scales);
  require_dtype(operands.output, {Dtype::f16, Dtype::bf16});
  require_shape(operands.output, operands.x1.shape.with(-1, projection.columns()));
  require_same_dtype(operands.x3, operands.output);
  require_shape(operands.x3, operands.output.shape);

  const int64_t rows = input.x.shape[0];
  const Tensor out = plan.reshaped(plan.contiguous_output(operands.output), {rows, projection.columns()});
  const Tensor x3 = plan.reshaped(operands.x3, out.shape);
  in_parts(rows, [&](int64_t first, int64_t count, Timing timing) {
    const Tensor own = out.sliced(0, first, count);
    projection.apply(plan, input.rows(first, count), own);
    if (x3) map(plan, Formula::add, own.dtype, {own, x3.sliced(0, first, count), 1}, own);
    sum(own, first, timing);
  });
  return out;
}

void multiply_and_sum(Plan& plan, Text group, const Projection& projection, const Operands& operands) {
  Exchanges exchanges(plan, group);
  multiply_in_parts(plan, projection, operands,
                    [&](const Tensor& own, int64_t, Timing timing) { exchanges.all_reduce(own, own, timing); });
}

// The terms are rounded to INT8 in steps of `first_scales`, and their sum in steps of `second_scales`.
void multiply_and_sum_as_int8(Plan& plan, Text group, const Projection& projection, const Operands& operands,
                              const Tensor& first_scales, const Tensor& second_scales) {
  Exchanges exchanges(plan, group);
  require_rank(operands.output, 2, 3);
  const Dims shape = {operands.output.shape.without(-1).product(), operands.output.shape[-1]};
  const Tensor steps = plan.temporary(shape, Dtype::i8), sums = plan.temporary(shape, Dtype::i32);
  const Tensor out =
      multiply_in_parts(plan, projection, operands, [&](const Tensor& own, int64_t first, Timing timing) {
        const Tensor term = steps.sliced(0, first, own.shape[0]), sum = sums.sliced(0, first, own.shape[0]);
        add_chain(plan, {.x = own, .factors = first_scales, .quantized = {term}, .options = {.divides = true}});
        plan.copy(term, sum);
        exchanges.all_reduce(sum, sum, timing);
      });
  for (const Tensor* scales : {&first_scales, &second_scales}) require_same_dtype(*scales, out);
  add_chain(plan, {.x = sums,
                   .dequantization = {.column_scales = first_scales},
                   .factors = second_scales,
                   .quantized = {steps},
                   .options = {.divides = true}});
  add_chain(plan, {.x = steps, .dequantization = {.column_scales = second_scales}, .result = out});
}

}  // namespace

ACLNN(MatmulAllReduceV2, matmul_all_reduce_v2)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                               const Optional& x3, Text group, Text reduce_op, int64_t comm_turn,
                                               int64_t stream_mode, const Out& output) {
  require_usual_options(reduce_op, comm_turn, stream_mode);
  multiply_and_sum(plan, group, {x2, bias}, {x1, x3, output});
}

ACLNN(MatmulAllReduce, matmul_all_reduce)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                          Text group, Text reduce_op, int64_t comm_turn, int64_t stream_mode,
                                          const Out& output) {
  MatmulAllReduceV2(plan, x1, x2, bias, {}, group, reduce_op, comm_turn, stream_mode, output);
}

ACLNN(MatmulAllReduceV3, matmul_all_reduce_v3)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                               const Optional& x3, Text group, Text reduce_op, Text /*comm_mode*/,
                                               int64_t comm_turn, int64_t stream_mode, const Out& output) {
  MatmulAllReduceV2(plan, x1, x2, bias, x3, group, reduce_op, comm_turn, stream_mode, output);
}

ACLNN(WeightQuantMatmulAllReduce,
      weight_quant_matmul_all_reduce)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                      const Tensor& antiquant_scale, const Optional& antiquant_offset,
                                      const Optional& x3, Text group, Text reduce_op, int64_t comm_turn,
                                      int64_t stream_mode, int64_t antiquant_group_size, const Out& output) {
  require_usual_options(reduce_op, comm_turn, stream_mode);
  multiply_and_sum(plan, group, {x2, bias, {}, antiquant_scale, antiquant_offset, antiquant_group_size},
                   {x1, x3, output});
}

ACLNN(WeightQuantMatmulAllReduceV2,
      weight_quant_matmul_all_reduce_v2)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias,
                                         const Tensor& antiquant_scale, const Optional& antiquant_offset,
                                         const Optional& x3, Text group, Text reduce_op, Text /*comm_mode*/,
                                         int64_t comm_turn, int64_t stream_mode, int64_t antiquant_group_size,
                                         const Out& output) {
  WeightQuantMatmulAllReduce(plan, x1, x2, bias, antiquant_scale, antiquant_offset, x3, group, reduce_op, comm_turn,
                             stream_mode, antiquant_group_size, output);
}

ACLNN(QuantMatmulAllReduceV3,
      quant_matmul_all_reduce_v3)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias_optional,
                                  const Optional& x3_optional, const Tensor& dequant_scale,
                                  const Optional& pertoken_scale_optional, const Optional& comm_quant_scale1_optional,
                                  const Optional& comm_quant_scale2_optional, Text group, Text reduce_op,
                                  int64_t comm_turn, int64_t stream_mode, const Out& output) {
  require_usual_options(reduce_op, comm_turn, stream_mode);
  require(!comm_quant_scale1_optional == !comm_quant_scale2_optional,
          "commQuantScale1Optional and commQuantScale2Optional must be given together");
  const Projection projection = {x2, bias_optional, dequant_scale};
  const Operands operands = {x1, x3_optional, output, pertoken_scale_optional};
  if (!comm_quant_scale1_optional) return multiply_and_sum(plan, group, projection, operands);
  multiply_and_sum_as_int8(plan, group, projection, operands, comm_quant_scale1_optional, comm_quant_scale2_optional);
}

ACLNN(QuantMatmulAllReduce, quant_matmul_all_reduce)(Plan& plan, const Tensor& x1, const Packed& x2,
                                                     const Optional& bias, const Optional& x3,
                                                     const Tensor& dequant_scale, Text group, Text reduce_op,
                                                     int64_t comm_turn, int64_t stream_mode, const Out& output) {
  QuantMatmulAllReduceV3(plan, x1, x2, bias, x3, dequant_scale, {}, {}, {}, group, reduce_op, comm_turn, stream_mode,
                         output);
}

ACLNN(QuantMatmulAllReduceV2,
      quant_matmul_all_reduce_v2)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias_optional,
                                  const Optional& x3_optional, const Tensor& dequant_scale,
                                  const Optional& pertoken_scale_optional, Text group, Text reduce_op,
                                  int64_t comm_turn, int64_t stream_mode, const Out& output) {
  QuantMatmulAllReduceV3(plan, x1, x2, bias_optional, x3_optional, dequant_scale, pertoken_scale_optional, {}, {},
                         group, reduce_op, comm_turn, stream_mode, output);
}

ACLNN(QuantMatmulAllReduceV4,
      quant_matmul_all_reduce_v4)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias_optional,
                                  const Optional& x3_optional, const Optional& x1_scale_optional,
                                  const Tensor& x2_scale, const Optional& comm_quant_scale1_optional,
                                  const Optional& comm_quant_scale2_optional, Text group, Text reduce_op,
                                  int64_t comm_turn, int64_t stream_mode, int64_t group_size, int64_t comm_quant_mode,
                                  const Out& output) {
  require_implemented(group_size == 0, "a scale for each block (groupSize)");
  require_implemented(comm_quant_mode == 0, "a commQuantMode of {}", comm_quant_mode);
  QuantMatmulAllReduceV3(plan, x1, x2, bias_optional, x3_optional, x2_scale, x1_scale_optional,
                         comm_quant_scale1_optional, comm_quant_scale2_optional, group, reduce_op, comm_turn,
                         stream_mode, output);
}

ACLNN(QuantMatmulAllReduceV5,
      quant_matmul_all_reduce_v5)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& bias_optional,
                                  const Optional& x3_optional, const Optional& x1_scale_optional,
                                  const Tensor& x2_scale, const Optional& comm_quant_scale1_optional,
                                  const Optional& comm_quant_scale2_optional, Text group, Text reduce_op,
                                  Text /*comm_mode*/, int64_t comm_turn, int64_t stream_mode, int64_t group_size,
                                  int64_t comm_quant_mode, const Out& output) {
  QuantMatmulAllReduceV4(plan, x1, x2, bias_optional, x3_optional, x1_scale_optional, x2_scale,
                         comm_quant_scale1_optional, comm_quant_scale2_optional, group, reduce_op, comm_turn,
                         stream_mode, group_size, comm_quant_mode, output);
}

}  // namespace uncanny::ops

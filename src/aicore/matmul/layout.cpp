#include "aicore/matmul/layout.h"

namespace uncanny::aicore::matmul {
namespace {

// A batch as the tiling describes it: [B, S, heads, D], where S and D are one matrix.
struct Stack {
  int64_t batches, rows, heads, columns;
};

Shape shape(int32_t rows, int32_t columns, bool transposed = false) {
  const Shape given{static_cast<uint64_t>(rows), static_cast<uint64_t>(columns)};
  return transposed ? Shape{given.columns, given.rows} : given;
}

Shape single_result(const Job& job) { return shape(job.tiling.singleCoreM, job.tiling.singleCoreN); }

// A matrix in global memory is part of the original one. One in L1 is whole; so is one in UB that is too small for
// that.
View input_view(const Job::Matrix& matrix, Shape original, Shape single) {
  const uint32_t strip = 8 * kBlockBytes / isa::bits_of(matrix.type);
  if (matrix.home == Memory::l1 && matrix.format != CubeFormat::VECTOR) {
    return View::of(matrix.place, matrix.type, CubeFormat::NZ, strip, single);
  }
  const View part = View::of(matrix.place, matrix.type, matrix.format, strip, original);
  if (matrix.home == Memory::global || part.holds(single)) return part;
  return View::of(matrix.place, matrix.type, matrix.format, strip, single);
}

View in_stack(View first, LayoutMode layout, const Stack& stack, uint64_t matrix_bytes, uint64_t index,
              uint32_t stride) {
  const bool interleaves = layout == LayoutMode::BSNGD || layout == LayoutMode::SBNGD;
  uint64_t offset = index * matrix_bytes;
  if (interleaves) {
    current_core().require(std::min({stack.batches, stack.rows, stack.heads, stack.columns}) > 0 && !first.is_nz(),
                           "the layouts BSNGD and SBNGD need the format ND, and SetALayout, SetBLayout or SetCLayout");
    const uint64_t across = layout == LayoutMode::BSNGD ? stack.heads : stack.batches * stack.heads;
    first.origin.pitch = first.bytes(across * stack.columns);
    offset = index / across * stack.rows * first.origin.pitch + first.bytes(index % across * stack.columns);
  }
  return first.moved(stride != 0 ? first.bytes(index * stride) : offset);
}

}  // namespace

void check(const Job& job) {
  Core& core = current_core();
  const auto& t = job.tiling;
  core.require(std::min({t.baseM, t.baseN, t.baseK}) > 0,
               "Matmul's base tile is {} x {} x {}: it has no tiling, from Init or REGIST_MATMUL_OBJ", t.baseM, t.baseN,
               t.baseK);
  core.require(job.a.is_set && job.b.is_set, "Matmul needs SetTensorA and SetTensorB first");
  core.require(
      job.a.type == job.b.type || (job.widening.is_set && job.b.home != Memory::l1),
      "a B of bytes with an A of halves needs SetAntiQuantScalar or SetAntiQuantVector, and cannot be in TSCM");
  core.require(std::min({t.singleCoreM, t.singleCoreN, t.singleCoreK, t.M, t.N, t.Ka, t.Kb, job.c_columns}) >= 0,
               "Matmul has a negative size: the single shape is {} x {} x {}, and the original {} x {} x {}",
               t.singleCoreM, t.singleCoreN, t.singleCoreK, t.M, t.N, t.Ka);
  const auto block = static_cast<int32_t>(8 * kBlockBytes / isa::bits_of(job.a.type));
  const auto cuts_well = [](int32_t base, int32_t single, int32_t unit) { return base >= single || base % unit == 0; };
  core.require(cuts_well(t.baseM, t.singleCoreM, kFractalRows) && cuts_well(t.baseN, t.singleCoreN, kFractalRows) &&
                   cuts_well(t.baseK, t.singleCoreK, block),
               "Matmul's base tile is {} x {} x {}; it must be a multiple of 16 x 16 x {}", t.baseM, t.baseN, t.baseK,
               block);
  for (const CubeFormat format : {job.a.format, job.b.format, job.c.format}) {
    core.require(format != CubeFormat::ZN && format != CubeFormat::ZZ && format != CubeFormat::NN,
                 "Matmul takes none of the formats ZN, ZZ and NN");
  }
}

View packed_result(const Job& job, const Side& c, Shape shape) {
  const uint32_t bits = isa::bits_of(job.c.type);
  const uint32_t strip = bits == 8 || (job.splits_channels && bits == 32) ? 8 * kBlockBytes / bits : kFractalRows;
  return View::of(c, job.c.type, job.c.format, strip, shape);
}

Product product_of(const Job& job, const Side& c) {
  const auto& t = job.tiling;
  Shape result = job.c.home == Memory::global ? shape(t.M, t.N) : single_result(job);
  if (job.c_columns != 0) result.columns = job.c_columns;
  return {input_view(job.a, shape(t.M, t.Ka, job.a.transposed), shape(t.singleCoreM, t.singleCoreK, job.a.transposed)),
          input_view(job.b, shape(t.Kb, t.N, job.b.transposed), shape(t.singleCoreK, t.singleCoreN, job.b.transposed)),
          packed_result(job, c, result), job.bias.place};
}

Request::Batch batch_of(const Job& job, const Request& request) {
  const auto& t = job.tiling;
  Request::Batch batch = request.batch;
  if (batch.a == 0 && batch.b == 0) {
    const bool is_normal = job.a.layout == LayoutMode::NORMAL && t.ALayoutInfoB > 0;
    batch.a = is_normal ? t.ALayoutInfoB : t.BatchNum;
    batch.b = is_normal ? t.BLayoutInfoB : t.BatchNum;
  }
  const auto [fewer, more] = std::minmax(batch.a, batch.b);
  current_core().require(fewer > 0 && more <= INT32_MAX && more % fewer == 0,
                         "Matmul's batches are {} and {}; both must be positive, and one must divide the other",
                         static_cast<int32_t>(batch.a), static_cast<int32_t>(batch.b));
  return batch;
}

Product product_in_batch(const Job& job, const Request& request, const Request::Batch& batch, uint64_t index) {
  const auto& t = job.tiling;
  const uint32_t count = std::max(batch.a, batch.b);
  Product product = product_of(job, request.c);
  if (request.sequential) product.c = packed_result(job, request.c, single_result(job));
  product.a = in_stack(product.a, job.a.layout,
                       {t.ALayoutInfoB, t.ALayoutInfoS, int64_t{t.ALayoutInfoN} * t.ALayoutInfoG, t.ALayoutInfoD},
                       product.a.size(shape(t.singleCoreM, t.singleCoreK, job.a.transposed)), index / (count / batch.a),
                       batch.a_stride);
  product.b = in_stack(product.b, job.b.layout,
                       {t.BLayoutInfoB, t.BLayoutInfoS, int64_t{t.BLayoutInfoN} * t.BLayoutInfoG, t.BLayoutInfoD},
                       product.b.size(shape(t.singleCoreK, t.singleCoreN, job.b.transposed)), index / (count / batch.b),
                       batch.b_stride);
  product.c = in_stack(product.c, request.sequential ? LayoutMode::NORMAL : job.c.layout,
                       {t.CLayoutInfoB, t.CLayoutInfoS1, int64_t{t.CLayoutInfoN} * t.CLayoutInfoG, t.CLayoutInfoS2},
                       product.c.size(single_result(job)), index, batch.c_stride);
  if (job.has_bias_for_each_batch) {
    product.bias = advanced(product.bias, index * t.singleCoreN * isa::bits_of(job.bias.type) / 8);
  }
  return product;
}

}  // namespace uncanny::aicore::matmul

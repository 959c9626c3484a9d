// Chooses a method for each matrix product, and shares out its blocks.
#include "primitives/matmul.h"

#include <atomic>

#include "backends/cpu/kernel.h"
#include "backends/cpu/matmul/groups.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/walk.h"

namespace uncanny::cpu::matmul {
namespace {

using Layout = prim::Matmul::Layout;

// A, B, the addend and the output.
using Batch = Walk<4>;

// A single column is one line if it can be.
Factor factor_of(const Tensor& tensor, Layout layout = Layout::strided) {
  if (layout != Layout::strided) {
    return {tensor.data, tensor.strides[-2], tensor.strides[-3], tensor.dtype, layout == Layout::column_strips};
  }
  const bool by_columns = tensor.shape[-1] == 1 ? tensor.strides[-2] == 1 : tensor.strides[-1] != 1;
  return {tensor.data, tensor.strides[by_columns ? -1 : -2], Factor::kStrip, tensor.dtype, by_columns};
}

void write_empty_sums(const Product& product, const Block& block) {
  for (int64_t row = block.row; row < block.row + block.rows; ++row) {
    for (int64_t done = 0; done < block.columns; done += kColumnUnit) {
      float zeros[kColumnUnit] = {};
      write_out(product, {row, 1, block.column + done, std::min(kColumnUnit, block.columns - done)}, zeros, 0);
    }
  }
}

Method method_for(const Product& product) {
  const Factor& right = product.right;
  if (product.k == 0) return write_empty_sums;
  if (product.whole_left.words != nullptr) return product.m <= 4 ? multiply_whole_columns : multiply_whole_panels;
  const Method in_pairs = product.left.dtype == Dtype::bf16 && right.dtype == Dtype::bf16 ? bfloat16_panels() : nullptr;
  const bool is_one_row = product.m == 1 && !product.left.lines_are_columns && product.left.has_whole_lines();
  if (is_one_row && right.lines_are_columns && right.has_whole_lines()) {
    if (product.n == 1 && product.left.dtype == right.dtype) return multiply_two_lines;
    if (in_pairs != nullptr) return bfloat16_row();
  }
  const bool has_few_rows = product.m <= (in_pairs != nullptr ? 8 : 16);
  if (right.lines_are_columns && !right.is_quantized() && has_few_rows) return multiply_by_columns;
  if (!right.lines_are_columns && has_few_rows) return multiply_by_rows;
  return in_pairs != nullptr ? in_pairs : multiply_float_panels;
}

// A few columns waste most of each vector, so they become a few rows.
Product oriented(const Product& product) {
  if (product.n >= product.m || product.n > 8 || !product.right.has_whole_lines() || product.right.is_quantized())
    return product;
  return {product.n,
          product.k,
          product.m,
          product.right.transposed(),
          product.left.transposed(),
          product.out.transposed(),
          product.addend.transposed(),
          product.alpha,
          product.beta};
}

// `at(i)` gives each of `count` products that differ from `model` only in their addresses.
template <typename At>
void multiply(const Product& model, int64_t count, const At& at) {
  const Method method = method_for(model);
  const int64_t threads = thread_count();
  // Each block copies its rows again, so a product that is too short for threads to fall out of step gives each one.
  const bool is_brief = count == 1 && model.m >= 96 * threads && model.m * model.k * model.n <= threads << 24;
  // Rows of the right factor stream well only in long pieces.
  const int64_t columns = is_brief ? rounded_up(model.n, kColumnUnit)
                          : method == multiply_by_rows && model.right.has_whole_lines()
                              ? rounded_up(pieces_of(model.n, pieces_of(threads, count)), kColumnUnit)
                              : kColumnUnit;
  const int64_t across = pieces_of(model.n, columns), wanted = is_brief ? threads : 4 * threads;
  const int64_t wanted_down = count * across >= wanted ? 1 : pieces_of(wanted, count * across);
  const int64_t rows =
      even_piece(model.m, std::clamp<int64_t>(rounded_up(pieces_of(model.m, wanted_down), 6), 48, kMostPanelRows), 6);
  const int64_t down = pieces_of(model.m, rows);
  // Weights seldom come from the cache, and eight multiplications take as long as copying a byte there.
  const int64_t cost = std::min(columns, model.n) *
                       ((model.k + 8) * std::min(rows, model.m) / 4 + model.k * bits_of(model.right.dtype) / 3);
  parallel_for(count * down * across, cost, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t strip = begin / across, row = strip % down * rows, column = begin % across * columns;
      const int64_t taken = std::min(end, (strip + 1) * across) - begin;
      method(at(strip / down),
             {row, std::min(rows, model.m - row), column, std::min(taken * columns, model.n - column)});
      begin += taken;
    }
  });
}

// Turning the output costs less than turning the weights if K is long, but not so long that a panel leaves the cache.
// The rows must nearly fill their vectors, of which a last one that is alone takes as long as two.
bool is_better_turned(const Product& product) {
  const Factor &left = product.left, &right = product.right;
  const int64_t m = product.m, tail = m % 64, idle = rounded_up(m, 16) - m + (tail != 0 && tail <= 16 ? 16 : 0);
  return left.dtype == Dtype::bf16 && right.dtype == Dtype::bf16 && !left.lines_are_columns &&
         right.lines_are_columns && right.has_whole_lines() && (product.k | right.pitch) % 2 == 0 && product.k > 512 &&
         product.k <= 8192 && product.n >= 512 && idle <= 4 + m / 32;
}

void multiply(const Product& product) {
  if (is_better_turned(product) && multiply_turned(product)) return;
  multiply(product, 1, [&](int64_t /*index*/) -> const Product& { return product; });
}

Product product_of(Operands inputs, const Tensor& out, Layout layout) {
  return {out.shape[-2], inputs[0].shape[-1], out.shape[-1], factor_of(inputs[0]), factor_of(inputs[1], layout),
          grid_of(out),  grid_of(inputs[2])};
}

// Matrices that share their right factor become one taller matrix, if their rows lie evenly.
bool stack_rows(Product& product, int axis, Operands inputs, const Tensor& out) {
  if (out.shape[axis] == 1) return true;
  if (inputs[1].strides[axis] != 0 || product.left.lines_are_columns) return false;
  const std::array<int64_t, 3> steps = {inputs[0].strides[axis], inputs[2] ? inputs[2].strides[axis] : 0,
                                        out.strides[axis]};
  const std::array<int64_t*, 3> row_steps = {&product.left.pitch, &product.addend.row_step, &product.out.row_step};
  for (size_t i = 0; i < steps.size(); ++i) {
    if (product.m == 1) *row_steps[i] = steps[i];
    if (steps[i] != *row_steps[i] * product.m) return false;
  }
  product.m *= out.shape[axis];
  return true;
}

void run(const prim::Matmul& matmul, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  Product product = product_of(inputs, out, matmul.layout);
  product.alpha = matmul.alpha;
  product.beta = matmul.beta;
  int batch_rank = out.rank() - 2;
  while (batch_rank > 0 && stack_rows(product, batch_rank - 1, inputs, out)) --batch_rank;
  if (batch_rank == 0) return multiply(oriented(product));
  const Batch batch({&out, inputs.data(), &inputs[1], &inputs[2]}, batch_rank);
  multiply(oriented(product), batch.count(), [&](int64_t index) {
    Product member = product;
    batch.for_each(index, index + 1, [&](const Batch::Pointers& at) {
      member.out.data = at[0];
      member.left.data = at[1];
      member.right.data = at[2];
      member.addend.data = at[3];
    });
    return oriented(member);
  });
}

void multiply_quantized(Product product) {
  if (!product.right.lines_are_columns || product.left.lines_are_columns || product.k % WholeRows::kRun != 0)
    return multiply(product);
  product.whole_left = WholeRows(product.k);
  const Scratch words(product.m * product.whole_left.pitch * sizeof(uint32_t));
  product.whole_left.words = words.as<uint32_t>();
  std::atomic<bool> is_finite = true;
  parallel_for(product.m, 8 * product.k, [&](int64_t begin, int64_t end) {
    if (!make_whole(product, begin, end)) is_finite = false;
  });
  if (!is_finite) product.whole_left.words = nullptr;
  multiply(product);
}

void run(const prim::QuantizedMatmul& matmul, Operands inputs, Operands outputs) {
  Product product = product_of(inputs, outputs[0], Layout::strided);
  product.scales = grid_of(inputs[3]);
  product.offsets = grid_of(inputs[4]);
  product.group = matmul.group;
  multiply_quantized(product);
}

void run(const prim::GroupedMatmul& grouped, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  Product whole = product_of(inputs, out, grouped.layout);
  whole.group = grouped.run;
  const auto skip_rows = [](Factor& factor, int64_t rows) {
    factor.data = factor.lines_are_columns ? factor.at(0, rows) : factor.at(rows, 0);
  };
  const Groups groups = {inputs[3], grouped.first_group, (grouped.splits_k ? out : inputs[1]).shape[0],
                         grouped.splits_k ? whole.k : whole.m};
  for (int64_t index = 0; index < groups.count; ++index) {
    const auto [begin, end] = groups[index];
    Product part = whole;
    part.addend = grid_of(inputs[2], index);
    if (grouped.splits_k) {
      part.k = end - begin;
      part.left.data = part.left.lines_are_columns ? part.left.at(begin, 0) : part.left.at(0, begin);
      skip_rows(part.right, begin);
      part.out = grid_of(out, index);
    } else {
      part.m = end - begin;
      skip_rows(part.left, begin);
      part.right.data = member_of(inputs[1], index);
      part.out.data = part.out.at(begin, 0);
      part.scales = grid_of(inputs[4], index);
      part.offsets = grid_of(inputs[5], index);
    }
    if (part.m != 0) part.right.is_quantized() ? multiply_quantized(part) : multiply(oriented(part));
  }
  if (!grouped.splits_k) {
    whole.addend = {};
    write_empty_sums(whole, {groups.end_of_all(), whole.m - groups.end_of_all(), 0, whole.n});
  }
}

}  // namespace

UNCANNY_IMPLEMENT(Matmul);
UNCANNY_IMPLEMENT(QuantizedMatmul);
UNCANNY_IMPLEMENT(GroupedMatmul);

}  // namespace uncanny::cpu::matmul

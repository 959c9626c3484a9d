// Shares out the blocks of products of integers.
#include "backends/cpu/matmul/groups.h"
#include "backends/cpu/matmul/integer_product.h"
#include "backends/cpu/parallel.h"

namespace uncanny::cpu::matmul {
namespace {

using In = prim::IntegerMatmul;
using Layout = prim::Matmul::Layout;

IntegerFactor factor_of(const Tensor& b, Layout layout) {
  const bool has_nibbles = b.dtype == Dtype::i4;
  const auto bytes = [&](int axis) { return b.strides[axis] >> has_nibbles; };
  if (layout != Layout::strided) return {b.data, bytes(-2), bytes(-3), layout == Layout::column_strips, has_nibbles};
  const bool by_columns = b.shape[-1] == 1 ? b.strides[-2] == 1 : b.strides[-1] != 1;
  return {b.data, bytes(by_columns ? -1 : -2), IntegerFactor::kStrip, by_columns, has_nibbles};
}

void multiply(const IntegerProduct& product) {
  const int64_t m = product.result.m, k = product.result.k, n = product.result.n;
  const int64_t rows = even_piece(m, kMostPanelRows, 6), down = pieces_of(m, rows);
  // Weights whose bytes run along N stream well only in long pieces.
  const bool runs_along_n = product.right.lines_are_columns != product.right.has_whole_lines();
  const int64_t longest = runs_along_n && m < 48 ? pieces_of(n, thread_count()) : 4 * kColumnUnit;
  const int64_t columns = rounded_up(std::min(longest, pieces_of(n * down, thread_count())), kColumnUnit);
  const int64_t across = pieces_of(n, columns);
  parallel_for(down * across, columns * (k + 64) * (rows + 32) / 16, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t row = index / across * rows, column = index % across * columns;
      multiply_integers(product, {row, std::min(rows, m - row), column, std::min(columns, n - column)});
    }
  });
}

void clear_rows(const Tensor& out, int64_t first) {
  static constexpr int32_t kZero = 0;
  const int64_t size = bytes_of(out.dtype), pitch = out.strides[0] * size;
  auto* const zero = reinterpret_cast<uint8_t*>(const_cast<int32_t*>(&kZero));
  copy_plane({out.data + first * pitch, out.dtype, out.strides[1] * size, pitch}, {zero, out.dtype, 0, 0},
             out.shape[0] - first, out.shape[1]);
}

void run(const prim::IntegerMatmul& matmul, Operands inputs, Operands outputs) {
  const Tensor &a = inputs[In::a], &b = inputs[In::b], &out = outputs[0];
  const int64_t m = a.shape[0], k = a.shape[1], n = out.shape[1];
  const Groups groups = {inputs[In::ends], matmul.first_group, b.shape[0], m};
  for (int64_t index = 0; index < groups.count; ++index) static_cast<void>(groups[index]);
  if (groups.end_of_all() < m) clear_rows(out, groups.end_of_all());
  if (groups.count == 0) return;

  const int64_t first = groups[0].first, used = groups[groups.count - 1].second - first;
  IntegerRows left = {.pitch = IntegerRows::pitch_for(k),
                      .run = matmul.run != 0 ? matmul.run : std::max<int64_t>(k, 1)};
  left.runs = std::max<int64_t>(pieces_of(k, left.run), 1);
  const Scratch rows((used + 1) * left.pitch), sums((used + 1) * left.runs * sizeof(int32_t));
  left.data = rows.as<int8_t>();
  left.sums = sums.as<int32_t>();
  parallel_for(used, 2 * k, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      take_integer_row(a.as<int8_t>() + (first + i) * a.strides[0], k, left.from(i));
  });
  const IntegerRows offset = matmul.a_offset != 0 ? left.from(used) : IntegerRows{};
  if (offset.data != nullptr)
    take_integer_row(static_cast<int8_t*>(std::memset(offset.data, matmul.a_offset, k)), k, offset);

  for (int64_t index = 0; index < groups.count; ++index) {
    const auto [begin, end] = groups[index];
    if (begin == end) continue;
    IntegerProduct product = {
        .result = {end - begin, k, n, {}, {}, grid_of(out), grid_of(inputs[In::bias], index)},
        .left = left.from(begin - first),
        .left_offset = offset,
        .right = factor_of(b, matmul.layout),
        .shifts = reinterpret_cast<const int32_t*>(member_of(inputs[In::shifts], index)),
        .zero_points = grid_of(inputs[In::zero_points], index),
        .scales = grid_of(inputs[In::scales], index),
        .compensation = grid_of(inputs[In::compensation], index),
        .row_scales = inputs[In::row_scales] ? inputs[In::row_scales].as<float>() + begin : nullptr};
    product.right.data = member_of(b, index);
    product.result.out.data += begin * out.strides[0] * bytes_of(out.dtype);
    product.result.addend.row_step = 0;
    multiply(product);
  }
}

}  // namespace

UNCANNY_IMPLEMENT(IntegerMatmul);

}  // namespace uncanny::cpu::matmul

#include "backends/cuda/portable/operands.cuh"
#include "primitives/matmul.h"

namespace uncanny::cuda::portable::integer_matmul {
namespace {

using In = prim::IntegerMatmul;

struct Weights {
  Weights(const Tensor& b, prim::Matmul::Layout layout)
      : data(b.as<int8_t>()), group_step(b.strides[0]), has_nibbles(b.dtype == Dtype::i4) {
    if (layout == prim::Matmul::Layout::strided) {
      line_step = b.strides[1];
      step = b.strides[2];
      return;
    }
    strip_step = b.strides[1];
    line_step = b.strides[2];
    strip_bits = has_nibbles ? 6 : 5;
    lines_are_columns = layout == prim::Matmul::Layout::column_strips;
  }

  __device__ int32_t at(int64_t group, int64_t row, int64_t column) const {
    const int64_t line = lines_are_columns ? column : row, position = lines_are_columns ? row : column;
    const int64_t strip = position >> strip_bits;
    const int64_t index =
        group * group_step + line * line_step + strip * strip_step + (position - (strip << strip_bits)) * step;
    if (!has_nibbles) return data[index];
    return static_cast<int8_t>(data[index >> 1] * (index % 2 == 0 ? 16 : 1)) >> 4;
  }

  const int8_t* data;
  int64_t group_step, line_step = 0, strip_step = 0, step = 1;
  int strip_bits = 62;
  bool has_nibbles, lines_are_columns = false;
};

template <typename Values>
struct Table {
  explicit Table(const Tensor& table) : values(table), steps{table.strides[0], table.strides[1], table.strides[2]} {}

  __device__ auto at(int64_t group, int64_t line, int64_t column, int absent) const {
    return values.get(group * steps[0] + line * steps[1] + column * steps[2], absent);
  }

  Values values;
  int64_t steps[3];
};

// A thread takes one element of the output.
void run(Step& step, const prim::IntegerMatmul& matmul, Operands inputs, Operands outputs) {
  const Tensor &a = inputs[In::a], &ends = inputs[In::ends], &result = outputs[0];
  const int64_t m = a.shape[0], k = a.shape[1], pitch = a.strides[0], run = matmul.run != 0 ? matmul.run : k;
  const int64_t first = matmul.first_group, count = inputs[In::b].shape[0], end_step = ends.strides[0];
  const int64_t row_step = result.strides[0], column_step = result.strides[1], a_offset = matmul.a_offset;
  const bool are_last = !ends || first + count == ends.shape[0], is_whole = result.dtype == Dtype::i32;
  const int8_t* left = a.as<int8_t>();
  const Weights right(inputs[In::b], matmul.layout);
  const Table<Wholes> shifts(inputs[In::shifts]);
  const Table<Floats> zero_points(inputs[In::zero_points]), scales(inputs[In::scales]),
      compensation(inputs[In::compensation]), bias(inputs[In::bias]);
  const Floats row_scales(inputs[In::row_scales]), out(result);
  const Wholes limits(ends), whole_out(result);
  const auto end_of = [=] __device__(int64_t group) -> int64_t {
    return group < 0 ? 0 : limits.get(group * end_step, m);
  };

  const FaultSink outside = step.fault_sink("group {} runs from {} to {}, along a dimension of {}");
  for_each(step, count, [=] __device__(int64_t index) {
    const int64_t begin = end_of(first + index - 1), end = end_of(first + index);
    if (begin < 0 || end < begin || end > m) outside.raise(first + index, begin, end, m);
  });
  const Divisor width(result.shape[1]);
  for_each(step, result.count(), [=] __device__(int64_t number) {
    const Split at(number, width);
    const int64_t row = at.outer, column = at.inner, place = row * row_step + column * column_step;
    const int64_t group = count_leading(count, [&](int64_t index) { return end_of(first + index) <= row; });
    if (row < end_of(first - 1) || (group == count && !are_last)) return;
    if (group == count) return is_whole ? whole_out.put(place, 0) : out.put(place, 0);
    float total = 0;
    int64_t begin = 0, line = 0;
    do {
      int64_t sum = line == 0 ? shifts.at(group, 0, column, 0) : 0, row_sum = 0;
      for (const int64_t end = std::min(begin + run, k); begin < end; ++begin) {
        const int64_t value = left[row * pitch + begin] - a_offset;
        sum += value * right.at(group, begin, column);
        row_sum += value;
      }
      if (is_whole) return whole_out.put(place, static_cast<int32_t>(sum));
      total += fmaf(-zero_points.at(group, line, column, 0), static_cast<float>(row_sum),
                    static_cast<float>(static_cast<int32_t>(sum))) *
               scales.at(group, line, column, 1);
      ++line;
    } while (begin < k);
    out.put(place,
            (total + compensation.at(group, 0, column, 0)) * row_scales.get(row, 1) + bias.at(group, 0, column, 0));
  });
}

}  // namespace

UNCANNY_IMPLEMENT(IntegerMatmul);

}  // namespace uncanny::cuda::portable::integer_matmul

#include "aicore/matmul/widen.h"

#include "aicore/matmul/moves.h"
#include "ascendc/basic/arithmetic.h"
#include "ascendc/basic/cast.h"

namespace uncanny::aicore::matmul {
namespace {

using Halves = AscendC::LocalTensor<half>;

template <typename T>
AscendC::LocalTensor<T> tensor_at(isa::Local place) {
  return {AscendC::TPosition::VECCALC, place.offset, static_cast<uint32_t>(place.extent / sizeof(T))};
}

void shift_and_scale(const Halves& values, half offset, half scale, uint32_t count) {
  AscendC::Adds(values, values, offset, count);
  isa::barrier(Pipe::v);
  AscendC::Muls(values, values, scale, count);
}

// N runs along the rows, or down them if B is transposed.
void rescale(const Job& job, const Halves& values, Shape shape, uint32_t pitch, uint32_t first_n) {
  const Job::Widening& widening = job.widening;
  if (!widening.by_column) return shift_and_scale(values, widening.offset, widening.scale, shape.rows * pitch);
  const Halves offsets = tensor_at<half>(widening.offsets)[first_n];
  const Halves scales = tensor_at<half>(widening.scales)[first_n];
  for (uint32_t index = 0; index < shape.rows; ++index) {
    const Halves row = values[index * pitch];
    if (job.b.transposed) {
      shift_and_scale(row, offsets.GetValue(index), scales.GetValue(index), shape.columns);
    } else {
      AscendC::Add(row, row, offsets, shape.columns);
      isa::barrier(Pipe::v);
      AscendC::Mul(row, row, scales, shape.columns);
    }
  }
}

}  // namespace

void widen(const Job& job, const View& l1, const View& source, Shape shape, uint32_t first_n) {
  // Each strip of NZ is a narrow ND matrix.
  const uint64_t width = source.is_nz() ? source.strip_columns : shape.columns;
  const uint32_t pitch = isa::whole_blocks(width);
  const uint32_t row_bytes = pitch * (sizeof(int8_t) + sizeof(half));
  const Side bytes = with_pitch(borrow_ub(job, row_bytes), pitch);
  const uint64_t height = std::min<uint64_t>(shape.rows, bytes.extent / row_bytes);
  const Side halves = with_pitch(advanced(bytes, height * pitch), pitch * sizeof(half));
  isa::barrier(Pipe::all);
  for (uint64_t column = 0; column < shape.columns; column += width) {
    for (uint64_t row = 0; row < shape.rows; row += height) {
      const Shape piece{std::min(height, shape.rows - row), std::min(width, shape.columns - column)};
      const Side from = source.at(row, column).origin;
      copy(bytes, source.is_nz() ? with_pitch(from, width) : from, piece.rows, piece.columns);
      isa::hand_over(Pipe::mte2, Pipe::v);
      const Halves values = tensor_at<half>(local(halves));
      AscendC::Cast(values, tensor_at<int8_t>(local(bytes)), AscendC::RoundMode::CAST_NONE, piece.rows * pitch);
      isa::barrier(Pipe::v);
      rescale(job, values, piece, pitch, first_n + (job.b.transposed ? row : column));
      isa::hand_over(Pipe::v, Pipe::mte3);
      cut_into_strips(l1.at(row, column), {halves, l1.bits, 0}, piece);
      isa::hand_over(Pipe::mte3, Pipe::mte2);
    }
  }
}

}  // namespace uncanny::aicore::matmul

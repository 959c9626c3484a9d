// Where the elements of a stored matrix lie.
#pragma once

#include "aicore/core.h"
#include "ascendc/adv/matmul/job.h"
#include "ascendc/basic/side.h"
#include "ascendc/isa/cube.h"

namespace uncanny::aicore::matmul {

using Job = adv::MatmulJob;
using Request = adv::MatmulRequest;
using Side = isa::Move::Side;
using basic::advanced;
using basic::with_pitch;
using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::kFractalRows;
using isa::Memory;
using isa::Pipe;

constexpr uint64_t divide_up(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
constexpr uint64_t round_up(uint64_t a, uint64_t b) { return divide_up(a, b) * b; }

constexpr Side on_chip(Memory memory, uint64_t offset, uint64_t bytes) {
  return {memory, offset, static_cast<int64_t>(bytes), 0};
}
constexpr isa::Local local(const Side& side) {
  return {static_cast<uint32_t>(side.address), static_cast<int32_t>(side.extent)};
}

struct Shape {
  uint64_t rows, columns;
};

struct View {
  Side origin;  // the pitch is from row to row, or from strip to strip
  uint32_t bits;
  uint32_t strip_columns;  // 0 for whole rows

  // Of a whole matrix that begins at `place`.
  static View of(const Side& place, isa::Type type, CubeFormat format, uint32_t strip_columns, Shape shape) {
    const uint32_t bits = isa::bits_of(type);
    if (format == CubeFormat::NZ) {
      return {with_pitch(place, round_up(shape.rows, kFractalRows) * strip_columns * bits / 8), bits, strip_columns};
    }
    const uint64_t row_bytes = divide_up(shape.columns * bits, 8);
    return {with_pitch(place, format == CubeFormat::ND_ALIGN ? isa::whole_blocks(row_bytes) : row_bytes), bits, 0};
  }

  bool is_nz() const { return strip_columns != 0; }
  uint64_t bytes(uint64_t elements) const { return divide_up(elements * bits, 8); }

  // To where a following matrix would begin.
  uint64_t size(Shape shape) const {
    return origin.pitch * (is_nz() ? divide_up(shape.columns, strip_columns) : shape.rows);
  }
  bool holds(Shape shape) const {
    const uint64_t unused = is_nz() ? 0 : origin.pitch - std::min(origin.pitch, bytes(shape.columns));
    return static_cast<int64_t>(size(shape) - unused) <= origin.extent;
  }

  View moved(uint64_t offset) const { return {advanced(origin, static_cast<int64_t>(offset)), bits, strip_columns}; }
  View at(uint64_t row, uint64_t column) const {
    if (!is_nz()) return moved(row * origin.pitch + bytes(column));
    current_core().require(column % strip_columns == 0,
                           "Matmul's base tile cuts an NZ matrix at column {}, inside a strip of {}", column,
                           strip_columns);
    return moved(column / strip_columns * origin.pitch + row * bytes(strip_columns));
  }
};

}  // namespace uncanny::aicore::matmul

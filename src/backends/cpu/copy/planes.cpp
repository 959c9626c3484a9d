// Breaks a copy that converts into moves and conversions of dense runs.
#include "backends/cpu/copy/parts.h"

namespace uncanny::cpu {
namespace {

struct alignas(64) Tile {
  uint8_t bytes[kTileElements * 8];
};

Plane part_of(const Plane& complex, int64_t part) {
  const Dtype real = complex.dtype == Dtype::c64 ? Dtype::f32 : Dtype::f64;
  return {complex.data + part * bytes_of(real), real, complex.step, complex.row_step};
}

void copy_complex(const Plane& to, const Plane& from, int64_t rows, int64_t columns) {
  if (kComplex.has(to.dtype)) {
    const Scalar zero;
    const bool is_complex = kComplex.has(from.dtype);
    copy_plane(part_of(to, 0), is_complex ? part_of(from, 0) : from, rows, columns);
    copy_plane(part_of(to, 1), is_complex ? part_of(from, 1) : Plane::filled_with(zero), rows, columns);
  } else if (to.dtype != Dtype::boolean) {
    copy_plane(to, part_of(from, 0), rows, columns);
  } else {
    uint8_t parts[2][kTileElements];
    for (const int part : {0, 1}) {
      copy_plane(Plane::dense(parts[part], to.dtype, columns), part_of(from, part), rows, columns);
    }
    for (int64_t i = 0; i < rows * columns; ++i) parts[0][i] |= parts[1][i];
    copy_plane(to, Plane::dense(parts[0], to.dtype, columns), rows, columns);
  }
}

void convert_tile(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  if (kComplex.has(to.dtype) || kComplex.has(from.dtype)) return copy_complex(to, from, rows, columns);
  Tile before, after;
  const Converter convert = converter(to.dtype, from.dtype);
  if (convert == nullptr) {
    const Dtype hub = kReals.has(to.dtype) || kReals.has(from.dtype) ? Dtype::f32 : Dtype::i64;
    const Plane between = Plane::dense(&before, hub, columns);
    copy_plane(between, from, rows, columns);
    return copy_plane(to, between, rows, columns, streams);
  }
  const bool gathers = !from.is_dense(rows, columns);
  const bool scatters = !to.is_dense(rows, columns);
  if (gathers) move_plane(Plane::dense(&before, from.dtype, columns), from, rows, columns, false);
  convert(scatters ? after.bytes : to.data, gathers ? before.bytes : from.data, rows * columns, streams && !scatters);
  if (scatters) move_plane(to, Plane::dense(&after, to.dtype, columns), rows, columns, streams);
}

}  // namespace

void copy_plane(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  if (rows <= 0 || columns <= 0) return;
  if (rows > 1 && to.row_step == to.step * columns && from.row_step == from.step * columns) {
    return copy_plane(to, from, 1, rows * columns, streams);
  }
  if (to.dtype == from.dtype) return move_plane(to, from, rows, columns, streams);

  if (from.step == 0 && (rows == 1 || from.row_step == 0)) {
    alignas(16) uint8_t element[16];
    copy_plane(Plane::dense(element, to.dtype, 1), Plane::dense(from.data, from.dtype, 1), 1, 1);
    return move_plane(to, {element, to.dtype}, rows, columns, streams);
  }
  if (to.has_dense_rows() && from.has_dense_rows() && (rows == 1 || columns >= 16)) {
    if (const Converter convert = converter(to.dtype, from.dtype)) {
      for (int64_t row = 0; row < rows; ++row) convert(to.from(row, 0).data, from.from(row, 0).data, columns, streams);
      return;
    }
  }
  for_each_tile(rows, columns, to.has_dense_columns() || from.has_dense_columns(),
                [&](int64_t row, int64_t column, int64_t height, int64_t width) {
                  convert_tile(to.from(row, column), from.from(row, column), height, width, streams);
                });
}

}  // namespace uncanny::cpu

// One matrix product as the kernels see it, and the methods that compute it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/planes.h"
#include "primitives/matmul.h"
#include "primitives/tensor.h"

namespace uncanny::cpu::matmul {

constexpr int64_t pieces_of(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }
constexpr int64_t rounded_up(int64_t length, int64_t unit) { return pieces_of(length, unit) * unit; }

// The length of the fewest equal pieces, each of whole units and at most `longest`.
constexpr int64_t even_piece(int64_t length, int64_t longest, int64_t unit) {
  return rounded_up(length <= longest ? length : pieces_of(length, pieces_of(length, longest)), unit);
}

struct Block {
  Block transposed() const { return {column, columns, row, rows}; }

  int64_t row, rows, column, columns;
};

// A matrix of floats with any steps, which count elements. Null if absent.
struct Grid {
  uint8_t* at(int64_t row, int64_t column) const {
    return data + (row * row_step + column * column_step) * (dtype == Dtype::f32 ? 4 : 2);
  }
  void read(int64_t row, int64_t column, int64_t count, float* to) const {
    load_run(to, at(row, column), dtype, column_step * bytes_of(dtype), count);
  }
  Grid transposed() const { return {data, column_step, row_step, dtype}; }

  uint8_t* data = nullptr;
  int64_t row_step = 0, column_step = 0;
  Dtype dtype = Dtype::undefined;
};

inline Grid grid_of(const Tensor& tensor) {
  if (!tensor) return {};
  return {tensor.data, tensor.strides[-2], tensor.shape[-1] == 1 ? 1 : tensor.strides[-1], tensor.dtype};
}

// A factor is stored as lines, which are its rows or its columns. A line is made of contiguous strips.
struct Factor {
  static constexpr int64_t kStrip = prim::Matmul::kStrip;

  int64_t index_of(int64_t line, int64_t position) const {
    return line * pitch + (position >> 4) * strip_pitch + (position & (kStrip - 1));
  }
  const uint8_t* at(int64_t line, int64_t position) const {
    return data + (index_of(line, position) * bits_of(dtype) >> 3);
  }
  bool has_whole_lines() const { return strip_pitch == kStrip; }
  bool is_quantized() const { return dtype == Dtype::i8 || dtype == Dtype::i4; }
  Factor transposed() const { return {data, pitch, strip_pitch, dtype, !lines_are_columns}; }

  const uint8_t* data;
  int64_t pitch, strip_pitch;  // in elements
  Dtype dtype;
  bool lines_are_columns;
};

// Rows of activations as 16-bit integers. Each run of kRun has a power of two for its scale.
struct WholeRows {
  static constexpr int64_t kRun = 32;

  // A row has its integers, then a float for each run's scale, then one for each run's sum.
  explicit WholeRows(int64_t k = 0)
      : scales_at(k / 2), sums_at(scales_at + rounded_up(k / kRun, 16)), pitch((2 * sums_at - scales_at) | 16) {}

  uint32_t* words = nullptr;
  int64_t scales_at, sums_at, pitch;  // in words
};

// out = alpha * left * right + beta * addend, where left is m by k and right is k by n.
struct Product {
  int64_t m, k, n;
  Factor left, right;
  Grid out, addend = {};
  float alpha = 1, beta = 1;

  // A quantised right factor is (right + offsets) * scales, which have a row for each `group` of its rows.
  Grid scales = {}, offsets = {};
  int64_t group = 0;
  WholeRows whole_left = WholeRows();
};

// Each method computes one block of the output. No sum's order depends on the block.
using Method = void (*)(const Product&, const Block&);

// Blocks start at multiples of this.
inline constexpr int64_t kColumnUnit = 64;

// Copies both factors to panels, which pays for many rows.
inline constexpr int64_t kMostPanelRows = 264;
void multiply_float_panels(const Product& product, const Block& block);

// These read the right factor once, where it lies, which pays for few rows.
void multiply_by_columns(const Product& product, const Block& block);
void multiply_by_rows(const Product& product, const Block& block);
// For one row and one column, both contiguous and of one dtype.
void multiply_two_lines(const Product& product, const Block& block);

// Null if the CPU has no instruction for them.
Method bfloat16_panels();
Method bfloat16_row();  // for one contiguous row, and a right factor whose lines are whole columns
// A whole product of bfloat16, on all threads, that copies the left factor alone. The right one's lines are whole
// columns, and their length and pitch are even. False if the CPU has no instruction for it.
bool multiply_turned(const Product& product);

// For a quantised right factor whose lines are columns of whole runs. They take `whole_left`.
void multiply_whole_panels(const Product& product, const Block& block);
void multiply_whole_columns(const Product& product, const Block& block);
// Fills some rows of `whole_left`. False if they hold a NaN or an infinity.
bool make_whole(const Product& product, int64_t begin, int64_t end);

// These write floats, and fill the last vector of each row.
void expand(const Factor& factor, const Block& block, float* to, int64_t pitch);
void expand_right(const Product& product, const Block& block, float* to, int64_t pitch);

// Scales the sums, adds the addend, rounds and stores. It reads whole vectors of `sums`, and may change them.
void write_out(const Product& product, const Block& block, float* sums, int64_t pitch);

}  // namespace uncanny::cpu::matmul

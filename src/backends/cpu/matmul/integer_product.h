// One product of integers as its kernel sees it.
#pragma once

#include "backends/cpu/matmul/product.h"

namespace uncanny::cpu::matmul {

// Stored as lines, which are made of contiguous strips. Pitches count bytes.
struct IntegerFactor {
  static constexpr int64_t kStrip = prim::IntegerMatmul::kStripBytes;

  int64_t bytes_of(int64_t elements) const { return has_nibbles ? (elements + 1) >> 1 : elements; }
  int64_t offset_of(int64_t position) const {
    const int64_t byte = bytes_of(position);
    return byte / kStrip * strip_pitch + byte % kStrip;
  }
  bool has_whole_lines() const { return strip_pitch == kStrip; }

  const uint8_t* data;
  int64_t pitch, strip_pitch;
  bool lines_are_columns, has_nibbles;
};

// The left factor's rows, padded with zeros, and the sum of each run of each.
struct IntegerRows {
  static int64_t pitch_for(int64_t k) { return rounded_up(k, 64) | 64; }  // so that rows share no set of the cache

  IntegerRows from(int64_t row) const { return {data + row * pitch, sums + row * runs, pitch, run, runs}; }

  int8_t* data = nullptr;
  int32_t* sums = nullptr;
  int64_t pitch = 0, run = 0, runs = 0;
};

struct IntegerProduct {
  Product result;  // its sizes, output and addend
  IntegerRows left;
  IntegerRows left_offset;  // a row of the number that is taken off the left factor, if there is one
  IntegerFactor right;
  const int32_t* shifts;
  Grid zero_points, scales, compensation;
  const float* row_scales;
};

void take_integer_row(const int8_t* from, int64_t k, const IntegerRows& to);
void multiply_integers(const IntegerProduct& product, const Block& block);

}  // namespace uncanny::cpu::matmul

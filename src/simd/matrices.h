// Vector code on row-major matrices. Pitches are in elements. The rule of kSlackBytes holds here too.
#pragma once

#include "ascendc/isa/matrices.h"
#include "simd/kernels.h"

namespace uncanny::simd {

struct Matrix {
  Byte* data;
  size_t pitch;
};

struct MatrixCopy {
  size_t element_bytes;
  Matrix dst, src;
  size_t rows, columns;
  bool spreads = false;
  size_t left = 0, right = 0;
  uint64_t filler = 0;
};
void copy_matrix(const MatrixCopy& copy);

struct MaskedKeep {
  size_t element_bytes, mask_bits;
  bool keeps_where_zero;
  Byte* dst;
  const Byte* src;
  Matrix mask;
  size_t rows, columns;
  uint64_t filler;
};
void keep_by_mask(const MaskedKeep& keep);

void write_progression(isa::Type type, Byte* dst, uint64_t first, uint64_t step, size_t count);

// Works in float, and in the same order at every vector width.
struct MatrixFold {
  isa::Type type;
  bool along_rows;
  Byte* dst;
  Matrix src;
  size_t rows, columns;
};
void fold_matrix(const MatrixFold& fold, isa::Summary summary);
// dst has src's pitch. Along rows, their length is a multiple of 8.
void running_sum(const MatrixFold& fold);

int64_t xor_sum(const Byte* a, const Byte* b, size_t count);

struct Rescaling {
  struct Parameter {
    isa::Type type;
    const Byte* data;
    float constant;
  };
  isa::Type dst_type, src_type;
  Matrix dst, src;
  Parameter scale, offset;
  size_t rows, columns, group_rows;
};
void rescale(const Rescaling& rescaling);

// The positions of the k largest or smallest of `count` scores that are `step` elements apart, in order. Equal scores
// keep their order. The result lasts until this thread calls again.
const uint32_t* rank(isa::Type type, const Byte* scores, size_t step, size_t count, size_t k, bool largest);

}  // namespace uncanny::simd

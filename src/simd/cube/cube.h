// The vector code behind the cube unit's instructions.
//
// Only Mmad can read L0B, so its fractals are kept in the order that suits a CPU: eight lines, of which the i-th has
// the i-th 32 bits of each of the fractal's sixteen rows.
#pragma once

#include "ascendc/isa/cube.h"
#include "simd/kernels.h"

namespace uncanny::simd {

// Reads exactly the rows.
struct StripCopy {
  Byte* dst;
  size_t dst_pitch, strip_pitch;
  const Byte* src;
  size_t src_pitch;
  size_t rows, bytes;
};
void copy_to_strips(const StripCopy& copy);

// As isa::LoadFractals.
struct FractalCopy {
  Byte* dst;
  size_t dst_pitch, dst_fractal_pitch;
  const Byte* src;
  size_t src_pitch;
  size_t repeats;
  uint32_t transposed_bits;
  bool to_l0b;
};
void copy_fractals(const FractalCopy& copy);

void fill_pattern(Byte* dst, uint32_t pattern, size_t blocks);

// Enough for every instruction of a chip whose L0A and L0B have 64 KiB.
inline constexpr size_t kCubeWorkspaceBytes = 640 << 10;

// Sums of 32 bits, in strips of 16 columns. Rows and columns are computed up to a multiple of 16 at most.
struct Product {
  isa::Type a_type, b_type;
  isa::Hf32 hf32;
  size_t m, k, n;
  Byte* c;
  size_t c_strip_pitch;
  const Byte* initial;  // null for zeros
  size_t initial_row_pitch, initial_strip_pitch;
  const Byte* a;
  size_t a_down_pitch, a_across_pitch;  // from fractal to fractal
  const Byte* b;
  Byte* workspace;
};
void multiply(const Product& product);

// As isa::Fixpipe. Writes exactly the columns.
struct Drain {
  isa::Type dst_type, src_type;
  Byte* dst;
  size_t dst_pitch, dst_strip_pitch, dst_strip_columns;
  const Byte* src;
  size_t src_strip_pitch;
  size_t rows, columns;
  const float* scales;  // for each column, or null
  const float* offsets;
  bool relu;
  bool saturates;
};
// False for a pair of types that no chip converts.
bool can_drain(isa::Type to, isa::Type from);
void drain(const Drain& job);

}  // namespace uncanny::simd

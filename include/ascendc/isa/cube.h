// The cube unit's instructions, and the moves that feed and drain it.
//
// A fractal is 16 rows of one block each. L0A holds a matrix's fractals row by row; L0B holds those of its transpose
// column by column. L0C holds strips of 16 columns, each stored row by row.
#pragma once

#include "ascendc/isa/move.h"

namespace uncanny::isa {

inline constexpr uint32_t kFractalRows = 16;
inline constexpr uint32_t kFractalBytes = kFractalRows * kBlockBytes;

constexpr uint32_t fractals_for(uint32_t rows) { return (rows + kFractalRows - 1) / kFractalRows; }

// Cuts rows into strips of one block, and fills the last with zeros. Each side's pitch is from row to row.
struct MoveStrips {
  Move::Side dst, src;
  uint32_t strip_pitch;
  uint32_t rows;
  uint32_t row_bytes;
};

// Each repeat copies a fractal, or transposes a square of one or more. Each side's pitch is from repeat to repeat.
struct LoadFractals {
  Move::Side dst, src;
  uint32_t repeats;
  uint32_t transposed_bits = 0;  // the size of an element, or 0 for a plain copy
  uint32_t dst_fractal_pitch = kFractalBytes;

  constexpr uint32_t fractals() const {
    if (transposed_bits == 0 || transposed_bits == 16) return 1;
    return transposed_bits == 4 ? 4 : 2;
  }
};

// Loads part of a feature map's im2col matrix. The map is in L1 as planes of one block of channels; a last, narrower
// plane holds any channels that remain. The matrix has a row for each position of the filter, and its columns run over
// planes, the filter's rows and columns, and channels.
struct LoadPatches {
  struct Axis {
    uint32_t filter, stride, dilation;
  };

  Memory memory;
  Local dst, src;
  uint32_t element_bits;
  FeatureMap map;
  uint32_t channels;
  Axis down, across;
  uint32_t padding;   // a pattern of 32 bits
  uint32_t boundary;  // if not 0, addresses in L1 wrap around there
  uint32_t first_row, rows, first_column, columns;
  bool transposes;
  uint32_t dst_row_pitch, dst_column_pitch;  // bytes between fractals that are neighbours in the untransposed matrix
};

// Fills bursts of L1, L0A or L0B with a pattern.
struct FillBursts {
  Move::Side dst;
  uint32_t bursts;
  uint32_t burst_bytes;
  uint32_t pattern;
};

// Copies halves from L1 to the bias table as floats.
struct WidenBias {
  Move::Side dst, src;
  uint32_t bursts;
  uint32_t count;  // in each burst
};

struct Mmad {
  enum class Start : uint8_t { zero, bias_table, l0c };

  Type dst_type, a_type, b_type;
  Start start;
  Local dst, a, b, initial;
  uint32_t m, k, n;       // with m of 1, A is a plain vector
  bool pairs_k_fractals;  // each row of A's fractals has an even number, as transposing floats leaves it
  Hf32 hf32;
  uint8_t unit_flag;
};

// Drains L0C: a ReLU, then a scale, a conversion and an offset.
struct Fixpipe {
  // A word holds a scale in the high 19 of its low 32 bits, and a signed offset in bits 37 to 45.
  enum class Scaling : uint8_t {
    none,
    word,          // `scale` is one word
    column_words,  // or the address in the fixpipe buffer of one for each column,
    strip_words,   // or in UB of 16 that each strip uses,
    strip_halves,  // or of 16 halves
  };

  Type dst_type, src_type;
  Move::Side dst;  // the pitch is from row to row
  uint64_t dst_strip_pitch;
  uint32_t dst_strip_columns;  // 8, 16 or 32; 0 for whole rows
  Local src;
  uint32_t src_strip_pitch;
  uint32_t rows, columns;
  Scaling scaling;
  uint64_t scale;
  bool relu;
  uint8_t unit_flag;
  Atomic atomic = Atomic::none;
  Type atomic_type = {};
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_core_move_strips(const uncanny::isa::MoveStrips* move);
UNCANNY_INSTRUCTION void uncanny_aic_load_fractals(const uncanny::isa::LoadFractals* load);
UNCANNY_INSTRUCTION void uncanny_aic_load_patches(const uncanny::isa::LoadPatches* load);
UNCANNY_INSTRUCTION void uncanny_aic_fill(const uncanny::isa::FillBursts* fill);
UNCANNY_INSTRUCTION void uncanny_core_widen_bias(const uncanny::isa::WidenBias* widen);
UNCANNY_INSTRUCTION void uncanny_aic_mmad(const uncanny::isa::Mmad* mmad);
UNCANNY_INSTRUCTION void uncanny_aic_fixpipe(const uncanny::isa::Fixpipe* fixpipe);
}

// Vector instructions on whole matrices in UB. Each stands for the many short ones that a high-level call takes on the
// device. They leave the mask register reset.
#pragma once

#include "ascendc/isa/proposal.h"

namespace uncanny::isa {

// The high-level call behind an instruction. Its temporary space is there for observers, and is not touched.
struct Caller {
  const char* name;
  Local scratch;
};

// Row-major. The pitch is in elements, from one row's start to the next.
struct Pitched {
  Local at;
  uint32_t pitch;
};

// Each row of dst is `left` fillers, `columns` elements of src from `first_column` on, and `right` fillers.
struct CopyMatrix {
  Caller caller;
  uint32_t element_bytes;
  Local dst;
  Pitched src;
  uint32_t rows, columns;
  bool spreads = false;  // all the columns of a row are copies of its first
  uint32_t first_column = 0;
  uint32_t left = 0, right = 0;
  uint64_t filler = 0;
};

// Copies a tensor of [batches, heads, rows, columns] from one arrangement to another.
struct RegroupHeads {
  enum class Order : uint8_t {
    heads_apart,   // [batches, heads] matrices of rows x columns
    rows_apart,    // [batches, rows] matrices of heads x columns
    heads_joined,  // [batches] matrices of rows x (heads * columns)
  };
  struct Side {
    Local at;
    Order order;
    bool is_fractal;  // its matrices are NZ, padded to 16 both ways
  };
  Caller caller;
  uint32_t element_bytes;
  Side dst, src;
  uint32_t batches, heads, rows, columns;
};

// Moves 16-bit elements between NCDHW, whose planes start on blocks, and a form with sixteen channels in each block.
struct BlockChannels {
  Caller caller;
  bool to_blocks;
  bool is_fractal;  // FRACTAL_Z_3D, not NDC1HWC0
  Local dst, src;
  uint32_t batches, channels, depth, height, width;
};

// dst[i] = first + i * step
struct Progression {
  Caller caller;
  Type type;
  Local dst;
  uint64_t first, step;
  uint32_t count;
};

// Keeps the elements of src that the mask picks, and puts the filler in place of the others.
struct KeepByMask {
  Caller caller;
  uint32_t element_bytes;
  uint32_t mask_bits;  // 1, 8, 16 or 32
  bool keeps_where_zero;
  Local dst, src;
  Pitched mask;
  uint32_t rows, columns;
  uint64_t filler;
};

enum class Summary : uint8_t { sum, mean, product, max, min, any, all };

// One result for each row, or for each column.
struct FoldMatrix {
  Caller caller;
  Type type;
  Summary summary;
  bool along_rows;
  Local dst;
  Pitched src;
  uint32_t rows, columns;
};

// Cumulative sums. Rows are whole blocks.
struct RunningSum {
  Caller caller;
  Type type;
  bool along_rows;
  Local dst, src;
  uint32_t rows, columns;
};

// The sum of a ^ b over int16 elements, saturated.
struct XorSum {
  Caller caller;
  Local dst, a, b;
  uint32_t count;
};

// The types give the formula. To int8: src * scale + offset, in half. From int32: src * scale. From int8 or int4:
// (src + offset) * scale.
struct Rescale {
  struct Parameter {
    Type type;  // `other` for the constant. The low word of a uint64 is a float.
    Local at;
    float constant;
  };
  Caller caller;
  Type dst_type, src_type;
  Pitched dst, src;
  Parameter scale, offset;
  uint32_t rows, columns;
  uint32_t group_rows;  // share a row of parameters, one for each column; with 0, each row has a single parameter
};

// The 32-bit word of a proposal that holds its index: the label of floats, or x1 and y1 of halves.
constexpr uint32_t proposal_index_word(uint32_t element_bytes) { return element_bytes == 4 ? 5 : 0; }

// Sorts each of `lists` lists, from scores to records or from proposals to proposals.
struct SortLists {
  Caller caller;
  Type type;
  bool of_proposals;
  Local dst, src, indices;
  uint32_t lists, length;
};

// The k largest or smallest elements of each row, in order.
struct RankRows {
  Caller caller;
  Type type;
  bool largest;
  bool has_indices;   // or else an element's index is its column
  bool has_finished;  // a byte for each row; where it is set, every index is `columns`
  Pitched dst, dst_indices, src, indices;
  Local finished;
  uint32_t rows, columns, k;
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_aiv_copy_matrix(const uncanny::isa::CopyMatrix* copy);
UNCANNY_INSTRUCTION void uncanny_aiv_regroup_heads(const uncanny::isa::RegroupHeads* regroup);
UNCANNY_INSTRUCTION void uncanny_aiv_block_channels(const uncanny::isa::BlockChannels* move);
UNCANNY_INSTRUCTION void uncanny_aiv_progression(const uncanny::isa::Progression* progression);
UNCANNY_INSTRUCTION void uncanny_aiv_keep_by_mask(const uncanny::isa::KeepByMask* keep);
UNCANNY_INSTRUCTION void uncanny_aiv_fold_matrix(const uncanny::isa::FoldMatrix* fold);
UNCANNY_INSTRUCTION void uncanny_aiv_running_sum(const uncanny::isa::RunningSum* sum);
UNCANNY_INSTRUCTION void uncanny_aiv_xor_sum(const uncanny::isa::XorSum* sum);
UNCANNY_INSTRUCTION void uncanny_aiv_rescale(const uncanny::isa::Rescale* rescale);
UNCANNY_INSTRUCTION void uncanny_aiv_sort_lists(const uncanny::isa::SortLists* sort);
UNCANNY_INSTRUCTION void uncanny_aiv_rank_rows(const uncanny::isa::RankRows* rank);
}

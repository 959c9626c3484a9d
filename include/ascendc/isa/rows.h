// Instructions that work on whole rows in UB. The device makes each from dozens of vector instructions. Like those
// sequences they leave the mask register reset, and they may use the start of `scratch`.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

// The NZ layout cuts rows into runs of this many elements, and keeps the same run of every row together.
inline constexpr uint32_t kRunElements = 16;

// The shape of each matrix in an instruction. Padding is neither read nor written.
struct Tile {
  Type type;
  bool nz;
  uint32_t rows, length;
  uint32_t padded_rows, padded_length;
};

// An operand with a type of its own, which an instruction may go without.
struct Numbers {
  Local at = {};
  Type type = Type::other;
  bool spread = false;  // each number fills a block

  constexpr bool is_present() const { return type != Type::other; }
};

// With a prior max and sum the row continues an earlier one: `max` and `sum` cover both, `own_max` covers this part
// alone, and `rescale` is the factor that brings the earlier part's results up to date.
struct Softmax {
  enum class Form : uint8_t {
    exponentials,   // exp(src - max)
    probabilities,  // exp(src - max) / sum
    logarithms,     // scale * (src - max - ln(sum))
    given,          // exp(src - prior_max) / prior_sum
    shifted,        // exponentials of src + scale * (the mean of its piece - mean); `mean` runs over `step` parts
    gradient,       // (gradient - sum) * src, where sum is that of gradient * src
    gradient_sum,   // that sum alone
  };
  static constexpr uint32_t kPieces = 8;  // of a row, in the shifted form

  const char* name;
  Form form;
  Tile tile;
  Local scratch, dst, src;
  Local gradient = {};
  Numbers max = {}, sum = {}, mean = {}, rescale = {}, own_max = {};
  Numbers prior_max = {}, prior_sum = {}, prior_mean = {};
  float scale = 0;
  uint32_t step = 0;
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_aiv_softmax(const uncanny::isa::Softmax* softmax);
}

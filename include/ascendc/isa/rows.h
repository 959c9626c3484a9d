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

// An operand that an instruction may go without, in float or in the data's type.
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

// Forwards, dst = (src - mean) * rstd * gamma + beta, where rstd = 1 / sqrt(variance + epsilon).
struct Norm {
  enum class Form : uint8_t {
    layer,             // statistics of each row, and weights for each column
    rms,               // the same, with a mean of 0
    given,             // the same, with the mean and the variance as sources
    residual,          // the same, of alpha * src + other
    group,             // statistics of each `group_rows` rows, and weights for each of `channels` rows in turn
    batch,             // statistics of each column, and weights for each row
    gradient,          // of `given`, where `other` is the result's; `normalized` gets (src - mean) * rstd
    weight_gradients,  // gamma and beta get the sum down each column of other * src, and of other
  };

  const char* name;
  Form form;
  Tile tile;
  Local scratch, dst, src;
  float epsilon;
  Numbers gamma = {}, beta = {};
  Numbers mean = {}, variance = {}, rstd = {};
  Local other = {}, normalized = {};
  float alpha = 0;
  uint32_t group_rows = 1, channels = 1;
};

// Joins sets of samples, each with a mean and a sum of squared deviations in float, into one mean and one variance.
// Without `counts`, the first `head_sets` have `head_count` samples each, and the others `tail_count`.
struct JoinMoments {
  Local scratch, mean, variance, means, squares;
  Numbers counts;
  uint32_t sets, head_sets, head_count, tail_count;
  float scale;  // from the joint sum of squares to the variance
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_aiv_softmax(const uncanny::isa::Softmax* softmax);
UNCANNY_INSTRUCTION void uncanny_aiv_norm(const uncanny::isa::Norm* norm);
UNCANNY_INSTRUCTION void uncanny_aiv_join_moments(const uncanny::isa::JoinMoments* join);
}

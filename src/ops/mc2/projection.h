// The product in a tensor-parallel operator, which is made for some of the rows at a time.
#pragma once

#include "ops/mc2/exchanges.h"

namespace uncanny::ops {

// With `scales` both factors are INT8, and with `weight_scales` the weight alone is quantised.
struct Projection {
  // A matrix, and a line with the scale of each row.
  struct Input {
    Input rows(int64_t first, int64_t count) const {
      return {x.sliced(0, first, count), scales ? scales.sliced(0, first, count) : scales};
    }

    Tensor x, scales = {};
  };

  Input checked_input(Plan& plan, const Tensor& x, const Optional& row_scales = {}) const;
  // INT32 holds eight INT4, along the contiguous dimension.
  int64_t columns() const { return weight.shape[1] * (weight.dtype == Dtype::i32 && weight.strides[1] == 1 ? 8 : 1); }
  void apply(Plan& plan, const Input& input, const Tensor& out) const;

  Tensor weight, bias = {};
  Tensor scales = {};
  Tensor weight_scales = {}, weight_offsets = {};
  int64_t weight_group = 0;
};

// Each part of a product reads the whole weight, so one with fewer rows costs more than the overlap gains.
constexpr int64_t kLeastRowsToOverlap = 256;

// Calls `visit(first, count, timing)` for each part of the rows. The last part's timing waits for all.
template <typename Visit>
void in_parts(int64_t rows, const Visit& visit) {
  constexpr int64_t kMostParts = 4;
  const int64_t parts = std::clamp<int64_t>(rows / kLeastRowsToOverlap, 1, kMostParts);
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t first = rows * part / parts;
    visit(first, rows * (part + 1) / parts - first, part + 1 < parts ? Timing::in_background : Timing::at_once);
  }
}

// For the arguments that have one allowed value.
void require_usual_options(Text reduce_op, int64_t comm_turn, int64_t stream_mode);

}  // namespace uncanny::ops

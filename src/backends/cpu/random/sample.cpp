// Chooses by walking down a tree of sums. Unlike running sums, it is built in vectors, and a leaf is cheap to take out.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/random/sample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>
#include <cmath>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "primitives/random.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Node i is the sum of nodes 2 i and 2 i + 1. A leaf that has been taken out is -0.
class SumTree {
 public:
  explicit SumTree(size_t columns)
      : columns_(columns),
        leaves_(std::bit_ceil(std::max(columns, kLanes))),
        scratch_(2 * leaves_ * sizeof(double)),
        nodes_(scratch_.as<double>()) {
    std::fill(nodes_ + leaves_ + columns, nodes_ + 2 * leaves_, 0.0);
  }

  void build(const Tensor& weights, int64_t row) {
    const int64_t size = bytes_of(weights.dtype);
    double* const leaves = nodes_ + leaves_;
    load_run(leaves, weights.data + row * weights.strides[0] * size, weights.dtype, weights.strides[1] * size,
             weights.shape[1]);
    auto are_valid = hn::FirstN(D(), kLanes);
    for (size_t i = 0; i < columns_; i += kLanes) {
      const auto weight = hn::Load(D(), leaves + i);
      are_valid = hn::And(are_valid, hn::Ge(weight, hn::Zero(D())));
      hn::Store(hn::Abs(weight), D(), leaves + i);
    }
    if (!hn::AllTrue(D(), are_valid)) fault("row {} of {} has a weight that is negative or NaN", row, weights.name);
    for (size_t i = leaves_ - kLanes; i != 0; i -= kLanes) {
      const auto low = hn::Load(D(), nodes_ + 2 * i), high = hn::Load(D(), nodes_ + 2 * i + kLanes);
      hn::Store(hn::Add(hn::ConcatEven(D(), high, low), hn::ConcatOdd(D(), high, low)), D(), nodes_ + i);
    }
    for (size_t i = kLanes - 1; i != 0; --i) nodes_[i] = nodes_[2 * i] + nodes_[2 * i + 1];
    if (total() == 0 || std::isinf(total())) fault("the weights in row {} of {} sum to {}", row, weights.name, total());
  }

  double total() const { return nodes_[1]; }

  // However the sums were rounded, it never enters a node that weighs nothing. No branch depends on the draw.
  HWY_INLINE size_t column_at(double fraction) const {
    const hn::CappedTag<double, 1> d;
    auto rest = hn::Set(d, fraction * total());
    size_t node = 1;
    while (node < leaves_) {
      const auto left = hn::LoadU(d, nodes_ + 2 * node), right = hn::LoadU(d, nodes_ + 2 * node + 1);
      const auto goes_right = hn::And(hn::Ge(rest, left), hn::Gt(right, hn::Zero(d)));
      rest = hn::Sub(rest, hn::IfThenElseZero(goes_right, left));
      node = 2 * node + hn::BitsFromMask(d, goes_right);
    }
    return node - leaves_;
  }

  // Sums are made afresh, since a subtraction would leave its rounding errors behind.
  HWY_INLINE void take_out(size_t column) {
    double sum = -0.0;
    for (size_t node = leaves_ + column; node != 1; node /= 2) {
      nodes_[node] = sum;
      sum += nodes_[node ^ 1];
    }
    nodes_[1] = sum;
  }

  bool is_taken_out(size_t column) const { return std::signbit(nodes_[leaves_ + column]); }

 private:
  using D = hn::ScalableTag<double>;
  static constexpr size_t kLanes = hn::MaxLanes(D());

  size_t columns_, leaves_;
  Scratch scratch_;
  double* nodes_;
};

void choose_distinct(SumTree& tree, const double* draws, size_t count, uint64_t* chosen) {
  size_t i = 0;
  for (; i < count && tree.total() != 0; ++i) tree.take_out(chosen[i] = tree.column_at(draws[i]));
  for (size_t column = 0; i < count; ++column) {
    if (!tree.is_taken_out(column)) chosen[i++] = column;
  }
}

void sample_rows(const prim::Sample& sample, Operands inputs, Operands outputs) {
  const Tensor& weights = inputs[0];
  const int64_t columns = weights.shape[1], count = outputs[0].shape[1];
  parallel_for(weights.shape[0], 16 * columns + 1024 * count, [&](int64_t begin, int64_t end) HWY_ATTR {
    SumTree tree(columns);
    for (int64_t row = begin; row < end; ++row) {
      const double* draws = inputs[1].as<double>() + row * count;
      uint64_t* chosen = outputs[0].as<uint64_t>() + row * count;
      tree.build(weights, row);
      if (sample.replaces) {
        for (int64_t i = 0; i < count; ++i) chosen[i] = tree.column_at(draws[i]);
      } else {
        choose_distinct(tree, draws, count, chosen);
      }
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT(sample_rows);

void run(const prim::Sample& sample, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH(sample_rows)(sample, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Sample);

}  // namespace uncanny::cpu
#endif

// The negative log likelihood and its gradient. They touch one scattered element for each target, so there is nothing
// for vectors to do.
#include <hwy/base.h>

#include "backends/cpu/folds/lines.h"
#include "backends/cpu/kernel.h"
#include "primitives/class_losses.h"

namespace uncanny::cpu {
namespace {

constexpr int64_t kPiece = 2048;  // targets whose sums are kept together, whatever the number of threads
constexpr int64_t kCost = 64;     // of a target

float read(const uint8_t* element, Dtype dtype) {
  if (dtype == Dtype::f32) return *reinterpret_cast<const float*>(element);
  return dtype == Dtype::f16 ? hwy::F32FromF16Mem(element) : hwy::F32FromBF16Mem(element);
}

void write(uint8_t* element, Dtype dtype, float value) {
  if (dtype == Dtype::f32) *reinterpret_cast<float*>(element) = value;
  if (dtype == Dtype::f16) *reinterpret_cast<hwy::float16_t*>(element) = hwy::F16FromF32(value);
  if (dtype == Dtype::bf16) *reinterpret_cast<hwy::bfloat16_t*>(element) = hwy::BF16FromF32(value);
}

struct Choice {
  uint8_t* element;  // null if the target is ignored
  float weight;
};

class Classes {
 public:
  Classes(const Tensor& table, const Tensor& weight, int64_t ignored)
      : count_(table.shape[-1]),
        step_(table.strides[-1] * bytes_of(table.dtype)),
        weights_(weight ? weight.data : nullptr),
        weight_step_(weight ? weight.strides[0] * bytes_of(weight.dtype) : 0),
        ignored_(ignored),
        weight_dtype_(weight.dtype) {}

  Choice choose(uint8_t* row, const uint8_t* target) const {
    const int64_t chosen = *reinterpret_cast<const int64_t*>(target);
    if (chosen == ignored_) return {nullptr, 0};
    if (chosen < 0 || chosen >= count_) fault("the target {} is out of range for {} classes", chosen, count_);
    return {row + chosen * step_, weights_ != nullptr ? read(weights_ + chosen * weight_step_, weight_dtype_) : 1};
  }

 private:
  int64_t count_, step_;
  const uint8_t* weights_;
  int64_t weight_step_, ignored_;
  Dtype weight_dtype_;
};

void run(const prim::NllLoss& loss, Operands inputs, Operands outputs) {
  struct Sums {
    double loss = 0, weight = 0;
  };
  const Tensor &x = inputs[0], &targets = inputs[1], &out = outputs[0], &total_weight = outputs[1];
  const bool reduces = loss.reduction != prim::Reduction::none;
  const Tensor none;
  const Classes classes(x, inputs[2], loss.ignored);
  const Walk<3> walk({&targets, &x, reduces ? &none : &out}, targets.rank());
  const int64_t count = targets.count(), pieces = count == 0 ? 0 : parts_of(count, kPiece);
  const Scratch partials(pieces * sizeof(Sums));
  parallel_for(pieces, kPiece * kCost, [&, x_dtype = x.dtype, out_dtype = out.dtype](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      Sums sums;
      walk.for_each(piece * kPiece, std::min(count, (piece + 1) * kPiece), [&](const auto& at) {
        const auto [element, weight] = classes.choose(at[1], at[0]);
        const float term = element != nullptr ? -weight * read(element, x_dtype) : 0;
        if (!reduces) return write(at[2], out_dtype, term);
        sums.loss += term;
        sums.weight += weight;
      });
      partials.as<Sums>()[piece] = sums;
    }
  });
  Sums total;
  for (const Sums& sums : std::span(partials.as<Sums>(), pieces)) {
    total.loss += sums.loss;
    total.weight += sums.weight;
  }
  if (loss.reduction == prim::Reduction::mean) total.loss /= total.weight;
  if (reduces) write(out.data, out.dtype, static_cast<float>(total.loss));
  write(total_weight.data, total_weight.dtype, static_cast<float>(total.weight));
}

void run(const prim::NllLossGradient& loss, Operands inputs, Operands outputs) {
  const Tensor &gradient = inputs[0], &targets = inputs[1], &out = outputs[0];
  const float divisor = inputs[3] ? read(inputs[3].data, inputs[3].dtype) : 1;
  const Classes classes(out, inputs[2], loss.ignored);
  const Walk<3> walk({&targets, &out, &gradient}, targets.rank());
  parallel_for(walk.count(), kCost, [&, dtype = gradient.dtype, out_dtype = out.dtype](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const auto& at) {
      const auto [element, weight] = classes.choose(at[1], at[0]);
      if (element != nullptr) write(element, out_dtype, -weight * read(at[2], dtype) / divisor);
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(NllLoss);
UNCANNY_IMPLEMENT(NllLossGradient);

}  // namespace uncanny::cpu

#include "primitives/ctc.h"

#include <vector>

#include "ops/contiguous_rows.h"

namespace uncanny::ops {
namespace {

// The operands that the loss and its gradient share, as the primitives take them.
struct Sequences {
  Sequences(Plan& plan, const Tensor& log_probs, const Tensor& targets, Ints input_lengths, Ints target_lengths,
            int64_t blank)
      : plan(plan), model(log_probs), dtype(log_probs.dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32) {
    require_dtype(log_probs, kReals);
    require_dtype(targets, kIntegers | kReals | kBool);
    require_rank(log_probs, 2, 3);
    require_rank(targets, 1, 2);
    logarithms = input(by_batches(log_probs));
    const int64_t batches = logarithms.shape[0], steps = logarithms.shape[1], classes = logarithms.shape[2];
    require(classes <= INT32_MAX, "logProbs has {} classes; the limit is {}", classes, INT32_MAX);
    require(blank >= 0 && blank < classes, "blank is {}, which is not one of {} classes", blank, classes);
    require(std::ssize(input_lengths) == batches && std::ssize(target_lengths) == batches,
            "inputLengths and targetLengths have {} and {} lengths for {} batches", input_lengths.size(),
            target_lengths.size(), batches);
    const bool is_padded = targets.rank() == 2;
    if (is_padded) require_shape(targets, targets.shape.with(0, batches));
    std::vector<int64_t> triples;
    for (int64_t batch = 0, first = 0; batch < batches; ++batch) {
      const int64_t count = target_lengths[batch], room = is_padded ? targets.shape[1] : targets.shape[0] - first;
      require(input_lengths[batch] >= 0 && input_lengths[batch] <= steps, "inputLengths holds {}; it must be 0 to {}",
              input_lengths[batch], steps);
      require(count >= 0 && count <= room, "targetLengths holds {}, where targets has {} labels", count, room);
      triples.insert(triples.end(), {input_lengths[batch], first, count});
      first += is_padded ? room : count;
      states = std::max(states, 2 * count + 1);
    }
    labels = plan.reshaped(plan.contiguous(targets, Dtype::i64), {targets.count()});
    extents = plan.constant(triples).restrided({batches, 3}, {3, 1});
  }

  static Tensor by_batches(const Tensor& steps) {
    return steps.rank() == 2 ? steps.unsqueezed(0) : steps.transposed(0, 1);
  }

  // Each of these two checks its tensor.
  Tensor numbers(const Tensor& tensor) const {
    require_same_dtype(tensor, model);
    const Tensor view = tensor.rank() == 0 ? tensor.unsqueezed(0) : tensor;
    require_shape(view, logarithms.shape.first(1));
    return view;
  }
  Tensor alphas(const Tensor& tensor) const {
    require_same_dtype(tensor, model);
    require_rank(tensor, 3, 3);
    require_shape(tensor, logarithms.shape.with(2, std::max(states, tensor.shape[2])));
    return tensor;
  }

  Tensor input(const Tensor& tensor) const { return with_contiguous_rows(plan, plan.cast(tensor, dtype)); }
  Tensor output(const Tensor& tensor) const {
    return tensor.dtype == dtype ? output_with_contiguous_rows(plan, tensor) : plan.contiguous_output(tensor, dtype);
  }

  Plan& plan;
  const Tensor& model;
  Dtype dtype;
  Tensor logarithms, labels, extents;
  int64_t states = 1;
};

}  // namespace

// As PyTorch's inner function, it keeps an infinite loss, by which the gradient knows what to zero.
ACLNN(CtcLoss, ctc_loss)(Plan& plan, const Tensor& log_probs, const Tensor& targets, Ints input_lengths,
                         Ints target_lengths, int64_t blank, bool /*zero_infinity*/, const Out& neg_log_likelihood_out,
                         const Out& log_alpha_out) {
  const Sequences s(plan, log_probs, targets, input_lengths, target_lengths, blank);
  plan.add(prim::CtcLoss{blank}, {s.logarithms, s.labels, s.extents},
           {s.output(s.numbers(neg_log_likelihood_out)), s.output(s.alphas(log_alpha_out))});
}

ACLNN(CtcLossBackward, ctc_loss_backward)
(Plan& plan, const Tensor& grad_out, const Tensor& log_probs, const Tensor& targets, Ints input_lengths,
 Ints target_lengths, const Tensor& neg_log_likelihood, const Tensor& log_alpha, int64_t blank, bool zero_infinity,
 const Out& out) {
  const Sequences s(plan, log_probs, targets, input_lengths, target_lengths, blank);
  require_same_dtype(out, log_probs);
  require_shape(out, log_probs.shape);
  Tensor loss = s.input(s.numbers(neg_log_likelihood)), alphas = s.alphas(log_alpha);
  // Short floats keep too few digits of these logarithms, so they are found again.
  if (log_probs.dtype != s.dtype) {
    alphas = plan.temporary(alphas.shape, s.dtype);
    plan.add(prim::CtcLoss{blank}, {s.logarithms, s.labels, s.extents}, {loss, alphas});
  }
  plan.add(prim::CtcGradient{blank, zero_infinity},
           {s.logarithms, s.labels, s.extents, loss, s.input(alphas), s.input(s.numbers(grad_out))},
           {s.output(Sequences::by_batches(out))});
}

}  // namespace uncanny::ops

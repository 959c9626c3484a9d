// Manifold-constrained hyper-connections: a token has a few residual streams, x [..., streams, width]. Before a layer
// they are mixed into its input, and after it they are mixed with one another and with its output.
#include "ops/declared/math/reduce.h"
#include "ops/declared/matmul/matmul.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/reduction.h"
#include "ops/transformer/views.h"
#include "primitives/row_products.h"
#include "primitives/sinkhorn.h"

namespace uncanny::ops {
namespace {

// Checks tensors that have x's leading dimensions, and views those as one.
class Streams {
 public:
  Streams(Plan& plan, const Tensor& x, Dtypes allowed = kFloats) : plan_(plan) {
    require_dtype(x, allowed);
    require_rank(x, 3, 4);
    leading_ = x.shape.first(x.rank() - 2);
    tokens = leading_.product();
    count = x.shape[-2];
    width = x.shape[-1];
  }

  Tensor input(const Optional& tensor, const Dims& each, Dtype dtype = Dtype::f32) const {
    require_dtype(tensor, {dtype});
    require_shape(tensor, leading_ + each);
    return input_as(plan_, tensor, Dims{tokens} + each);
  }

  // A temporary stands in for one that is absent.
  Tensor output(const OptionalOut& tensor, const Dims& each, Dtype dtype = Dtype::f32) const {
    require_dtype(tensor, {dtype});
    require_shape(tensor, leading_ + each);
    return tensor ? output_as(plan_, tensor, Dims{tokens} + each) : plan_.temporary(Dims{tokens} + each, dtype);
  }

  int64_t tokens, count, width;

 private:
  Plan& plan_;
  Dims leading_;
};

void require_floats(const Optional& tensor, const Dims& shape) {
  require_dtype(tensor, {Dtype::f32});
  require_shape(tensor, shape);
}

void mix(Plan& plan, const Tensor& weights, const Tensor& rows, const Tensor& out, const Tensor& more_weights = {},
         const Tensor& more_rows = {}) {
  plan.add(prim::MixRows{}, {weights, rows, more_weights, more_rows}, {out});
}

void multiply(Plan& plan, const Tensor& left, const Tensor& right, const Tensor& out) {
  Matmul(plan, left, right, out, 1);
}

// The columns of a token's mixing weights: for the layer's input, for its output, and among the streams.
struct Weights {
  Weights(const Streams& streams, const Tensor& phi, const Tensor& alpha, const Optional& gamma)
      : groups(alpha.count()), streams_(streams.count) {
    require(groups == 2 || groups == 3, "alpha has the shape {}; it must be [2] or [3]", alpha.shape);
    count = groups == 3 ? streams_ * (2 + streams_) : 2 * streams_;
    require_floats(alpha, {groups});
    require_floats(phi, {count, streams_ * streams.width});
    require_floats(gamma, {streams_, streams.width});
  }

  Tensor part(const Tensor& all, int group) const {
    return all.sliced(-1, group * streams_, group == 2 ? streams_ * streams_ : streams_);
  }

  // Gives each column its group's element of alpha.
  Tensor spread(Plan& plan, const Tensor& alpha) const {
    const Tensor all = plan.temporary({count}, Dtype::f32);
    for (int group = 0; group < groups; ++group) plan.copy(alpha.selected(0, group), part(all, group));
    return all;
  }

  int64_t groups, count;

 private:
  int64_t streams_;
};

// The operands of Sinkhorn's steps. Clients' flat buffers have rows of 8, of which this uses the front.
class Balancing {
 public:
  Balancing(Plan& plan, const Tensor& x) : streams(plan, x, {Dtype::f32}), n(streams.count), plan_(plan) {
    require(streams.width == n && n >= 1 && n <= kRow, "{} has the shape {}; it must end in squares of 1 to {} rows",
            x.name, x.shape, kRow);
    matrices = plan.temporary({n, n, streams.tokens}, Dtype::f32);
    plan.copy(streams.input(x, {n, n}).moved(0, 2), matrices);
  }

  void deliver(const Tensor& out) const { plan_.copy(matrices, streams.output(out, {n, n}).moved(0, 2)); }

  int64_t steps_in(const Tensor& sums) const {
    return sums.rank() > 1 ? sums.shape[0] : sums.count() / std::max<int64_t>(kRow * streams.tokens, 1);
  }

  // `dense` is contiguous, and a step has `each` elements for each matrix.
  Tensor record(const Optional& dense, int64_t steps, const Dims& each) const {
    const Dims shape = Dims{steps} + each + Dims{streams.tokens};
    require_dtype(dense, {Dtype::f32});
    require_count(dense, dense.rank() > 1 ? shape : shape.with(1, kRow));
    return dense.restrided(shape, dense_strides(shape));
  }

  Streams streams;
  int64_t n;
  Tensor matrices;

 private:
  static constexpr int64_t kRow = prim::Sinkhorn::kMostRows;

  Plan& plan_;
};

}  // namespace

// With two elements in alpha there are no weights among the streams, and hRes is zeros of any shape.
ACLNN(MhcPreV2, mhc_pre_v2)
(Plan& plan, const Tensor& x, const Tensor& phi, const Tensor& alpha, const Tensor& bias,
 const Optional& gamma_optional, double norm_eps, double hc_eps, int64_t inner_precise, const Out& h_in,
 const Out& h_post, const OptionalOut& h_res, const OptionalOut& inv_rms_optional, const OptionalOut& h_mix_optional,
 const OptionalOut& h_pre_optional) {
  require(inner_precise == 0 || inner_precise == 1, "innerPrecise is {}; it must be 0 or 1", inner_precise);
  const Streams streams(plan, x);
  const Weights weights(streams, phi, alpha, gamma_optional);
  const int64_t n = streams.count, columns = n * streams.width;
  require(columns != 0, "x has the shape {}; a token must not be empty", x.shape);
  require_floats(bias, {weights.count});
  const Tensor rows = streams.input(x, {n, streams.width}, x.dtype),
               flat = plan.reshaped(rows, {streams.tokens, columns});

  Tensor factors[] = {flat, phi};
  if (gamma_optional) {
    Tensor& smaller = factors[streams.tokens < weights.count ? 0 : 1];
    smaller = (Expression(plan, smaller) * Expression(plan, plan.reshaped(gamma_optional, {columns}))).tensor();
  }
  const Tensor mixed = streams.output(h_mix_optional, {weights.count}), inv_rms = streams.output(inv_rms_optional, {});
  multiply(plan, factors[0], factors[1].transposed(0, 1), mixed);
  const Tensor means = plan.temporary(inv_rms.shape, Dtype::f32);
  reduce_axes(plan, {.kind = prim::Reduce::Kind::sum, .divisor = columns, .of_magnitudes = true, .power = 2}, flat,
              Axes(flat, Dims{1}), means);
  map(plan, Formula::rsqrt, Dtype::f32, {(Expression(plan, means) + norm_eps).tensor()}, inv_rms);
  const Tensor logits = (Expression(plan, mixed) * Expression(plan, inv_rms.unsqueezed(1))).tensor();
  map(plan, Formula::add_product, Dtype::f32, {bias, logits, weights.spread(plan, alpha), 1}, logits);

  const Tensor gates = Expression::of(Formula::sigmoid, Expression(plan, logits.sliced(1, 0, 2 * n))).tensor();
  const Tensor pre = streams.output(h_pre_optional, {n});
  map(plan, Formula::add, Dtype::f32, {weights.part(gates, 0), hc_eps, 1}, pre);
  map(plan, Formula::multiply, Dtype::f32, {weights.part(gates, 1), 2}, streams.output(h_post, {n}));
  mix(plan, pre.unsqueezed(1), rows, streams.output(h_in, {streams.width}, x.dtype).unsqueezed(1));
  require_dtype(h_res, {Dtype::f32});
  if (weights.groups == 2) return fill(plan, h_res, 0);
  plan.copy(with_split_rows(weights.part(logits, 2), n), streams.output(h_res, {n, n}));
}

ACLNN(MhcPre, mhc_pre)
(Plan& plan, const Tensor& x, const Tensor& phi, const Tensor& alpha, const Tensor& bias,
 const Optional& gamma_optional, double norm_eps, double hc_eps, const Out& h_in, const Out& h_post,
 const OptionalOut& h_res, const OptionalOut& inv_rms_optional, const OptionalOut& h_mix_optional,
 const OptionalOut& h_pre_optional) {
  MhcPreV2(plan, x, phi, alpha, bias, gamma_optional, norm_eps, hc_eps, 0, h_in, h_post, h_res, inv_rms_optional,
           h_mix_optional, h_pre_optional);
}

// gradXPostOptional is added to gradX. Without gamma, its gradient is zeros.
ACLNN(MhcPreBackward, mhc_pre_backward)
(Plan& plan, const Tensor& x, const Tensor& phi, const Tensor& alpha, const Tensor& grad_h_in,
 const Tensor& grad_h_post, const Tensor& grad_h_res, const Tensor& inv_rms, const Tensor& h_mix, const Tensor& h_pre,
 const Tensor& h_post, const Optional& gamma_optional, const Optional& grad_x_post_optional, float hc_eps,
 const Out& grad_x, const Out& grad_phi, const Out& grad_alpha, const Out& grad_bias, const OptionalOut& grad_gamma) {
  const Streams streams(plan, x);
  const int64_t n = streams.count, columns = n * streams.width;
  const Dims token = {n, streams.width}, flat_shape = {streams.tokens, columns};
  require(columns != 0, "x has the shape {}; a token must not be empty", x.shape);
  for (const Tensor* each : {&alpha, &grad_alpha}) require_floats(*each, {3});
  const Weights weights(streams, phi, alpha, gamma_optional);
  require_floats(grad_phi, phi.shape);
  require_floats(grad_bias, {weights.count});
  require_floats(grad_gamma, token);
  const auto floats = [&](const Tensor& tensor) { return Expression(plan, tensor); };
  const auto sum = [&](const Tensor& terms, const Dims& axes, const Tensor& out) {
    ReduceSum(plan, terms, axes, false, Dtype::f32, out);
  };
  const Tensor rows = streams.input(x, token, x.dtype), flat = plan.reshaped(rows, flat_shape);
  const Tensor of_input = streams.input(grad_h_in, {streams.width}, x.dtype), pre = streams.input(h_pre, {n});

  // The gradients of the logits, of the normalised product, and of the product itself.
  const Tensor of_logits = plan.temporary({streams.tokens, weights.count}, Dtype::f32),
               of_pre = weights.part(of_logits, 0);
  multiply(plan, of_input.unsqueezed(1), rows.transposed(1, 2), of_pre.unsqueezed(1));
  map(plan, Formula::sigmoid_gradient, Dtype::f32, {of_pre, (floats(pre) - hc_eps).tensor()}, of_pre);
  map(plan, Formula::sigmoid_gradient, Dtype::f32,
      {(floats(streams.input(grad_h_post, {n})) * 2).tensor(), (floats(streams.input(h_post, {n})) * 0.5).tensor()},
      weights.part(of_logits, 1));
  plan.copy(streams.input(grad_h_res, {n, n}), with_split_rows(weights.part(of_logits, 2), n));
  const Expression scale = floats(streams.input(inv_rms, {}).unsqueezed(1));
  const Expression normalised = floats(streams.input(h_mix, {weights.count})) * scale;
  const Expression of_product = floats(of_logits) * floats(weights.spread(plan, alpha)) * scale;
  sum(of_logits, {0}, grad_bias);
  const Tensor of_alphas = (floats(of_logits) * normalised).tensor();
  for (int group = 0; group < 3; ++group) sum(weights.part(of_alphas, group), {0, 1}, grad_alpha.selected(0, group));

  const Tensor gamma = plan.reshaped(gamma_optional, {columns});
  const Tensor of_factor = gamma ? plan.temporary(phi.shape, Dtype::f32) : grad_phi;
  multiply(plan, of_product.tensor().transposed(0, 1), flat, of_factor);
  if (gamma) {
    map(plan, Formula::multiply, Dtype::f32, {of_factor, gamma}, grad_phi);
    plan.add(prim::ProductSums{0}, {of_factor, with_contiguous_rows(plan, phi)},
             {output_as(plan, grad_gamma, {columns})});
  } else {
    fill(plan, grad_gamma, 0);
  }

  // x also acts through its own root mean square, and through the layer's input.
  const Tensor overlaps = plan.temporary({streams.tokens}, Dtype::f32), total = plan.temporary(flat_shape, Dtype::f32);
  sum((of_product * normalised).tensor(), {1}, overlaps);
  const Tensor shrinking = (floats(overlaps.unsqueezed(1)) * scale * (-1.0 / static_cast<double>(columns))).tensor();
  multiply(plan, of_product.tensor(), gamma ? (floats(phi) * floats(gamma)).tensor() : phi, total);
  const Tensor added = plan.reshaped(streams.input(grad_x_post_optional, token, x.dtype), flat_shape);
  if (added) map(plan, Formula::add, Dtype::f32, {total, added, 1}, total);
  map(plan, Formula::add_product, Dtype::f32, {total, flat, shrinking, 1}, total);
  mix(plan, {}, with_split_rows(total, n), streams.output(grad_x, token, x.dtype), pre.unsqueezed(2),
      of_input.unsqueezed(1));
}

// Stream j takes hRes[i][j] of stream i. Without hRes, it keeps its own.
ACLNN(MhcPost, mhc_post)
(Plan& plan, const Tensor& x, const Optional& h_res_optional, const Tensor& h_out, const Tensor& h_post,
 const Out& out) {
  const Streams streams(plan, x);
  const int64_t n = streams.count, width = streams.width;
  mix(plan, streams.input(h_res_optional, {n, n}).transposed(1, 2), streams.input(x, {n, width}, x.dtype),
      streams.output(out, {n, width}, x.dtype), streams.input(h_post, {n}).unsqueezed(2),
      streams.input(h_out, {width}, x.dtype).unsqueezed(1));
}

// Without hRes, its gradient is zeros.
ACLNN(MhcPostBackward, mhc_post_backward)
(Plan& plan, const Tensor& grad_y, const Tensor& x, const Optional& h_res_optional, const Tensor& h_out,
 const Tensor& h_post, const Out& grad_x, const OptionalOut& grad_h_res, const Out& grad_h_out,
 const Out& grad_h_post) {
  const Streams streams(plan, x);
  const int64_t n = streams.count, width = streams.width;
  const Tensor gradient = streams.input(grad_y, {n, width}, x.dtype), of_res = streams.output(grad_h_res, {n, n});
  const Tensor rows = streams.input(x, {n, width}, x.dtype), columns = gradient.transposed(1, 2);
  h_res_optional ? multiply(plan, rows, columns, of_res) : fill(plan, of_res, 0);
  multiply(plan, streams.input(h_out, {width}, x.dtype).unsqueezed(1), columns,
           streams.output(grad_h_post, {n}).unsqueezed(1));
  mix(plan, streams.input(h_post, {n}).unsqueezed(1), gradient,
      streams.output(grad_h_out, {width}, x.dtype).unsqueezed(1));
  mix(plan, streams.input(h_res_optional, {n, n}), gradient, streams.output(grad_x, {n, width}, x.dtype));
}

ACLNN(MhcSinkhorn, mhc_sinkhorn)
(Plan& plan, const Tensor& x, float eps, int64_t num_iters, const Out& output, const OptionalOut& norm_out,
 const OptionalOut& sum_out) {
  require(num_iters >= 1 && num_iters <= 100, "numIters is {}; it must be 1 to 100", num_iters);
  const Balancing balancing(plan, x);
  const int64_t n = balancing.n, steps = 2 * num_iters;
  plan.add(prim::Sinkhorn{steps, eps}, {balancing.matrices},
           {balancing.matrices, balancing.record(plan.contiguous_output(norm_out), steps, {n, n}),
            balancing.record(plan.contiguous_output(sum_out), steps, {n})});
  balancing.deliver(output);
}

ACLNN(MhcSinkhornBackward, mhc_sinkhorn_backward)
(Plan& plan, const Tensor& grad_y, const Tensor& norm, const Tensor& sum, const Out& out) {
  const Balancing balancing(plan, grad_y);
  const int64_t n = balancing.n, steps = balancing.steps_in(sum);
  require(steps != 0 || grad_y.is_empty(), "sum has the shape {}, which holds no step", sum.shape);
  plan.add(prim::SinkhornGradient{},
           {balancing.matrices, balancing.record(plan.contiguous(norm), steps, {n, n}),
            balancing.record(plan.contiguous(sum), steps, {n})},
           {balancing.matrices});
  balancing.deliver(out);
}

// vLLM's form of MhcPre, whose weights among the streams then go through MhcSinkhorn.
ACLNN(HcPre, hc_pre)
(Plan& plan, const Tensor& x, const Tensor& hc_fn, const Tensor& hc_scale, const Tensor& hc_base, int64_t hc_mult,
 int64_t hc_sinkhorn_iters, double hc_eps, double norm_eps, const Out& y, const Out& post, const Out& comb_frag) {
  require_rank(x, 3, 4);
  require(hc_mult == x.shape[-2], "hcMult is {}, and x has {} streams", hc_mult, x.shape[-2]);
  require_shape(hc_scale, {3});
  const Tensor logits = plan.temporary(x.shape.with(-1, hc_mult), Dtype::f32);
  MhcPre(plan, x, hc_fn, hc_scale, hc_base, {}, norm_eps, hc_eps, y, post, logits, {}, {}, {});
  MhcSinkhorn(plan, logits, static_cast<float>(hc_eps), hc_sinkhorn_iters, comb_frag, {}, {});
}

ACLNN(HcPost, hc_post)
(Plan& plan, const Tensor& x, const Tensor& residual, const Tensor& post, const Tensor& comb, const Out& out) {
  for (const Tensor* each : {&post, &comb}) require_dtype(*each, kFloats);
  MhcPost(plan, residual, plan.cast(comb, Dtype::f32), x, plan.cast(post, Dtype::f32), out);
}

}  // namespace uncanny::ops

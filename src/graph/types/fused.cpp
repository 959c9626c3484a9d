// Fused types whose inputs, attributes and outputs come in the order of an aclnn operator's parameters. Their adapters
// are made from that operator's signature and their specification.
#include "graph/arrays/arrays.h"
#include "graph/node.h"
#include "graph/spec.h"
#include "ops/declared/attention/inference_forms.h"
#include "ops/declared/moe/gating.h"
#include "ops/declared/moe/init_routing.h"
#include "ops/declared/moe/permute.h"
#include "ops/declared/nn/activation_gradients.h"
#include "ops/declared/nn/activations.h"
#include "ops/declared/nn/fused_norms.h"
#include "ops/declared/nn/norm.h"
#include "ops/declared/nn/norm_gradients.h"
#include "ops/declared/transformer/rotary.h"

namespace uncanny::graph {
namespace {

// Gives each parameter its argument in turn. A list has one member.
class Arguments {
 public:
  Arguments(Node& node, const Spec& spec, int parameters)
      : n_(node), spec_(spec), before_outputs_(parameters - static_cast<int>(spec.outputs.size())) {}

  template <typename T>
  T next() {
    if constexpr (std::is_same_v<T, Tensor>) {
      if (before_outputs_-- <= 0) return output();
      return spec_.inputs.at(input_).arity == Spec::Arity::optional ? n_.optional(input_++) : n_.in(input_++);
    } else {
      --before_outputs_;
      if constexpr (std::is_same_v<T, ops::Tensors>) {
        return {&n_.in(input_++), 1};
      } else if constexpr (std::is_same_v<T, ops::Ints>) {
        const int input = input_++;
        return lists_.emplace_back(n_.optional(input) ? n_.ints_in(input) : List());
      } else if constexpr (std::is_same_v<T, ops::Text>) {
        return texts_.emplace_back(n_.text(option().name, fallback<std::string>()));
      } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(n_.real(option().name, fallback<double>()));
      } else {
        return static_cast<T>(n_.integer(option().name, fallback<int64_t>()));
      }
    }
  }

  // What the operator has no parameter for must be left out.
  void finish() {
    for (; input_ < n_.input_count(); ++input_) require_implemented(!n_.optional(input_), "input {}", input_);
    while (option_ < spec_.attributes.size()) {
      const std::string& name = option().name;
      const std::optional<int64_t> usual = fallback<int64_t>();
      require_implemented(n_.integer(name, usual) == usual, "the attribute {}", name);
    }
  }

 private:
  const Spec::Option& option() const { return spec_.attributes.at(option_); }
  template <typename T>
  std::optional<T> fallback() {
    const std::optional<Attribute>& usual = spec_.attributes.at(option_++).fallback;
    return usual ? std::optional(std::get<T>(*usual)) : std::nullopt;
  }
  // A later one that is empty is not wanted.
  Tensor output() {
    const int index = output_++;
    return index > 0 && n_.out_shape(index) == Dims{0} ? Tensor() : n_.out(index);
  }

  Node& n_;
  const Spec& spec_;
  int before_outputs_, input_ = 0, output_ = 0;
  size_t option_ = 0;
  std::deque<List> lists_;
  std::deque<std::string> texts_;
};

template <typename... Parameters>
void apply_by_position(Node& n, const char* type, void (*function)(Plan&, Parameters...)) {
  Arguments arguments(n, *find_spec(type), sizeof...(Parameters));
  const std::tuple all{arguments.next<std::remove_cvref_t<Parameters>>()...};
  arguments.finish();
  std::apply([&](const auto&... each) { function(n.plan, each...); }, all);
}

#define BY_POSITION(type, function) {#type, [](Node& n) { apply_by_position(n, #type, ops::function); }}

Type alike(const Call& c) { return c[0].type(); }

Type statistic(const Value& x, const Value& gamma) {
  require(x.shape().ends_with(gamma.shape()), "gamma {} must match the last dimensions of x {}", gamma.shape(),
          x.shape());
  return {x.shape().first(x.rank() - gamma.rank()) + Dims::filled(gamma.rank(), 1), Dtype::f32};
}

Type halved(const Call& c) {
  return {c[0].shape().with(c[0].axis(c.integer("dim")), c[0].length(c.integer("dim")) / 2), c[0].dtype()};
}

// The adapter reads the lengths.
Type attended(const Call& c, std::initializer_list<int> lengths) {
  for (const int input : lengths) {
    if (c.optional(input)) c[input].read();
  }
  const std::string layout = c.text("input_layout");
  require_implemented(layout.find('_') == std::string::npos || layout == "BNSD_BSND", "the layout {} in a graph",
                      layout);
  const bool has_own_width = layout != "BSH" && c[2].rank() == c[0].rank();
  const Dims shape = has_own_width ? c[0].shape().with(c[0].axis(-1), c[2].length(-1)) : c[0].shape();
  return {layout == "BNSD_BSND" ? shape.with(1, c[0].length(2)).with(2, c[0].length(1)) : shape, c[0].dtype()};
}

Types attended_with_sums(const Call& c) {
  const std::string layout = c.text("input_layout");
  const int64_t heads = c.integer("num_heads"), queries = c[0].length(layout.starts_with("BN") ? 2 : 1);
  const Dims sums = layout == "TND" ? Dims{c[0].length(0), heads, 1} : Dims{c[0].length(0), heads, queries, 1};
  return {attended(c, {5, 6, 23}), {c.flag("softmax_lse_flag") ? sums : Dims{0}, Dtype::f32}};
}

Types gated(const Call& c) {
  const Dims shape = c[0].shape().with(c[0].axis(-1), c.integer("k"));
  return {{shape, c[0].dtype()}, {shape, Dtype::i32}, {shape, Dtype::i32}};
}

Types routed(const Call& c) {
  const int64_t rows = Dims{std::min(c[0].length(0), c.integer("active_num")), c[2].length(1)}.product();
  return {{{rows, c[0].length(1)}, c[0].dtype()}, {{c[2].count()}, Dtype::i32}, {{c[2].count()}, Dtype::i32}};
}

}  // namespace

// clang-format off
UNCANNY_OP_TYPES(
    BY_POSITION(RmsNorm, RmsNorm), BY_POSITION(RmsNormGrad, RmsNormGrad), BY_POSITION(AddRmsNorm, AddRmsNorm),
    BY_POSITION(AddRmsNormCast, AddRmsNormCast), BY_POSITION(SwiGlu, SwiGlu), BY_POSITION(SwiGluGrad, SwiGluGrad),
    BY_POSITION(GeGluV2, GeGluV3), BY_POSITION(RotaryPositionEmbedding, RotaryPositionEmbedding),
    BY_POSITION(InterleaveRope, InterleaveRope), BY_POSITION(PromptFlashAttention, PromptFlashAttentionV3),
    BY_POSITION(IncreFlashAttention, IncreFlashAttentionV4), BY_POSITION(FusedInferAttentionScore, FusedInferAttentionScoreV4),
    BY_POSITION(MoeGatingTopKSoftmax, MoeGatingTopKSoftmax), BY_POSITION(MoeInitRouting, MoeInitRouting),
    BY_POSITION(MoeComputeExpertTokens, MoeComputeExpertTokens), BY_POSITION(MoeFinalizeRouting, MoeFinalizeRouting));

UNCANNY_INFERENCES(other,
    {"RmsNorm", [](const Call& c) { return Types{alike(c), statistic(c[0], c[1])}; }},
    {"RmsNormGrad", [](const Call& c) { return Types{alike(c), {c[3].shape(), Dtype::f32}}; }},
    {"AddRmsNorm", [](const Call& c) { return Types{alike(c), statistic(c[0], c[2]), alike(c)}; }},
    {"AddRmsNormCast", [](const Call& c) { return Types{{c[0].shape(), Dtype::f32}, alike(c), statistic(c[0], c[2]), alike(c)}; }},
    {"SwiGlu", halved}, {"SwiGluGrad", [](const Call& c) { return c[1].type(); }},
    {"GeGluV2", [](const Call& c) { return Types(2, halved(c)); }},
    {"RotaryPositionEmbedding", alike}, {"InterleaveRope", alike},
    {"PromptFlashAttention", [](const Call& c) { return attended(c, {5, 6}); }},
    {"IncreFlashAttention", [](const Call& c) { return attended(c, {5}); }},
    {"FusedInferAttentionScore", attended_with_sums}, {"MoeGatingTopKSoftmax", gated}, {"MoeInitRouting", routed},
    {"MoeComputeExpertTokens", [](const Call& c) { return Type{{c.integer("num_experts")}, Dtype::i32}; }},
    {"MoeFinalizeRouting", [](const Call& c) { return c[1].type(); }});

UNCANNY_EXPANSIONS("", {"RotaryMul", [](const Call& c) { return call("RotaryPositionEmbedding", c.inputs); }});
// clang-format on

}  // namespace uncanny::graph

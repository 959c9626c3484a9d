// Each run of sequences that have the same lengths and band is one step.
#include "ops/attention/training.h"

#include <cmath>

#include "ops/attention/spans.h"
#include "ops/contiguous_rows.h"
#include "ops/declared/math/reduce.h"
#include "ops/declared/random/dropout.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "primitives/patterns.h"

namespace uncanny::ops::training {
namespace {

// The last two are for a sequence that was cut between devices: the last or the first one has a band, and the others
// are causal.
enum TrainingMode : uint8_t { whole_prefix = band + 1, compressed_prefix, cut_at_end, cut_at_start };

// A causal ALiBi bias may be given by so many of its last rows.
constexpr int64_t kCompressedBiasRows = 1024;

bool is_packed(const Arguments& given) { return given.layout == "TND"; }

void check(const Arguments& given) {
  require(!is_310p(), "the 310P does not have this operator");
  require_implemented(!given.padding, "attention with {}", given.padding.name);
  require(given.layout == "BSH" || given.layout == "SBH" || given.layout == "BSND" || given.layout == "BNSD" ||
              is_packed(given),
          "inputLayout is {}; it must be BSH, SBH, BSND, BNSD or TND", given.layout);
  require(given.sparse_mode >= 0 && given.sparse_mode <= cut_at_start, "sparseMode is {}; it must be 0 to 8",
          given.sparse_mode);
  require(is_packed(given) ? given.sparse_mode != whole_prefix : given.sparse_mode < cut_at_end,
          "sparseMode is {}, which is not for the layout {}", given.sparse_mode, given.layout);
  require(given.bias_type >= 0 && given.bias_type <= root_alibi, "pseType is {}; it must be 0 to 3", given.bias_type);
  require(given.keep_prob >= 0 && given.keep_prob <= 1, "keepProb is {}; it must be 0 to 1", given.keep_prob);
  require(given.kept || given.seed || given.keep_prob == 1, "keepProb is {}, which needs {}", given.keep_prob,
          given.kept.name);
  require(
      given.statistics_layout.empty() || given.statistics_layout == "same_as_input" || given.statistics_layout == "TND",
      "the softmax layout is {}; it must be empty or same_as_input", given.statistics_layout);
  require(!given.query_rope == !given.key_rope, "queryRope and keyRope must be given together");
  require(!given.query_rope || given.layout.ends_with('D'), "queryRope is not for the layout {}", given.layout);
  require_dtype(given.query, kFloats);
  require_same_dtype(given.key, given.query);
  require_same_dtype(given.value, given.query);
  require_dtype(given.mask, {Dtype::boolean, Dtype::u8});
  require_dtype(given.kept, {Dtype::u8});
  require_dtype(given.sinks, {Dtype::f32});
  require_rank(given.mask, 2, is_packed(given) ? 2 : 4);
  require_rank(given.key, given.query.rank(), given.query.rank());
  require(given.heads > 0, "headNum is {}; it must be positive", given.heads);
  require_shape(given.sinks, {given.heads});
}

// Sequences that are alike.
struct Run {
  int64_t first, count;
  prim::Span span;  // of the first
  int64_t mode, prefix;
};

// The operands as the primitives take them. `output` has contiguous rows.
class Problem {
 public:
  Problem(Plan& plan, const Arguments& given, const Tensor& output) : plan_(plan), given_(given) {
    check(given);
    require_same_dtype(output, given.query);
    query = by_positions(with_rope(plan, given.query, given.query_rope), given.layout, given.heads);
    result = by_positions(output, given.layout, given.heads);
    const int64_t key_heads = given.layout.ends_with('H')
                                  ? given.key.shape[2] / std::max<int64_t>(query.shape[3], 1)
                                  : given.key.shape[static_cast<int64_t>(given.layout.find('N'))];
    require_groups(given.heads, key_heads);
    key = by_positions(with_rope(plan, given.key, given.key_rope), given.layout, key_heads);
    value = by_positions(with_contiguous_rows(plan, given.value), given.layout, key_heads);
    require_by_heads(key, {query.shape[0], key_heads, key.shape[2], query.shape[3]});
    require_by_heads(value, key.shape.with(3, value.shape[3]));
    require_by_heads(result, query.shape.with(3, value.shape[3]));
    if (given.mask) mask_ = with_contiguous_rows(plan, given.mask);
    find_runs();
    take_bias();
    if (given.keep_prob != 1) take_kept();
  }

  // One run's operands.
  struct Step {
    prim::TrainingAttention training;
    Tensor query, key, value, bias, mask, kept, leanings;
  };

  // Calls `visit(run, step)`.
  void for_each_run(const auto& visit) const {
    int64_t first_kept = 0;
    for (const Run& run : runs_) {
      Step step = step_for(run);
      step.training.first_kept = std::exchange(first_kept, first_kept + scores_of(run).product());
      visit(run, step);
    }
  }

  Tensor queries_of(const Run& run, const Tensor& all) const {
    return part_of(run, all, run.span.first_query, run.span.queries);
  }
  Tensor keys_of(const Run& run, const Tensor& all) const {
    return part_of(run, all, run.span.first_key, run.span.keys);
  }

  // The positions after the last sequence.
  Tensor spare_queries(const Tensor& all) const { return all.sliced(2, used_queries_, all.shape[2] - used_queries_); }
  Tensor spare_keys(const Tensor& all) const { return all.sliced(2, used_keys_, all.shape[2] - used_keys_); }
  bool has_spare_queries() const { return used_queries_ != query.shape[2]; }

  Dims statistics_shape() const {
    return is_packed(given_) ? Dims{query.shape[2], given_.heads} : query.shape.first(3);
  }

  // Of a statistic in one dimension. Whatever its shape says, each sequence has its heads first, unless asked
  // otherwise.
  Tensor statistics_of(const Run& run, const Tensor& flat) const {
    const int64_t heads = given_.heads, queries = run.span.queries;
    const int64_t first = (is_packed(given_) ? run.span.first_query : run.first * queries) * heads;
    const Tensor own = flat.sliced(0, first, run.count * heads * queries);
    return is_packed(given_) && !given_.statistics_layout.empty()
               ? plan_.reshaped(own, {run.count, queries, heads}).transposed(1, 2)
               : plan_.reshaped(own, {run.count, heads, queries});
  }

  float bias_scale() const { return given_.bias_type == scaled_bias ? static_cast<float>(given_.scale) : 1; }
  bool has_whole_bias() const { return static_cast<bool>(bias_); }

  Tensor query, key, value, result;

 private:
  Tensor part_of(const Run& run, const Tensor& all, int64_t first, int64_t length) const {
    if (!all) return all;
    if (!is_packed(given_)) return all.sliced(0, run.first, run.count);
    const Tensor own = all.sliced(2, first, length);
    return own.restrided(own.shape.with(0, run.count), own.strides.with(0, length * own.strides[2]));
  }

  void find_runs() {
    const std::vector<prim::Span> spans =
        is_packed(given_) ? spans_from_ends(given_.query_ends, query.shape[2], given_.key_ends, key.shape[2])
                          : std::vector<prim::Span>(query.shape[0], {0, query.shape[2], 0, key.shape[2]});
    sequences_ = std::ssize(spans);
    const int64_t mode = given_.mask ? given_.sparse_mode : default_mask;
    require(mode != compressed_prefix || given_.prefixes.size() == spans.size(),
            "prefix has {} elements, and there are {} sequences", given_.prefixes.size(), sequences_);
    int64_t first_used = sequences_, last_used = 0;
    for (int64_t i = 0; i < sequences_; ++i) {
      if (spans[i].queries != 0) first_used = std::min(first_used, i), last_used = i;
    }
    for (int64_t i = 0; i < sequences_; ++i) {
      const prim::Span& span = spans[i];
      Run run = {i, 1, span, mode, mode == compressed_prefix ? given_.prefixes[i] : 0};
      require(run.prefix >= 0 && run.prefix <= span.keys, "prefix[{}] is {}; it must be 0 to {}", i, run.prefix,
              span.keys);
      if (mode == whole_prefix) run.mode = all_mask;
      if (mode == cut_at_end) run.mode = i == last_used ? band : right_down_causal;
      if (mode == cut_at_start) run.mode = i == first_used ? band : left_up_causal;
      const auto traits = [](const Run& of) { return std::array{of.span.queries, of.span.keys, of.mode, of.prefix}; };
      !runs_.empty() && traits(runs_.back()) == traits(run) ? void(++runs_.back().count) : runs_.push_back(run);
      used_queries_ = span.first_query + span.queries;
      used_keys_ = span.first_key + span.keys;
      most_queries_ = std::max(most_queries_, span.queries);
      most_keys_ = std::max(most_keys_, span.keys);
    }
  }

  void take_bias() {
    const Tensor& bias = given_.bias;
    if (!bias) return;
    if (given_.bias_type >= linear_alibi) return lean_by_slopes(bias);
    require_same_dtype(bias, given_.query);
    require_implemented(!is_packed(given_) || (bias.rank() == 4 && bias.shape[2] == kCompressedBiasRows),
                        "in the layout TND, a {} that is not compressed", bias.name);
    require_rank(bias, 4, 4);
    if (bias.shape[2] == kCompressedBiasRows && (is_packed(given_) || most_queries_ > kCompressedBiasRows)) {
      return lean_as_last_row(bias);
    }
    bias_ = over_scores(plan_, bias.shape[2] == 1 ? bias.broadcast_to(bias.shape.with(2, most_queries_)) : bias,
                        query.shape.with(3, most_keys_));
  }

  void lean_by_slopes(const Tensor& slopes) {
    require_dtype(slopes, {Dtype::f32});
    require_rank(slopes, 1, 2);
    require_broadcasts_to(slopes, {sequences_, given_.heads});
    const auto start = [](Ints given) { return given.empty() ? 0 : static_cast<double>(given[0]); };
    own_place_ = most_queries_;
    const Tensor distances = plan_.temporary({most_queries_ + most_keys_}, Dtype::f32);
    plan_.add(prim::Ramp{start(given_.key_start) - start(given_.query_start) - static_cast<double>(own_place_), 1}, {},
              {distances});
    map(plan_, Formula::abs, Dtype::f32, {distances}, distances);
    if (given_.bias_type == root_alibi) map(plan_, Formula::sqrt, Dtype::f32, {distances}, distances);
    leanings_ = plan_.temporary(slopes.shape + distances.shape, Dtype::f32);
    map(plan_, Formula::add_product, Dtype::f32, {0.0, slopes.unsqueezed(-1), distances, -1.0}, leanings_);
  }

  // The last query has seen a key at every distance.
  void lean_as_last_row(const Tensor& bias) {
    const int64_t keys = bias.shape[3];
    const auto is_square = [](const Run& run) { return run.span.queries == run.span.keys; };
    require(given_.mask && keys >= most_keys_ && std::ranges::all_of(runs_, is_square),
            "{} is compressed, which needs a causal mask, and as many queries as keys, at most {}", bias.name, keys);
    const Tensor row = bias.selected(2, kCompressedBiasRows - 1);
    require_broadcasts_to(row, {sequences_, given_.heads, keys});
    own_place_ = keys - 1;
    leanings_ = plan_.temporary(row.shape.with(2, 2 * keys), Dtype::f32);
    map(plan_, Formula::multiply, Dtype::f32, {row, bias_scale()}, leanings_.sliced(2, 0, keys));
    fill(plan_, leanings_.sliced(2, keys, keys), 0);
  }

  void take_kept() {
    int64_t scores = 0;
    for (const Run& run : runs_) scores += scores_of(run).product();
    if (given_.kept) {
      kept_ = plan_.reshaped(plan_.contiguous(given_.kept), {given_.kept.count()});
      require(kept_.count() * 8 >= scores, "{} has {} bytes, which are too few for {} scores", kept_.name,
              kept_.count(), scores);
    } else if (given_.seed) {
      kept_ = plan_.temporary({(scores + 127) / 128 * 16}, Dtype::u8);
      DropoutGenMask(plan_, Dims{scores}, 1 - given_.keep_prob, given_.seed->seed, given_.seed->offset, kept_);
    }
  }

  Dims scores_of(const Run& run) const { return {run.count, given_.heads, run.span.queries, run.span.keys}; }

  Step step_for(const Run& run) const {
    const Dims scores = scores_of(run);
    const auto own = [&](const Tensor& all) {
      return all.broadcast_to(Dims{sequences_, given_.heads} + all.shape.last(all.rank() == 4 ? 2 : 1))
          .sliced(0, run.first, run.count);
    };
    Step step = {{}, queries_of(run, query), keys_of(run, key), keys_of(run, value), {}, {}, kept_, {}};
    prim::Attention& attention = step.training.attention;
    attention.scale = static_cast<float>(given_.scale);
    attention.bias_scale = bias_scale();
    step.training.prefix = run.prefix;
    step.training.kept_scale = given_.keep_prob == 0 ? 0 : static_cast<float>(1 / given_.keep_prob);
    if (bias_) step.bias = own(bias_);
    if (leanings_ && scores[2] != 0) {
      step.leanings = own(leanings_).sliced(2, own_place_ - (scores[2] - 1), scores[2] + scores[3] - 1);
    }
    if (run.mode == compressed_prefix) {
      require_shape(mask_, Dims::filled(mask_.rank() - 2, 1) + Dims{3072, 2048});
      attention.after = 0;
      attention.aligns_ends = true;
    } else if (mask_) {
      const Tensor read = apply_sparse_mode(attention, run.mode, mask_, given_.before, given_.after);
      if (read) step.mask = own(over_scores(plan_, read, scores.with(0, sequences_)));
    }
    return step;
  }

  Plan& plan_;
  const Arguments& given_;
  std::vector<Run> runs_;
  int64_t sequences_ = 0, used_queries_ = 0, used_keys_ = 0, most_queries_ = 0, most_keys_ = 0;
  Tensor bias_, mask_, kept_, leanings_;
  int64_t own_place_ = 0;  // among the leanings, of the key at a query's own position
};

// PyTorch gives an empty tensor for a gradient that has no argument.
bool is_wanted(const Tensor& gradient, const Tensor& argument) {
  if (!argument || !gradient || gradient.is_empty()) return false;
  require_same_dtype(gradient, argument);
  require_shape(gradient, argument.shape);
  return true;
}

// Sums over the dimensions along which a bias was broadcast.
void write_bias_gradient(Plan& plan, Tensor slopes, float scale, const Tensor& out) {
  Dims axes;
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (out.shape[axis] != slopes.shape[axis]) axes.push_back(axis);
  }
  if (!axes.empty()) {
    const Tensor sums = plan.temporary(out.shape, Dtype::f32);
    ReduceSum(plan, slopes, axes, true, Dtype::f32, sums);
    slopes = sums;
  }
  map(plan, Formula::multiply, Dtype::f32, {slopes, scale}, out);
}

}  // namespace

void attend(Plan& plan, const Arguments& given, const Results& out) {
  const Problem p(plan, given, output_with_contiguous_rows(plan, out.result));
  const Dims shape = p.statistics_shape();
  require_statistic(out.peak, shape);
  require_statistic(out.total, shape);
  const Tensor peak = plan.temporary({shape.product()}, Dtype::f32), total = plan.temporary(peak.shape, Dtype::f32);
  if (p.has_spare_queries()) {
    fill(plan, p.spare_queries(p.result), 0);
    fill(plan, peak, -INFINITY);
    fill(plan, total, 0);
  }
  p.for_each_run([&](const Run& run, const Problem::Step& s) {
    const Tensor none, result = p.queries_of(run, p.result);
    const Tensor peaks = p.statistics_of(run, peak), totals = p.statistics_of(run, total);
    if (s.kept || given.sinks || s.leanings || run.prefix != 0) {
      plan.add(s.training, {s.query, s.key, s.value, s.bias, s.mask, none, s.kept, given.sinks, s.leanings},
               {result, none, peaks, totals});
    } else {
      plan.add(s.training.attention, {s.query, s.key, s.value, s.bias, s.mask, none}, {result, none, peaks, totals});
    }
  });
  plan.copy(plan.reshaped(peak, shape).unsqueezed(-1), out.peak);
  plan.copy(plan.reshaped(total, shape).unsqueezed(-1), out.total);
}

void differentiate(Plan& plan, const Arguments& given, const Results& saved, const Tensor& dy, const Gradients& out) {
  const Problem p(plan, given, with_contiguous_rows(plan, saved.result));
  const auto flat = [&](const Tensor& statistic) {
    require_statistic(statistic, p.statistics_shape());
    return plan.reshaped(statistic.selected(-1, 0), {p.statistics_shape().product()});
  };
  const Tensor peak = flat(saved.peak), total = flat(saved.total);
  require_same_dtype(dy, given.query);
  require_shape(dy, saved.result.shape);
  const Tensor feedback = by_positions(with_contiguous_rows(plan, dy), given.layout, given.heads);

  const RopeGradient query_out(plan, given.query, given.query_rope, out.query, out.query_rope);
  const RopeGradient key_out(plan, given.key, given.key_rope, out.key, out.key_rope);
  const Tensor dq = by_positions(query_out.rows(), given.layout, given.heads);
  const Tensor dk = by_positions(key_out.rows(), given.layout, p.key.shape[1]);
  const Tensor dv =
      by_positions(RopeGradient(plan, given.value, {}, out.value, {}).rows(), given.layout, p.key.shape[1]);
  for (const Tensor& spare : {p.spare_queries(dq), p.spare_keys(dk), p.spare_keys(dv)}) fill(plan, spare, 0);

  Tensor slopes, sink_shares;
  if (is_wanted(out.bias, given.bias)) {
    const Dims& shape = given.bias.shape;
    if (p.has_whole_bias()) {
      slopes = plan.temporary(dq.shape.first(2) + Dims{shape[2] == 1 ? dq.shape[2] : shape[2], shape[3]}, Dtype::f32);
    }
    fill(plan, slopes ? slopes : out.bias, 0);  // ALiBi is a constant
  }
  if (is_wanted(out.sinks, given.sinks)) {
    sink_shares = plan.temporary(dq.shape.first(3), Dtype::f32);
    fill(plan, p.spare_queries(sink_shares), 0);
  }
  p.for_each_run([&](const Run& run, const Problem::Step& s) {
    const Tensor seen = slopes ? slopes.sliced(2, 0, run.span.queries).sliced(3, 0, run.span.keys) : slopes;
    plan.add(prim::AttentionGradient{s.training},
             {s.query, s.key, s.value, s.bias, s.mask, Tensor{}, s.kept, given.sinks, s.leanings,
              p.queries_of(run, p.result), p.queries_of(run, feedback), p.statistics_of(run, peak),
              p.statistics_of(run, total)},
             {p.queries_of(run, dq), p.keys_of(run, dk), p.keys_of(run, dv), p.queries_of(run, seen),
              p.queries_of(run, sink_shares)});
  });
  query_out.deliver(plan);
  key_out.deliver(plan);
  if (slopes) write_bias_gradient(plan, slopes, p.bias_scale(), out.bias);
  if (sink_shares) ReduceSum(plan, sink_shares, Dims{0, 2}, false, Dtype::f32, out.sinks);
}

}  // namespace uncanny::ops::training

// Plain caches go to prim::Attention, and all else to prim::CachedAttention. A shared prefix, or a tree of drafted
// tokens, is one more attention, which is joined with that over the other keys.
//
// The workspace does not depend on what the lengths are, since a captured graph keeps it while they change.
#include "ops/attention/inference.h"

#include <cmath>
#include <vector>

#include "ops/attention/caches.h"
#include "ops/attention/heads.h"
#include "ops/attention/join.h"
#include "ops/contiguous_rows.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/upload.h"

namespace uncanny::ops {
namespace {

using Cached = prim::CachedAttention;
using Sequence = Cached::Sequence;

constexpr int64_t kTreeMode = 9;
constexpr Dtypes kHalves = {Dtype::f16, Dtype::bf16};

void require_together(const Tensor& first, const Tensor& second) {
  require(bool{first} == bool{second}, "{} and {} must be given together", first.name, second.name);
}

void require_apart(const Tensor& given, bool other, Text what) {
  require(!given || !other, "{} cannot be given with {}", given.name, what);
}

void check_dtypes(const Inference& given) {
  require_dtype(given.query, kHalves | Dtypes{Dtype::i8});
  require_dtype(given.mask, {Dtype::boolean, Dtype::i8, Dtype::u8});
  require_dtype(given.sinks, kFloats);
  require_dtype(given.table, {Dtype::i32});
  for (const Tensor* each : {&given.out_scale, &given.out_offset, &given.query_scales}) require_dtype(*each, kFloats);
  for (const Tensor* each : {&given.bias, &given.query_rope, &given.key_rope}) {
    given.query.dtype == Dtype::i8 ? require_dtype(*each, kHalves) : require_same_dtype(*each, given.query);
  }
  require(given.out_scale || !given.out_offset, "{} needs {}", given.out_offset.name, given.out_scale.name);
  if (given.out_scale) {
    require_dtype(given.out, {Dtype::i8});
  } else {
    given.query.dtype == Dtype::i8 ? require_dtype(given.out, kHalves) : require_same_dtype(given.out, given.query);
  }
  for (const Tensor* each : {&given.query_scales, &given.score_scale, &given.weight_scale, &given.sum_scale}) {
    require_apart(*each, given.query.dtype != Dtype::i8, "a query that is not INT8");
  }
}

void check_combination(const Inference& given, bool is_packed) {
  require_together(given.query_rope, given.key_rope);
  require_together(given.key_prefix, given.value_prefix);
  require_together(given.of_keys.scale, given.of_values.scale);
  for (const Antiquant* each : {&given.both, &given.of_keys, &given.of_values}) {
    require(each->scale || !each->offset, "{} needs {}", each->offset.name, each->scale.name);
  }
  for (const Tensor* each : {&given.table, &given.key_prefix, &given.key_rope}) {
    require_apart(*each, given.keys.size() > 1, "a list of keys");
  }
  for (const Tensor* each : {&given.query_padding, &given.key_padding, &given.key_prefix}) {
    require_apart(*each, bool{given.table}, "blockTable");
    require_apart(*each, is_packed, "a TND or NTD layout");
  }
  for (const Tensor* each : {&given.query_padding, &given.key_padding, &given.key_rope}) {
    require_apart(*each, bool{given.key_prefix}, "a shared prefix");
  }
  require(!given.table || !given.key_lengths.empty(), "{} needs the lengths of the keys", given.table.name);
  require(!is_packed || (!given.query_lengths.empty() && !given.key_lengths.empty()),
          "inputLayout is {}, which needs actualSeqLengths and actualSeqLengthsKv", given.layout);
}

// One query has a row for each batch, whatever the sparse mode.
Tensor mask_of_one_query(const Tensor& mask) {
  if (!mask) return mask;
  require(mask.rank() == 2 || mask.shape[-2] == 1, "{} has the shape {}; for one query it must have one row", mask.name,
          mask.shape);
  Tensor view = mask;
  while (view.rank() < 4) view = view.unsqueezed(1);
  return view;
}

int64_t length_in(Ints lengths, const char* name, int64_t batch, int64_t batches, int64_t most) {
  if (lengths.empty()) return most;
  require(lengths.size() == 1 || std::ssize(lengths) >= batches, "{} has {} lengths for {} batches", name,
          lengths.size(), batches);
  const int64_t length = lengths[lengths.size() == 1 ? 0 : batch];
  require(length >= 0 && length <= most, "{} holds {}; it must be 0 to {}", name, length, most);
  return length;
}

// The start and the length of a batch, from running totals.
std::pair<int64_t, int64_t> span_in(Ints ends, const char* name, int64_t batch, int64_t batches, int64_t most) {
  require(std::ssize(ends) >= batches, "{} has {} lengths for {} batches", name, ends.size(), batches);
  const int64_t first = batch == 0 ? 0 : ends[batch - 1];
  require(ends[batch] >= first && ends[batch] <= most, "{} holds {}; as a running total it must be {} to {}", name,
          ends[batch], first, most);
  return {first, ends[batch] - first};
}

int64_t longest(std::span<const Sequence> sequences, int64_t Sequence::* length) {
  int64_t most = 0;
  for (const Sequence& sequence : sequences) most = std::max(most, sequence.*length);
  return most;
}

// Some batches, over some of their keys.
struct Pass {
  int64_t first_batch;
  std::vector<Sequence> sequences;
  Pages pages;
  Factors of_keys = {}, of_values = {};
  Tensor bias = {}, mask = {}, sinks = {};
};

class Planner {
 public:
  Planner(Plan& plan, const Inference& given) : plan_(plan), given_(given), layouts_(given.layout) {
    check_dtypes(given);
    check_combination(given, is_packed());
    require_groups(given.heads, given.key_heads);
    require_shape(given.sinks, {given.heads});
    require_rank(given.bias, 4, 4);
    query_ = by_any_heads(with_contiguous_rows(plan, given.query), layouts_.input, given.heads);
    out_ = by_any_heads(output_with_contiguous_rows(plan, given.out), layouts_.output, given.heads);
    batches_ = is_packed() ? std::ssize(given.query_lengths) : query_.shape[0];
    is_decoding_ = !is_packed() && positions() == 1;
    const size_t caches = given.keys.size();
    require(caches == given.values.size() && (caches == 1 || (!is_packed() && std::cmp_equal(caches, batches_))),
            "key and value hold {} and {} tensors; both must hold one, or one for each batch", caches,
            given.values.size());
    view_log_sum_exp();
    read_sparse_mode();
  }

  void plan() {
    if (given_.keys.empty()) return;
    if (!is_plain()) return plan_cached();
    for (int64_t first = 0; first < std::ssize(given_.keys); ++first) plan_plain(first);
  }

 private:
  bool is_packed() const { return layouts_.is_packed(); }
  int64_t positions() const { return query_.shape[2]; }
  int64_t batches_of_a_cache() const { return given_.keys.size() == 1 ? batches_ : 1; }
  bool pads_queries() const { return given_.query_padding && !given_.query_lengths.empty() && !is_decoding_; }
  bool pads_keys() const { return given_.key_padding && !given_.key_lengths.empty(); }

  bool is_plain() const {
    return layouts_.input[0] == 'B' && !is_tree_ && !pads_queries() && !pads_keys() && !given_.table &&
           !given_.key_rope && !given_.key_prefix && !given_.sinks && !given_.out_scale && !given_.both.scale &&
           !given_.of_keys.scale && query_.dtype != Dtype::i8;
  }

  void view_log_sum_exp() {
    const Tensor& given = given_.log_sum_exp;
    if (!given) return;
    require_dtype(given, {Dtype::f32});
    require_shape(given, is_packed() ? Dims{positions(), given_.heads, 1} : query_.shape.with(3, 1));
    log_sum_exp_ = (is_packed() ? by_any_heads(given, "TND", given_.heads) : given).selected(3, 0);
  }

  void read_sparse_mode() {
    const int64_t mode = given_.sparse_mode;
    attention_.scale = static_cast<float>(given_.scale);
    const bool ignores_mode = is_decoding_ && (!given_.key_rope || mode == default_mask || mode == all_mask);
    is_tree_ = !ignores_mode && mode == kTreeMode;
    if (is_tree_) {
      require(bool{given_.mask}, "sparseMode is {}, which needs {}", mode, given_.mask.name);
      for (const Tensor* each : {&given_.bias, &given_.query_padding, &given_.key_padding, &given_.key_prefix}) {
        require_apart(*each, true, "sparseMode 9");
      }
      return;
    }
    require_rank(given_.mask, 2, 4);
    require(ignores_mode || (mode >= default_mask && mode <= band), "sparseMode is {}; it must be 0 to 4, or 9", mode);
    const bool ignores_band = mode == default_mask && given_.mask && (pads_queries() || pads_keys());
    mask_ = ignores_mode ? mask_of_one_query(given_.mask)
                         : apply_sparse_mode(attention_, ignores_band ? int64_t{all_mask} : mode, given_.mask,
                                             given_.before, given_.after);
  }

  // The rows of the batches that one cache serves.
  Tensor part(const Tensor& whole, int64_t first_batch) const {
    if (!whole) return whole;
    if (is_packed()) return whole.broadcast_to(whole.shape.with(0, batches_));
    require(given_.keys.size() == 1 || whole.shape[0] == batches_, "{} has {} batches of {}", whole.name,
            whole.shape[0], batches_);
    return given_.keys.size() == 1 ? whole : whole.sliced(0, first_batch, 1);
  }

  // For keys that may be so many.
  Sequence sequence_of(int64_t batch, int64_t room) const {
    Sequence made = {.first_query = 0, .queries = 1, .first_key = 0, .keys = 0, .diagonal = 0};
    if (is_packed()) {
      std::tie(made.first_query, made.queries) =
          span_in(given_.query_lengths, "actualSeqLengths", batch, batches_, positions());
    } else if (!is_decoding_) {
      made.queries = length_in(given_.query_lengths, "actualSeqLengths", batch, batches_, positions());
    }
    if (is_packed() && !given_.table) {
      std::tie(made.first_key, made.keys) = span_in(given_.key_lengths, "actualSeqLengthsKv", batch, batches_, room);
    } else {
      made.keys = length_in(given_.key_lengths, "actualSeqLengthsKv", batch, batches_, room);
    }
    if (pads_queries()) made.first_query = positions() - made.queries;
    if (pads_keys()) made.first_key = room - made.keys;
    if (attention_.aligns_ends) made.diagonal = made.keys - made.queries;
    return made;
  }

  void plan_plain(int64_t first) {
    const Tensor query = part(query_, first), out = part(out_, first);
    const Cache cache(plan_, given_.keys[first], given_.values[first], layouts_.input, given_.key_heads, query, out);
    Tensor lengths;
    if ((!given_.query_lengths.empty() && !is_decoding_) || !given_.key_lengths.empty()) {
      std::vector<int64_t> pairs;
      for (int64_t batch = first; batch < first + batches_of_a_cache(); ++batch) {
        const Sequence sequence = sequence_of(batch, cache.scores[3]);
        pairs.insert(pairs.end(), {sequence.queries, sequence.keys});
      }
      lengths = plan_.constant(pairs).restrided({batches_of_a_cache(), 2}, {2, 1});
    }
    const Dims scores = cache.scores.with(0, batches_);
    plan_.add(attention_,
              {query, cache.key, cache.value, part(over_scores(plan_, given_.bias, scores), first),
               part(over_scores(plan_, mask_, scores), first), lengths},
              {out, part(log_sum_exp_, first), Tensor{}, Tensor{}});
  }

  void plan_cached() {
    prepare_query();
    std::vector<Pass> passes;
    for (int64_t first = 0; first < std::ssize(given_.keys); ++first) passes.push_back(pass_over_cache(first));
    const bool is_joined = is_tree_ || given_.key_prefix;
    const auto room = [&]() -> PartialAttention {
      return {plan_.temporary(out_.shape, Dtype::f32), plan_.temporary(out_.shape.first(3), Dtype::f32)};
    };
    PartialAttention whole = is_joined || given_.out_scale ? room() : PartialAttention{out_, log_sum_exp_};
    if (is_joined) {
      std::vector<Pass> others;
      others.reserve(passes.size());
      for (Pass& pass : passes) others.push_back(is_tree_ ? split_off_tree(pass) : split_off_prefix(pass));
      const PartialAttention first = room(), second = room();
      add(passes, first);
      add(others, second);
      join_attentions(plan_, std::array{flattened(first), flattened(second)}, flattened(whole));
    } else {
      add(passes, whole);
    }
    if (!is_joined && !given_.out_scale) return;
    given_.out_scale ? quantize(whole.result) : plan_.copy(whole.result, out_);
    if (log_sum_exp_) plan_.copy(whole.log_sum_exp, log_sum_exp_);
  }

  static PartialAttention flattened(const PartialAttention& dense) {
    const int64_t queries = dense.log_sum_exp.count(), width = dense.result.shape[3];
    return {dense.result.restrided({queries, width}, {width, 1}), dense.log_sum_exp.restrided({queries}, {1})};
  }

  // Appends the rope, and turns an INT8 query into FLOAT. Its scales, and the keys', apply to the rope too.
  void prepare_query() {
    const bool is_whole = query_.dtype == Dtype::i8;
    query_width_ = query_.shape[3];
    if (!given_.query_rope && !is_whole) return;
    Tensor rope;
    if (given_.query_rope) {
      rope = by_any_heads(given_.query_rope, layouts_.input, given_.heads);
      require_by_heads(rope, query_.shape.with(3, rope.shape[3]));
      rope_width_ = rope.shape[3];
    }
    const Tensor whole =
        plan_.temporary(query_.shape.with(3, query_width_ + rope_width_), is_whole ? Dtype::f32 : query_.dtype);
    plan_.copy(query_, whole.sliced(3, 0, query_width_));
    if (rope) plan_.copy(rope, whole.sliced(3, query_width_, rope_width_));
    if (is_whole) map(plan_, Formula::multiply, Dtype::f32, {whole, scales_of_scores()}, whole);
    query_ = whole;
  }

  Tensor scales_of_scores() {
    const Tensor& scales = given_.query_scales;
    const bool has_cube_scales = given_.score_scale && given_.weight_scale && given_.sum_scale;
    const bool has_any = given_.score_scale || given_.weight_scale || given_.sum_scale;
    require(scales ? given_.of_keys.scale && !has_any : has_cube_scales && !given_.of_keys.scale,
            "query is INT8, which needs either deqScale1, quantScale1 and deqScale2, or dequantScaleQuery, "
            "keyAntiquantScale and valueAntiquantScale");
    for (const Tensor* each : {&given_.both.scale, &given_.of_keys.offset, &given_.of_values.offset}) {
      require_apart(*each, true, "an INT8 query");
    }
    if (!scales) return single_scale(plan_, given_.score_scale);
    const Dims shape = given_.query.shape.with(-1, layouts_.input == "BSH" ? given_.heads : 1);
    require(scales.count() == shape.product(), "{} has the shape {}; it must hold one number for each token and head",
            scales.name, scales.shape);
    const Tensor by_queries = by_any_heads(plan_.reshaped(scales, shape), layouts_.input, given_.heads);
    return (Expression(plan_, by_queries) * Expression(plan_, single_scale(plan_, given_.of_keys.scale))).tensor();
  }

  int64_t prefix_length(const Pages& prefix) const {
    return length_in(given_.prefix_length, "actualSharedPrefixLen", 0, 1, prefix.rows());
  }

  Pages checked_pages(const Tensor& key, const Tensor& value, int64_t batches) {
    const Pages pages(plan_, given_, layouts_.input, key, value, given_.key_rope);
    const bool has_scales = given_.both.scale || given_.of_keys.scale || given_.query.dtype == Dtype::i8;
    has_scales ? require_dtype(key, {Dtype::i8, Dtype::i4, Dtype::i32}) : require_same_dtype(key, given_.query);
    require(given_.table || pages.key.shape[0] == batches, "{} has {} batches; it must have {}", key.name,
            pages.key.shape[0], batches);
    require(pages.key_width() == query_width_, "the heads of {} are {} wide; they must be {}, as the query's are",
            key.name, pages.key_width(), query_width_);
    require(!pages.tail || pages.tail.shape[2] * pages.tail.shape[4] == rope_width_,
            "the heads of {} must be {} wide, as those of {} are", pages.tail.name, rope_width_,
            given_.query_rope.name);
    require_by_heads(out_, query_.shape.with(3, pages.value_width()));
    return pages;
  }

  // Its masks and scales still start with those of the shared prefix.
  Pass pass_over_cache(int64_t first) {
    const Tensor& table = given_.table;
    Pass pass = {
        first, {}, checked_pages(given_.keys[first], given_.values[first], is_packed() ? 1 : batches_of_a_cache())};
    require_rank(table, 2, 2);
    require(!table || table.shape[0] >= batches_, "{} has {} rows for {} batches", table.name, table.shape[0],
            batches_);
    const int64_t room = table ? Dims{table.shape[1], pass.pages.rows()}.product() : pass.pages.rows();
    for (int64_t batch = first; batch < first + batches_of_a_cache(); ++batch) {
      pass.sequences.push_back(sequence_of(batch, room));
    }
    int64_t keys = table || is_packed() ? longest(pass.sequences, &Sequence::keys) : room;
    if (given_.key_prefix) {
      require_same_dtype(given_.key_prefix, given_.keys[0]);
      prefix_ = checked_pages(given_.key_prefix, given_.value_prefix, 1);
      keys += prefix_length(*prefix_);
    }
    const int64_t queries = is_packed() ? longest(pass.sequences, &Sequence::queries) : positions();
    const auto over = [&](const Tensor& tensor) {
      return part(over_scores(plan_, with_contiguous_rows(plan_, tensor), {batches_, given_.heads, queries, keys}),
                  first);
    };
    pass.bias = over(plan_.cast(given_.bias, query_.dtype));
    pass.mask = over(mask_);
    pass.sinks = plan_.cast(given_.sinks, Dtype::f32);
    if (pass.pages.is_quantized()) read_factors(pass, keys);
    return pass;
  }

  void read_factors(Pass& pass, int64_t keys) {
    const auto read = [&](const Antiquant& given, const Tensor& pages) {
      Factors factors = factors_of(plan_, given, pages, bool{given_.table}, batches_, keys);
      if (factors.scaling != Cached::Scaling::by_position) return factors;
      require(given_.table || !is_packed(), "{} has a scale for each token, which in TND or NTD needs blockTable",
              given.scale.name);
      return Factors{part(factors.scales, pass.first_batch), part(factors.offsets, pass.first_batch), factors.scaling};
    };
    const Tensor none;
    if (given_.score_scale) {
      const Expression scale = Expression(plan_, single_scale(plan_, given_.weight_scale)) *
                               Expression(plan_, single_scale(plan_, given_.sum_scale));
      pass.of_values = read({scale.tensor(), none, 0}, pass.pages.value);
    } else if (given_.of_keys.scale) {
      if (!given_.query_scales) pass.of_keys = read(given_.of_keys, pass.pages.key);
      pass.of_values = read(given_.of_values, pass.pages.value);
    } else {
      const auto& [scale, offset, mode] = given_.both;
      require(mode == 0 || mode == 1, "antiquantMode is {}; it must be 0 or 1", mode);
      require(scale.rank() > 0 && scale.shape[0] == 2, "{} has the shape {}; its first length must be 2", scale.name,
              scale.shape);
      require_shape(offset, scale.shape);
      const auto half = [](const Tensor& both, int side) { return both ? both.selected(0, side) : both; };
      pass.of_keys = read({half(scale, 0), half(offset, 0), mode}, pass.pages.key);
      pass.of_values = read({half(scale, 1), half(offset, 1), mode}, pass.pages.value);
    }
  }

  Pass split_off_prefix(Pass& rest) const {
    const int64_t length = prefix_length(*prefix_);
    Pass prefix = rest;
    prefix.pages = *prefix_;
    prefix.sinks = {};
    for (size_t i = 0; i < rest.sequences.size(); ++i) {
      prefix.sequences[i].keys = length;
      attention_.aligns_ends ? prefix.sequences[i].diagonal += length : rest.sequences[i].diagonal -= length;
    }
    const auto skip = [&](Tensor& tensor) {
      if (tensor) tensor = tensor.sliced(-1, length, tensor.shape[-1] - length);
    };
    skip(rest.bias);
    skip(rest.mask);
    for (Factors* factors : {&rest.of_keys, &rest.of_values}) {
      if (factors->scaling == Cached::Scaling::by_position) skip(factors->scales), skip(factors->offsets);
    }
    return prefix;
  }

  // The last keys are the queries' own, and the mask is over those alone.
  Pass split_off_tree(Pass& rest) {
    Pass tree = rest;
    tree.sinks = {};
    for (size_t i = 0; i < rest.sequences.size(); ++i) {
      Sequence &earlier = rest.sequences[i], &own = tree.sequences[i];
      require(own.queries <= own.keys, "sparseMode is 9, but a batch has {} queries and only {} keys", own.queries,
              own.keys);
      earlier.keys -= own.queries;
      own.first_key += earlier.keys;
      own.keys = own.queries;
    }
    require_rank(given_.mask, is_packed() ? 1 : 3, is_packed() ? 1 : 3);
    const int64_t side = is_packed() ? longest(tree.sequences, &Sequence::queries) : positions();
    const Tensor squares = is_packed() ? unpacked_squares(tree.sequences, side) : given_.mask;
    tree.mask = part(over_scores(plan_, squares.unsqueezed(1), {batches_, given_.heads, side, side}), rest.first_batch);
    return tree;
  }

  Tensor unpacked_squares(std::span<const Sequence> sequences, int64_t most) {
    const Tensor &mask = given_.mask, squares = plan_.temporary({batches_, most, most}, mask.dtype);
    int64_t first = 0;
    for (int64_t batch = 0; batch < batches_; ++batch) {
      const int64_t side = sequences[batch].queries, step = mask.strides[0];
      require(first + side * side <= mask.shape[0], "{} has {} elements, which are too few for a square for each batch",
              mask.name, mask.shape[0]);
      plan_.copy(mask.sliced(0, first, side * side).restrided({side, side}, {side * step, step}),
                 squares.selected(0, batch).sliced(0, 0, side).sliced(1, 0, side));
      first += side * side;
    }
    return squares;
  }

  void add(std::span<const Pass> passes, const PartialAttention& to) {
    int64_t queries = 0;
    for (const Pass& pass : passes) {
      for (const Sequence& sequence : pass.sequences) queries += sequence.queries;
    }
    if (queries != out_.shape[0] * positions()) {
      fill(plan_, to.result, 0);
      fill(plan_, to.log_sum_exp, -INFINITY);
    }
    for (const Pass& pass : passes)
      add(pass, part(to.result, pass.first_batch), part(to.log_sum_exp, pass.first_batch));
  }

  void add(const Pass& pass, const Tensor& result, const Tensor& log_sum_exp) {
    const int64_t count = std::ssize(pass.sequences);
    const auto pages_of = [&](const Tensor& cache) {
      return given_.table || !cache ? cache : cache.broadcast_to(cache.shape.with(0, count));
    };
    const Cached attention = {.scale = attention_.scale,
                              .before = attention_.before,
                              .after = attention_.after,
                              .most_queries = longest(pass.sequences, &Sequence::queries),
                              .key_scaling = pass.of_keys.scaling,
                              .value_scaling = pass.of_values.scaling,
                              .masks_follow_sequences = !pads_queries() && !pads_keys()};
    plan_.add(attention,
              {part(query_, pass.first_batch), pages_of(pass.pages.key), pages_of(pass.pages.value),
               table_of(pass.sequences), pages_of(pass.pages.tail), given_.table, pass.bias, pass.mask, pass.sinks,
               pass.of_keys.scales, pass.of_keys.offsets, pass.of_values.scales, pass.of_values.offsets},
              {result, log_sum_exp});
  }

  Tensor table_of(std::span<const Sequence> sequences) {
    const Dims shape = {std::ssize(sequences), sizeof(Sequence) / sizeof(int64_t)};
    const int64_t before = plan_.workspace_bytes();
    const Tensor table =
        uploaded(plan_, {.shape = shape, .strides = dense_strides(shape), .dtype = Dtype::i64}, sequences.data());
    // Another call may have as many sequences as tokens.
    const int64_t spare = positions() * int64_t{sizeof(Sequence)} - (plan_.workspace_bytes() - before);
    if (is_packed() && spare > 0) plan_.temporary({spare}, Dtype::u8);

    const auto column = [&](size_t offset) {
      return table.selected(1, static_cast<int64_t>(offset / sizeof(int64_t)));
    };
    if (pads_queries()) move_back(column(offsetof(Sequence, first_query)), given_.query_padding);
    if (pads_keys()) {
      const Tensor first = column(offsetof(Sequence, first_key)), keys = column(offsetof(Sequence, keys));
      move_back(first, given_.key_padding);
      // In decoding, keys that would start before 0 count as none.
      if (is_decoding_) map(plan_, Formula::threshold_gradient, Dtype::i64, {keys, first, Scalar::whole(-1)}, keys);
    }
    return table;
  }

  void move_back(const Tensor& starts, const Tensor& padding) {
    require_dtype(padding, {Dtype::i64});
    require(padding.count() == 1, "{} has the shape {}; it must hold one number", padding.name, padding.shape);
    const Tensor distance = plan_.temporary({}, Dtype::i64);
    map(plan_, Formula::relu, Dtype::i64, {padding.restrided({}, {})}, distance);
    map(plan_, Formula::add, Dtype::i64, {starts, distance, Scalar::whole(-1)}, starts);
  }

  void quantize(const Tensor& result) {
    const Tensor& scale = given_.out_scale;
    require_shape(given_.out_offset, scale.shape);
    const Dims shape = scale.count() == 1 ? Dims{} : Dims{given_.heads, 1, out_.shape[3]};
    require(scale.count() == shape.product(), "{} has the shape {}; it must hold 1 number or {}", scale.name,
            scale.shape, shape.product());
    if (given_.out_offset) {
      map(plan_, Formula::add_product, Dtype::f32,
          {plan_.reshaped(given_.out_offset, shape), result, plan_.reshaped(scale, shape), 1}, result);
    } else {
      map(plan_, Formula::multiply, Dtype::f32, {result, plan_.reshaped(scale, shape)}, result);
    }
    map(plan_, Formula::round, Dtype::f32, {result}, result);
    map(plan_, Formula::clamp, Dtype::f32, {result, INT8_MIN, INT8_MAX}, out_);
  }

  Plan& plan_;
  const Inference& given_;
  Layouts layouts_;
  Tensor query_, out_;  // [batches, heads, positions, width], with one batch if the sequences are packed
  Tensor log_sum_exp_, mask_;
  int64_t batches_, query_width_ = 0, rope_width_ = 0;
  bool is_decoding_, is_tree_ = false;
  prim::Attention attention_;
  std::optional<Pages> prefix_;
};

}  // namespace

void infer(Plan& plan, const Inference& given) {
  require(!is_310p(), "the 310P does not have this operator");
  Planner(plan, given).plan();
}

}  // namespace uncanny::ops

// Training the lightning indexer, which scores keys for sparse attention: its gradient, and its loss against the
// weights of that attention.
#include <cmath>

#include "ops/attention/selected.h"
#include "ops/contiguous_rows.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "primitives/masked_softmax.h"
#include "primitives/reduce.h"

namespace uncanny::ops {
namespace {

using selected::QueriesAndKeys;

// The scores of a whole sequence are never stored, only those of a chunk of its queries.
constexpr int64_t kChunkScores = 1 << 18, kLeastChunkQueries = 64, kMostChunkHeads = 8;
// What the logarithms of the loss take for a smaller probability.
constexpr double kLeastProbability = 1e-8;

struct Indexer : QueriesAndKeys {
  Indexer(Plan& plan, Text layout, const Tensor& given_query, const Tensor& given_key, const Tensor& given_weights)
      : QueriesAndKeys(plan, layout, given_query, given_key) {
    require(key.shape[1] == 1, "{} has {} heads; it must have one", key.name, key.shape[1]);
    require_dtype(given_weights, {Dtype::f32, query.dtype});
    weights = plan.cast(numbers(given_weights), Dtype::f32);
  }

  // Of a statistic with a number for each position.
  Tensor by_position(const Tensor& statistic) const {
    require_dtype(statistic, {Dtype::f32});
    require_shape(statistic, query.shape.first(3).with(1, 1).last(is_packed() ? 2 : 3));
    return is_packed() ? statistic.unsqueezed(0) : statistic;
  }

  Tensor weights;
};

// Where the indexer's gradients are computed. Those of the queries and the weights start as zeros.
struct IndexerGradients {
  IndexerGradients(Plan& plan, const Indexer& indexer, const Tensor& dq, const Tensor& dk, const Tensor& dw) {
    const auto view = [&](const Tensor& out, const Tensor& of) {
      require_same_dtype(out, of);
      const Tensor result = by_positions(out, indexer.layout);
      require_by_heads(result, of.shape);
      return output_with_contiguous_rows(plan, result);
    };
    require_dtype(dw, {Dtype::f32, dq.dtype});
    query = view(dq, indexer.query);
    key = view(dk, indexer.key);
    weights = plan.contiguous_output(indexer.numbers(dw), Dtype::f32);
    fill(plan, query, 0);
    fill(plan, weights, 0);
  }

  Tensor query, key, weights;
};

// Some queries of one sequence, with a slot for each key that they may see.
struct Chunk {
  Tensor of_queries(const Tensor& all) const {
    return all ? all.sliced(0, batch, 1).sliced(2, place.first_query, place.queries) : all;
  }
  Tensor of_keys(const Tensor& all) const { return all.sliced(0, batch, 1).sliced(2, place.first_key, place.keys); }
  Tensor scores_in(const Tensor& room, int64_t heads = 1) const {
    const Dims shape = {1, heads, place.queries, slots};
    return room.restrided(shape, dense_strides(shape));
  }

  int64_t batch;
  prim::Span place;
  int64_t slots;
  Tensor spans;
};

class Chunks {
 public:
  Chunks(Plan& plan, const Indexer& indexer, Ints query_ends, Ints key_ends, int64_t sparse_mode, const Tensor& lists)
      : plan_(plan), indexer_(indexer), is_causal_(selected::is_causal(sparse_mode)), lists_(lists) {
    const int64_t queries = indexer.query.shape[2], keys = indexer.key.shape[2];
    const std::vector<prim::Span> sequences =
        indexer.is_packed() ? spans_from_ends(query_ends, queries, key_ends, keys)
                            : std::vector<prim::Span>(indexer.query.shape[0], {0, queries, 0, keys});
    std::vector<prim::Span> own;
    for (int64_t i = 0; i < std::ssize(sequences); ++i) cut(indexer.is_packed() ? 0 : i, sequences[i], own);
    const Tensor spans = constant_spans(plan, own);
    for (int64_t i = 0; i < std::ssize(all); ++i) all[i].spans = spans.sliced(0, i, 1);
  }

  Tensor room(int64_t heads = 1) const { return plan_.temporary({heads * most_scores_}, Dtype::f32); }

  // As KeyScores, whose shifts choose between its two forms.
  void score(const Chunk& chunk, const Tensor& query, const Tensor& key, const Tensor& weights, const Tensor& shifts,
             float scale, const Tensor& out) const {
    const Tensor none;
    plan_.add(prim::KeyScores{is_causal_, scale},
              {chunk.spans, none, chunk.of_queries(lists_), none, chunk.of_queries(query), chunk.of_keys(key),
               chunk.of_queries(weights), chunk.of_queries(shifts), none, none},
              {out});
  }
  void index(const Chunk& chunk, const Tensor& out) const {
    score(chunk, indexer_.query, indexer_.key, indexer_.weights, {}, 1, out);
  }

  void differentiate(const Chunk& chunk, const Tensor& slopes, const IndexerGradients& out, const Tensor& keys) const {
    const Tensor none;
    plan_.add(prim::KeyScoreGradient{is_causal_},
              {chunk.spans, none, chunk.of_queries(lists_), none, chunk.of_queries(indexer_.query),
               chunk.of_keys(indexer_.key), chunk.of_queries(indexer_.weights), slopes},
              {chunk.of_queries(out.query), chunk.of_keys(keys), chunk.of_queries(out.weights)});
  }

  std::vector<Chunk> all;  // but for those that see nothing

 private:
  void cut(int64_t batch, const prim::Span& sequence, std::vector<prim::Span>& own) {
    const int64_t most_slots = lists_ ? lists_.shape[3] : sequence.keys;
    if (most_slots == 0) return;
    const int64_t most = std::max(kChunkScores / most_slots, kLeastChunkQueries);
    for (int64_t first = 0; first < sequence.queries; first += most) {
      const int64_t queries = std::min(most, sequence.queries - first);
      const int64_t seen = sequence.keys - (is_causal_ ? sequence.queries - first - queries : 0);
      if (seen <= 0) continue;
      // A list may name keys that its query does not see.
      const prim::Span place = {sequence.first_query + first, queries, sequence.first_key,
                                lists_ ? sequence.keys : seen};
      all.push_back({batch, place, lists_ ? most_slots : seen, {}});
      own.push_back({0, queries, 0, seen});
      most_scores_ = std::max(most_scores_, queries * all.back().slots);
    }
  }

  Plan& plan_;
  const Indexer& indexer_;
  bool is_causal_;
  Tensor lists_;
  int64_t most_scores_ = 0;
};

// These two keep the statistics of a query that sees no key from giving NaN.
Tensor origins_of(Plan& plan, const Tensor& peaks) {
  return Expression::of(Formula::nan_to_num, Expression(plan, peaks), NAN, INFINITY, 0.0).tensor();
}
Tensor shares_of(Plan& plan, double whole, const Tensor& totals) {
  return Expression::of(Formula::nan_to_num, whole / Expression(plan, totals), NAN, 0.0, 0.0).tensor();
}

// The mean of the weights that the attention's heads give to each key.
class Target {
 public:
  Target(Plan& plan, const Chunks& chunks, const QueriesAndKeys& attention, const Tensor& peaks, const Tensor& totals,
         double scale)
      : plan_(plan),
        chunks_(chunks),
        attention_(attention),
        scale_(static_cast<float>(scale)),
        origins_(origins_of(plan, attention.ungrouped(plan, peaks))),
        shares_(
            shares_of(plan, 1.0 / static_cast<double>(attention.query.shape[1]), attention.ungrouped(plan, totals))),
        by_key_heads_(chunks.room(std::min(attention.key.shape[1], kMostChunkHeads))) {}

  // Hidden slots get 0.
  void find(const Chunk& chunk, const Tensor& spare, const Tensor& out) const {
    const int64_t key_heads = attention_.key.shape[1], group = attention_.query.shape[1] / key_heads;
    for (int64_t first = 0; first < key_heads; first += kMostChunkHeads) {
      const int64_t count = std::min(kMostChunkHeads, key_heads - first);
      const auto own = [&](const Tensor& all) { return all.sliced(1, first * group, count * group); };
      const Tensor& sums = first == 0 ? out : spare;
      const Tensor scores = count == 1 ? sums : chunk.scores_in(by_key_heads_, count);
      chunks_.score(chunk, own(attention_.query), attention_.key.sliced(1, first, count), own(shares_), own(origins_),
                    scale_, scores);
      if (count != 1) plan_.add(prim::Reduce{prim::Reduce::Kind::sum, 1, 2}, {scores}, {sums, Tensor{}});
      if (first != 0) map(plan_, Formula::add, Dtype::f32, {out, sums, 1.0}, out);
    }
    map(plan_, Formula::maximum, Dtype::f32, {out, 0.0}, out);
  }

 private:
  Plan& plan_;
  const Chunks& chunks_;
  const QueriesAndKeys& attention_;
  float scale_;
  Tensor origins_, shares_, by_key_heads_;
};

struct LossArguments {
  const Tensor &query, &key, &query_rope, &key_rope, &peaks, &totals;
  const Tensor &index_query, &index_key, &weights;
  const Tensor &indices, &index_peaks, &index_totals;  // either the first, or the other two
  Ints query_ends, key_ends;
  double scale;
  Text layout;
  int64_t sparse_mode;
  bool has_sinks = false;
};

void find_divergence(Plan& plan, const LossArguments& given, const Tensor& dq, const Tensor& dk, const Tensor& dw,
                     const Tensor& loss) {
  selected::require_layout(given.layout);
  const QueriesAndKeys attention(plan, given.layout, given.query, given.key, given.query_rope, given.key_rope);
  const Indexer indexer(plan, given.layout, given.index_query, given.index_key, given.weights);
  require_by_heads(indexer.query,
                   attention.query.shape.with(1, indexer.query.shape[1]).with(3, indexer.query.shape[3]));
  require_by_heads(indexer.key, indexer.key.shape.with(2, attention.key.shape[2]));
  require_dtype(loss, {Dtype::f32});
  require(loss.count() == 1, "loss has the shape {}; it must have one element", loss.shape);
  const Chunks chunks(plan, indexer, given.query_ends, given.key_ends, given.sparse_mode,
                      given.indices ? indexer.lists(plan, given.indices) : Tensor{});
  const Target target(plan, chunks, attention, given.peaks, given.totals, given.scale);
  const IndexerGradients out(plan, indexer, dq, dk, dw);
  Tensor origins, shares;
  if (!given.indices) {
    origins = origins_of(plan, indexer.by_position(given.index_peaks)).unsqueezed(-1);
    shares = shares_of(plan, 1, indexer.by_position(given.index_totals)).unsqueezed(-1);
  }

  const auto step = [&](Formula formula, std::initializer_list<Term> terms, const Tensor& to) {
    map(plan, formula, Dtype::f32, terms, to);
  };
  const auto add_up = [&](const Tensor& terms, int first_axis, const Tensor& to) {
    plan.add(prim::Reduce{prim::Reduce::Kind::sum, first_axis, terms.rank()}, {terms}, {to, Tensor{}});
  };
  const Tensor rooms[] = {chunks.room(), chunks.room(), chunks.room()};
  const Tensor key_sums = plan.temporary(out.key.shape, Dtype::f32),
               key_terms = plan.temporary(out.key.shape, Dtype::f32);
  const Tensor losses = plan.temporary({std::ssize(chunks.all) + 1}, Dtype::f32);
  fill(plan, key_sums, 0);
  fill(plan, losses, 0);
  for (int64_t i = 0; i < std::ssize(chunks.all); ++i) {
    const Chunk& chunk = chunks.all[i];
    const Tensor p = chunk.scores_in(rooms[0]), q = chunk.scores_in(rooms[1]), spare = chunk.scores_in(rooms[2]);
    target.find(chunk, spare, p);
    if (given.has_sinks) {  // they took a part of each head's weight
      const Tensor sums = rooms[2].restrided(p.shape.with(3, 1), dense_strides(p.shape.with(3, 1)));
      add_up(p, 3, sums);
      step(Formula::maximum, {sums, std::numeric_limits<float>::min()}, sums);
      step(Formula::divide, {p, sums}, p);
    }
    chunks.index(chunk, q);
    if (given.indices) {
      plan.add(prim::MaskedSoftmax{}, {q, Tensor{}, Tensor{}, Tensor{}}, {q, Tensor{}, Tensor{}});
    } else {
      step(Formula::add, {q, chunk.of_queries(origins), -1.0}, q);
      step(Formula::exp, {q}, q);
      step(Formula::multiply, {q, chunk.of_queries(shares)}, q);
    }
    step(Formula::add, {q, p, -1.0}, spare);
    chunks.differentiate(chunk, spare, out, key_terms);
    step(Formula::add, {chunk.of_keys(key_sums), chunk.of_keys(key_terms), 1.0}, chunk.of_keys(key_sums));

    step(Formula::maximum, {p, kLeastProbability}, spare);
    step(Formula::maximum, {q, kLeastProbability}, q);
    step(Formula::divide, {spare, q}, q);
    step(Formula::xlogy, {p, q}, q);
    add_up(q, 0, losses.sliced(0, i, 1));
  }
  plan.copy(key_sums, out.key);
  add_up(losses, 0, plan.contiguous_output(loss));
}

}  // namespace

ACLNN(LightningIndexerGrad, lightning_indexer_grad)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& dy, const Tensor& sparse_indices,
 const Tensor& weights, const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_key,
 int64_t /*head_num*/, Text layout, int64_t sparse_mode, int64_t /*pre_tokens*/, int64_t /*next_tokens*/,
 bool /*deterministic*/, const Out& d_query, const Out& d_key, const Out& d_weights) {
  selected::require_layout(layout);
  const Indexer indexer(plan, layout, query, key, weights);
  const auto with_head = [&](const Tensor& rows) {
    return rows.rank() == query.rank() - 1 ? rows.unsqueezed(rows.rank() - 1) : rows;
  };
  require_dtype(dy, kFloats);
  require_shape(with_head(dy), with_head(sparse_indices).shape);
  const Tensor lists = indexer.lists(plan, with_head(sparse_indices));
  const Tensor slopes = indexer.rows_by_key_heads(plan, plan.cast(with_head(dy), Dtype::f32));
  const Tensor spans = indexer.locate(plan, actual_seq_lengths_query, actual_seq_lengths_key), none;
  const IndexerGradients out(plan, indexer, d_query, d_key, d_weights);
  plan.add(prim::KeyScoreGradient{selected::is_causal(sparse_mode)},
           {spans, none, lists, none, indexer.query, indexer.key, indexer.weights, slopes},
           {out.query, out.key, out.weights});
}

ACLNN(DenseLightningIndexerSoftmaxLse, dense_lightning_indexer_softmax_lse)
(Plan& plan, const Tensor& query_index, const Tensor& key_index, const Tensor& weights,
 OptionalInts actual_seq_lengths_query, OptionalInts actual_seq_lengths_key, Text layout, int64_t sparse_mode,
 int64_t /*pre_tokens*/, int64_t /*next_tokens*/, const Out& softmax_max_out, const Out& softmax_sum_out) {
  selected::require_layout(layout);
  const Indexer indexer(plan, layout, query_index, key_index, weights);
  const Chunks chunks(plan, indexer, actual_seq_lengths_query, actual_seq_lengths_key, sparse_mode, {});
  const Tensor peaks = indexer.by_position(softmax_max_out), totals = indexer.by_position(softmax_sum_out);
  const Tensor room = chunks.room(), none;
  fill(plan, peaks, -INFINITY);
  fill(plan, totals, 0);
  for (const Chunk& chunk : chunks.all) {
    chunks.index(chunk, chunk.scores_in(room));
    plan.add(prim::MaskedSoftmax{}, {chunk.scores_in(room), none, none, none},
             {none, chunk.of_queries(peaks), chunk.of_queries(totals)});
  }
}

ACLNN(DenseLightningIndexerGradKLLoss, dense_lightning_indexer_grad_kl_loss)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& query_index, const Tensor& key_index,
 const Tensor& weights, const Tensor& softmax_max, const Tensor& softmax_sum, const Tensor& softmax_max_index,
 const Tensor& softmax_sum_index, const Optional& query_rope, const Optional& key_rope,
 OptionalInts actual_seq_lengths_query, OptionalInts actual_seq_lengths_key, double scale_value, Text layout,
 int64_t sparse_mode, int64_t /*pre_tokens*/, int64_t /*next_tokens*/, const Out& d_query_index, const Out& d_key_index,
 const Out& d_weights, const Out& loss) {
  find_divergence(plan,
                  {query, key, query_rope, key_rope, softmax_max, softmax_sum, query_index, key_index, weights,
                   Tensor(), softmax_max_index, softmax_sum_index, actual_seq_lengths_query, actual_seq_lengths_key,
                   scale_value, layout, sparse_mode},
                  d_query_index, d_key_index, d_weights, loss);
}

ACLNN(SparseLightningIndexerGradKLLossV2, sparse_lightning_indexer_grad_kl_loss_v2)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& query_index, const Tensor& key_index,
 const Tensor& weights, const Tensor& sparse_indices, const Tensor& softmax_max, const Tensor& softmax_sum,
 const Optional& query_rope, const Optional& key_rope, OptionalInts actual_seq_lengths_query,
 OptionalInts actual_seq_lengths_key, const Optional& sinks, double scale_value, Text layout, int64_t sparse_mode,
 int64_t /*pre_tokens*/, int64_t /*next_tokens*/, bool /*deterministic*/, const Out& d_query_index,
 const Out& d_key_index, const Out& d_weights, const Out& loss) {
  require_rank(query, 3, 4);
  require_dtype(sinks, {Dtype::f32});
  require_shape(sinks, {query.shape[-2]});
  find_divergence(plan,
                  {query, key, query_rope, key_rope, softmax_max, softmax_sum, query_index, key_index, weights,
                   sparse_indices, Tensor(), Tensor(), actual_seq_lengths_query, actual_seq_lengths_key, scale_value,
                   layout, sparse_mode, static_cast<bool>(sinks)},
                  d_query_index, d_key_index, d_weights, loss);
}

ACLNN(SparseLightningIndexerGradKLLoss, sparse_lightning_indexer_grad_kl_loss)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& query_index, const Tensor& key_index,
 const Tensor& weights, const Tensor& sparse_indices, const Tensor& softmax_max, const Tensor& softmax_sum,
 const Optional& query_rope, const Optional& key_rope, OptionalInts actual_seq_lengths_query,
 OptionalInts actual_seq_lengths_key, double scale_value, Text layout, int64_t sparse_mode, int64_t pre_tokens,
 int64_t next_tokens, bool deterministic, const Out& d_query_index, const Out& d_key_index, const Out& d_weights,
 const Out& loss) {
  SparseLightningIndexerGradKLLossV2(plan, query, key, query_index, key_index, weights, sparse_indices, softmax_max,
                                     softmax_sum, query_rope, key_rope, actual_seq_lengths_query,
                                     actual_seq_lengths_key, {}, scale_value, layout, sparse_mode, pre_tokens,
                                     next_tokens, deterministic, d_query_index, d_key_index, d_weights, loss);
}

}  // namespace uncanny::ops

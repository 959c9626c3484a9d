// Attention among the pairs of a graph's nodes. The query of the pair (i, k) scores each node j by the keys of (i, j)
// and of (j, k). One of those products is a batch along i and the other along k, so pairs go in tiles, and only one
// tile's scores are stored.
#include "ops/attention/selected.h"
#include "ops/contiguous_rows.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "primitives/masked_softmax.h"
#include "primitives/matmul.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kTileSide = 64, kTileScores = 1 << 19;

struct Range {
  int64_t first, count;
};

// Its views are [heads, i, k, ...] for pairs, and [heads, i or k, j, width] for the two kinds of keys.
struct Tile {
  Tensor of_heads(const Tensor& all) const { return all.selected(0, batch).sliced(0, heads.first, heads.count); }
  Tensor of_pairs(const Tensor& all) const { return by_starts(all).sliced(2, k.first, k.count); }
  Tensor by_starts(const Tensor& ij) const { return of_heads(ij).sliced(1, i.first, i.count); }
  Tensor by_ends(const Tensor& jk) const { return of_heads(jk).sliced(2, k.first, k.count).transposed(1, 2); }
  Dims pairs() const { return {heads.count, i.count, k.count}; }

  int64_t batch;
  Range heads, i, k;
};

Tensor shaped(const Tensor& room, const Dims& shape) { return room.restrided(shape, dense_strides(shape)); }

// The rows of (i, j) and of (j, k).
struct Edges {
  Tensor ij, jk;
};

class Floyd {
 public:
  Floyd(Plan& plan, const Tensor& given_query, const Edges& given_keys, const Edges& given_values, const Tensor& mask,
        double scale)
      : plan_(plan), scale_(static_cast<float>(scale)) {
    selected::require_chip();
    require_dtype(given_query, kFloats);
    require_rank(given_query, 5, 5);
    require_rank(given_keys.ij, 5, 5);
    query = with_contiguous_rows(plan, given_query);
    nodes_ = given_keys.ij.shape[3];
    require(nodes_ > 0, "{} has the shape {}, with no nodes to attend to", given_keys.ij.name, given_keys.ij.shape);
    keys = checked(given_keys, with_contiguous_rows);
    values = checked(given_values, with_contiguous_rows);
    const Dims& shape = query.shape;
    require_dtype(mask, {Dtype::boolean, Dtype::u8});
    require_shape(mask, {shape[0], 1, shape[2], 1, nodes_});
    if (mask) mask_ = with_contiguous_rows(plan, mask).broadcast_to(shape.with(4, nodes_));
    most_ = {1, std::clamp<int64_t>(shape[2], 1, kTileSide), std::clamp<int64_t>(shape[3], 1, kTileSide)};
    most_[0] = std::max<int64_t>(1, std::min(shape[1], kTileScores / nodes_ / most_.product()));
    first_terms_ = plan.temporary({most_.product() * std::max(nodes_, shape[4])}, Dtype::f32);
  }

  Edges checked(const Edges& edges, Tensor (*arrange)(Plan&, const Tensor&)) const {
    require_same_dtype(edges.ij, query);
    require_same_dtype(edges.jk, query);
    require_shape(edges.ij, query.shape.with(3, nodes_));
    require_shape(edges.jk, query.shape.with(2, nodes_));
    return {arrange(plan_, edges.ij), arrange(plan_, edges.jk)};
  }

  void for_each_tile(const auto& visit) const {
    const auto cut = [&](int axis, const auto& take) {
      const int64_t length = query.shape[axis], most = most_[axis - 1];
      for (int64_t first = 0; first < length; first += most) take(Range{first, std::min(most, length - first)});
    };
    for (int64_t batch = 0; batch < query.shape[0]; ++batch) {
      cut(1, [&](Range heads) { cut(2, [&](Range i) { cut(3, [&](Range k) { visit(Tile{batch, heads, i, k}); }); }); });
    }
  }

  Tensor room(Dtype dtype) const { return plan_.temporary(most_ + Dims{nodes_}, dtype); }
  Tensor room_for_edges() const {
    return plan_.temporary({most_[0], std::max(most_[1], most_[2]), nodes_, query.shape[4]}, Dtype::f32);
  }
  Tensor scores_in(const Tensor& room, const Tile& tile) const { return shaped(room, tile.pairs() + Dims{nodes_}); }

  // Each pair's row times the sum of the two edges through each node.
  void take_dots(const Tile& tile, const Tensor& rows, const Edges& edges, const Tensor& out) const {
    add_products(rows, tile.by_starts(edges.ij).transposed(2, 3), tile.by_ends(edges.jk).transposed(2, 3), out);
  }
  // Each pair's weighted sum of those edges.
  void mix(const Tile& tile, const Tensor& weights, const Edges& edges, const Tensor& out) const {
    add_products(weights, tile.by_starts(edges.ij), tile.by_ends(edges.jk), out);
  }

  void weigh(const Tile& tile, const Tensor& scores, const Tensor& weights, const Tensor& peaks = {},
             const Tensor& totals = {}) const {
    const Tensor none;
    take_dots(tile, tile.of_pairs(query), keys, scores);
    plan_.add(prim::MaskedSoftmax{scale_}, {scores, none, none, mask_ ? tile.of_pairs(mask_) : none},
              {weights, peaks, totals});
  }

  Tensor query;
  Edges keys, values;

 private:
  void add_products(const Tensor& a, const Tensor& by_starts, const Tensor& by_ends, const Tensor& out) const {
    if (a.is_empty()) return fill(plan_, out, 0);
    const Tensor first = shaped(first_terms_, out.shape);
    plan_.add(prim::Matmul{}, {a, by_starts, Tensor{}}, {first});
    plan_.add(prim::Matmul{}, {a.transposed(1, 2), by_ends, first.transposed(1, 2)}, {out.transposed(1, 2)});
  }

  Plan& plan_;
  float scale_;
  int64_t nodes_;
  Dims most_;  // a tile's heads, and its two sides
  Tensor mask_, first_terms_;
};

// The gradient of one kind of edges, which is a sum over tiles unless one tile covers the other side.
class EdgeSums {
 public:
  EdgeSums(Plan& plan, const Tensor& out, int64_t summed, const Tensor& room) : plan_(plan), out_(out), room_(room) {
    if (summed != 0 && summed <= kTileSide) return;
    sums_ = plan.temporary(out.shape, Dtype::f32);
    fill(plan, sums_, 0);
  }

  // The factors are [heads, side, summed side, j], and the rows are likewise.
  void add(const Tile& tile, Tensor (Tile::*view)(const Tensor&) const, const Tensor& factors,
           const Tensor& rows) const {
    const Tensor own = (tile.*view)(sums_ ? sums_ : out_), terms = sums_ ? shaped(room_, own.shape) : own;
    plan_.add(prim::Matmul{}, {factors.transposed(2, 3), rows, Tensor{}}, {terms});
    if (sums_) map(plan_, Formula::add, Dtype::f32, {own, terms, 1.0}, own);
  }

  void deliver() const {
    if (sums_) plan_.copy(sums_, out_);
  }

 private:
  Plan& plan_;
  Tensor out_, room_, sums_;
};

}  // namespace

ACLNN(FusedFloydAttention, fused_floyd_attention)
(Plan& plan, const Tensor& query, const Tensor& key1, const Tensor& value1, const Tensor& key2, const Tensor& value2,
 const Optional& atten_mask, double scale_value, const Out& softmax_max_out, const Out& softmax_sum_out,
 const Out& attention_out) {
  const Floyd floyd(plan, query, {key1, key2}, {value1, value2}, atten_mask, scale_value);
  const Dims pairs = query.shape.first(4);
  require_alike(query, kFloats, attention_out);
  require_statistic(softmax_max_out, pairs);
  require_statistic(softmax_sum_out, pairs);
  const Tensor peaks = plan.temporary(pairs, Dtype::f32), totals = plan.temporary(pairs, Dtype::f32);
  const Tensor scores = floyd.room(Dtype::f32), weight_room = floyd.room(query.dtype);
  floyd.for_each_tile([&](const Tile& tile) {
    const Tensor weights = floyd.scores_in(weight_room, tile);
    floyd.weigh(tile, floyd.scores_in(scores, tile), weights, tile.of_pairs(peaks), tile.of_pairs(totals));
    floyd.mix(tile, weights, floyd.values, tile.of_pairs(attention_out));
  });
  plan.copy(peaks.unsqueezed(-1), softmax_max_out);
  plan.copy(totals.unsqueezed(-1), softmax_sum_out);
}

// A tile holds whole rows of scores, so it finds the weights again without the saved results.
ACLNN(FusedFloydAttentionGrad, fused_floyd_attention_grad)
(Plan& plan, const Tensor& query, const Tensor& key1, const Tensor& value1, const Tensor& key2, const Tensor& value2,
 const Tensor& dy, const Optional& atten_mask, const Tensor& softmax_max, const Tensor& softmax_sum,
 const Tensor& attention_in, double scale_value, const Out& dq_out, const Out& dk1_out, const Out& dv1_out,
 const Out& dk2_out, const Out& dv2_out) {
  const Floyd floyd(plan, query, {key1, key2}, {value1, value2}, atten_mask, scale_value);
  for (const Tensor* rows : {&dy, &attention_in, &dq_out}) require_alike(query, kFloats, *rows);
  require_statistic(softmax_max, query.shape.first(4));
  require_statistic(softmax_sum, query.shape.first(4));
  const Edges dk = floyd.checked({dk1_out, dk2_out}, output_with_contiguous_rows);
  const Edges dv = floyd.checked({dv1_out, dv2_out}, output_with_contiguous_rows);
  const Tensor feedback = with_contiguous_rows(plan, dy), terms = floyd.room_for_edges();
  const Tensor rooms[] = {floyd.room(Dtype::f32), floyd.room(Dtype::f32), floyd.room(query.dtype)};
  const auto sums_for = [&](const Edges& out) {
    return std::array{EdgeSums(plan, out.ij, query.shape[3], terms), EdgeSums(plan, out.jk, query.shape[2], terms)};
  };
  const std::array key_sums = sums_for(dk), value_sums = sums_for(dv);
  floyd.for_each_tile([&](const Tile& tile) {
    const Tensor weights = floyd.scores_in(rooms[0], tile), slopes = floyd.scores_in(rooms[1], tile);
    const Tensor rounded = floyd.scores_in(rooms[2], tile);
    const auto spread = [&](const Tensor& factors, const Tensor& rows, const std::array<EdgeSums, 2>& sums) {
      plan.copy(factors, rounded);
      sums[0].add(tile, &Tile::by_starts, rounded, rows);
      sums[1].add(tile, &Tile::by_ends, rounded.transposed(1, 2), rows.transposed(1, 2));
    };
    floyd.weigh(tile, weights, weights);
    spread(weights, tile.of_pairs(feedback), value_sums);
    floyd.take_dots(tile, tile.of_pairs(feedback), floyd.values, slopes);
    plan.add(prim::MaskedSoftmaxGradient{static_cast<float>(scale_value)}, {slopes, weights, Tensor{}}, {slopes});
    spread(slopes, tile.of_pairs(floyd.query), key_sums);
    floyd.mix(tile, rounded, floyd.keys, tile.of_pairs(dq_out));
  });
  for (const auto* both : {&key_sums, &value_sums}) {
    for (const EdgeSums& sums : *both) sums.deliver();
  }
}

}  // namespace uncanny::ops

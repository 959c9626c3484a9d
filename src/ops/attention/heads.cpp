#include "ops/attention/heads.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops {

// The causal and band modes take a triangle of this size, which stands for the whole mask.
constexpr int64_t kCompressedMask = 2048;

Tensor by_heads(const Tensor& tensor, Text layout, int64_t heads) {
  const int rank = static_cast<int>(layout.size());
  require(tensor.rank() == rank, "{} has the shape {}, which is not in the layout {}", tensor.name, tensor.shape,
          layout);
  const Tensor split = rank == 3 ? with_split_rows(tensor, heads) : tensor;
  const Tensor view = layout == "BNSD" ? split : layout[0] == 'B' ? split.transposed(1, 2) : split.moved(0, 2);
  require(rank == 3 ? tensor.shape[-1] % heads == 0 : view.shape[1] == heads,
          "{} has the shape {}, which in the layout {} is not one of {} heads", tensor.name, tensor.shape, layout,
          heads);
  return view;
}

void require_by_heads(const Tensor& view, const Dims& shape) {
  require(view.shape == shape, "{} is {} as batch, heads, length and width; it must be {}", view.name, view.shape,
          shape);
}

void require_groups(int64_t heads, int64_t key_heads) {
  require(heads > 0 && key_heads > 0 && heads % key_heads == 0,
          "there are {} heads and {} key heads; the one must be a positive multiple of the other", heads, key_heads);
}

Tensor over_scores(Plan& plan, const Tensor& tensor, const Dims& scores) {
  if (!tensor) return tensor;
  require(tensor.shape[2] >= scores[2] && tensor.shape[3] >= scores[3], "{} covers {} queries and {} keys of {} and {}",
          tensor.name, tensor.shape[2], tensor.shape[3], scores[2], scores[3]);
  const Tensor used = tensor.sliced(2, 0, scores[2]).sliced(3, 0, scores[3]);
  require_broadcasts_to(used, scores);
  return with_contiguous_rows(plan, used).broadcast_to(scores);
}

Tensor apply_sparse_mode(prim::Attention& attention, int64_t mode, const Tensor& mask, int64_t before, int64_t after) {
  require(mask || mode == default_mask, "sparseMode is {}, which needs {}", mode, mask.name);
  if (!mask) return mask;
  if (mode == default_mask || mode == band) {
    attention.before = before;
    attention.after = after;
  } else if (mode != all_mask) {
    attention.after = 0;
  }
  attention.aligns_ends = mode == right_down_causal || mode == band;
  if (mode >= left_up_causal) {
    require_shape(mask, Dims::filled(mask.rank() - 2, 1) + Dims{kCompressedMask, kCompressedMask});
    return {};
  }
  return mask.rank() == 4 ? mask : mask.rank() == 3 ? mask.unsqueezed(1) : mask.unsqueezed(0).unsqueezed(0);
}

Cache::Cache(Plan& plan, const Tensor& given_key, const Tensor& given_value, Text layout, int64_t heads,
             const Tensor& query, const Tensor& out) {
  require(given_key && given_value, "key or value holds a null tensor");
  require_same_dtype(given_key, query);
  require_same_dtype(given_value, query);
  key = by_heads(with_contiguous_rows(plan, given_key), layout, heads);
  value = by_heads(with_contiguous_rows(plan, given_value), layout, heads);
  require_by_heads(key, {query.shape[0], heads, key.shape[2], query.shape[3]});
  require_by_heads(value, key.shape.with(3, value.shape[3]));
  require_by_heads(out, query.shape.with(3, value.shape[3]));
  scores = query.shape.with(3, key.shape[2]);
}

}  // namespace uncanny::ops

#include "ops/attention/caches.h"

#include "ops/attention/heads.h"
#include "ops/contiguous_rows.h"
#include "ops/matmul/packed_scales.h"
#include "ops/recut.h"

namespace uncanny::ops {
namespace {

using Scaling = prim::CachedAttention::Scaling;

enum AntiquantMode : uint8_t {
  per_channel,
  per_token,
  per_head,
  per_token_and_head,
  per_slot,
  per_slot_and_head,
  per_group  // of the MX types
};

// An INT32 holds eight INT4.
Tensor unpacked(Plan& plan, const Tensor& given) {
  if (given.dtype == Dtype::i4) return given;
  const Tensor rows = with_contiguous_rows(plan, given);
  return rows.dtype == Dtype::i32 && rows.rank() != 0 ? recut(rows, -1, Dtype::i4) : rows;
}

void require_whole_bytes(const Tensor& view) {
  bool is_even = view.offset % 2 == 0 && view.shape[-1] % 2 == 0 && view.has_contiguous_rows();
  for (int axis = 0; axis < view.rank() - 1; ++axis) is_even &= view.shape[axis] <= 1 || view.strides[axis] % 2 == 0;
  require(is_even, "{} is INT4, so each head's row must be contiguous and fill whole bytes", view.name);
}

Tensor paged(const Tensor& cache, int64_t heads) {
  require_rank(cache, 3, 5);
  if (cache.rank() < 5) return by_heads(cache, cache.rank() == 3 ? "BSH" : "BNSD", heads).unsqueezed(2);
  require(cache.dtype != Dtype::i4, "{} is INT4, which has no NZ form", cache.name);
  const int64_t strip = prim::CachedAttention::kStripBytes / bytes_of(cache.dtype);
  require(cache.shape[1] == heads && cache.shape[2] > 0 && cache.shape[4] == strip,
          "{} has the shape {}; in NZ it must be [blocks, {}, width / {}, block size, {}]", cache.name, cache.shape,
          heads, strip, strip);
  return cache;
}

Tensor as_floats(Plan& plan, const Tensor& tensor, const Dims& shape, const Dims& whole) {
  if (!tensor) return tensor;
  const Tensor view = plan.reshaped(tensor, shape);
  if (shape[-1] != whole[-1]) return plan.contiguous(view.broadcast_to(whole), Dtype::f32);
  return with_contiguous_rows(plan, plan.cast(view, Dtype::f32)).broadcast_to(whole);
}

}  // namespace

Layouts::Layouts(Text both) : input(both.substr(0, both.find('_'))), output(both.substr(both.find('_') + 1)) {
  constexpr Text kAll[] = {"BSH",      "BSND",      "BNSD",     "NSD",       "TND",       "NTD",     "BNSD_BSND",
                           "BSH_BNSD", "BSND_BNSD", "BSH_NBSD", "BSND_NBSD", "BNSD_NBSD", "TND_NTD", "NTD_TND"};
  require(std::ranges::find(kAll, both) != std::end(kAll), "inputLayout is {}; it must be one of {}", both,
          fmt::join(kAll, ", "));
}

Tensor by_any_heads(const Tensor& tensor, Text layout, int64_t heads) {
  if (layout[0] == 'B') return by_heads(tensor, layout, heads);
  require(tensor.rank() == std::ssize(layout) && tensor.shape[layout.find('N')] == heads,
          "{} has the shape {}, which in the layout {} is not one of {} heads", tensor.name, tensor.shape, layout,
          heads);
  if (layout == "NBSD") return tensor.transposed(0, 1);
  return (layout == "TND" ? tensor.transposed(0, 1) : tensor).unsqueezed(0);
}

Pages::Pages(Plan& plan, const Inference& given, Text layout, const Tensor& given_key, const Tensor& given_value,
             const Tensor& given_tail) {
  require(given_key && given_value, "key or value holds a null tensor");
  require_dtype(given_key, {Dtype::f16, Dtype::bf16, Dtype::i8, Dtype::i4, Dtype::i32});
  require_same_dtype(given_value, given_key);
  const auto pages_of = [&](const Tensor& tensor) {
    const Tensor cache = unpacked(plan, tensor);
    const Tensor view =
        given.table ? paged(cache, given.key_heads) : by_any_heads(cache, layout, given.key_heads).unsqueezed(2);
    if (view.dtype == Dtype::i4) require_whole_bytes(view);
    return view;
  };
  key = pages_of(given_key);
  value = pages_of(given_value);
  if (given_tail) tail = pages_of(given_tail);
  for (const Tensor* other : {&value, &tail}) {
    require(!*other || (other->shape[0] == key.shape[0] && other->shape[3] == rows()),
            "{} has {} batches or blocks of {} rows; it must have {} of {}, as {} does", other->name, other->shape[0],
            other->shape[3], key.shape[0], rows(), key.name);
  }
  require(!given.table || given.block_size == 0 || given.block_size == rows(),
          "blockSize is {}, but the blocks of {} have {} rows", given.block_size, key.name, rows());
}

Factors factors_of(Plan& plan, const Antiquant& given, const Tensor& pages, bool is_paged, int64_t batches,
                   int64_t keys) {
  const Tensor& scale = given.scale;
  require_implemented(given.mode != per_group, "the mode {} of {}, which is for MX types,", given.mode, scale.name);
  require(given.mode >= 0 && given.mode < per_group, "the mode of {} is {}; it must be 0 to 5", scale.name, given.mode);
  require_dtype(scale, kFloats);
  require_dtype(given.offset, kFloats);
  require_shape(given.offset, scale.shape);
  const int64_t heads = pages.shape[1], width = pages.shape[2] * pages.shape[4];
  const auto factors = [&](Scaling scaling, const Dims& shape, const Dims& whole) {
    require(scale.count() == shape.product(), "{} has the shape {}; in the mode {} it must hold {}", scale.name,
            scale.shape, given.mode, shape);
    return Factors{as_floats(plan, scale, shape, whole), as_floats(plan, given.offset, shape, whole), scaling};
  };
  if (scale.count() == 1) return factors(Scaling::by_channel, {1, 1}, {heads, width});
  if (given.mode == per_channel) return factors(Scaling::by_channel, {heads, width}, {heads, width});
  if (given.mode == per_head) return factors(Scaling::by_channel, {heads, 1}, {heads, width});

  const int64_t own_heads = given.mode == per_token || given.mode == per_slot ? 1 : heads;
  if (given.mode >= per_slot) {
    require(is_paged, "the mode of {} is {}, which needs blockTable", scale.name, given.mode);
    const Dims whole = {pages.shape[0], heads, pages.shape[3]};
    return factors(Scaling::by_slot, whole.with(1, own_heads), whole);
  }
  require(scale.rank() > 0 && scale.shape[-1] >= keys, "{} has the shape {}, which does not cover {} keys", scale.name,
          scale.shape, keys);
  return factors(Scaling::by_position, {batches, own_heads, scale.shape[-1]}, {batches, heads, scale.shape[-1]});
}

Tensor single_scale(Plan& plan, const Tensor& scale) {
  require_dtype(scale, kFloats | kPackedScales);
  require(scale.count() == 1, "{} has the shape {}; it must hold one number", scale.name, scale.shape);
  const Tensor single = scale.restrided({}, {});
  return is_packed(scale) ? scales_in(single) : plan.cast(single, Dtype::f32);
}

}  // namespace uncanny::ops

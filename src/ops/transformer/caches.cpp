// Moves tokens to and from caches.
#include "ops/transformer/caches.h"

#include "ops/declared/math/index.h"
#include "ops/map.h"

namespace uncanny::ops {
namespace {

using Entry = prim::Placement::Entry;

void require_plain(const Tensor& cache, int64_t heads, int64_t width) {
  require(cache.format != Format::fractal_nz, "{} is in FRACTAL_NZ, which its cache mode does not take", cache.name);
  require_rank(cache, 4, 4);
  require_shape(cache, cache.shape.first(2) + Dims{heads, width});
}

void require_room(const Tensor& cache, const Tensor& tokens) {
  require(!cache.is_empty() || tokens.is_empty(), "{} is empty, and {} is not", cache.name, tokens.name);
}

bool is_fractal(Text cache_mode) {
  require(cache_mode.empty() || cache_mode == "Norm" || cache_mode == "PA_NZ",
          "cacheMode is {}; it must be Norm or PA_NZ", cache_mode);
  return cache_mode == "PA_NZ";
}

void store_tokens(Plan& plan, const Tensor& tokens, const InOut& cache, const Tensor& slots, bool in_fractals) {
  require_dtype(tokens, kAnyDtype);
  require_same_dtype(cache.out, tokens);
  require_dtype(slots, kIndices);
  if (tokens.is_empty() && cache.out.is_empty()) return;
  require_rank(tokens, 3, 3);
  require_shape(slots, {tokens.shape[0]});
  const Tensor places = (in_fractals ? fractal_tokens : plain_tokens)(plan, cache, tokens.shape[1], tokens.shape[2]);
  require_room(places, tokens);
  plan.add(prim::PagedStore{},
           {input_as(plan, tokens, places.shape.with(0, 1).with(1, tokens.shape[0])), slots.unsqueezed(0)}, {places});
}

// As [heads, width].
Tensor head_table(Plan& plan, const Tensor& table, const Dims& shape) {
  if (!table) return table;
  require_dtype(table, {Dtype::f32});
  if (table.count() == 1)
    return plan.contiguous(plan.reshaped(table, {1}).broadcast_to({shape[1]})).broadcast_to(shape);
  if (table.count() == shape[1]) return input_as(plan, table, {shape[1]}).broadcast_to(shape);
  require_count(table, shape);
  return input_as(plan, table, shape);
}

}  // namespace

Tensor plain_tokens(Plan& plan, const InOut& cache, int64_t heads, int64_t width) {
  require_plain(cache.out, heads, width);
  return updated_as(plan, cache, cache.out.shape);
}

Tensor fractal_tokens(Plan& plan, const InOut& cache, int64_t heads, int64_t width) {
  const Dims& shape = cache.out.shape;
  require(shape.size() == 4 && shape[1] * shape[3] == heads * width,
          "{} has the shape {}; it must be [blocks, pieces, block size, piece width] for tokens of {} elements",
          cache.out.name, shape, heads * width);
  return updated_as(plan, cache, shape).transposed(1, 2);
}

Tensor hidden_fractal_tokens(Plan& plan, const InOut& cache, int64_t heads, int64_t width) {
  require_dtype(cache.out, kFloats | Dtypes{Dtype::i8});
  require_plain(cache.out, heads, width);
  const Dims& shape = cache.out.shape;
  const int64_t piece = 32 / bytes_of(cache.out.dtype);
  require(width % piece == 0, "{} has heads of {}; in fractals that must be a multiple of {}", cache.out.name, width,
          piece);
  return updated_as(plan, cache, {shape[0], heads * width / piece, shape[1], piece}).transposed(1, 2);
}

Tensor index_for(Plan& plan, const Tensor& index, const prim::Placement& placement, int64_t batch, int64_t length) {
  require_dtype(index, kIndices);
  if (length == 0) return {};
  require(placement.run > 0, "{} leads to blocks that are empty", index.name);
  const Dims shape = {batch, (length + placement.run - 1) / placement.run};
  require_count(index, shape);
  return plan.reshaped(index, shape);
}

void add_heads(Plan& plan, const Heads& heads) {
  const Tensor& x = heads.x;
  const Cache& cache = heads.cache;
  for (const Tensor* each : {&x, &heads.gamma, &heads.cos, &heads.sin, &heads.result}) require_dtype(*each, kFloats);
  require_shape(heads.gamma, {x.shape[3]});
  require_shape(heads.result, x.shape);
  const int64_t turned = heads.cos ? heads.cos.shape[-1] : 0;
  require(turned % 2 == 0 && turned <= x.shape[3], "{} has rows of {}; that must be even, and at most {}",
          heads.cos.name, turned, x.shape[3]);
  require_shape(heads.sin, heads.cos.shape);
  const auto angles = [&](const Tensor& table) {
    require_broadcasts_to(table, x.shape.with(3, turned));
    return with_contiguous_rows(plan, table).broadcast_to(x.shape.with(3, turned));
  };
  require(cache.scales || !cache.offsets, "{} is given without {}", cache.offsets.name, cache.scales.name);
  if (cache.tokens) {
    require_dtype(cache.tokens, cache.scales ? Dtypes{Dtype::i8} : kFloats);
    require_room(cache.tokens, x);
    require(x.is_empty() || x.shape[3] % cache.tokens.shape[3] == 0,
            "{} has pieces of {}, which do not divide a head of {}", cache.tokens.name, cache.tokens.shape[3],
            x.shape[3]);
  }
  const prim::HeadChain chain = {static_cast<float>(heads.epsilon), static_cast<float>(heads.gain), heads.pairs,
                                 cache.divides, cache.placement};
  plan.add(
      chain,
      {with_contiguous_rows(plan, x), with_contiguous_rows(plan, heads.gamma), angles(heads.cos), angles(heads.sin),
       head_table(plan, cache.scales, x.shape.last(2)), head_table(plan, cache.offsets, x.shape.last(2)), cache.index},
      {output_with_contiguous_rows(plan, heads.result), cache.tokens});
}

ACLNN(ScatterPaCache, scatter_pa_cache)
(Plan& plan, const Tensor& key, const PackedInOut& key_cache_ref, const Tensor& slot_mapping,
 const Optional& compress_lens_optional, const Optional& /*compress_seq_offset_optional*/,
 const Optional& /*seq_lens_optional*/, Text cache_mode_optional) {
  require_implemented(key.rank() != 4 || !compress_lens_optional, "compression of the cache");
  store_tokens(plan, key, key_cache_ref, slot_mapping, is_fractal(cache_mode_optional));
}

// The strides and the offsets belong to a scatter mode.
ACLNN(ScatterPaKvCache, scatter_pa_kv_cache)
(Plan& plan, const Tensor& key, const PackedInOut& key_cache_ref, const Tensor& slot_mapping, const Tensor& value,
 const PackedInOut& value_cache_ref, const Optional& compress_lens_optional,
 const Optional& compress_seq_offset_optional, const Optional& seq_lens_optional, Text cache_mode_optional,
 Text scatter_mode_optional, OptionalInts /*strides_optional*/, OptionalInts /*offsets_optional*/) {
  require_implemented(scatter_mode_optional.empty() || scatter_mode_optional == "None", "the scatter mode {}",
                      scatter_mode_optional);
  for (const auto& [tokens, cache] : {std::tie(key, key_cache_ref), std::tie(value, value_cache_ref)}) {
    ScatterPaCache(plan, tokens, cache, slot_mapping, compress_lens_optional, compress_seq_offset_optional,
                   seq_lens_optional, cache_mode_optional);
  }
}

ACLNN(GatherPaKvCache, gather_pa_kv_cache)
(Plan& plan, const Packed& key_cache, const Packed& value_cache, const Tensor& block_tables, const Tensor& seq_lens,
 const InOut& key_ref, const InOut& value_ref, const Optional& seq_offset_optional, Text cache_mode,
 bool is_seq_lens_cumsum) {
  for (const Tensor* each : {&block_tables, &seq_lens, &seq_offset_optional}) require_dtype(*each, kIndices);
  require_rank(block_tables, 2, 2);
  require_shape(seq_lens, {block_tables.shape[0] + (is_seq_lens_cumsum ? 1 : 0)});
  require_shape(seq_offset_optional, {block_tables.shape[0]});
  for (const auto& [cache, tokens] : {std::tie(key_cache, key_ref), std::tie(value_cache, value_ref)}) {
    require_dtype(cache, kAnyDtype);
    require_same_dtype(tokens.out, cache);
    require_rank(cache, 4, 4);
    require_rank(tokens.out, 2, 3);
    require_room(cache, tokens.out);
    if (!is_fractal(cache_mode)) require_plain(cache, cache.shape[2], cache.shape[3]);
    const Tensor places = with_contiguous_rows(plan, cache).transposed(1, is_fractal(cache_mode) ? 2 : 1);
    const Dims shape = Dims{tokens.out.shape[0]} + places.shape.last(2);
    require_count(tokens.out, shape);
    plan.add(prim::PagedLoad{is_seq_lens_cumsum}, {places, block_tables, seq_lens, seq_offset_optional},
             {updated_as(plan, tokens, shape)});
  }
}

// Each of these blocks was filled by `splitNum` senders in turn, with all its tokens for some of the heads. It is
// brought to the usual order.
ACLNN(TransposeKvCacheByBlock, transpose_kv_cache_by_block)
(Plan& plan, InOutTensors k_cache, InOutTensors v_cache, const Tensor& block_ids, int64_t block_size, int64_t head_num,
 int64_t head_dim, int64_t split_num, int64_t layer_num) {
  require(std::ssize(k_cache) == layer_num && std::ssize(v_cache) == layer_num,
          "layerNum is {}, and there are {} caches of keys and {} of values", layer_num, k_cache.size(),
          v_cache.size());
  require(split_num > 0 && head_num % split_num == 0, "splitNum is {}; it must divide headNum, {}", split_num,
          head_num);
  require_dtype(block_ids, kIndices);
  require_rank(block_ids, 1, 1);
  Tensor blocks;
  for (const InOutTensors caches : {k_cache, v_cache}) {
    for (const InOut& cache : caches) {
      require_same_dtype(cache.out, k_cache[0].out);
      require_rank(cache.out, 4, 4);
      require_shape(cache.out, {cache.out.shape[0], block_size, head_num, head_dim});
      if (!blocks) blocks = plan.temporary(cache.out.shape.with(0, block_ids.count()), cache.out.dtype);
      IndexSelect(plan, cache.out, 0, block_ids, blocks);
      const Dims sent = {block_ids.count(), split_num, block_size, head_num / split_num * head_dim};
      const Tensor tokens = plan.reshaped(blocks, sent).transposed(1, 2);
      plan.add(prim::PagedStore{{Entry::block, block_size}}, {tokens, block_ids.unsqueezed(1)},
               {updated_as(plan, cache, tokens.shape.with(0, cache.out.shape[0]))});
    }
  }
}

// Each member of the list takes its part of `updates`, from its index on, unless the mask is 0 for it.
ACLNN(ScatterList, scatter_list)
(Plan& plan, InOutTensors var_ref, const Tensor& indice, const Tensor& updates, const Optional& mask_optional,
 Text reduce_optional, int64_t axis) {
  require(reduce_optional.empty() || reduce_optional == "update", "reduce is {}; it must be update", reduce_optional);
  require_implemented(indice.rank() != 2, "an indice of two dimensions");
  require_dtype(updates, kAnyDtype);
  require_dtype(indice, kIndices);
  require_dtype(mask_optional, {Dtype::u8, Dtype::boolean});
  require_rank(updates, 2, kMostDimensions);
  const int along = axis_of(axis, updates, "axis");
  require(along != 0, "axis is {}, which is the list's", axis);
  const Dims members = {std::ssize(var_ref)};
  for (const Tensor* each : {&indice, &mask_optional}) require_shape(*each, members);
  require_shape(updates, updates.shape.with(0, members[0]));
  Tensor starts = mask_optional ? plan.temporary(members, Dtype::i64) : indice;
  starts.name = indice.name;
  if (mask_optional) map(plan, Formula::select, Dtype::i64, {mask_optional, indice, Scalar::whole(-1)}, starts);

  const Dims part = updates.shape.without(0);
  const int64_t length = updates.shape[along];
  const Dims shape = {1, part.first(along - 1).product(), length, part.last(part.size() - along).product()};
  for (int64_t i = 0; i < members[0]; ++i) {
    const Tensor& member = var_ref[i].out;
    require_same_dtype(member, updates);
    require_rank(member, part.size(), part.size());
    require_shape(member, part.with(along - 1, std::max(length, member.shape[along - 1])));
    plan.add(prim::PagedStore{{Entry::place, length}},
             {input_as(plan, updates.selected(0, i), shape).transposed(1, 2), starts.sliced(0, i, 1)},
             {updated_as(plan, var_ref[i], shape.with(2, member.shape[along - 1])).transposed(1, 2)});
  }
}

}  // namespace uncanny::ops

// What the operators over selected keys share: operands, lengths on the device, lists and statistics.
#pragma once

#include "ops/attention/spans.h"

namespace uncanny::ops::selected {

void require_chip();
void require_layout(Text layout, Text padded = "BSND");
// Mode 0 shows every key, and in mode 3 the last query lies at the last key.
bool is_causal(int64_t sparse_mode);
// Ranks native sparse attention's blocks by the weights of the compressed keys that overlap them.
prim::BestKeys best_blocks(double scale, int64_t compress_size, int64_t compress_stride, int64_t select_size);

// The rest take and give views of [batch, heads, positions, width].

// With contiguous rows, and with the rotary parts, if there are any, at their ends.
struct QueriesAndKeys {
  QueriesAndKeys(Plan& plan, Text layout, const Tensor& given_query, const Tensor& given_key,
                 const Tensor& query_rope = {}, const Tensor& key_rope = {});
  // Of views, with no checks. `table` lists each sequence's batches of the keys, if those are pages.
  QueriesAndKeys(Text layout, const Tensor& query, const Tensor& key, const Optional& table)
      : layout(layout), query(query), key(key), table(table) {}

  // Each of the queries' positions has a row of `given` for each key head.
  Tensor rows_by_key_heads(Plan& plan, const Tensor& given) const;
  Tensor lists(Plan& plan, const Tensor& indices) const;
  // From a number for each query, in the queries' layout.
  Tensor numbers(const Tensor& given) const;
  // From a statistic of [batch, key heads, positions, group], which in TND has no batch, to [batch, key heads, group,
  // positions], or to one of each query.
  Tensor by_groups(const Tensor& statistic) const;
  Tensor ungrouped(Plan& plan, const Tensor& statistic) const;

  // From lengths on the device, which in TND say where each sequence ends.
  Tensor locate(Plan& plan, const Tensor& query_lengths, const Tensor& key_lengths) const;

  int64_t key_room() const { return Dims{key.shape[2], table ? table.shape[1] : 1}.product(); }
  bool is_packed() const { return layout == "TND"; }

  Text layout;
  Tensor query, key, table;
};

}  // namespace uncanny::ops::selected

// What the operators over selected keys share: operands, lengths on the device, lists and statistics.
#pragma once

#include "ops/attention/spans.h"

namespace uncanny::ops::selected {

void require_chip();
void require_layout(Text layout, Text padded = "BSND");
// Mode 0 shows every key, and in mode 3 the last query lies at the last key.
bool is_causal(int64_t sparse_mode);

// The rest take and give views of [batch, heads, positions, width].

// With contiguous rows, and with the rotary parts, if there are any, at their ends.
struct QueriesAndKeys {
  QueriesAndKeys(Plan& plan, Text layout, const Tensor& given_query, const Tensor& given_key,
                 const Tensor& query_rope = {}, const Tensor& key_rope = {});

  // Each of the queries' positions has a row of `given` for each key head.
  Tensor rows_by_key_heads(Plan& plan, const Tensor& given) const;
  Tensor lists(Plan& plan, const Tensor& indices) const;
  // From a number for each query, in the queries' layout.
  Tensor numbers(const Tensor& given) const;
  // From a statistic of [batch, key heads, positions, group], which in TND has no batch.
  Tensor ungrouped(Plan& plan, const Tensor& statistic) const;

  // From lengths on the device, which in TND say where each sequence ends.
  Tensor locate(Plan& plan, const Tensor& query_lengths, const Tensor& key_lengths) const;

  bool is_packed() const { return layout == "TND"; }

  Text layout;
  Tensor query, key;
};

}  // namespace uncanny::ops::selected

// The inputs of an attention, and the pieces that they are cut into.
#pragma once

#include <cmath>

#include "backends/cpu/attention/piece.h"
#include "primitives/attention.h"
#include "primitives/backend.h"

namespace uncanny::cpu::attention {

inline uint8_t* address_in(const Tensor& tensor, int64_t batch, int64_t head, int64_t position) {
  if (!tensor) return nullptr;
  const Dims& strides = tensor.strides;
  return tensor.data + (batch * strides[0] + head * strides[1] + position * strides[2]) * bytes_of(tensor.dtype);
}

// A key head's queries are numbered position by position, so that neighbours see much the same keys.
struct Block {
  int64_t batch, key_head, first, count;
};

class AttentionOperands {
 protected:
  AttentionOperands(const prim::TrainingAttention& training, prim::Operands inputs)
      : attention_(training.attention),
        kept_scale_(training.kept_scale),
        first_kept_(training.first_kept),
        prefix_(training.prefix),
        query_(inputs[0]),
        key_(inputs[1]),
        value_(inputs[2]),
        bias_(inputs[3]),
        mask_(inputs[4]),
        lengths_(inputs[5]),
        kept_(inputs.size() > 6 ? inputs[6] : kAbsent),
        sinks_(inputs.size() > 7 ? inputs[7] : kAbsent),
        leanings_(inputs.size() > 8 ? inputs[8] : kAbsent),
        group_(query_.shape[1] / key_.shape[1]),
        queries_(group_ * query_.shape[2]) {}

  // Calls `visit(index, head, position)`.
  void for_each_query(const Block& block, const auto& visit) const {
    int64_t position = block.first / group_, member = block.first % group_;
    for (int64_t i = 0; i < block.count; ++i) {
      visit(i, block.key_head * group_ + member, position);
      if (++member == group_) member = 0, ++position;
    }
  }

  float sink_of(int64_t head) const { return sinks_ ? sinks_.as<float>()[head * sinks_.strides[0]] : -INFINITY; }

  // Against `part_size` keys from `part_first` on. It fills `queries` and `views`, and has no tallies yet.
  Piece piece_of(const Block& block, int64_t part_first, int64_t part_size, uint8_t** queries, View* views) const {
    constexpr int64_t kFar = int64_t{1} << 60;
    const int64_t batch = block.batch, positions = length_of(batch, 0), keys = length_of(batch, 1);
    const int64_t shift = attention_.aligns_ends ? keys - positions : 0;
    const int64_t from = shift - std::clamp(attention_.before, -kFar, kFar);
    const int64_t to = shift + std::clamp(attention_.after, -kFar, kFar) + 1;
    const int64_t part_end = std::min(keys, part_first + part_size);

    int64_t first_key = kFar, end_key = 0;
    for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
      queries[i] = address_in(query_, batch, head, position);
      views[i] = {
          std::max(position + from, part_first),
          std::min(std::max(position + to, prefix_), part_end),
          address_in(bias_, batch, head, position),
          address_in(mask_, batch, head, position),
          kept_ ? first_kept_ + ((batch * query_.shape[1] + head) * query_.shape[2] + position) * key_.shape[2] : 0,
          reinterpret_cast<float*>(address_in(leanings_, batch, head, query_.shape[2] - 1 - position))};
      if (position >= positions || views[i].first_key >= views[i].end_key) {
        views[i] = {};
      } else {
        first_key = std::min(first_key, views[i].first_key);
        end_key = std::max(end_key, views[i].end_key);
      }
    });
    const auto rows_of = [&](const Tensor& tensor) {
      return Rows{address_in(tensor, batch, block.key_head, 0), tensor.strides[2] * bytes_of(tensor.dtype)};
    };
    return {.dtype = query_.dtype,
            .scale = attention_.scale,
            .bias_scale = attention_.bias_scale,
            .key_width = key_.shape[3],
            .value_width = value_.shape[3],
            .queries = std::span(queries, block.count),
            .views = std::span(views, block.count),
            .keys = rows_of(key_),
            .values = rows_of(value_),
            .first_key = first_key,
            .end_key = end_key,
            .kept = std::span(kept_.data, kept_ ? kept_.shape[0] : 0),
            .tallies = {}};
  }

  const prim::Attention& attention_;
  float kept_scale_;
  int64_t first_kept_, prefix_;
  const Tensor &query_, &key_, &value_, &bias_, &mask_, &lengths_, &kept_, &sinks_, &leanings_;
  int64_t group_, queries_;  // the heads and the queries that share a key head

 private:
  static constexpr Tensor kAbsent = {};

  int64_t length_of(int64_t batch, int side) const {
    if (!lengths_) return (side == 0 ? query_ : key_).shape[2];
    return lengths_.as<int64_t>()[batch * lengths_.strides[0] + side * lengths_.strides[1]];
  }
};

}  // namespace uncanny::cpu::attention

#include "ops/attention/spans.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops {

Tensor by_positions(const Tensor& tensor, Text layout, int64_t heads) {
  if (!tensor) return tensor;
  require(tensor.rank() == std::ssize(layout), "{} has the shape {}, which is not in the layout {}", tensor.name,
          tensor.shape, layout);
  const size_t axis = layout.find('N');
  if (heads == 0 && axis != Text::npos) heads = tensor.shape[static_cast<int64_t>(axis)];
  require(heads > 0, "{} has the shape {}, which in the layout {} has no heads", tensor.name, tensor.shape, layout);
  return layout == "TND" ? by_heads(tensor.unsqueezed(0), "BSND", heads) : by_heads(tensor, layout, heads);
}

std::vector<int64_t> lengths_from_ends(Ints ends, const char* name, int64_t positions) {
  require(!ends.empty(), "the layout TND needs {}", name);
  size_t used = ends.size();
  while (used != 0 && ends[used - 1] == 0) --used;
  std::vector<int64_t> lengths(ends.size());
  for (size_t i = 0; i < used; ++i) {
    const int64_t first = i == 0 ? 0 : ends[i - 1];
    require(ends[i] >= first && ends[i] <= positions, "{}[{}] is {}; it must be {} to {}", name, i, ends[i], first,
            positions);
    lengths[i] = ends[i] - first;
  }
  return lengths;
}

std::vector<prim::Span> spans_of(const Lengths& queries, const Lengths& keys, int64_t sequences) {
  std::vector<prim::Span> spans(sequences);
  const auto place = [&](const Lengths& side, int64_t prim::Span::* first, int64_t prim::Span::* length) {
    require(std::ssize(side.values) == sequences || (side.values.empty() && !side.is_packed),
            "{} has {} elements, and there are {} sequences", side.name, side.values.size(), sequences);
    for (int64_t i = 0, used = 0; i < sequences; ++i) {
      const int64_t given = side.values.empty() ? side.room : side.values[i];
      require(given >= 0 && given <= side.room - used, "{}[{}] is {}; it must be 0 to {}", side.name, i, given,
              side.room - used);
      spans[i].*first = used;
      spans[i].*length = given;
      if (side.is_packed) used += given;
    }
  };
  place(queries, &prim::Span::first_query, &prim::Span::queries);
  place(keys, &prim::Span::first_key, &prim::Span::keys);
  return spans;
}

std::vector<prim::Span> spans_from_ends(Ints query_ends, int64_t queries, Ints key_ends, int64_t keys) {
  constexpr const char *kQueries = "actualSeqQLen", *kKeys = "actualSeqKvLen";
  const std::vector<int64_t> query_lengths = lengths_from_ends(query_ends, kQueries, queries);
  return spans_of({query_lengths, kQueries, queries, true},
                  {lengths_from_ends(key_ends, kKeys, keys), kKeys, keys, true}, std::ssize(query_ends));
}

Tensor constant_spans(Plan& plan, std::span<const prim::Span> spans) {
  std::vector<int64_t> words;
  for (const prim::Span& span : spans) {
    words.insert(words.end(), {span.first_query, span.queries, span.first_key, span.keys});
  }
  return plan.reshaped(plan.constant(words), {std::ssize(spans), prim::Span::kWords});
}

Tensor with_rope(Plan& plan, const Tensor& plain, const Tensor& rope) {
  if (!rope) return with_contiguous_rows(plan, plain);
  require_rank(plain, 3, 4);
  require_rank(rope, plain.rank(), plain.rank());
  require_same_dtype(rope, plain);
  require_shape(rope, plain.shape.with(-1, rope.shape[-1]));
  Tensor rows = plan.temporary(plain.shape.with(-1, plain.shape[-1] + rope.shape[-1]), plain.dtype);
  rows.name = plain.name;
  plan.copy(plain, rows.sliced(-1, 0, plain.shape[-1]));
  plan.copy(rope, rows.sliced(-1, plain.shape[-1], rope.shape[-1]));
  return rows;
}

RopeGradient::RopeGradient(Plan& plan, const Tensor& plain, const Tensor& rope, const Tensor& plain_out,
                           const Tensor& rope_out) {
  require_same_dtype(plain_out, plain);
  require_shape(plain_out, plain.shape);
  if (!rope) {
    rows_ = output_with_contiguous_rows(plan, plain_out);
    return;
  }
  require_same_dtype(rope_out, rope);
  require_shape(rope_out, rope.shape);
  rows_ = plan.temporary(plain.shape.with(-1, plain.shape[-1] + rope.shape[-1]), plain.dtype);
  plain_out_ = plain_out;
  rope_out_ = rope_out;
}

void RopeGradient::deliver(Plan& plan) const {
  if (plain_out_) plan.copy(rows_.sliced(-1, 0, plain_out_.shape[-1]), plain_out_);
  if (rope_out_) plan.copy(rows_.sliced(-1, plain_out_.shape[-1], rope_out_.shape[-1]), rope_out_);
}

void require_statistic(const Tensor& statistic, const Dims& shape) {
  require_dtype(statistic, {Dtype::f32});
  require_shape(statistic, shape + Dims{kStatisticCopies});
}

}  // namespace uncanny::ops

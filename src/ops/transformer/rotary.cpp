#include "primitives/rotary.h"

#include <numeric>

#include "ops/declared/matmul/matmul.h"
#include "ops/map.h"
#include "ops/transformer/views.h"
#include "primitives/gather.h"
#include "primitives/row_products.h"

namespace uncanny::ops {
namespace {

using Pairs = prim::Rotary::Pairs;

enum Mode : uint8_t { half, interleave, quarter, interleave_half };

Mode checked_mode(int64_t mode) {
  require(mode >= half && mode <= interleave_half, "mode is {}; it must be 0 to 3", mode);
  return static_cast<Mode>(mode);
}

void require_angles(const Tensor& x, const Tensor& cos, const Tensor& sin, Mode mode, const Tensor& out) {
  require_dtype(x, kFloats);
  require_rank(x, 3, 4);
  const int64_t width = x.shape[-1], parts = mode == quarter ? 4 : 2;
  require(width % parts == 0, "{} has rows of {}; in mode {} that must be a multiple of {}", x.name, width,
          fmt::underlying(mode), parts);
  require_broadcasts_to(cos, x.shape);
  require(cos.rank() != 0 && cos.shape[-1] == width, "cos has the shape {}; its rows must be as long as {}'s, {}",
          cos.shape, x.name, width);
  require_shape(sin, cos.shape);
  require_shape(out, x.shape);
  for (const Tensor* tensor : {&cos, &sin, &out}) require_same_dtype(*tensor, x);
}

void rotate(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, Mode mode, const Tensor& out) {
  Tensor operands[] = {with_contiguous_rows(plan, x), with_contiguous_rows(plan, cos).broadcast_to(x.shape),
                       with_contiguous_rows(plan, sin).broadcast_to(x.shape), output_with_contiguous_rows(plan, out)};
  if (mode == quarter) {
    for (Tensor& operand : operands) operand = with_split_rows(operand, 2);
  }
  constexpr Pairs kPairs[] = {Pairs::halves, Pairs::neighbours, Pairs::halves, Pairs::neighbours_to_halves};
  plan.add(prim::Rotary{kPairs[mode]}, {operands[0], operands[1], operands[2]}, {operands[3]});
}

// Views rows as [2, pairs], with the first of each pair in the first line. In quarters, that is for each half.
Tensor as_pairs(const Tensor& tensor, Mode mode) {
  if (mode == interleave) {
    const int64_t step = tensor.strides[-1];
    return tensor.restrided(tensor.shape.without(-1) + Dims{2, tensor.shape[-1] / 2},
                            tensor.strides.without(-1) + Dims{step, 2 * step});
  }
  return with_split_rows(mode == quarter ? with_split_rows(tensor, 2) : tensor, 2);
}

// Sums a * b over the dimensions in which `out`, which has their rank, is broadcast.
void sum_products(Plan& plan, prim::ProductSums sums, const Tensor& a, const Tensor& b, const Tensor& out) {
  Dims kept, summed;
  for (int axis = 0; axis < a.rank() - 1; ++axis) (out.shape[axis] == a.shape[axis] ? kept : summed).push_back(axis);
  const Dims order = kept + summed + Dims{a.rank() - 1};
  Tensor result = out.permuted(order);
  while (result.rank() > kept.size() + 1) result = result.selected(kept.size(), 0);
  sums.kept = kept.size();
  plan.add(sums, {a.permuted(order), b.permuted(order)}, {result});
}

// x has the order of dy's columns.
void find_angle_gradients(Plan& plan, const Tensor& dy, const Tensor& x, Mode mode, const Tensor& dcos,
                          const Tensor& dsin) {
  const Dims shape = Dims::filled(dy.rank() - dcos.rank(), 1) + dcos.shape;
  sum_products(plan, {}, dy, x, output_as(plan, dcos, shape));
  const Tensor sines = output_as(plan, dsin, shape);
  if (mode == interleave) return sum_products(plan, {.kept = 0, .turns_neighbours = true}, dy, x, sines);
  for (const int own : {0, 1}) {
    sum_products(plan, {.kept = 0, .scale = own == 0 ? -1.0F : 1.0F}, as_pairs(dy, mode).selected(-2, own),
                 as_pairs(x, mode).selected(-2, 1 - own), as_pairs(sines, mode).selected(-2, own));
  }
}

// Some of the pairs of a head, whose angles one row of the positions chooses.
struct Section {
  int64_t row, first, count, step = 1;
};

// A later section overrides an earlier one.
std::vector<Section> sections_of(Ints lengths, int64_t pairs, bool interleaves) {
  require(std::ranges::all_of(lengths, [&](int64_t length) { return length >= 0 && length <= pairs; }) &&
              std::reduce(lengths.begin(), lengths.end()) == pairs,
          "mropeSection is {}; it must divide half a row of cosSinCache, {}", lengths, pairs);
  if (interleaves) {
    require(lengths.size() == 3, "mropeSection is {}; with cacheMode 1 it must have 3 numbers", lengths);
    // As the manual has it, the second length serves both.
    const auto count = [&](int64_t first) { return std::min(lengths[1], (pairs - first + 2) / 3); };
    return {{0, 0, pairs}, {1, 1, count(1), 3}, {2, 2, count(2), 3}};
  }
  std::vector<Section> sections;
  int64_t first = 0;
  for (const int64_t length : lengths)
    sections.push_back({std::ssize(sections), std::exchange(first, first + length), length});
  return sections;
}

// Gives [tokens, 2, width]: a cosine and a sine for each column of a head.
Tensor look_up_angles(Plan& plan, const Tensor& positions, const Tensor& cache, std::span<const Section> sections,
                      Mode mode) {
  const int64_t tokens = positions.shape[1], width = cache.shape[1];
  const Tensor chosen = plan.temporary({tokens, 2, width / 2}, cache.dtype), table = with_split_rows(cache, 2);
  for (const Section& section : sections) {
    const Tensor out = chosen.sliced(2, section.first, section.count, section.step);
    const Tensor columns = table.sliced(2, section.first, section.count, section.step).moved(0, -1);
    const Tensor index = positions.selected(0, section.row).unsqueezed(1).unsqueezed(2);
    plan.add(prim::Gather{}, {columns.broadcast_to(out.shape + Dims{cache.shape[0]}), index.broadcast_to(out.shape)},
             {out});
  }
  const Tensor angles = plan.temporary({tokens, 2, width}, cache.dtype);
  if (mode == half) plan.copy(chosen.unsqueezed(2), as_pairs(angles, mode));
  for (int own = 0; mode == interleave && own < 2; ++own) plan.copy(chosen, as_pairs(angles, mode).selected(2, own));
  return angles;
}

}  // namespace

ACLNN(RotaryPositionEmbedding, rotary_position_embedding)
(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode, const Out& out) {
  require_angles(x, cos, sin, checked_mode(mode), out);
  rotate(plan, x, cos, sin, checked_mode(mode), out);
}

// `rotate` is a matrix that does what the mode would.
ACLNN(RotaryPositionEmbeddingV2, rotary_position_embedding_v2)
(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode, const Optional& rotate,
 const Out& out) {
  if (!rotate) return RotaryPositionEmbedding(plan, x, cos, sin, mode, out);
  require_angles(x, cos, sin, checked_mode(mode), out);
  require_dtype(rotate, kFloats);
  require_shape(rotate, {x.shape[-1], x.shape[-1]});
  const Tensor turned = plan.temporary(x.shape, Dtype::f32);
  const Dims rows = {x.shape.without(-1).product(), x.shape[-1]};
  Mm(plan, plan.reshaped(x, rows), rotate, plan.reshaped(turned, rows), 1);
  map(plan, Formula::multiply, Dtype::f32, {turned, sin}, turned);
  map(plan, Formula::add_product, Dtype::f32, {turned, x, cos, 1}, out);
}

// Without x, dcosOut and dsinOut are left alone.
ACLNN(RotaryPositionEmbeddingGrad, rotary_position_embedding_grad)
(Plan& plan, const Tensor& dy, const Tensor& cos, const Tensor& sin, const Optional& x_optional, int64_t mode,
 const Out& dx_out, const OptionalOut& dcos_out, const OptionalOut& dsin_out) {
  const bool reorders = checked_mode(mode) == interleave_half;
  const Mode turn = reorders ? half : checked_mode(mode);
  require_angles(dy, cos, sin, turn, dx_out);

  // The transpose of a turn is one whose sines are swapped and negated.
  const Tensor sines = plan.temporary(sin.shape, sin.dtype);
  for (const int own : {0, 1}) {
    map(plan, Formula::negate, sin.dtype, {as_pairs(sin, turn).selected(-2, 1 - own)},
        as_pairs(sines, turn).selected(-2, own));
  }
  const Tensor rows = with_contiguous_rows(plan, dy), dx = reorders ? plan.temporary(dy.shape, dy.dtype) : dx_out;
  if (x_optional) {
    require(dcos_out && dsin_out, "xOptional is given, so dcosOut and dsinOut must be too");
    require_shape(x_optional, dy.shape);
    for (const Tensor* gradient : {&dcos_out, &dsin_out}) require_shape(*gradient, cos.shape);
    for (const Tensor* tensor : {&x_optional, &dcos_out, &dsin_out}) require_same_dtype(*tensor, dy);
    const Tensor x = input_as(plan, reorders ? as_pairs(x_optional, interleave) : x_optional, dy.shape);
    find_angle_gradients(plan, rows, x, turn, dcos_out, dsin_out);
  }
  rotate(plan, rows, cos, sines, turn, dx);
  if (reorders) plan.copy(as_pairs(dx, half), as_pairs(dx_out, interleave));
}

ACLNN(InterleaveRope, interleave_rope)
(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, const Out& out) {
  RotaryPositionEmbedding(plan, x, cos, sin, interleave_half, out);
}

// Turns the columns from partialSlice[0] to before partialSlice[1]. The angles may be wider floats than x.
ACLNN(InplacePartialRotaryMul, inplace_partial_rotary_mul)
(Plan& plan, const InOut& x_ref, const Tensor& cos, const Tensor& sin, int64_t mode, Ints partial_slice) {
  const Tensor& x = x_ref.out;
  require_rank(x, 3, 4);
  require(partial_slice.size() == 2 && partial_slice[0] >= 0 && partial_slice[0] <= partial_slice[1] &&
              partial_slice[1] <= x.shape[-1],
          "partialSlice is {}; it must be a start and an end within rows of {}", partial_slice, x.shape[-1]);
  const Tensor part = x.sliced(-1, partial_slice[0], partial_slice[1] - partial_slice[0]);
  require_dtype(x, kFloats);
  const Tensor turned = cos.dtype == Dtype::f32 ? plan.cast(part, Dtype::f32) : part;
  RotaryPositionEmbedding(plan, turned, cos, sin, mode, turned);
  if (turned.dtype != x.dtype) plan.copy(turned, part);
}

// The layout only says where cos has a length of 1. If its rows are shorter than a head, the rest of that is kept.
ACLNN(ApplyRotaryPosEmbV2, apply_rotary_pos_emb_v2)
(Plan& plan, const InOut& query_ref, const InOut& key_ref, const Tensor& cos, const Tensor& sin, int64_t layout,
 Text rotary_mode) {
  constexpr int64_t kTnd = 4;
  require(layout >= 1 && layout <= kTnd, "layout is {}; it must be 1 to 4", layout);
  const Mode mode = rotary_mode == "interleave" ? interleave : rotary_mode == "quarter" ? quarter : half;
  require(mode != half || rotary_mode == "half", "rotaryMode is {}; it must be half, interleave or quarter",
          rotary_mode);
  const int rank = layout == kTnd ? 3 : 4;
  require_rank(cos, rank, rank);
  // Each reads its output, since the two are often interleaved in one projection and would seem to overlap.
  for (const Tensor* heads : {&query_ref.out, &key_ref.out}) {
    require_rank(*heads, rank, rank);
    const Tensor turned = heads->sliced(-1, 0, std::min(cos.shape[-1], heads->shape[-1]));
    require_angles(turned, cos, sin, mode, turned);
    rotate(plan, turned, cos, sin, mode, turned);
  }
}

ACLNN(ApplyRotaryPosEmb, apply_rotary_pos_emb)
(Plan& plan, const InOut& query_ref, const InOut& key_ref, const Tensor& cos, const Tensor& sin, int64_t layout) {
  ApplyRotaryPosEmbV2(plan, query_ref, key_ref, cos, sin, layout, "half");
}

// A row of the cache is a position's cosines and then its sines. With several rows of positions, each has a section.
ACLNN(RopeWithSinCosCacheV2, rope_with_sin_cos_cache_v2)
(Plan& plan, const Tensor& positions, const Tensor& query_in, const Tensor& key_in, const Tensor& cos_sin_cache,
 OptionalInts mrope_section, int64_t head_size, bool is_neox_style, int64_t cache_mode, const Out& query_out,
 const Out& key_out) {
  require(cache_mode == 0 || cache_mode == 1, "cacheMode is {}; it must be 0 or 1", cache_mode);
  require_dtype(positions, kIndices);
  require_dtype(cos_sin_cache, kFloats);
  require_rank(positions, 1, 2);
  require_rank(cos_sin_cache, 2, 2);
  const int64_t tokens = positions.shape[-1], width = cos_sin_cache.shape[1];
  require(!cos_sin_cache.is_empty() && width % 2 == 0 && width <= head_size,
          "cosSinCache has the shape {}; it must have rows of an even length, from 2 to headSize, which is {}",
          cos_sin_cache.shape, head_size);
  const bool has_sections = positions.rank() == 2;
  if (has_sections) require_shape(positions, {std::ssize(mrope_section), tokens});
  const std::vector<Section> sections =
      has_sections ? sections_of(mrope_section, width / 2, cache_mode == 1) : std::vector<Section>{{0, 0, width / 2}};
  const Mode mode = is_neox_style ? half : interleave;
  const Tensor angles =
      look_up_angles(plan, has_sections ? positions : positions.unsqueezed(0), cos_sin_cache, sections, mode);

  for (const auto& [in, out] : {std::tie(query_in, query_out), std::tie(key_in, key_out)}) {
    require(in.rank() == 2 && in.shape[0] == tokens && in.shape[1] % head_size == 0,
            "{} has the shape {}; it must have {} rows of whole heads of {}", in.name, in.shape, tokens, head_size);
    require_shape(out, in.shape);
    for (const Tensor* tensor : {&in, &out}) require_same_dtype(*tensor, cos_sin_cache);
    const Dims shape = {tokens, in.shape[1] / head_size, head_size};
    const Tensor x = input_as(plan, in, shape), y = output_as(plan, out, shape);
    plan.copy(x.sliced(2, width, head_size - width), y.sliced(2, width, head_size - width));
    rotate(plan, x.sliced(2, 0, width), angles.sliced(1, 0, 1), angles.sliced(1, 1, 1), mode, y.sliced(2, 0, width));
  }
}

ACLNN(RopeWithSinCosCache, rope_with_sin_cos_cache)
(Plan& plan, const Tensor& positions, const Tensor& query_in, const Tensor& key_in, const Tensor& cos_sin_cache,
 OptionalInts mrope_section, int64_t head_size, bool is_neox_style, const Out& query_out, const Out& key_out) {
  RopeWithSinCosCacheV2(plan, positions, query_in, key_in, cos_sin_cache, mrope_section, head_size, is_neox_style, 0,
                        query_out, key_out);
}

}  // namespace uncanny::ops

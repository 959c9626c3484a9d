#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/serving/row_products.cpp"
#include "primitives/row_products.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/serving/stage-inl.h"
#include "backends/cpu/walk.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

constexpr int64_t kTile = ColumnTiles::kWidth;

void sum_products(const prim::ProductSums& products, Operands inputs, Operands outputs) {
  const Tensor &a = inputs[0], &b = inputs[1], &out = outputs[0];
  const auto summed_axes = [&](const Tensor& tensor) {
    const int rank = tensor.rank() - products.kept;
    return tensor.restrided(tensor.shape.last(rank), tensor.strides.last(rank));
  };
  const Tensor a_terms = summed_axes(a), b_terms = summed_axes(b);
  const Walk<3> rows({&out, &a, &b}, products.kept);
  const Walk<2> terms({&a_terms, &b_terms}, a_terms.rank() - 1);
  const ColumnTiles tiles(out.shape[-1]);
  const int64_t cost = 8 * (terms.count() + 1) * tiles.usual_width();
  parallel_for(rows.count() * tiles.count, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    HWY_ALIGN float sums[kTile], left[kTile], right[kTile];
    for (int64_t item = begin; item < end; ++item) {
      const int64_t width = tiles.width(item), first = tiles.first(item);
      Walk<3>::Pointers row;
      rows.for_each(tiles.row(item), tiles.row(item) + 1, [&](const Walk<3>::Pointers& at) { row = at; });
      const int64_t a_offset = row[1] - a.data + first * bytes_of(a.dtype);
      const int64_t b_offset = row[2] - b.data + first * bytes_of(b.dtype);
      std::fill_n(sums, in_whole_vectors(width), 0.0F);
      const auto add = [&](const Walk<2>::Pointers& at) HWY_ATTR {
        const Floats d;
        stage_in(a.dtype, at[0] + a_offset, width, left);
        stage_in(b.dtype, at[1] + b_offset, width, right);
        for (int64_t i = 0; i < width; i += kLanes) {
          Vector factor = load(right + i);
          if (products.turns_neighbours) factor = hn::Xor(hn::Reverse2(d, factor), hn::OddEven(all(0), hn::SignBit(d)));
          store(hn::MulAdd(load(left + i), factor, load(sums + i)), sums + i);
        }
      };
      if (terms.count() != 0) terms.for_each(0, terms.count(), add);
      for (int64_t i = 0; i < width; i += kLanes) store(hn::Mul(load(sums + i), all(products.scale)), sums + i);
      stage_out(sums, width, out.dtype, row[0] + first * bytes_of(out.dtype));
    }
  });
}

// Adds `count` tiles, each times its weight, to `start`, or to zeros if that is null. It goes by four vectors.
void mix_tiles(const float* start, const float* tiles, const float* weights, int64_t count, int64_t width, float* out) {
  constexpr int kVectors = 4;
  for (int64_t i = 0; i < width; i += kVectors * kLanes) {
    Vector sums[kVectors];
    for (int v = 0; v < kVectors; ++v) sums[v] = start != nullptr ? load(start + i + v * kLanes) : all(0);
    HWY_UNROLL(1)
    for (int64_t k = 0; k < count; ++k) {
      const float* tile = tiles + k * kTile + i;
      for (int v = 0; v < kVectors; ++v) sums[v] = hn::MulAdd(all(weights[k]), load(tile + v * kLanes), sums[v]);
    }
    for (int v = 0; v < kVectors; ++v) store(sums[v], out + i + v * kLanes);
  }
}

void mix_rows(const prim::MixRows& /*mix*/, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  const int64_t height = out.shape[1], firsts = inputs[1].shape[1],
                count = firsts + (inputs[3] ? inputs[3].shape[1] : 0);
  const int64_t unweighted = inputs[0] ? 0 : firsts;
  const RowFinder results(out), weights[] = {RowFinder(inputs[0]), RowFinder(inputs[2])};
  const RowFinder rows[] = {RowFinder(inputs[1]), RowFinder(inputs[3])};
  const ColumnTiles tiles(out.shape[2]);
  const int64_t cost = 4 * (height + count) * tiles.usual_width();
  parallel_for(out.shape[0] * tiles.count, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch scratch(((count + 1) * kTile + count) * sizeof(float));
    float *const staged = scratch.as<float>(), *const mixed = staged + count * kTile, *const factors = mixed + kTile;
    // Stale bits past a row's end could be subnormal numbers, which are slow.
    if (tiles.columns % (4 * kLanes) != 0) std::fill_n(staged, count * kTile, 0.0F);
    for (int64_t item = begin; item < end; ++item) {
      const int64_t token = tiles.row(item), first = tiles.first(item), width = tiles.width(item);
      for (int64_t k = 0; k < count; ++k) {
        const int term = k < firsts ? 0 : 1;
        const Dtype dtype = inputs[2 * term + 1].dtype;
        stage_in(dtype, rows[term](token, k - term * firsts) + first * bytes_of(dtype), width, staged + k * kTile);
      }
      for (int64_t row = 0; row < height; ++row) {
        for (int64_t k = unweighted; k < count; ++k) {
          const int term = k < firsts ? 0 : 1;
          factors[k] = *reinterpret_cast<const float*>(weights[term](token, row, k - term * firsts));
        }
        mix_tiles(inputs[0] ? nullptr : staged + row * kTile, staged + unweighted * kTile, factors + unweighted,
                  count - unweighted, width, mixed);
        stage_out(mixed, width, out.dtype, results(token, row) + first * bytes_of(out.dtype));
      }
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(product_sums, float_rows::sum_products);
HWY_EXPORT_T(mixes, float_rows::mix_rows);

void run(const prim::ProductSums& products, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(product_sums)(products, inputs, outputs);
}

void run(const prim::MixRows& mix, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(mixes)(mix, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(ProductSums);
UNCANNY_IMPLEMENT(MixRows);

}  // namespace uncanny::cpu
#endif

// Between the operands' types and layouts, and rows of floats.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/elements.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/pack-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

constexpr int64_t kChunk = 1024;  // floats on the stack

// The step may be anything.
template <typename T>
HWY_INLINE FloatVector load_spaced(const lanes::Stored<T>* from, int64_t step, int64_t count) {
  if (step == 1) return load_floats<T>(from, count);
  const hn::Rebind<lanes::Stored<T>, Floats> stored;
  if (step == 0) return lanes::widen<T>(Floats(), hn::Set(stored, *from));
  lanes::Stored<T> gathered[kLanes] = {};
  HWY_UNROLL(1)
  for (int64_t i = 0; i < std::min(count, kLanes); ++i) gathered[i] = from[i * step];
  return load_floats<T>(gathered);
}

void expand_factor(const Factor& factor, const Block& block, float* to, int64_t pitch) {
  const Block stored = factor.lines_are_columns ? block.transposed() : block;
  with_float_type(factor.dtype, [&]<typename T>() HWY_ATTR {
    pack(stored.rows, stored.columns, factor.lines_are_columns, to, pitch, [=](int64_t line, int64_t i) HWY_ATTR {
      return load_floats<T>(factor.data + factor.index_of(stored.row + line, stored.column + i) * sizeof(T),
                            stored.columns - i);
    });
  });
}

// Takes lines and positions, at most kChunk of them, and leaves lines as they are.
template <int bits>
void dequantize(const Product& product, const Block& stored, float* to, int64_t pitch) {
  const Floats d;
  const bool along_k = product.right.lines_are_columns;
  const int64_t count = stored.columns;
  HWY_ALIGN float scales[kChunk], offsets[kChunk];
  for (float* values : {scales, offsets}) std::fill_n(values, rounded_up(count, kLanes), 0.0F);
  const auto read = [&](const Grid& grid, int64_t line, float* values) HWY_ATTR {
    if (grid.data == nullptr) return;
    if (!along_k) return grid.read(line / product.group, stored.column, count, values);
    for (int64_t i = 0, end = 0, group = stored.column / product.group; i < count; i = end, ++group) {
      end = std::min(count, (group + 1) * product.group - stored.column);
      load_run(values + i, grid.at(group, line), grid.dtype, 0, end - i);
    }
  };
  for (int64_t line = stored.row; line < stored.row + stored.rows; ++line, to += pitch) {
    if (along_k || line == stored.row || line % product.group == 0) {
      read(product.scales, line, scales);
      read(product.offsets, line, offsets);
    }
    const uint8_t* from = product.right.at(line, stored.column);

    HWY_UNROLL(2)
    for (int64_t i = 0; i < count; i += kLanes) {
      const FloatVector shifted = hn::Add(load_integers<bits>(from, i, count - i), hn::Load(d, offsets + i));
      hn::StoreU(hn::Mul(shifted, hn::Load(d, scales + i)), d, to + i);
    }
  }
}

void expand_right(const Product& product, const Block& block, float* to, int64_t pitch) {
  if (!product.right.is_quantized()) return expand_factor(product.right, block, to, pitch);
  const auto lines_of = product.right.dtype == Dtype::i8 ? dequantize<8> : dequantize<4>;
  if (!product.right.lines_are_columns) return lines_of(product, block, to, pitch);
  const int64_t length = rounded_up(block.rows, kLanes);
  const Scratch columns(block.columns * length * sizeof(float));
  lines_of(product, block.transposed(), columns.as<float>(), length);
  expand_factor({columns.as<uint8_t>(), length, Factor::kStrip, Dtype::f32, true}, {0, block.rows, 0, block.columns},
                to, pitch);
}

template <typename T>
void add_addend(const Product& product, const Block& block, float* sums, int64_t pitch) {
  const Floats d;
  const Grid addend = product.addend;
  const FloatVector alpha = hn::Set(d, product.alpha), beta = hn::Set(d, product.beta);
  for (int64_t row = 0; row < block.rows; ++row, sums += pitch) {
    const auto* from = reinterpret_cast<const lanes::Stored<T>*>(addend.at(block.row + row, block.column));
    for (int64_t i = 0, count = block.columns; i < count; i += kLanes) {
      const FloatVector added =
          addend.data != nullptr
              ? hn::Mul(beta, load_spaced<T>(from + i * addend.column_step, addend.column_step, count - i))
              : hn::Zero(d);
      hn::StoreU(hn::MulAdd(alpha, hn::LoadU(d, sums + i), added), d, sums + i);
    }
  }
}

template <typename T>
void round_and_store(const Grid out, const Block block, const float* sums, int64_t pitch) {
  const hn::Rebind<lanes::Stored<T>, Floats> stored;
  auto* to = reinterpret_cast<lanes::Stored<T>*>(out.at(block.row, block.column));
  const int64_t whole = block.columns & -kLanes;
  for (int64_t row = 0; row < block.rows; ++row, sums += pitch, to += out.row_step) {
    const auto rounded = [&](int64_t i) HWY_ATTR { return lanes::narrow<T>(Floats(), hn::LoadU(Floats(), sums + i)); };
    HWY_UNROLL(1)
    for (int64_t i = 0; i < whole; i += kLanes) hn::StoreU(rounded(i), stored, to + i);
    if (whole < block.columns) hn::StoreN(rounded(whole), stored, to + whole, block.columns - whole);
  }
}

void write_out(const Product& product, const Block& block, float* sums, int64_t pitch) {
  if (product.addend.data != nullptr || product.alpha != 1) {
    with_float_type(product.addend.dtype, [&]<typename T>() HWY_ATTR { add_addend<T>(product, block, sums, pitch); });
  }
  if (const Grid& out = product.out; out.column_step != 1) {
    const int64_t size = bytes_of(out.dtype);
    return copy_plane({out.at(block.row, block.column), out.dtype, out.column_step * size, out.row_step * size},
                      Plane::dense(sums, Dtype::f32, pitch), block.rows, block.columns);
  }
  with_float_type(product.out.dtype,
                  [&]<typename T>() HWY_ATTR { round_and_store<T>(product.out, block, sums, pitch); });
}

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(expand_factor);
HWY_EXPORT(expand_right);
HWY_EXPORT(write_out);

void expand(const Factor& factor, const Block& block, float* to, int64_t pitch) {
  HWY_DYNAMIC_DISPATCH(expand_factor)(factor, block, to, pitch);
}
void expand_right(const Product& product, const Block& block, float* to, int64_t pitch) {
  HWY_DYNAMIC_DISPATCH(expand_right)(product, block, to, pitch);
}
void write_out(const Product& product, const Block& block, float* sums, int64_t pitch) {
  HWY_DYNAMIC_DISPATCH(write_out)(product, block, sums, pitch);
}

}  // namespace uncanny::cpu::matmul
#endif

// The weights' gradient is the product of the output's with the transposed patches.
#include <bit>

#include "backends/cpu/image/blocks.h"
#include "backends/cpu/image/methods.h"
#include "backends/cpu/image/patches.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/parts.h"
#include "primitives/matmul.h"

namespace uncanny::cpu {
namespace {

constexpr int64_t kPartElements = 1280 << 10;  // of all the parts' sums together
constexpr int64_t kLeastParts = 4, kMostParts = 16;
constexpr int64_t kLeastImage = 512;  // positions that are worth a product of their own
// Of a piece's two factors: for the second cache and for the third.
constexpr int64_t kPrivateElements = 128 << 10, kSharedElements = 2 << 20;

// Patches as a matrix [terms, positions]: a view of x if they are one, and otherwise a copy.
class PatchMatrix {
 public:
  PatchMatrix(const Tensor& x, const prim::Windows& windows, const Dims& y, int64_t first, int64_t count)
      : matrix_(view_of(x, windows, y, first, count)),
        taps_(windows[0].size * windows[1].size * windows[2].size),
        pitch_(ceiling_of(count, 64) * 64 + 32),  // so that rows fall in different sets of the cache
        memory_(matrix_ ? 0 : x.shape[1] * taps_ * pitch_ * bytes_of(x.dtype)) {
    if (matrix_) return;
    matrix_ = dense({x.shape[1] * taps_, pitch_}, x.dtype, memory_.as<void>()).sliced(1, 0, count);
    const Patches patches(x, windows, y, first, count, pitch_);
    const int64_t bytes = taps_ * pitch_ * bytes_of(x.dtype);
    parallel_for(x.shape[1], 2 * bytes,
                 [&](int64_t begin, int64_t end) { patches.copy(begin, end - begin, matrix_.data + begin * bytes); });
  }

  const Tensor& get() const { return matrix_; }

 private:
  static Tensor view_of(const Tensor& x, const prim::Windows& windows, const Dims& y, int64_t first, int64_t count) {
    const int64_t area = y.last(3).product();
    if (first % area + count > area || !is_pointwise(windows, x.shape, y)) return {};
    const std::optional<Tensor> image = x.selected(0, first / area).viewed_as({x.shape[1], area});
    return image && image->strides[1] == 1 ? image->sliced(1, first % area, count) : Tensor();
  }

  Tensor matrix_;
  int64_t taps_, pitch_;
  Scratch memory_;
};

// out = a times b transposed. With a small output, copying both factors would take as long as multiplying, so `a` is
// read where it lies. False if that cannot be done, or would not pay.
bool multiply_in_place(const Tensor& a, const Tensor& b, const Tensor& out, bool adds) {
  const int64_t size = bytes_of(a.dtype), per_word = 4 / size, rows = a.shape[0], depth = a.shape[1] / per_word;
  const MultiplyBlock multiply = a.dtype == Dtype::f32    ? float_blocks()
                                 : a.dtype == Dtype::bf16 ? bfloat16_blocks()
                                                          : nullptr;
  if (multiply == nullptr || b.dtype != a.dtype || (a.shape[1] | a.strides[0]) % per_word != 0 ||
      b.shape[0] < kBlock / 2 || out.count() > kPartElements / kLeastParts) {
    return false;
  }
  parallel_for(ceiling_of(b.shape[0], kBlock), rows * depth * 32, [&](int64_t begin, int64_t end) {
    const Scratch panel(depth * kBlock * 4), memory(rows * kBlock * sizeof(float));
    const Plane sums = Plane::dense(memory.as<void>(), Dtype::f32, kBlock);
    for (int64_t first = begin * kBlock; first < end * kBlock; first += kBlock) {
      const int64_t columns = std::min(kBlock, b.shape[0] - first), bytes = bytes_of(out.dtype);
      const Plane total = Plane{out.data, out.dtype, out.strides[1] * bytes, out.strides[0] * bytes}.from(0, first);
      copy_plane(Plane::dense(panel.as<void>(), Dtype::u32, kBlock),
                 Plane{b.data, Dtype::u32, b.strides[0] * size, 4}.from(0, first), depth, columns);
      if (adds) copy_plane(sums, total, rows, columns);
      Wanted later_rows = {a.data, rows, 4 * depth, a.strides[0] * size};
      multiply({a.data, a.strides[0] / per_word, 1, panel.as<void>(), rows, depth, columns, a.data, 0, &later_rows},
               memory.as<float>(), adds);
      copy_plane(total, sums, rows, columns);
    }
  });
  return true;
}

void add_patches(const prim::Windows& windows, const Tensor& x, const Tensor& dy, const Tensor& dw) {
  const int64_t outputs = dw.shape[0], terms = dw.count() / outputs, area = dy.shape.last(3).product();
  // In pairs of positions, so that short floats make whole words.
  const auto add = [&](int64_t first_pair, int64_t pairs, const Tensor& sums, bool adds) {
    int64_t first = 2 * first_pair, count = std::min(2 * pairs, dy.shape[0] * area - first);
    const Tensor out = sums.restrided({outputs, terms}, {terms, 1});
    const bool goes_by_images = area >= kLeastImage && sums.dtype == Dtype::f32;
    for (const int64_t end = first + count; first < end; first += count, adds = true) {
      if (goes_by_images) count = std::min(end - first, area - first % area);
      const PatchMatrix left(dy, {}, dy.shape, first, count), right(x, windows, dy.shape, first, count);
      if (outputs > terms ? multiply_in_place(left.get(), right.get(), out, adds)
                          : multiply_in_place(right.get(), left.get(), out.transposed(0, 1), adds))
        continue;
      const Tensor operands[] = {left.get(), right.get().transposed(0, 1), adds ? out : Tensor()};
      static const prim::Kernel multiply = uncanny_backend_kernel(prim::Matmul::kName);
      const prim::Matmul plain;
      multiply(&plain, operands, {&out, 1});
    }
  };
  const auto piece = [&](int64_t elements) { return std::max<int64_t>(elements / (outputs + terms), 256) / 2; };
  sum_in_pieces(ceiling_of(dy.shape[0] * area, 2), piece(kPrivateElements), piece(kSharedElements), dw, add);
}

void run(const prim::WeightGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &dy = inputs[1], &dw = outputs[0];
  if (find_depthwise_gradient(gradient, x, dy, dw) || winograd::find_gradient(gradient, x, dy, dw)) return;
  const int64_t in = dw.shape[1], out = dw.shape[0] / gradient.groups;
  parallel_for(gradient.groups, dy.count() / gradient.groups * 32, [&](int64_t begin, int64_t end) {
    for (int64_t group = begin; group < end; ++group) {
      add_patches(gradient.windows, x.sliced(1, group * in, in), dy.sliced(1, group * out, out),
                  dw.sliced(0, group * out, out));
    }
  });
}

}  // namespace

void sum_in_pieces(int64_t terms, int64_t private_piece, int64_t shared_piece, const Tensor& total,
                   const AddTerms& add) {
  const int64_t size = total.count();
  const int64_t most = std::min({kMostParts, kPartElements / size, ceiling_of(terms, private_piece)});
  const auto parts = static_cast<int64_t>(most < kLeastParts ? 1 : std::bit_floor<uint64_t>(most));
  const int64_t each = ceiling_of(terms, parts * (parts > 1 ? private_piece : shared_piece)), pieces = parts * each;
  const bool is_direct = parts == 1 && (each == 1 || total.dtype == Dtype::f32);
  const Scratch memory(is_direct ? 0 : parts * size * sizeof(float));
  float* const sums = memory.as<float>();
  parallel_for(parts, kLeastSharedCost, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin * each; piece < end * each; ++piece) {
      const int64_t first = terms / pieces * piece + std::min(piece, terms % pieces);
      add(first, terms / pieces + (piece < terms % pieces),
          is_direct ? total : dense(total.shape, Dtype::f32, sums + piece / each * size), piece % each != 0);
    }
  });
  if (is_direct) return;
  const int64_t bytes = bytes_of(total.dtype);
  parallel_for(size, parts * sizeof(float), [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kTileElements) {
      const int64_t count = std::min(kTileElements, end - begin);
      for (int64_t part = 1; part < parts; ++part) {
        for (int64_t i = begin; i < begin + count; ++i) sums[i] += sums[part * size + i];
      }
      store_run(total.data + begin * bytes, total.dtype, bytes, sums + begin, count);
    }
  });
}

UNCANNY_IMPLEMENT(WeightGradient);

}  // namespace uncanny::cpu

// The weights' gradient is the product of the output's with the transposed patches.
#include <bit>

#include "backends/cpu/image/methods.h"
#include "backends/cpu/image/patches.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/parts.h"
#include "primitives/matmul.h"

namespace uncanny::cpu {
namespace {

constexpr int64_t kPartElements = 1280 << 10;  // of all the parts' sums together
constexpr int64_t kLeastParts = 4, kMostParts = 16;
// Of a piece's two factors: for the second cache and for the third.
constexpr int64_t kPrivateElements = 128 << 10, kSharedElements = 2 << 20;

void add_patches(const prim::Windows& windows, const Tensor& x, const Tensor& dy, const Tensor& dw) {
  const int64_t outputs = dw.shape[0], terms = dw.count() / outputs, taps = terms / x.shape[1];
  const auto add = [&](int64_t first, int64_t count, const Tensor& sums, bool adds) {
    const int64_t pitch = ceiling_of(count, 64) * 64 + 32;  // so that rows fall in different sets of the cache
    const Scratch left(outputs * pitch * bytes_of(dy.dtype)), right(terms * pitch * bytes_of(x.dtype));
    const auto gather = [&](const Tensor& from, const prim::Windows& seen_by, int64_t rows, uint8_t* to) {
      const Patches patches(from, seen_by, dy.shape, first, count, pitch);
      const int64_t bytes = rows * pitch * bytes_of(from.dtype);
      parallel_for(from.shape[1], 2 * bytes,
                   [&](int64_t begin, int64_t end) { patches.copy(begin, end - begin, to + begin * bytes); });
    };
    gather(dy, {}, 1, left.as<uint8_t>());
    gather(x, windows, taps, right.as<uint8_t>());
    const Tensor out = sums.restrided({outputs, terms}, {terms, 1});
    const Tensor operands[] = {dense({}, dy.dtype, left.as<void>()).restrided({outputs, count}, {pitch, 1}),
                               dense({}, x.dtype, right.as<void>()).restrided({count, terms}, {1, pitch}),
                               adds ? out : Tensor()};
    static const prim::Kernel multiply = uncanny_backend_kernel(prim::Matmul::kName);
    const prim::Matmul plain;
    multiply(&plain, operands, {&out, 1});
  };
  const auto piece = [&](int64_t elements) { return std::max<int64_t>(elements / (outputs + terms), 256); };
  sum_in_pieces(dy.count() / outputs, piece(kPrivateElements), piece(kSharedElements), dw, add);
}

void run(const prim::WeightGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &dy = inputs[1], &dw = outputs[0];
  if (winograd::find_gradient(gradient, x, dy, dw)) return;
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

// Chooses a method for each matrix product, and gives it operands that it can take.
#include "backends/cuda/matmul/product.h"
#include "primitives/copy.h"

namespace uncanny::cuda::matmul {
namespace {

constexpr int64_t kPackBits = 128;

int64_t pack_of(Dtype dtype) { return kPackBits / bits_of(dtype); }

// Copies what is broadcast only once.
Tensor copied(Step& step, const Tensor& tensor, Dtype dtype, int batch_rank) {
  Tensor source = tensor;
  for (int axis = 0; axis < batch_rank; ++axis) {
    if (source.strides[axis] == 0) source.shape[axis] = 1;
  }
  const Tensor copy = temporary_with_aligned_rows(step, source.shape, dtype);
  step.run(prim::Copy{}, {source}, {copy});
  return copy.broadcast_to(tensor.shape);
}

// Leaves as few leading dimensions as it can. Matrices that share their b become one taller matrix.
void simplify_batch(Product& product) {
  const std::array tensors = {&product.b, &product.a, &product.out, &product.addend};
  const std::span all(tensors.data(), product.addend ? 4 : 3);
  const auto join = [](std::span<Tensor* const> group, int outer, int inner) {
    const auto lies_evenly = [&](const Tensor* each) {
      return each->shape[inner] == 1 || each->strides[outer] == each->strides[inner] * each->shape[inner];
    };
    if (!std::ranges::all_of(group, lies_evenly)) return false;
    for (Tensor* each : group) {
      if (each->shape[inner] == 1) each->strides[inner] = each->strides[outer];
      each->shape[inner] *= each->shape[outer];
    }
    return true;
  };
  for (int axis = product.out.rank() - 3; axis >= 0; --axis) {
    const bool is_spare = product.out.shape[axis] == 1 ||
                          (product.b.strides[axis] == 0 && join(all.subspan(1), axis, -2)) ||
                          (axis + 3 < product.out.rank() && join(all, axis, axis + 1));
    if (!is_spare) continue;
    for (Tensor* each : all) {
      each->shape = each->shape.without(axis);
      each->strides = each->strides.without(axis);
    }
  }
}

Tensor without_strips(Step& step, const Product& product, Dtype dtype) {
  const bool by_columns = product.b.strides[-2] == 1;
  const Tensor lines = by_columns ? product.b.transposed(-1, -2) : product.b;
  const int64_t strips = divide_up(lines.shape[-1], kStrip);
  const Tensor cut = lines.restrided(lines.shape.with(-1, strips) + Dims{kStrip},
                                     lines.strides.with(-1, product.strip_step) + Dims{1});
  const Tensor copy = copied(step, cut, dtype, lines.rank() - 2);
  const Tensor joined = copy.restrided(lines.shape, copy.strides.without(-2));
  return by_columns ? joined.transposed(-1, -2) : joined;
}

// With one leading dimension at most.
std::optional<Tensor> flattened(const Tensor& tensor) {
  if (!tensor || tensor.rank() <= 3) return tensor;
  const int rank = tensor.rank() - 2;
  const Tensor batch = tensor.restrided(tensor.shape.first(rank), tensor.strides.first(rank));
  const auto flat = batch.viewed_as({batch.count()});
  if (!flat) return {};
  return tensor.restrided(flat->shape + tensor.shape.last(2), flat->strides + tensor.strides.last(2));
}

Tensor library_factor(Step& step, const Tensor& factor, Dtype dtype) {
  if (const auto flat = flattened(factor); flat && factor.dtype == dtype && suits_library(*flat)) return *flat;
  const bool by_columns = factor.strides[-2] == 1 && factor.shape[-2] > 1;
  const Tensor copy = copied(step, by_columns ? factor.transposed(-1, -2) : factor, dtype, factor.rank() == 3 ? 1 : 0);
  return *flattened(by_columns ? copy.transposed(-1, -2) : copy);
}

// The library counts in 32 bits.
bool try_halves(Step& step, const Product& product) {
  const int axis = static_cast<int>(std::ranges::max_element(product.out.shape) - product.out.shape.begin());
  const int64_t length = product.out.shape[axis], half = length / 512 * 256;
  if (length <= 1 << 30) return false;
  for (const auto& [start, count] : {std::pair(int64_t{0}, half), std::pair(half, length - half)}) {
    Product part = product;
    if (axis != part.out.rank() - 1) part.a = part.a.sliced(axis, start, count);
    if (axis != part.out.rank() - 2) part.b = part.b.sliced(axis, start, count);
    if (part.addend) part.addend = part.addend.sliced(axis, start, count);
    part.out = part.out.sliced(axis, start, count);
    multiply(step, part);
  }
  return true;
}

void multiply_with_library(Step& step, Product& product) {
  const Dtype dtype = product.a.dtype == product.b.dtype ? product.a.dtype : Dtype::f32;
  if (product.has_strips()) product.b = without_strips(step, product, dtype);
  product.strip_step = kStrip;
  if (try_halves(step, product)) return;

  Product plain = {library_factor(step, product.a, dtype),
                   library_factor(step, product.b, dtype),
                   {},
                   {},
                   product.alpha,
                   product.beta};
  if (const auto addend = flattened(product.addend), out = flattened(product.out); addend && out) {
    plain.addend = *addend;
    plain.out = *out;
    if (try_library(step, plain)) return;
    // An addend that is broadcast or lies otherwise can wait in the output.
    if (plain.addend && plain.addend.dtype == dtype && out->dtype == dtype && plain.addend.data != out->data &&
        suits_library(*out)) {
      step.run(prim::Copy{}, {plain.addend}, {plain.out});
      plain.addend = plain.out;
      if (try_library(step, plain)) return;
    }
  }
  const Tensor sums = step.temporary(product.out.shape, Dtype::f32);
  require(try_library(step, {plain.a, plain.b, {}, *flattened(sums)}), Status::op_internal,
          "cuBLASLt has no kernel for a product of {} by {} in {}", product.a.shape, product.b.shape, dtype);
  finish(step, product, sums.as<float>(), 1);
}

bool suits_few_rows(const Product& product) {
  const Tensor& b = product.b;
  // Otherwise the library would need a copy of b.
  const bool saves_a_copy = product.has_strips() || product.a.dtype != b.dtype || b.rank() > 3;
  return saves_a_copy && product.m() <= 8 && b.dtype != Dtype::f64 && product.k() % pack_of(b.dtype) == 0 &&
         product.out.count() <= INT32_MAX && has_aligned_columns(b);
}

bool suits_split_floats(const Product& product) {
  // Below this many multiplications, launches take longer than a product in FLOAT.
  constexpr double kFewest = 1 << 24;
  return product.a.dtype == Dtype::f32 && bits_of(product.b.dtype) == 16 &&
         static_cast<double>(product.out.count()) * static_cast<double>(product.k()) >= kFewest &&
         product.out.count() / product.n() <= INT32_MAX;
}

// For more rows, it pays to join the strips and call the library.
bool suits_tiles(const Product& product) {
  const Tensor& b = product.b;
  return product.has_strips() && product.m() <= 2048 && b.rank() == 2 && product.a.dtype == b.dtype &&
         bits_of(b.dtype) == 16 && (has_aligned_rows(b) || has_aligned_columns(b));
}

void run(Step& step, const prim::Matmul& matmul, Operands inputs, Operands outputs) {
  Product product = {inputs[0], inputs[1], inputs[2], outputs[0], matmul.alpha, matmul.beta};
  if (matmul.layout != prim::Matmul::Layout::strided) {
    const Tensor& strips = inputs[1];
    const Dims steps = matmul.layout == prim::Matmul::Layout::row_strips ? Dims{kStrip, 1} : Dims{1, kStrip};
    product.b = strips.restrided(product.batch() + Dims{product.k(), product.n()},
                                 strips.strides.first(strips.rank() - 3) + steps);
    product.strip_step = strips.strides[-3];
  }
  multiply(step, product);
}

}  // namespace

bool has_aligned_rows(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank() - 1; ++axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] * bits_of(tensor.dtype) % kPackBits != 0) return false;
  }
  return tensor.strides[-1] == 1 && reinterpret_cast<uintptr_t>(tensor.data) % (kPackBits / 8) == 0;
}

Tensor temporary_with_aligned_rows(Step& step, const Dims& shape, Dtype dtype) {
  Tensor padded = step.temporary(shape.with(-1, divide_up(shape[-1], pack_of(dtype)) * pack_of(dtype)), dtype);
  padded.shape = shape;
  return padded;
}

Tensor with_aligned_rows(Step& step, const Tensor& tensor, Dtype dtype) {
  return tensor.dtype == dtype && has_aligned_rows(tensor) ? tensor : copied(step, tensor, dtype, tensor.rank() - 2);
}

void multiply(Step& step, Product product) {
  if (product.out.is_empty()) return;
  simplify_batch(product);
  if (product.k() == 0) return finish(step, product, nullptr, 0);
  if (suits_few_rows(product)) return multiply_few_rows(step, product);
  if (suits_split_floats(product)) return multiply_split_floats(step, product);
  if (suits_tiles(product)) {
    product.a = with_aligned_rows(step, product.a, product.a.dtype);
    return multiply_in_tiles(step, product);
  }
  multiply_with_library(step, product);
}

UNCANNY_IMPLEMENT(Matmul);

}  // namespace uncanny::cuda::matmul

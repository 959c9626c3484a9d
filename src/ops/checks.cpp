#include "ops/checks.h"

#include <vector>

#include "base/chip.h"

namespace uncanny::ops {
namespace {

enum Category : uint8_t { boolean, integer, real, complex };

Category category_of(Dtype dtype) {
  if (kReals.has(dtype)) return real;
  if (kComplex.has(dtype)) return complex;
  return dtype == Dtype::boolean ? boolean : integer;
}

bool broadcasts_to(const Dims& from, const Dims& to) {
  if (from.size() > to.size()) return false;
  for (int back = 1; back <= from.size(); ++back) {
    if (from[-back] != 1 && from[-back] != to[-back]) return false;
  }
  return true;
}

}  // namespace

bool is_310p() {
  static const bool answer = current_chip().family == isa::Family::ascend310p;
  return answer;
}

void require_dtype(const char* name, Dtype dtype, Dtypes allowed) {
  if (is_310p()) allowed = allowed - Dtypes{Dtype::bf16};
  if (allowed.has(dtype)) return;
  std::vector<Dtype> choices;
  for (int8_t value = 0; value < 32; ++value) {
    if (allowed.has(Dtype{value})) choices.push_back(Dtype{value});
  }
  require(false, "{} is {}; on {} it must be one of {}", name, dtype, current_chip().name, fmt::join(choices, ", "));
}

void require_dtype(const Tensor& tensor, Dtypes allowed) {
  if (tensor) require_dtype(tensor.name, tensor.dtype, allowed);
}

void require_same_dtype(const Tensor& tensor, const Tensor& model) {
  require(!tensor || tensor.dtype == model.dtype, "{} is {}; it must be {}, as {} is", tensor.name, tensor.dtype,
          model.dtype, model.name);
}

void require_shape(const Tensor& tensor, const Dims& shape) {
  require(!tensor || tensor.shape == shape, "{} has the shape {}; it must be {}", tensor.name, tensor.shape, shape);
}

void require_rank(const Tensor& tensor, int least, int most) {
  require(!tensor || (tensor.rank() >= least && tensor.rank() <= most),
          "{} has the shape {}; it must have {} to {} dimensions", tensor.name, tensor.shape, least, most);
}

bool can_cast(Dtype from, Dtype to) { return category_of(from) <= category_of(to); }

// It ends in PyTorch's words, which clients' tests look for.
void require_castable(Dtype result, const Tensor& out) {
  require(!out || can_cast(result, out.dtype),
          "{} is {}, which cannot hold the result: {} can't be cast to the desired output type", out.name, out.dtype,
          result);
}

int axis_of(int64_t axis, const Tensor& tensor, const char* name) {
  const int rank = std::max(tensor.rank(), 1);
  require(axis >= -rank && axis < rank, "{} is {}; for {} of shape {} it must be {} to {}", name, axis, tensor.name,
          tensor.shape, -rank, rank - 1);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims broadcast_shape(const Tensor& a, const Tensor& b) {
  const bool a_leads = a.rank() >= b.rank();
  Dims shape = (a_leads ? a : b).shape;
  const Dims& shorter = (a_leads ? b : a).shape;
  for (int back = 1; back <= shorter.size(); ++back) {
    if (shape[-back] == 1) shape[-back] = shorter[-back];
  }
  require(broadcasts_to(shorter, shape), "{} of shape {} and {} of shape {} do not broadcast", a.name, a.shape, b.name,
          b.shape);
  return shape;
}

void require_broadcasts_to(const Tensor& tensor, const Dims& shape) {
  require(!tensor || broadcasts_to(tensor.shape, shape), "{} of shape {} does not broadcast to {}", tensor.name,
          tensor.shape, shape);
}

Dtype promoted(Dtype a, Dtype b) {
  if (a == b) return a;
  if (category_of(a) < category_of(b)) std::swap(a, b);
  if (category_of(a) != category_of(b)) return a == Dtype::c64 && b == Dtype::f64 ? Dtype::c128 : a;
  require(!kWideUnsigned.has(a) && !kWideUnsigned.has(b), "{} and {} have no common type", a, b);
  if (bits_of(a) != bits_of(b)) return bits_of(a) > bits_of(b) ? a : b;
  return category_of(a) == real ? Dtype::f32 : Dtype::i16;
}

Dtype promoted(Dtype tensor, const Scalar& scalar) {
  if (category_of(scalar.dtype) <= category_of(tensor)) return tensor;
  return category_of(scalar.dtype) == real ? Dtype::f32 : Dtype::i64;
}

}  // namespace uncanny::ops

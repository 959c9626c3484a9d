// Operators that read or write where indices say.
#include "ops/checks.h"
#include "ops/fill.h"
#include "primitives/gather.h"

namespace uncanny::ops {
namespace {

using Update = prim::Scatter::Update;

constexpr Dtypes kScatterDtypes = kAnyDtype - kWideUnsigned;

Tensor at_least_1d(const Tensor& tensor) { return tensor.rank() == 0 ? tensor.unsqueezed(0) : tensor; }

// The operands for an index that chooses whole slices, with its dimensions in place of `axis`.
struct Slices {
  Slices(const Tensor& self, int axis, const Tensor& indices) : table(self), index(indices) {
    require(self.rank() - 1 + indices.rank() <= kMostDimensions, "{} and {} give more than {} dimensions", self.name,
            indices.name, kMostDimensions);
    table.shape = table.strides = index.shape = index.strides = {};
    const auto add = [&](int64_t length, int64_t table_stride, int64_t index_stride) {
      table.shape.push_back(length);
      table.strides.push_back(table_stride);
      index.shape.push_back(length);
      index.strides.push_back(index_stride);
    };
    for (int i = 0; i < axis; ++i) add(self.shape[i], self.strides[i], 0);
    for (int i = 0; i < indices.rank(); ++i) add(indices.shape[i], 0, indices.strides[i]);
    for (int i = axis + 1; i < self.rank(); ++i) add(self.shape[i], self.strides[i], 0);
    table.shape.push_back(self.shape[axis]);
    table.strides.push_back(self.strides[axis]);
  }

  Tensor table, index;
};

// The table for an index that chooses single elements along `axis`.
Tensor table_of_elements(const Tensor& self, int axis, const Tensor& index) {
  require(index.rank() == self.rank(), "index has the shape {}; it must have as many dimensions as {} of shape {}",
          index.shape, self.name, self.shape);
  for (int i = 0; i < self.rank(); ++i) {
    require(i == axis || index.shape[i] <= self.shape[i], "index of shape {} exceeds {} of shape {} in dimension {}",
            index.shape, self.name, self.shape, i);
  }
  return self.restrided(index.shape + Dims{self.shape[axis]}, self.strides.with(axis, 0) + Dims{self.strides[axis]});
}

void require_gather_dtypes(const Tensor& self, const Tensor& index, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_dtype(index, kIndices);
  require_same_dtype(out, self);
}

void gather_slices(Plan& plan, const Tensor& self, int axis, const Tensor& index, const Tensor& out) {
  require_gather_dtypes(self, index, out);
  const Slices slices(at_least_1d(self), axis, index);
  // One index may keep its dimension or drop it.
  if (index.count() == 1 && index.rank() <= 1 && out.rank() != slices.index.rank()) {
    const Slices other(at_least_1d(self), axis, index.rank() == 0 ? index.unsqueezed(0) : index.selected(0, 0));
    if (out.shape == other.index.shape) return plan.add(prim::Gather{}, {other.table, other.index}, {out});
  }
  require_shape(out, slices.index.shape);
  plan.add(prim::Gather{}, {slices.table, slices.index}, {out});
}

void scatter(Plan& plan, Update update, const Tensor& values, const Tensor& index, const Tensor& table) {
  if (index.is_empty()) return;
  require(table.shape[-1] != 0, "index chooses from a dimension of {} that is empty", table.name);
  plan.add(prim::Scatter{update}, {values, index}, {table});
}

// For the forms that leave `self` as it is.
void start_from(Plan& plan, const Tensor& self, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  plan.copy(self, out);
}

void index_copy(Plan& plan, const Tensor& out, int64_t dim, const Tensor& index, const Tensor& source) {
  require_dtype(out, kAnyDtype);
  require_dtype(index, kIndices);
  require_same_dtype(source, out);
  require_rank(index, 0, 1);
  const Slices slices(at_least_1d(out), axis_of(dim, out), at_least_1d(index));
  require_shape(at_least_1d(source), slices.index.shape);
  scatter(plan, Update::assign, at_least_1d(source), slices.index, slices.table);
}

void index_fill(Plan& plan, const Tensor& out, int64_t dim, Ints index, const Scalar& value) {
  require_dtype(out, kFloats | kIndices | kBool);
  const int axis = axis_of(dim, out);
  const int64_t length = at_least_1d(out).shape[axis];
  std::vector<int64_t> positions;
  for (const int64_t at : index) {
    require(at >= -length && at < length, "index holds {}; it must be {} to {}", at, -length, length - 1);
    positions.push_back(at < 0 ? at + length : at);
  }
  const Slices slices(at_least_1d(out), axis, plan.constant(positions));
  const Tensor element = plan.temporary({}, out.dtype);
  fill(plan, element, value);
  scatter(plan, Update::assign, element.broadcast_to(slices.index.shape), slices.index, slices.table);
}

void scatter_elements(Plan& plan, const Tensor& out, int64_t dim, const Tensor& index, const Tensor& src,
                      int64_t reduce) {
  require_dtype(out, kScatterDtypes);
  require_dtype(index, kIndices);
  require_same_dtype(src, out);
  require(reduce >= 0 && reduce <= 2, "reduce is {}; it must be 0 (assign), 1 (add) or 2 (multiply)", reduce);
  require_implemented(reduce == 0 || !kComplex.has(out.dtype), "a scatter that reduces {}", out.dtype);
  const int axis = axis_of(dim, out);
  if (index.is_empty()) return;
  const Tensor positions = at_least_1d(index), values = at_least_1d(src);
  require(positions.rank() == values.rank() && std::ranges::equal(positions.shape, values.shape, std::less_equal()),
          "index of shape {} does not fit within src of shape {}", index.shape, src.shape);
  // As in PyTorch, short floats are rounded once, however many meet.
  const bool widens = reduce != 0 && (out.dtype == Dtype::f16 || out.dtype == Dtype::bf16);
  const Tensor totals = widens ? plan.cast(out, Dtype::f32) : out;
  scatter(plan, static_cast<Update>(reduce), plan.cast(values.restrided(positions.shape, values.strides), totals.dtype),
          positions, table_of_elements(at_least_1d(totals), axis, positions));
  if (widens) plan.copy(totals, out);
}

}  // namespace

ACLNN(GatherV2, gather_v2)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Out& out) {
  gather_slices(plan, self, axis_of(dim, self), index, out);
}

ACLNN(IndexSelect, index_select)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Out& out) {
  require_rank(index, 0, 1);
  gather_slices(plan, self, axis_of(dim, self), index, out);
}

ACLNN(Embedding, embedding)(Plan& plan, const Tensor& weight, const Tensor& indices, const Out& out) {
  require_rank(weight, 2, 2);
  gather_slices(plan, weight, 0, indices, out);
}

ACLNN(Gather, gather)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Out& out) {
  require_gather_dtypes(self, index, out);
  require_shape(out, index.shape);
  const int axis = axis_of(dim, self);
  if (index.is_empty()) return;
  const Tensor positions = at_least_1d(index);
  plan.add(prim::Gather{}, {table_of_elements(at_least_1d(self), axis, positions), positions}, {at_least_1d(out)});
}

ACLNN(IndexCopy, index_copy)(Plan& plan, const Tensor& self_ref, int64_t dim, const Tensor& index, const Tensor& source,
                             const Out& out_ref) {
  start_from(plan, self_ref, out_ref);
  index_copy(plan, out_ref, dim, index, source);
}

ACLNN(InplaceIndexCopy, index_copy)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index,
                                    const Tensor& source) {
  index_copy(plan, self_ref.out, dim, index, source);
}

ACLNN(IndexFillTensor, index_fill_tensor)(Plan& plan, const Tensor& self, int64_t dim, Ints index, const Scalar& value,
                                          const Out& out) {
  start_from(plan, self, out);
  index_fill(plan, out, dim, index, value);
}

ACLNN(InplaceIndexFillTensor, index_fill_tensor)(Plan& plan, const InOut& self_ref, int64_t dim, Ints index,
                                                 const Scalar& value) {
  index_fill(plan, self_ref.out, dim, index, value);
}

ACLNN(Scatter, scatter)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                        int64_t reduce, const Out& out) {
  start_from(plan, self, out);
  scatter_elements(plan, out, dim, index, src, reduce);
}

ACLNN(InplaceScatter, scatter)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index, const Tensor& src,
                               int64_t reduce) {
  scatter_elements(plan, self_ref.out, dim, index, src, reduce);
}

}  // namespace uncanny::ops

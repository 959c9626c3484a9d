// NumPy's advanced indexing: a list has an index or a mask for some of a tensor's dimensions, and gaps for the others.
#include <numeric>

#include "ops/map.h"
#include "ops/places.h"
#include "primitives/masks.h"

namespace uncanny::ops {
namespace {

// torch_npu marks a gap with a tensor of shape [0] and self's dtype, so for integers an empty index looks the same.
bool is_gap(const Tensor& index, const Tensor& self) {
  return !index || (index.shape == Dims{0} && (index.dtype == self.dtype || !(kIndices | kMasks).has(index.dtype)));
}

// Whether something that looks like a gap may be an index that chooses nothing.
bool may_choose_nothing(const Tensor& self, Tensors indices) {
  return (kIndices | kMasks).has(self.dtype) &&
         std::ranges::any_of(indices, [&](const Tensor& index) { return index && is_gap(index, self); });
}

class Subscripts {
 public:
  Subscripts(const Tensor& self, Tensors indices) {
    int axis = 0;
    for (const Tensor& index : indices) {
      const bool is_mask = !is_gap(index, self) && kMasks.has(index.dtype);
      const int span = is_mask ? index.rank() : 1;
      require(axis + span <= self.rank(), "indices is for more dimensions than {} of shape {} has", self.name,
              self.shape);
      if (!is_gap(index, self)) add(index, axis, span, self);
      axis += span;
    }
    const bool are_neighbours = axes_.empty() || axes_[-1] - axes_[0] + 1 == axes_.size();
    for (axis = 0; axis < self.rank(); ++axis) {
      if (std::ranges::find(axes_, axis) != axes_.end()) continue;
      kept_.push_back(axis);
      kept_before_ += are_neighbours && !axes_.empty() && axis < axes_[0];
    }
  }

  bool empty() const { return axes_.empty(); }

  // How many places the masks mark, by the indices beside them or by a tensor of the chosen shape. 1 may be broadcast.
  int64_t marks_in(const Tensor& chosen) const {
    if (!shape_.empty() && shape_[-1] != 1) return shape_[-1];
    const int from_end = kept_.size() - kept_before_ + 1;
    return chosen.rank() >= from_end ? chosen.shape[-from_end] : 1;
  }

  bool has_masks() const { return has_masks_; }
  bool is_one_mask() const { return has_masks_ && entries_ == 1; }

  // For one mask: views of it, and of values that are the same for all its marks, in the shape of `self`.
  Tensor spread_mask(const Tensor& self) const {
    const Tensor& mask = indices_[0];
    return mask.restrided(self.shape,
                          Dims::filled(kept_before_, 0) + mask.strides + Dims::filled(kept_.size() - kept_before_, 0));
  }
  Tensor spread_values(const Tensor& self, const Tensor& values) const {
    const Dims shape = slices_of(self, 1, 0).shape;
    require_broadcasts_to(values, shape);
    const Dims strides = values.broadcast_to(shape).strides;
    return values.restrided(self.shape, strides.first(kept_before_) + Dims::filled(axes_.size(), 0) +
                                            strides.last(kept_.size() - kept_before_));
  }

  // The chosen dimensions become one, along which the index counts in steps that divide all their strides.
  Places places(Plan& plan, const Tensor& self, int64_t marks) const {
    int64_t step = 0, last = 0;
    for (const int64_t axis : axes_) step = self.shape[axis] > 1 ? std::gcd(step, self.strides[axis]) : step;
    Tensor joined;
    bool has_no_choice = false;
    const auto join = [&](const Tensor& index, int64_t axis) {
      const int64_t length = self.shape[axis], stride = length > 1 && step != 0 ? self.strides[axis] / step : 0;
      const Tensor next = plan.temporary(joined ? broadcast_shape(joined, index) : index.shape, Dtype::i64);
      plan.add(prim::Subscript{length, stride},
               {index.broadcast_to(next.shape), joined ? joined.broadcast_to(next.shape) : joined}, {next});
      joined = next;
      joined.name = index.name;
      last += (length - 1) * stride;
      has_no_choice |= length == 0;
    };
    const int64_t* axis = axes_.begin();
    for (const Tensor& index : std::span(indices_).first(entries_)) {
      if (!kMasks.has(index.dtype)) {
        join(index, *axis++);
        continue;
      }
      Tensor coordinates = plan.temporary({index.rank(), marks}, Dtype::i64);
      coordinates.name = "the room for a mask's coordinates";
      plan.add(prim::Locate{.by_axis = true}, {plan.contiguous(index)}, {coordinates, Tensor{}});
      for (int i = 0; i < index.rank(); ++i) join(coordinates.selected(0, i), *axis++);
    }
    require(!has_no_choice || joined.is_empty(), "indices chooses from a dimension of {} that is empty", self.name);
    return Places::of_slices(slices_of(self, last + 1, step), kept_before_, joined);
  }

 private:
  void add(const Tensor& index, int first_axis, int span, const Tensor& self) {
    require_dtype(index, kIndices | kMasks);
    if (kMasks.has(index.dtype)) {
      require_rank(index, 1, kMostDimensions);
      require_shape(index, self.shape.first(first_axis + span).last(span));
      has_masks_ = true;
    } else {
      shape_ = broadcast_shape(index, {.shape = shape_, .name = index.name});
    }
    for (int i = 0; i < span; ++i) axes_.push_back(first_axis + i);
    indices_[entries_++] = index;
  }

  // With one dimension in place of the chosen ones.
  Tensor slices_of(const Tensor& self, int64_t length, int64_t stride) const {
    Dims shape, strides;
    for (const int64_t axis : kept_) {
      shape.push_back(self.shape[axis]);
      strides.push_back(self.strides[axis]);
    }
    return self.restrided(shape.inserted(kept_before_, length), strides.inserted(kept_before_, stride));
  }

  std::array<Tensor, kMostDimensions> indices_;
  size_t entries_ = 0;
  Dims shape_;           // that those which are not masks broadcast to
  Dims axes_, kept_;     // the dimensions that they choose from, and the rest
  int kept_before_ = 0;  // in the result
  bool has_masks_ = false;
};

void put_where(Plan& plan, const Tensor& out, const Tensor& mask, const Tensor& values, bool accumulates) {
  const Tensor chosen = accumulates ? plan.temporary(out.shape, out.dtype) : values;
  if (accumulates) map(plan, Formula::add, out.dtype, {out, values, 1}, chosen);
  map(plan, Formula::select, out.dtype, {mask, chosen, out}, out);
}

// The last dimension of `indices` holds a subscript for each of the table's leading dimensions.
std::vector<Tensor> subscripts_in(const Tensor& indices, const Tensor& table, const Tensor& slices) {
  require_dtype(table, kAnyDtype);
  require_dtype(indices, kIndices);
  require_same_dtype(slices, table);
  require(indices.rank() >= 1 && indices.shape[-1] >= 1 && indices.shape[-1] <= table.rank(),
          "indices has the shape {}; its last dimension must be 1 to {}", indices.shape, table.rank());
  const int depth = static_cast<int>(indices.shape[-1]);
  require_shape(slices, indices.shape.without(-1) + table.shape.last(table.rank() - depth));
  std::vector<Tensor> columns(depth);
  for (int i = 0; i < depth; ++i) columns[i] = indices.selected(-1, i);
  return columns;
}

}  // namespace

ACLNN(Index, index)(Plan& plan, const Tensor& self, Tensors indices, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  if (out.is_empty() && may_choose_nothing(self, indices)) return;
  const Subscripts subscripts(self, indices);
  if (subscripts.empty()) return start_from(plan, self, out);
  const Places places = subscripts.places(plan, self, subscripts.marks_in(out));
  require_shape(out, places.shape());
  places.gather(plan, out);
}

// Indices are checked whatever `unsafe` says.
ACLNN(IndexPutImpl, index_put_impl)(Plan& plan, const InOut& self_ref, Tensors indices, const Tensor& values,
                                    bool accumulate, bool /*unsafe*/) {
  const Tensor& out = self_ref.out;
  require_dtype(out, kAnyDtype);
  require_dtype(values, kAnyDtype);
  const Subscripts subscripts(out, indices);
  if (may_choose_nothing(out, indices) && (subscripts.empty() || values.is_empty())) return;
  require(!subscripts.empty(), "indices holds no index");
  const int64_t marks = subscripts.marks_in(values);
  if (subscripts.has_masks() && marks == 1) {
    require_implemented(subscripts.is_one_mask(), "one value for all that a mask marks, beside other indices");
    return put_where(plan, out, subscripts.spread_mask(out),
                     subscripts.spread_values(out, plan.cast(values, out.dtype)), accumulate);
  }
  change_as(plan, out, accumulate ? total_type(out.dtype) : out.dtype, [&](const Tensor& table) {
    const Places places = subscripts.places(plan, table, marks);
    require_broadcasts_to(values, places.shape());
    places.scatter(plan, accumulate ? Update::add : Update::assign, plan.cast(values, table.dtype));
  });
}

ACLNN(ScatterNdUpdate, scatter_nd_update)(Plan& plan, const InOut& var_ref, const Tensor& indices,
                                          const Tensor& updates) {
  IndexPutImpl(plan, var_ref, subscripts_in(indices, var_ref.out, updates), updates, false, false);
}

// vLLM's form. The tensor's own strides are used.
ACLNN(ScatterNdUpdateV2, scatter_nd_update_v2)(Plan& plan, const InOut& var_ref, const Tensor& indices,
                                               const Tensor& updates, Ints /*strides*/) {
  ScatterNdUpdate(plan, var_ref, indices, updates);
}

ACLNN(ScatterNd, scatter_nd)(Plan& plan, const Tensor& data, const Tensor& indices, const Tensor& updates,
                             const Out& out) {
  start_from(plan, data, out);
  ScatterNdUpdate(plan, {out, out}, indices, updates);
}

// A negative index counts from the end, whatever the flag says.
ACLNN(GatherNd, gather_nd)(Plan& plan, const Tensor& self, const Tensor& indices, bool /*negative_index_support*/,
                           const Out& out) {
  Index(plan, self, subscripts_in(indices, self, out), out);
}

}  // namespace uncanny::ops

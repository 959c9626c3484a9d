// The basic functions of aclnn_kernels, and the copies of framework_op.h.
#include "acl/acl.h"
#include "aclnn/opdev/format_utils.h"
#include "aclnn/opdev/framework_op.h"
#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/contiguous.h"
#include "aclnn_kernels/pad.h"
#include "aclnn_kernels/reshape.h"
#include "aclnn_kernels/slice.h"
#include "aclnn_kernels/transdata.h"
#include "aclnn_kernels/transpose.h"
#include "api/opdev/draft.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/formats.h"

namespace uncanny::opdev {
namespace {

using Place = Storage::Place;

// A card would read such a tensor as if it were contiguous.
Tensor contiguous(Draft& draft, const char* name, const aclTensor* tensor) {
  const Tensor view = draft.described(name, tensor);
  ops::require(view.is_contiguous(), "{} has the shape {} and the strides {}; call l0op::Contiguous first", view.name,
               view.shape, view.strides);
  return view;
}

Tensor read_plain(Draft& draft, const aclTensor* x) {
  const Tensor source = draft.read("x", x);
  ops::require(!ops::is_private(source.format), "{} has a private format", source.name);
  return source;
}

const aclTensor* copied(Draft& draft, const Tensor& source, const aclTensor& result) {
  const Tensor target = draft.write("the result", &result);
  ops::require_shape(target, source.shape);
  draft.plan.copy(source, target);
  return &result;
}

TensorObject& allocate_twin(Draft& draft, const aclTensor& x, Place place, op::DataType dtype) {
  const TensorObject& model = api::object_of("x", &x);
  const Dims& stored = ops::is_private(model.view.format) ? model.storage_shape : model.view.shape;
  TensorObject& twin =
      draft.allocate(place, stored, model.view.shape, dtype, x.GetStorageFormat(), x.GetOriginalFormat());
  twin.SetViewFormat(x.GetViewFormat());
  if (ops::is_private(model.view.format)) twin.SetOriginalShape(x.GetOriginalShape());
  return twin;
}

std::vector<int64_t> integers_in(Draft& draft, const char* name, const aclTensor* tensor) {
  const Tensor view = draft.described(name, tensor);
  const auto elements = draft.on_host(name, tensor);
  ops::require_implemented(elements.has_value(), "{} anywhere but on the host", name);
  ops::require(kIndices.has(view.dtype), "{} is {}; it must be INT32 or INT64", name, view.dtype);
  std::vector<int64_t> values(view.count());
  convert_numbers(elements->data(), tensor->GetDataType(), values.data(), ge::DT_INT64, values.size());
  return values;
}

Dims without_ones(const Dims& shape) {
  Dims rest;
  for (const int64_t length : shape) {
    if (length != 1) rest.push_back(length);
  }
  return rest;
}

const aclTensor* reshape(Draft& draft, const aclTensor* x, Dims shape) {
  const Tensor source = contiguous(draft, "x", x);
  if (int64_t* unknown = std::ranges::find(shape, -1); unknown != shape.end() && shape.product() < 0) {
    *unknown = source.count() / -shape.product();
  }
  ops::require(shape.product() == source.count() && std::ranges::all_of(shape, [](int64_t each) { return each >= 0; }),
               "{} has the shape {}, which cannot become {}", source.name, source.shape, shape);
  TensorObject& view = draft.view_of(x);
  view.set_dense(shape);
  details_of(view).origin_shape.reset();
  return &view;
}

Tensor sliced(Draft& draft, const aclTensor* x, ops::Ints offsets, ops::Ints sizes) {
  Tensor view = read_plain(draft, x);
  ops::require(std::ssize(offsets) == view.rank() && std::ssize(sizes) == view.rank(),
               "{} has {} dimensions, but there are {} offsets and {} sizes", view.name, view.rank(), offsets.size(),
               sizes.size());
  const Dims whole = view.shape;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t start = offsets[axis];
    ops::require(start >= 0 && start <= whole[axis] && sizes[axis] >= -1 && sizes[axis] <= whole[axis] - start,
                 "the sizes {} at the offsets {} do not fit the shape {}", sizes, offsets, whole);
    view = view.sliced(axis, start, sizes[axis] == -1 ? whole[axis] - start : sizes[axis]);
  }
  return view;
}

const aclTensor* in_format(Draft& draft, const aclTensor* x, op::Format wanted, int64_t groups, bool is_special) {
  ops::require_implemented(groups <= 1, "a format with {} groups", groups);
  const Tensor source = draft.read("x", x);
  const auto format = static_cast<Format>(wanted);
  if (source.format == format) return x;
  ops::require_dtype(source, kAnyDtype);
  if (!ops::is_private(source.format)) {
    const bool has_own_block = wanted == ge::FORMAT_NC1HWC0_C04 || wanted > ge::FORMAT_NCL;
    const int64_t block = has_own_block || bytes_of(source.dtype) != 4 ? 0 : is_special ? 16 : 8;
    const Dims stored = ops::storage_shape(source, source.dtype, format, block);
    if (!ops::is_private(format)) {
      return copied(draft, ops::in_order_of(source, format),
                    draft.allocate(Place::workspace, stored, stored, x->GetDataType(), wanted, wanted));
    }
    const aclTensor& packed =
        draft.allocate(Place::workspace, stored, source.shape, x->GetDataType(), wanted, x->GetStorageFormat());
    ops::pack(draft.plan, source, draft.write("the result", &packed));
    return &packed;
  }
  ops::require_implemented(!ops::is_private(format), "a change from one private format to another");
  const Dims shape = dims_of(x->GetOriginalShape());
  const auto origin =
      static_cast<Format>(op::IsPrivateFormat(x->GetOriginalFormat()) ? wanted : x->GetOriginalFormat());
  const Dims plain = ops::in_order_of({.shape = shape, .strides = shape, .format = origin}, format).shape;
  const aclTensor& result = draft.allocate(Place::workspace, plain, plain, x->GetDataType(), wanted, wanted);
  const Tensor target = draft.write("the result", &result);
  ops::unpack(draft.plan, source, origin == Format::nd ? target : ops::in_order_of(target, origin));
  return &result;
}

const aclTensor* named_as(const aclTensor& x, op::Format format) {
  const std::string_view letters = ge::GetFormatName(format);
  const size_t rank = x.GetViewShape().GetDimNum();
  ops::require(format == ge::FORMAT_ND || op::IsPrivateFormat(format) || letters.size() == rank,
               "x has {} dimensions, so its format cannot be {}", rank, letters);
  x.SetStorageFormat(format);
  x.SetViewFormat(format);
  x.SetOriginalFormat(format);
  return &x;
}

Tensor as_bytes(const Tensor& dense) {
  Tensor bytes = dense.restrided({(dense.count() * bits_of(dense.dtype) + 7) / 8}, {1});
  bytes.offset = dense.offset * bits_of(dense.dtype) / 8;
  bytes.dtype = Dtype::u8;
  return bytes;
}

std::span<std::byte> host_source(Draft& draft, const aclTensor* src) {
  const auto elements = draft.on_host("src", src);
  ops::require(elements.has_value(), "src is not on the host");
  draft.forbid_repeating("it copies from the host");
  return *elements;
}

}  // namespace
}  // namespace uncanny::opdev

using namespace uncanny;
using namespace uncanny::opdev;

namespace l0op {

// Null passes through this and Cast, as an absent optional input.
const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor) {
  if (x == nullptr) return nullptr;
  return drafted(executor, [&](Draft& draft) -> const aclTensor* {
    const Tensor view = draft.described("x", x);
    if (view.is_contiguous())
      return view.shape == api::object_of("x", x).storage_shape ? x : reshape(draft, x, view.shape);
    return copied(draft, draft.read("x", x), allocate_twin(draft, *x, Place::workspace, x->GetDataType()));
  });
}

const aclTensor* Cast(const aclTensor* x, op::DataType dtype, aclOpExecutor* executor) {
  if (x == nullptr) return nullptr;
  return drafted(executor, [&](Draft& draft) {
    if (x->GetDataType() == dtype) return x;
    const Tensor source = draft.read("x", x);
    ops::require_dtype(source, kAnyDtype);
    ops::require_dtype("the new type", static_cast<Dtype>(dtype), kAnyDtype);
    return copied(draft, source, allocate_twin(draft, *x, Place::workspace, dtype));
  });
}

const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) {
    const Tensor source = draft.described("x", x), target = draft.described("y", y);
    ops::require(source.dtype == target.dtype, "{} is {}, but what is copied to it is {}", target.name, target.dtype,
                 source.dtype);
    ops::require(without_ones(source.shape) == without_ones(target.shape),
                 "{} has the shape {}, but what is copied to it has {}", target.name, target.shape, source.shape);
    if (x->GetStorageAddr() != nullptr && x->GetStorageAddr() == y->GetStorageAddr()) {
      draft.forbid_repeating("it calls ViewCopy with one address for the source and the target");
    }
    if (x == y) return y;
    contiguous(draft, "x", x);
    draft.copy(x, y);
    return y;
  });
}

const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) { return reshape(draft, x, dims_of(shape)); });
}

const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) { return reshape(draft, x, api::Binder::ints("shape", shape)); });
}

const aclTensor* Transpose(const aclTensor* x, const aclIntArray* perm, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) {
    const Tensor source = read_plain(draft, x);
    const ops::Ints given = api::Binder::ints("perm", perm);
    Dims order;
    for (const int64_t axis : given) order.push_back(ops::axis_of(axis, source, "an axis of perm"));
    const auto is_once = [&](int64_t axis) { return std::ranges::count(order, axis) == 1; };
    ops::require(order.size() == source.rank() && std::ranges::all_of(order, is_once),
                 "perm is {}; it must have each of {} axes once", given, source.rank());
    const Tensor turned = source.permuted(order);
    return copied(draft, turned, draft.allocate_like(*x, turned.shape));
  });
}

const aclTensor* Slice(const aclTensor* x, const aclIntArray* offsets, const aclIntArray* size,
                       aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) {
    const Tensor part = sliced(draft, x, api::Binder::ints("offsets", offsets), api::Binder::ints("size", size));
    return copied(draft, part, draft.allocate_like(*x, part.shape));
  });
}

const aclTensor* Slice(const aclTensor* x, const aclTensor* y, const aclTensor* offset, const aclTensor* size,
                       aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) {
    const Tensor part = sliced(draft, x, integers_in(draft, "offset", offset), integers_in(draft, "size", size));
    const Dtype dtype = draft.described("y", y).dtype;
    ops::require(dtype == part.dtype, "y is {}, but x is {}", dtype, part.dtype);
    return copied(draft, part, *y);
  });
}

const aclTensor* Pad(const aclTensor* x, const aclTensor* paddings, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) -> const aclTensor* {
    constexpr int64_t kMostPadding = int64_t{1} << 48;
    const Tensor source = read_plain(draft, x);
    const std::vector<int64_t> counts = integers_in(draft, "paddings", paddings);
    const auto fits = [](int64_t count) { return count >= 0 && count <= kMostPadding; };
    ops::require(std::ssize(counts) == 2 * source.rank() && std::ranges::all_of(counts, fits),
                 "paddings is {}; it must have two counts for each of {} dimensions", counts, source.rank());
    Dims shape = source.shape;
    for (int axis = 0; axis < shape.size(); ++axis) shape[axis] += counts[2 * axis] + counts[2 * axis + 1];
    const aclTensor& result = draft.allocate_like(*x, shape);
    Tensor inner = draft.write("the result", &result);
    for (int axis = 0; axis < shape.size(); ++axis) {
      const int64_t before = counts[2 * axis], length = source.shape[axis];
      ops::fill(draft.plan, inner.sliced(axis, 0, before), 0);
      ops::fill(draft.plan, inner.sliced(axis, before + length, counts[2 * axis + 1]), 0);
      inner = inner.sliced(axis, before, length);
    }
    draft.plan.copy(source, inner);
    return &result;
  });
}

const aclTensor* TransData(const aclTensor* x, op::Format format, int64_t groups, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) { return in_format(draft, x, format, groups, /*is_special=*/false); });
}

const aclTensor* TransDataSpecial(const aclTensor* x, op::Format format, int64_t groups, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) { return in_format(draft, x, format, groups, /*is_special=*/true); });
}

const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor) {
  if (executor != nullptr) return drafted(executor, [&](Draft& draft) { return named_as(draft.view_of(x), format); });
  return api::guarded([&] { named_as(api::given("x", x), format); }) == 0 ? x : nullptr;
}

}  // namespace l0op

namespace op {

const aclTensor* CopyToNpu(const aclTensor* src, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) {
    host_source(draft, src);
    return copied(draft, draft.read("src", src), allocate_twin(draft, *src, Place::workspace, src->GetDataType()));
  });
}

const aclTensor* CopyToNpuSync(const aclTensor* src, aclOpExecutor* executor) {
  return drafted(executor, [&](Draft& draft) -> const aclTensor* {
    const std::span<std::byte> bytes = host_source(draft, src);
    const aclTensor& result = allocate_twin(draft, *src, Place::device, src->GetDataType());
    if (bytes.empty()) return &result;
    const auto must = [](aclError status) {
      if (status != ACL_SUCCESS) fail(static_cast<Status>(status), "{}", aclGetRecentErrMsg());
    };
    void* address = nullptr;
    must(aclrtMalloc(&address, bytes.size(), ACL_MEM_MALLOC_HUGE_FIRST));
    std::unique_ptr<void, aclError (*)(void*)> memory(address, aclrtFree);
    must(aclrtMemcpy(address, bytes.size(), bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE));
    result.SetStorageAddr(memory.release());
    return &result;
  });
}

aclnnStatus CopyNpuToNpu(const aclTensor* src, const aclTensor* dst, aclOpExecutor* executor) {
  return drafting(executor, __func__, [&](Draft& draft) {
    contiguous(draft, "src", src);
    contiguous(draft, "dst", dst);
    const Tensor source = as_bytes(draft.read("src", src)), target = as_bytes(draft.write("dst", dst));
    ops::require(source.count() <= target.count(), "src has {} bytes, but dst only {}", source.count(), target.count());
    draft.forbid_repeating("it calls CopyNpuToNpu");
    draft.plan.copy(source, target.sliced(0, 0, source.count()));
  });
}

}  // namespace op

// The methods of aclTensor and aclScalar, and the utilities that need the library.
#include <cfloat>
#include <cmath>

#include "acl/acl.h"
#include "aclnn/opdev/data_type_utils.h"
#include "aclnn/opdev/format_utils.h"
#include "aclnn/opdev/platform.h"
#include "aclnn/opdev/shape_utils.h"
#include "aclnn/opdev/tensor_view_utils.h"
#include "api/opdev/draft.h"
#include "base/chip.h"
#include "ops/formats.h"
#include "platform/platform_infos_def.h"
#include "primitives/read_scalar.h"
#include "primitives/write_scalar.h"

using namespace uncanny;
using namespace uncanny::opdev;
using Place = Storage::Place;

namespace {

TensorObject& object(const aclTensor* tensor) { return static_cast<TensorObject&>(*const_cast<aclTensor*>(tensor)); }

// It writes only what has changed, so threads may share a tensor that none of them changes.
const op::Shape& refreshed(op::Shape& shown, const Dims& dims) {
  if (!std::ranges::equal(std::span(&shown[0], shown.GetDimNum()), dims)) shown = shape_of(dims);
  return shown;
}

// A setter cannot fail, so what does not fit becomes something that every operator refuses.
Dims held(std::span<const int64_t> values, const char* function = __builtin_FUNCTION()) {
  Dims dims = {-1};
  api::guarded([&] { dims = values; }, function);
  return dims;
}

std::span<const int64_t> lengths_of(const op::Shape& shape) { return {&shape[0], shape.GetDimNum()}; }

}  // namespace

op::Shape opdev::shape_of(const Dims& dims) {
  op::Shape shape;
  op::ToShape(dims.begin(), dims.size(), shape);
  return shape;
}

api::TensorDetails& opdev::details_of(const aclTensor& tensor) {
  TensorObject& whole = object(&tensor);
  api::TensorDetails* known = whole.details.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto made = std::make_unique<api::TensorDetails>();
  made->view_shape = shape_of(whole.view.shape);
  made->storage_shape = shape_of(whole.storage_shape);
  made->strides.assign(whole.view.strides.begin(), whole.view.strides.end());
  return whole.details.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

void opdev::convert_numbers(const void* from, op::DataType from_type, void* to, op::DataType to_type, size_t count) {
  require(from != nullptr || count == 0, Status::op_null_parameter, "the values are null");
  for (const op::DataType type : {from_type, to_type}) {
    uncanny::ops::require_implemented(op::IsRealNumberType(type) || type == ge::DT_BOOL, "converting {} on the host",
                                      op::ToString(type).GetString());
  }
  const auto source = static_cast<Dtype>(from_type), target = static_cast<Dtype>(to_type);
  const auto* read = static_cast<const std::byte*>(from);
  auto* written = static_cast<std::byte*>(to);
  if (source == target) return static_cast<void>(std::copy_n(read, count * bytes_of(source), written));
  for (size_t i = 0; i < count; ++i) {
    write_scalar(read_scalar(read + i * bytes_of(source), source), target, written + i * bytes_of(target));
  }
}

bool opdev::convert(const void* from, ge::DataType from_type, void* to, ge::DataType to_type, size_t count) {
  return api::guarded([&] { convert_numbers(from, from_type, to, to_type, count); }) == 0;
}

const op::Shape& aclTensor::GetViewShape() const {
  return refreshed(details_of(*this).view_shape, object(this).view.shape);
}
const op::Shape& aclTensor::GetStorageShape() const {
  return refreshed(details_of(*this).storage_shape, object(this).storage_shape);
}
const op::Shape& aclTensor::GetOriginalShape() const {
  const std::optional<op::Shape>& own = details_of(*this).origin_shape;
  return own ? *own : GetViewShape();
}
const op::Strides& aclTensor::GetViewStrides() const {
  op::Strides& shown = details_of(*this).strides;
  const Dims& strides = object(this).view.strides;
  if (!std::ranges::equal(shown, strides)) shown.assign(strides.begin(), strides.end());
  return shown;
}
int64_t aclTensor::GetViewOffset() const { return object(this).view.offset; }

// References that the getters gave follow the change, as they would if they were to the tensor's own fields.
void aclTensor::SetViewShape(const op::Shape& shape) const {
  Tensor& view = object(this).view;
  view.shape = held(lengths_of(shape));
  view.strides = dense_strides(view.shape);
  GetViewShape();
  GetViewStrides();
}
void aclTensor::SetStorageShape(const op::Shape& shape) const {
  object(this).storage_shape = held(lengths_of(shape));
  GetStorageShape();
}
void aclTensor::SetViewStrides(const op::Strides& strides) const {
  object(this).view.strides = held({strides.data(), strides.size()});
  GetViewStrides();
}
void aclTensor::SetOriginalShape(const op::Shape& shape) const { details_of(*this).origin_shape = shape; }
void aclTensor::SetViewOffset(int64_t offset) const { object(this).view.offset = offset; }

op::Format aclTensor::GetStorageFormat() const { return op::ToOpFormat(object(this).format); }
op::Format aclTensor::GetViewFormat() const { return details_of(*this).view_format.value_or(GetStorageFormat()); }
op::Format aclTensor::GetOriginalFormat() const { return details_of(*this).origin_format.value_or(GetStorageFormat()); }
void aclTensor::SetViewFormat(op::Format format) const { details_of(*this).view_format = format; }
void aclTensor::SetOriginalFormat(op::Format format) const { details_of(*this).origin_format = format; }
void aclTensor::SetStorageFormat(op::Format format) const {
  SetViewFormat(GetViewFormat());
  SetOriginalFormat(GetOriginalFormat());
  object(this).set_format(op::ToAclFormat(format));
}

op::DataType aclTensor::GetDataType() const { return op::ToOpDataType(object(this).dtype); }
void aclTensor::SetDataType(op::DataType dtype) const { object(this).set_dtype(op::ToAclDataType(dtype)); }

op::TensorPlacement aclTensor::GetPlacement() const {
  const Storage* storage = object(this).storage();
  return storage != nullptr && storage->place == Place::host ? gert::kOnHost : gert::kOnDeviceHbm;
}
bool aclTensor::IsFromWorkspace() const {
  const Storage* storage = object(this).storage();
  return storage != nullptr && storage->place == Place::workspace;
}
void* aclTensor::GetStorageAddr() const {
  const Storage* storage = object(this).storage();
  return storage != nullptr ? storage->address : object(this).address;
}
void* aclTensor::GetData() const {
  auto* address = static_cast<std::byte*>(GetStorageAddr());
  return address != nullptr ? address + ge::GetSizeInBytes(GetViewOffset(), GetDataType()) : nullptr;
}

void aclTensor::SetStorageAddr(void* address) const {
  Storage* storage = object(this).storage();
  if (storage != nullptr && storage->place != Place::host) storage->address = address;
  object(this).address = address;
}
void aclTensor::SetFromWorkspace(bool is_from_workspace) const {
  Storage* storage = object(this).storage();
  if (storage == nullptr || !storage->is_allocated || storage->place == Place::host) return;
  storage->place = is_from_workspace ? Place::workspace : Place::device;
}

void aclTensor::store(int64_t first, const void* values, op::DataType from, uint64_t count, op::DataType to) const {
  const auto body = [&] {
    uncanny::ops::require(GetPlacement() == gert::kOnHost, "the tensor is not on the host");
    std::vector<std::byte>& bytes = object(this).storage()->host;
    const size_t size = std::max<size_t>(op::TypeSize(to), 1), room = bytes.size() / size;
    uncanny::ops::require(first >= 0 && count <= room && static_cast<size_t>(first) <= room - count,
                          "{} elements from {} on do not fit a tensor of {}", count, first, room);
    convert_numbers(values, from, bytes.data() + first * size, to, count);
  };
  api::guarded(body, "SetData");
}

ge::AscendString aclTensor::ToString() const {
  const TensorObject& tensor = object(this);
  return fmt::format("{} {} in {}, strides {}, offset {}, storage {}", op::ToString(GetDataType()).GetString(),
                     tensor.view.shape, ge::GetFormatName(GetStorageFormat()), tensor.view.strides, tensor.view.offset,
                     tensor.storage_shape)
      .c_str();
}

op::DataType aclScalar::GetDataType() const {
  return static_cast<op::DataType>(static_cast<const api::ScalarObject*>(this)->value.dtype);
}
const void* aclScalar::GetData() const { return &static_cast<const api::ScalarObject*>(this)->bits; }

// Infinity and NaN fit any float.
bool aclScalar::overflows(op::DataType dtype) const {
  const double value = ToDouble();
  if (dtype == ge::DT_BOOL || dtype == ge::DT_DOUBLE) return false;
  if (op::IsFloatingType(dtype)) {
    const double most = dtype == ge::DT_FLOAT16 ? 65504 : dtype == ge::DT_BF16 ? 0x1.fep127 : FLT_MAX;
    return std::isfinite(value) && std::abs(value) > most;
  }
  const auto target = static_cast<Dtype>(dtype);
  const bool is_signed = target != Dtype::u8 && !kWideUnsigned.has(target);
  const __int128 end = __int128{1} << (bits_of(target) - (is_signed ? 1 : 0)), least = is_signed ? -end : 0;
  if (op::IsFloatingType(GetDataType())) {
    return !(std::ceil(value) < static_cast<double>(end) && value >= static_cast<double>(least));
  }
  const __int128 whole = GetDataType() == ge::DT_UINT64 ? __int128{ToUint64()} : __int128{ToInt64()};
  return whole < least || whole >= end;
}

ge::AscendString aclScalar::ToString() const {
  if (op::IsFloatingType(GetDataType())) return fmt::to_string(ToDouble()).c_str();
  return (GetDataType() == ge::DT_UINT64 ? fmt::to_string(ToUint64()) : fmt::to_string(ToInt64())).c_str();
}

namespace op {

ge::AscendString ToString(DataType dtype) { return ge::TypeUtils::DataTypeToAscendString(dtype); }
ge::AscendString ToString(Format format) { return ge::GetFormatName(format); }
ge::AscendString ToString(const Shape& shape) { return fmt::to_string(lengths_of(shape)).c_str(); }
ge::AscendString ToString(const Strides& strides) {
  return fmt::to_string(std::span(strides.data(), strides.size())).c_str();
}

bool IsPrivateFormat(Format format) { return uncanny::ops::is_private(static_cast<uncanny::Format>(format)); }

bool IsContiguous(const aclTensor* tensor) { return tensor != nullptr && object(tensor).view.is_contiguous(); }

bool CanPickViewAsContiguous(std::initializer_list<const aclTensor*> tensors) {
  return std::ranges::all_of(tensors, [&](const aclTensor* tensor) {
    if (tensor == nullptr) return false;
    const Tensor &view = object(tensor).view, &first = object(*tensors.begin()).view;
    Dims order;
    while (order.size() < view.rank()) order.push_back(order.size());
    std::ranges::sort(order, std::greater(), [&](int64_t axis) { return view.strides[axis]; });
    return view.shape == first.shape && view.strides == first.strides && view.permuted(order).is_contiguous();
  });
}

bool Validate(const aclTensor* tensor) {
  const auto check = [&] {
    Tensor view = api::object_of("tensor", tensor).view;
    api::check_extent(view);
    view.dtype = Dtype::u8;
    uncanny::ops::require(view.strides.size() == view.rank() && (view.is_empty() || view.end_byte() <= tensor->Size()),
                          "the view {} does not fit its storage", tensor->ToString().GetString());
  };
  return api::guarded(check) == 0;
}

ge::AscendString ToString(SocVersion version) {
  static constexpr std::array kNames = {"Ascend910",  "Ascend910B", "Ascend910_93", "Ascend910_95",
                                        "Ascend910E", "Ascend310",  "Ascend310P",   "Ascend310B"};
  return static_cast<size_t>(version) < kNames.size() ? kNames[static_cast<size_t>(version)] : "an unknown chip";
}

const char* PlatformInfo::name() { return aclrtGetSocName() ?: ""; }

SocVersion PlatformInfo::GetSocVersion() const {
  const std::string_view chip = name();
  for (const SocVersion version : {SocVersion::ASCEND910B, SocVersion::ASCEND910_93, SocVersion::ASCEND310P}) {
    if (chip.starts_with(ToString(version).GetString())) return version;
  }
  return SocVersion::RESERVED_VERSION;
}

int32_t PlatformInfo::GetDeviceId() const {
  int32_t device = -1;
  aclrtGetDevice(&device);
  return device;
}

fe::PlatFormInfos* PlatformInfo::GetPlatformInfos() const {
  fe::PlatFormInfos* found = nullptr;
  api::guarded([&] {
    static fe::PlatFormInfos infos(current_chip());
    found = &infos;
  });
  return found;
}

const PlatformInfo& GetCurrentPlatformInfo() {
  static const PlatformInfo platform;
  return platform;
}

}  // namespace op

// Strings, shapes, tensors and attributes.
#include "api/ge/objects.h"

using namespace uncanny;

namespace ge {

class AscendStringImpl : public std::string {
  using std::string::string;
};

AscendString::AscendString(const char* text) : AscendString(text, text != nullptr ? std::strlen(text) : 0) {}
AscendString::AscendString(const char* text, size_t length)
    : text_(text != nullptr ? std::make_shared<AscendStringImpl>(text, length) : nullptr) {}
const char* AscendString::GetString() const { return text_ ? text_->c_str() : ""; }
size_t AscendString::GetLength() const { return text_ ? text_->size() : 0; }

static std::string_view view_of(const AscendString& text) { return {text.GetString(), text.GetLength()}; }
size_t AscendString::Find(const AscendString& part) const { return view_of(*this).find(view_of(part)); }
size_t AscendString::Hash() const { return std::hash<std::string_view>()(view_of(*this)); }
bool AscendString::operator==(const AscendString& other) const { return view_of(*this) == view_of(other); }
bool AscendString::operator<(const AscendString& other) const { return view_of(*this) < view_of(other); }

class ShapeImpl {
 public:
  std::vector<int64_t> dims;
};

Shape::Shape() = default;
Shape::Shape(const std::vector<int64_t>& dims) : impl_(std::make_shared<ShapeImpl>(dims)) {}
std::vector<int64_t> Shape::GetDims() const { return impl_ ? impl_->dims : std::vector<int64_t>(); }
size_t Shape::GetDimNum() const { return impl_ ? impl_->dims.size() : 0; }
int64_t Shape::GetDim(size_t index) const { return index < GetDimNum() ? impl_->dims[index] : 0; }

graphStatus Shape::SetDim(size_t index, int64_t value) {
  if (index >= GetDimNum()) return GRAPH_FAILED;
  std::vector<int64_t> dims = GetDims();
  dims[index] = value;
  *this = Shape(dims);
  return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const {
  int64_t size = GetDimNum() == 0 ? 0 : 1;
  for (const int64_t dim : GetDims()) {
    if (dim < 0) return UNKNOWN_DIM;
    if (__builtin_mul_overflow(size, dim, &size)) return 0;
  }
  return size;
}

class TensorDescImpl {
 public:
  Shape shape;
  std::optional<Shape> origin_shape;
  std::vector<std::pair<int64_t, int64_t>> range;
  Format format = FORMAT_ND, origin_format = FORMAT_ND;
  DataType dtype = DT_FLOAT;
  Placement placement = kPlacementHost;
  int64_t size = 0, real_dims = 0;
  std::string name;
};

TensorDesc::TensorDesc() : impl_(std::make_shared<TensorDescImpl>()) {}
// NOLINTNEXTLINE(performance-unnecessary-value-param): clients were compiled against this signature
TensorDesc::TensorDesc(Shape shape, Format format, DataType dt) : TensorDesc() {
  Update(shape, format, dt);
}  // NOLINT(performance-*)

TensorDescImpl& TensorDesc::changed() {
  if (impl_.use_count() != 1) impl_ = std::make_shared<TensorDescImpl>(*impl_);
  return *impl_;
}

void TensorDesc::Update(const Shape& shape, Format format, DataType dt) {
  SetShape(shape), SetFormat(format), SetDataType(dt);
}
Shape TensorDesc::GetShape() const { return impl_->shape; }
void TensorDesc::SetShape(const Shape& shape) { changed().shape = shape; }
graphStatus TensorDesc::SetUnknownDimNumShape() { return SetShape(Shape({UNKNOWN_DIM_NUM})), GRAPH_SUCCESS; }
graphStatus TensorDesc::SetShapeRange(const std::vector<std::pair<int64_t, int64_t>>& range) {
  return changed().range = range, GRAPH_SUCCESS;
}
graphStatus TensorDesc::GetShapeRange(std::vector<std::pair<int64_t, int64_t>>& range) const {
  return range = impl_->range, GRAPH_SUCCESS;
}
Format TensorDesc::GetFormat() const { return impl_->format; }
void TensorDesc::SetFormat(Format format) { changed().format = format; }
Shape TensorDesc::GetOriginShape() const { return impl_->origin_shape.value_or(impl_->shape); }
void TensorDesc::SetOriginShape(const Shape& shape) { changed().origin_shape = shape; }
Format TensorDesc::GetOriginFormat() const { return impl_->origin_format; }
void TensorDesc::SetOriginFormat(Format format) { changed().origin_format = format; }
DataType TensorDesc::GetDataType() const { return impl_->dtype; }
void TensorDesc::SetDataType(DataType dt) { changed().dtype = dt; }
Placement TensorDesc::GetPlacement() const { return impl_->placement; }
void TensorDesc::SetPlacement(Placement placement) { changed().placement = placement; }
int64_t TensorDesc::GetSize() const { return impl_->size; }
void TensorDesc::SetSize(int64_t size) { changed().size = size; }
int64_t TensorDesc::GetRealDimCnt() const { return impl_->real_dims; }
void TensorDesc::SetRealDimCnt(int64_t count) { changed().real_dims = count; }
graphStatus TensorDesc::GetName(AscendString& name) const { return name = impl_->name.c_str(), GRAPH_SUCCESS; }
void TensorDesc::SetName(detail::Name name) { changed().name = name.text; }

class TensorImpl {
 public:
  TensorDesc desc;
  std::unique_ptr<uint8_t[], Tensor::DeleteFunc> data;
  size_t size = 0;
};

Tensor::Tensor() : impl_(std::make_shared<TensorImpl>()) {}
Tensor::Tensor(const TensorDesc& desc) : Tensor() { impl_->desc = desc; }
Tensor::Tensor(const TensorDesc& desc, const uint8_t* data, size_t size) : Tensor(desc) { SetData(data, size); }
Tensor Tensor::Clone() const { return {impl_->desc, GetData(), GetSize()}; }

graphStatus Tensor::IsValid() {
  const Shape shape = impl_->desc.GetShape();
  const int64_t bytes = GetSizeInBytes(shape.GetDimNum() == 0 ? 1 : shape.GetShapeSize(), GetDataType());
  return std::cmp_equal(bytes, GetSize()) ? GRAPH_SUCCESS : GRAPH_FAILED;
}

TensorDesc Tensor::GetTensorDesc() const { return impl_->desc; }
graphStatus Tensor::SetTensorDesc(const TensorDesc& desc) { return impl_->desc = desc, GRAPH_SUCCESS; }
const uint8_t* Tensor::GetData() const { return impl_->data.get(); }
uint8_t* Tensor::GetData() { return impl_->data.get(); }
size_t Tensor::GetSize() const { return impl_->size; }

graphStatus Tensor::SetData(const uint8_t* data, size_t size) {
  if (data == nullptr && size != 0) return GRAPH_FAILED;
  auto* copy = new uint8_t[size];
  std::copy_n(data, size, copy);
  return ResetData(copy, size, std::default_delete<uint8_t[]>());
}

graphStatus Tensor::SetData(uint8_t* data, size_t size, const DeleteFunc& deleter) {
  return ResetData(data, size, deleter);
}

graphStatus Tensor::ResetData(uint8_t* data, size_t size, const DeleteFunc& deleter) {
  impl_->data = {data, deleter ? deleter : [](const uint8_t*) {}};
  impl_->size = size;
  return GRAPH_SUCCESS;
}

std::unique_ptr<uint8_t[], Tensor::DeleteFunc> Tensor::ResetData() { return impl_->size = 0, std::move(impl_->data); }

DataType Tensor::GetDataType() const { return impl_->desc.GetDataType(); }
graphStatus Tensor::SetDataType(const DataType& dtype) { return impl_->desc.SetDataType(dtype), GRAPH_SUCCESS; }
Format Tensor::GetFormat() const { return impl_->desc.GetFormat(); }
graphStatus Tensor::SetFormat(const Format& format) { return impl_->desc.SetFormat(format), GRAPH_SUCCESS; }
Placement Tensor::GetPlacement() const { return impl_->desc.GetPlacement(); }
graphStatus Tensor::SetPlacement(const Placement& placement) {
  return impl_->desc.SetPlacement(placement), GRAPH_SUCCESS;
}

#define UNCANNY_SHAPE_ACCESS(Kind)                                                                     \
  size_t Tensor::Get##Kind##DimNum() const { return impl_->desc.Get##Kind().GetDimNum(); }             \
  int64_t Tensor::Get##Kind##Dim(size_t index) const { return impl_->desc.Get##Kind().GetDim(index); } \
  graphStatus Tensor::Set##Kind##DimNum(size_t count) {                                                \
    return impl_->desc.Set##Kind(Shape(std::vector<int64_t>(count, UNKNOWN_DIM))), GRAPH_SUCCESS;      \
  }                                                                                                    \
  graphStatus Tensor::Set##Kind##Dim(size_t index, int64_t length) {                                   \
    Shape shape = impl_->desc.Get##Kind();                                                             \
    const graphStatus status = shape.SetDim(index, length);                                            \
    return impl_->desc.Set##Kind(shape), status;                                                       \
  }
UNCANNY_SHAPE_ACCESS(Shape)
UNCANNY_SHAPE_ACCESS(OriginShape)

namespace {

std::shared_ptr<const AttrValueImpl> holding(graph::Attribute value) {
  return std::make_shared<AttrValueImpl>(std::move(value));
}

template <typename Stored, typename Convert>
graphStatus read(const AttrValue& from, const Convert& convert) {
  const Stored* value = from.impl ? std::get_if<Stored>(&from.impl->value) : nullptr;
  return value != nullptr ? (convert(*value), GRAPH_SUCCESS) : GRAPH_FAILED;
}

template <typename T>
graphStatus copy(const AttrValue& from, T& to) {
  return read<T>(from, [&](const T& value) { to = value; });
}

}  // namespace

AttrValue::AttrValue(int64_t value) : impl(holding(value)) {}
AttrValue::AttrValue(double value) : impl(holding(value)) {}
AttrValue::AttrValue(const AscendString& value) : impl(holding(std::string(view_of(value)))) {}
AttrValue::AttrValue(const std::vector<int64_t>& values) : impl(holding(values)) {}
AttrValue::AttrValue(const std::vector<float>& values) : impl(holding(values)) {}
AttrValue::AttrValue(const std::vector<std::vector<int64_t>>& values) : impl(holding(values)) {}

AttrValue::AttrValue(const std::vector<AscendString>& values) {
  std::vector<std::string> texts;
  for (const AscendString& value : values) texts.emplace_back(view_of(value));
  impl = holding(std::move(texts));
}

// One that was never given data is no value. One whose data do not fit is refused when its graph is built.
AttrValue::AttrValue(const Tensor& value) {
  if (value.GetData() == nullptr) return;
  try {
    impl = holding(graph::Array(api::type_of(value), std::as_bytes(std::span(value.GetData(), value.GetSize()))));
  } catch (const Error& error) {
    impl = std::make_shared<AttrValueImpl>(graph::Attribute(), error.what());
  }
}

graphStatus AttrValue::GetValue(int64_t& value) const { return copy(*this, value); }
graphStatus AttrValue::GetValue(std::vector<int64_t>& values) const { return copy(*this, values); }
graphStatus AttrValue::GetValue(std::vector<float>& values) const { return copy(*this, values); }
graphStatus AttrValue::GetValue(std::vector<std::vector<int64_t>>& values) const { return copy(*this, values); }
graphStatus AttrValue::GetValue(float& value) const {
  return read<double>(*this, [&](double stored) { value = static_cast<float>(stored); });
}
graphStatus AttrValue::GetValue(AscendString& value) const {
  return read<std::string>(*this, [&](const std::string& stored) { value = {stored.data(), stored.size()}; });
}
graphStatus AttrValue::GetValue(Tensor& value) const {
  return read<graph::Array>(*this, [&](const graph::Array& stored) { value = api::tensor_of(stored); });
}
graphStatus AttrValue::GetValue(std::vector<AscendString>& values) const {
  return read<std::vector<std::string>>(*this, [&](const std::vector<std::string>& stored) {
    values.clear();
    for (const std::string& text : stored) values.emplace_back(text.data(), text.size());
  });
}

}  // namespace ge

graph::Type api::type_of(const ge::Tensor& tensor) {
  return {Dims(tensor.GetTensorDesc().GetOriginShape().GetDims()), graph::dtype_numbered(tensor.GetDataType())};
}

ge::TensorDesc api::description_of(const graph::Port& port) {
  return ge::TensorDesc(ge::Shape(graph::list_of(port.shape.value_or(Dims{ge::UNKNOWN_DIM_NUM}))),
                        static_cast<ge::Format>(port.format),
                        port.dtype == Dtype::undefined ? ge::DT_UNDEFINED : static_cast<ge::DataType>(port.dtype));
}

ge::Tensor api::tensor_of(const graph::Array& array) {
  return {description_of({"", array.type.dtype, array.type.shape}), reinterpret_cast<const uint8_t*>(array.data()),
          array.bytes().size()};
}

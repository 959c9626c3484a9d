#pragma once

#include <utility>
#include <vector>

#include "graph/ascend_string.h"

namespace ge {

class ShapeImpl;
class TensorDescImpl;
class TensorImpl;

class UNCANNY_GE_API Shape {
 public:
  Shape();
  explicit Shape(const std::vector<int64_t>& dims);

  std::vector<int64_t> GetDims() const;
  size_t GetDimNum() const;
  int64_t GetDim(size_t index) const;
  graphStatus SetDim(size_t index, int64_t value);
  // 0 with no dimensions or if the product overflows, and UNKNOWN_DIM if a dimension is unknown.
  int64_t GetShapeSize() const;

 private:
  std::shared_ptr<const ShapeImpl> impl_;
};

// Copies are independent.
class UNCANNY_GE_API TensorDesc {
 public:
  TensorDesc();
  explicit TensorDesc(Shape shape, Format format = FORMAT_ND, DataType dt = DT_FLOAT);

  void Update(const Shape& shape, Format format = FORMAT_ND, DataType dt = DT_FLOAT);
  Shape GetShape() const;
  void SetShape(const Shape& shape);
  graphStatus SetUnknownDimNumShape();
  graphStatus SetShapeRange(const std::vector<std::pair<int64_t, int64_t>>& range);
  graphStatus GetShapeRange(std::vector<std::pair<int64_t, int64_t>>& range) const;
  Format GetFormat() const;
  void SetFormat(Format format);
  Shape GetOriginShape() const;
  void SetOriginShape(const Shape& shape);
  Format GetOriginFormat() const;
  void SetOriginFormat(Format format);
  DataType GetDataType() const;
  void SetDataType(DataType dt);
  Placement GetPlacement() const;
  void SetPlacement(Placement placement);
  int64_t GetSize() const;
  void SetSize(int64_t size);
  int64_t GetRealDimCnt() const;
  void SetRealDimCnt(int64_t count);
  graphStatus GetName(AscendString& name) const;
  void SetName(detail::Name name);
  std::string GetName() const {
    AscendString name;
    GetName(name);
    return name.GetString();
  }

 private:
  TensorDescImpl& changed();
  std::shared_ptr<TensorDescImpl> impl_;
};

// Copies share the data and the description.
class UNCANNY_GE_API Tensor {
 public:
  using DeleteFunc = std::function<void(uint8_t*)>;

  Tensor();
  explicit Tensor(const TensorDesc& desc);
  Tensor(const TensorDesc& desc, const uint8_t* data, size_t size);
  Tensor(const TensorDesc& desc, const std::vector<uint8_t>& data) : Tensor(desc, data.data(), data.size()) {}
  Tensor Clone() const;
  graphStatus IsValid();

  TensorDesc GetTensorDesc() const;
  graphStatus SetTensorDesc(const TensorDesc& desc);
  const uint8_t* GetData() const;
  uint8_t* GetData();
  size_t GetSize() const;

  // These two copy.
  graphStatus SetData(const uint8_t* data, size_t size);
  graphStatus SetData(const std::vector<uint8_t>& data) { return SetData(data.data(), data.size()); }
  // These two take the memory over, and the last gives it up.
  graphStatus SetData(uint8_t* data, size_t size, const DeleteFunc& deleter);
  graphStatus ResetData(uint8_t* data, size_t size, const DeleteFunc& deleter);
  std::unique_ptr<uint8_t[], DeleteFunc> ResetData();

  DataType GetDataType() const;
  graphStatus SetDataType(const DataType& dtype);
  Format GetFormat() const;
  graphStatus SetFormat(const Format& format);
  Placement GetPlacement() const;
  graphStatus SetPlacement(const Placement& placement);
  size_t GetShapeDimNum() const;
  graphStatus SetShapeDimNum(size_t count);
  int64_t GetShapeDim(size_t index) const;
  graphStatus SetShapeDim(size_t index, int64_t length);
  size_t GetOriginShapeDimNum() const;
  graphStatus SetOriginShapeDimNum(size_t count);
  int64_t GetOriginShapeDim(size_t index) const;
  graphStatus SetOriginShapeDim(size_t index, int64_t length);

 private:
  std::shared_ptr<TensorImpl> impl_;
};

}  // namespace ge

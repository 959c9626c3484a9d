// The objects of aclnn/acl_meta.h, as a hand-written operator sees them.
#pragma once

#include <algorithm>
#include <memory>

#include "aclnn/aclnn_base.h"
#include "aclnn/opdev/bfloat16.h"
#include "aclnn/opdev/fast_vector.h"
#include "aclnn/opdev/fp16_t.h"
#include "exe_graph/runtime/shape.h"
#include "exe_graph/runtime/tensor_data.h"
#include "graph/ascend_string.h"

#pragma GCC visibility push(default)

namespace op {

constexpr uint64_t MAX_DIM_NUM = 25;

using ge::DataType;
using ge::Format;
using gert::Shape;
using gert::TensorPlacement;
using ShapeVector = FVector<int64_t, MAX_DIM_NUM>;
using Strides = FVector<int64_t, MAX_DIM_NUM>;

// As in "DT_FLOAT", "NCHW" and "[2, 3]".
ge::AscendString ToString(DataType dtype);
ge::AscendString ToString(Format format);
ge::AscendString ToString(const Shape& shape);
ge::AscendString ToString(const Strides& strides);

}  // namespace op

// Only aclCreateTensor and an executor make these. Setters are const because operators call them on what l0op returns.
struct aclTensor {
  aclTensor(const aclTensor&) = delete;

  // The view is what operators read and write. In a private format the storage's shape is, and the original one is
  // the tensor's before it was packed.
  const op::Shape& GetViewShape() const;
  const op::Shape& GetStorageShape() const;
  const op::Shape& GetOriginalShape() const;
  const op::Strides& GetViewStrides() const;
  int64_t GetViewOffset() const;
  void SetViewShape(const op::Shape& shape) const;  // and contiguous strides
  void SetStorageShape(const op::Shape& shape) const;
  void SetOriginalShape(const op::Shape& shape) const;
  void SetViewStrides(const op::Strides& strides) const;
  void SetViewOffset(int64_t offset) const;

  op::Format GetViewFormat() const;
  op::Format GetStorageFormat() const;
  op::Format GetOriginalFormat() const;
  void SetViewFormat(op::Format format) const;
  void SetStorageFormat(op::Format format) const;
  void SetOriginalFormat(op::Format format) const;

  op::DataType GetDataType() const;
  void SetDataType(op::DataType dtype) const;

  int64_t Numel() const { return GetViewShape().GetShapeSize(); }
  int64_t Size() const { return GetStorageShape().GetShapeSize(); }
  bool IsEmpty() const { return Numel() == 0; }

  // Memory in the workspace has no address in the first phase.
  op::TensorPlacement GetPlacement() const;
  void* GetStorageAddr() const;
  void* GetData() const;  // of the view's first element
  bool IsFromWorkspace() const;
  void SetStorageAddr(void* address) const;
  void SetFromWorkspace(bool is_from_workspace) const;

  // For a tensor on the host. `dtype` is the one that the elements are stored as.
  template <typename T>
  void SetData(int64_t index, T value, op::DataType dtype) const {
    store(index, &value, uncanny::opdev::dtype_of(&value), 1, dtype);
  }
  template <typename T>
  void SetData(const T* values, uint64_t count, op::DataType dtype) const {
    store(0, values, uncanny::opdev::dtype_of(values), count, dtype);
  }
  void SetBoolData(const bool* values, uint64_t count, op::DataType dtype) const { SetData(values, count, dtype); }
  void SetIntData(const int64_t* values, uint64_t count, op::DataType dtype) const { SetData(values, count, dtype); }
  void SetFloatData(const float* values, uint64_t count, op::DataType dtype) const { SetData(values, count, dtype); }
  void SetFp16Data(const op::fp16_t* values, uint64_t count, op::DataType dtype) const {
    SetData(values, count, dtype);
  }
  void SetBf16Data(const op::bfloat16* values, uint64_t count, op::DataType dtype) const {
    SetData(values, count, dtype);
  }

  ge::AscendString ToString() const;

 protected:
  aclTensor() = default;
  ~aclTensor() = default;

 private:
  void store(int64_t first, const void* values, op::DataType from, uint64_t count, op::DataType to) const;
};

struct aclScalar {
  aclScalar(const aclScalar&) = delete;

  op::DataType GetDataType() const;
  const void* GetData() const;
  uint64_t Size() const { return static_cast<uint64_t>(ge::GetSizeByDataType(GetDataType())); }

  bool ToBool() const { return as<bool>(); }
  int8_t ToInt8() const { return as<int8_t>(); }
  int16_t ToInt16() const { return as<int16_t>(); }
  int32_t ToInt32() const { return as<int32_t>(); }
  int64_t ToInt64() const { return as<int64_t>(); }
  uint8_t ToUint8() const { return as<uint8_t>(); }
  uint16_t ToUint16() const { return as<uint16_t>(); }
  uint32_t ToUint32() const { return as<uint32_t>(); }
  uint64_t ToUint64() const { return as<uint64_t>(); }
  op::fp16_t ToFp16() const { return as<op::fp16_t>(); }
  op::bfloat16 ToBf16() const { return as<op::bfloat16>(); }
  float ToFloat() const { return as<float>(); }
  double ToDouble() const { return as<double>(); }

  // Whether the value lies outside the range of T.
  template <typename T>
  bool CheckOverflows() const {
    return overflows(uncanny::opdev::dtype_of(static_cast<const T*>(nullptr)));
  }

  ge::AscendString ToString() const;

 protected:
  aclScalar() = default;
  ~aclScalar() = default;

 private:
  template <typename T>
  T as() const {
    T value{};
    uncanny::opdev::convert(GetData(), GetDataType(), &value, uncanny::opdev::dtype_of(&value));
    return value;
  }
  bool overflows(op::DataType dtype) const;
};

#pragma GCC visibility pop

// Packages are compiled against this layout, so it is part of their format.
template <typename T>
class aclArray {
 public:
  aclArray(const T* values, uint64_t size) : values_(new T[size]), size_(size) {
    std::copy_n(values, size, values_.get());
  }

  uint64_t Size() const { return size_; }
  const T* GetData() const { return values_.get(); }
  const T& operator[](uint64_t index) const { return values_[index]; }
  T& operator[](uint64_t index) { return values_[index]; }
  const T* begin() const { return GetData(); }
  const T* end() const { return GetData() + size_; }

 private:
  std::unique_ptr<T[]> values_;
  uint64_t size_;
};

// clang-format off
struct aclIntArray : aclArray<int64_t> {
  using aclArray::aclArray;
  ge::AscendString ToString() const { return op::ToString(op::Strides(begin(), end())); }
};
struct aclFloatArray : aclArray<float> { using aclArray::aclArray; };
struct aclBoolArray : aclArray<bool> { using aclArray::aclArray; };
struct aclFp16Array : aclArray<op::fp16_t> { using aclArray::aclArray; };
struct aclBf16Array : aclArray<op::bfloat16> { using aclArray::aclArray; };
struct aclTensorList : aclArray<const aclTensor*> { using aclArray::aclArray; };
struct aclScalarList : aclArray<const aclScalar*> { using aclArray::aclArray; };
// clang-format on

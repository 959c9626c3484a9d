#pragma once

#include <memory>

#include "exe_graph/runtime/storage_format.h"
#include "exe_graph/runtime/storage_shape.h"
#include "exe_graph/runtime/tensor_data.h"

namespace gert {

using ConstTensorAddress = void* const;

class Tensor : public CompileTimeTensorDesc {
 public:
  Tensor() = default;
  Tensor(const StorageShape& shape, const StorageFormat& format, ge::DataType dtype) : shape_(shape) {
    MutableFormat() = format;
    SetDataType(dtype);
  }
  Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement, ge::DataType dtype,
         TensorAddress address, TensorAddrManager manager = nullptr)
      : Tensor(shape, format, dtype) {
    data_ = TensorData(address, manager, static_cast<size_t>(ge::GetSizeInBytes(GetShapeSize(), dtype)), placement);
  }

  // A Tensor and its elements in one block. Null if that would be too large.
  static std::unique_ptr<uint8_t[]> CreateFollowing(ge::DataType dtype, size_t bytes, size_t& total) {
    if (__builtin_add_overflow(bytes, sizeof(Tensor), &total)) return nullptr;
    std::unique_ptr<uint8_t[]> block(new (std::nothrow) uint8_t[total]);
    if (block) (new (block.get()) Tensor({}, {}, dtype))->SetData(TensorData(nullptr, nullptr, bytes, kFollowing));
    return block;
  }
  static std::unique_ptr<uint8_t[]> CreateFollowing(int64_t count, ge::DataType dtype, size_t& total) {
    return CreateFollowing(dtype, static_cast<size_t>(ge::GetSizeInBytes(count, dtype)), total);
  }

  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
  const StorageShape& GetShape() const { return shape_; }
  StorageShape& GetShape() { return shape_; }
  const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
  const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
  Shape& MutableOriginShape() { return shape_.MutableOriginShape(); }
  Shape& MutableStorageShape() { return shape_.MutableStorageShape(); }

  // In tiling and inference, null unless the operator depends on this input's values.
  const void* GetAddr() const { return GetPlacement() == kFollowing ? this + 1 : data_.GetAddr(); }
  void* GetAddr() { return GetPlacement() == kFollowing ? this + 1 : data_.GetAddr(); }
  template <typename T>
  const T* GetData() const {
    return static_cast<const T*>(GetAddr());
  }
  template <typename T>
  T* GetData() {
    return static_cast<T*>(GetAddr());
  }

  void SetData(TensorData&& data) { data_ = std::move(data); }
  const TensorData& GetTensorData() const { return data_; }
  TensorData& MutableTensorData() { return data_; }
  size_t GetSize() const { return data_.GetSize(); }
  void SetSize(size_t bytes) { data_.SetSize(bytes); }
  TensorPlacement GetPlacement() const { return data_.GetPlacement(); }
  void SetPlacement(TensorPlacement placement) { data_.SetPlacement(placement); }

 private:
  StorageShape shape_;
  TensorData data_;
};

}  // namespace gert

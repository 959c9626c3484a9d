// The first phase of a hand-written operator records its work in an executor, and the second runs that.
#pragma once

#include "aclnn/opdev/common_types.h"

#pragma GCC visibility push(default)

// A pointer to this is a handle, and points to nothing. What it allocates lasts until it has run or is destroyed.
// A method that fails gives null, with the cause in aclGetRecentErrMsg; every later one, and the launch, then fail too.
struct aclOpExecutor {
  aclOpExecutor() = delete;
  aclOpExecutor(const aclOpExecutor&) = delete;

  // In the workspace. The last form is a scalar until INFER_SHAPE gives it a shape.
  aclTensor* AllocTensor(const op::Shape& storageShape, const op::Shape& originShape, op::DataType dtype,
                         op::Format storageFormat, op::Format originFormat);
  aclTensor* AllocTensor(const op::Shape& shape, op::DataType dtype, op::Format format = ge::FORMAT_ND) {
    return AllocTensor(shape, shape, dtype, format, format);
  }
  aclTensor* AllocTensor(op::DataType dtype, op::Format storageFormat, op::Format originFormat) {
    return AllocTensor({}, {}, dtype, storageFormat, originFormat);
  }

  // An operator that is given one of these takes a copy of what it holds then.
  aclTensor* AllocHostTensor(const op::Shape& storageShape, const op::Shape& originShape, op::DataType dtype,
                             op::Format storageFormat, op::Format originFormat);
  aclTensor* AllocHostTensor(const op::Shape& shape, op::DataType dtype, op::Format format = ge::FORMAT_ND) {
    return AllocHostTensor(shape, shape, dtype, format, format);
  }
  template <typename T>
  aclTensor* AllocHostTensor(const T* values, uint64_t size, op::DataType dtype) {
    return host_tensor(values, uncanny::opdev::dtype_of(values), size, dtype);
  }
  template <typename T>
  aclTensor* ConvertToTensor(const T* values, uint64_t size, op::DataType dtype) {
    return AllocHostTensor(values, size, dtype);
  }
  template <typename T>
  aclTensor* ConvertToTensor(const aclArray<T>* array, op::DataType dtype) {
    return AllocHostTensor(array != nullptr ? array->GetData() : nullptr, array != nullptr ? array->Size() : 1, dtype);
  }
  aclTensor* ConvertToTensor(const aclScalar* scalar, op::DataType dtype);

  // These share the tensor's memory. The offset counts elements from the start of that.
  aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset);
  aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, const op::Shape& storageShape,
                        const op::Strides& strides, int64_t offset);

  aclIntArray* AllocIntArray(const int64_t* values, uint64_t size);
  aclFloatArray* AllocFloatArray(const float* values, uint64_t size);
  aclBoolArray* AllocBoolArray(const bool* values, uint64_t size);
  aclTensorList* AllocTensorList(const aclTensor* const* tensors, uint64_t size);
  aclScalarList* AllocScalarList(const aclScalar* const* scalars, uint64_t size);
  aclScalar* AllocScalar(const void* value, op::DataType dtype);
  template <typename T>
  aclScalar* AllocScalar(T value) {
    return AllocScalar(&value, uncanny::opdev::dtype_of(&value));
  }

  // For all that has been recorded so far.
  uint64_t GetWorkspaceSize();

  // No first phase is cached, so only `disableRepeat` has an effect.
  void AbandonCache(bool disableRepeat = false);
  void AddTensorRelation(const aclTensor* /*out*/, const aclTensor* /*middle*/) {}

 private:
  aclTensor* host_tensor(const void* values, op::DataType from, uint64_t size, op::DataType to);
};

// Destroys its executor, unless it has been released.
class UniqueExecutor {
 public:
  explicit UniqueExecutor(const char* function = __builtin_FUNCTION());
  UniqueExecutor(UniqueExecutor&& other) noexcept : executor_(other.executor_) { other.executor_ = nullptr; }
  ~UniqueExecutor();

  aclOpExecutor* get() const { return executor_; }
  aclOpExecutor* operator->() const { return executor_; }
  void ReleaseTo(aclOpExecutor** executor);

 private:
  aclOpExecutor* executor_ = nullptr;
};

// The second phase, for any executor.
aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

#pragma GCC visibility pop

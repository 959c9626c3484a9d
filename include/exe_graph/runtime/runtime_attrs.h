#pragma once

#include "exe_graph/runtime/continuous_buffer.h"
#include "exe_graph/runtime/continuous_vector.h"
#include "exe_graph/runtime/tensor.h"

namespace gert {

// A node's attributes, in the order of its definition. An integer has 64 bits, and a real number 32.
class RuntimeAttrs : private ContinuousBuffer {
 public:
  size_t GetAttrNum() const { return GetNum(); }

  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    size_t length = 0;
    const T* value = Get<T>(index, length);
    return length != 0 ? value : nullptr;
  }

  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
  }
  const TypedContinuousVector<float>* GetListFloat(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<float>>(index);
  }
  const ContinuousVectorVector* GetListListInt(size_t index) const {
    return GetAttrPointer<ContinuousVectorVector>(index);
  }
};

}  // namespace gert

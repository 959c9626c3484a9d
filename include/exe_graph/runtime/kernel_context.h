// What every context is made of: numbered inputs and outputs of any type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

using UINT32 = unsigned int;
using KernelStatus = UINT32;

namespace gert {

// Holds a value that fits a pointer, and points to any other.
class Chain {
 public:
  using Deleter = void (*)(void*);

  template <typename T>
  T* GetPointer() {
    return static_cast<T*>(sizeof(T) <= sizeof(void*) ? static_cast<void*>(bytes_) : GetValue<void*>());
  }
  template <typename T>
  const T* GetPointer() const {
    return const_cast<Chain*>(this)->GetPointer<T>();
  }
  template <typename T>
  T& GetValue() {
    static_assert(sizeof(T) <= sizeof(void*), "use GetPointer for a larger type");
    return *reinterpret_cast<T*>(bytes_);
  }
  template <typename T>
  const T& GetValue() const {
    return const_cast<Chain*>(this)->GetValue<T>();
  }

  // Deletes what it held.
  void Set(void* data, Deleter deleter) {
    if (deleter_ != nullptr) deleter_(GetValue<void*>());
    GetValue<void*>() = data;
    deleter_ = deleter;
  }
  template <typename T>
  void SetWithDefaultDeleter(T* data) {
    Set(data, [](void* held) { delete static_cast<T*>(held); });
  }
  template <typename Array, typename = typename std::enable_if<std::is_array<Array>::value>::type>
  void SetWithDefaultDeleter(typename std::remove_extent<Array>::type* data) {
    Set(data, [](void* held) { delete[] static_cast<decltype(data)>(held); });
  }
  bool HasDeleter() const { return deleter_ != nullptr; }

 private:
  alignas(void*) unsigned char bytes_[sizeof(void*)] = {};
  Deleter deleter_ = nullptr;
};

}  // namespace gert

// Operator packages are compiled against this layout, so it is part of their format.
struct KernelRunContext {
  size_t input_size;
  size_t output_size;
  const void* compute_node_info;
  const void* kernel_extend_info;
  gert::Chain* values;  // the inputs, and then the outputs
};

namespace gert {

// An index that is out of range gives null, or a value of zero.
class KernelContext {
 public:
  size_t GetInputNum() const { return context_.input_size; }
  size_t GetOutputNum() const { return context_.output_size; }

  Chain* MutableInput(size_t i) const { return i < GetInputNum() ? context_.values + i : nullptr; }
  const Chain* GetInput(size_t i) const { return MutableInput(i); }
  Chain* GetOutput(size_t i) const { return i < GetOutputNum() ? context_.values + GetInputNum() + i : nullptr; }
  Chain* GetOutput2(size_t i) const { return GetOutput(i); }

  template <typename T>
  T GetInputValue(size_t i) const {
    return i < GetInputNum() ? GetInput(i)->GetValue<T>() : T{};
  }
  template <typename T>
  T* MutableInputPointer(size_t i) const {
    return i < GetInputNum() ? MutableInput(i)->GetPointer<T>() : nullptr;
  }
  template <typename T>
  const T* GetInputPointer(size_t i) const {
    return MutableInputPointer<T>(i);
  }
  const char* GetInputStrPointer(size_t i) const { return GetInputValue<const char*>(i); }
  template <typename T>
  T* GetOutputPointer(size_t i) const {
    return i < GetOutputNum() ? GetOutput(i)->GetPointer<T>() : nullptr;
  }

  const void* GetComputeNodeExtend() const { return context_.compute_node_info; }
  const void* GetKernelExtend() const { return context_.kernel_extend_info; }
  KernelRunContext* GetContext() { return &context_; }
  const KernelRunContext* GetContext() const { return &context_; }
  static bool IsInlineSize(size_t bytes) { return bytes <= sizeof(void*); }

 private:
  KernelRunContext context_ = {};
};

}  // namespace gert

#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "exe_graph/runtime/tiling_data.h"
#include "platform/platform_infos_def.h"

// Memory to write tiling data that is too large to, so that the operator ends with an error and not with a crash.
extern "C" __attribute__((visibility("default"))) void* uncanny_spare_tiling_data(size_t bytes);

namespace gert {

class TilingContext : public ExtendedKernelContext {
 public:
  enum TilingInputIndex : uint32_t { kInputCompileInfo, kInputPlatformInfo, kInputDeterministic, kInputNum };
  enum TilingOutputIndex : uint32_t {
    kOutputTilingKey,
    kOutputBlockDim,
    kOutputAtomicCleanFlag,
    kOutputTilingData,
    kOutputWorkspace,
    kOutputTilingCond,
    kOutputScheduleMode,
    kOutputLocalMemorySize,
    kOutputAicpuBlockDim,
    kOutputNum
  };

  const Tensor* GetInputTensor(size_t index) const { return input(index); }
  UNCANNY_INPUT_GETTERS(const Tensor*, Tensor)
  const StorageShape* GetInputShape(size_t index) const { return shape_of(input(index)); }
  UNCANNY_INPUT_GETTERS(const StorageShape*, Shape)
  const StorageShape* GetOutputShape(size_t index) const { return shape_of(output(index)); }

  // What the operator's TilingParse made, or null.
  const void* GetCompileInfo() const { return GetInputValue<const void*>(kInputCompileInfo); }
  template <typename T>
  const T* GetCompileInfo() const {
    return static_cast<const T*>(GetCompileInfo());
  }
  fe::PlatFormInfos* GetPlatformInfo() const { return GetInputValue<fe::PlatFormInfos*>(kInputPlatformInfo); }
  int32_t GetDeterministic() const { return GetInputValue<int32_t>(kInputDeterministic); }

  ge::graphStatus SetTilingKey(uint64_t key) { return set(kOutputTilingKey, key); }
  uint64_t GetTilingKey() const { return get<uint64_t>(kOutputTilingKey); }
  ge::graphStatus SetBlockDim(uint32_t blocks) { return set(kOutputBlockDim, blocks); }
  uint32_t GetBlockDim() const { return get<uint32_t>(kOutputBlockDim); }

  // These are kept, and change nothing on the model.
  ge::graphStatus SetNeedAtomic(bool is_needed) { return set(kOutputAtomicCleanFlag, is_needed); }
  bool NeedAtomic() const { return get<bool>(kOutputAtomicCleanFlag); }
  ge::graphStatus SetTilingCond(int32_t condition) { return set(kOutputTilingCond, condition); }
  int32_t GetTilingCond() const { return get<int32_t>(kOutputTilingCond); }
  ge::graphStatus SetScheduleMode(uint32_t mode) { return set(kOutputScheduleMode, mode); }
  uint32_t GetScheduleMode() const { return get<uint32_t>(kOutputScheduleMode); }
  ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return set(kOutputLocalMemorySize, bytes); }
  uint32_t GetLocalMemorySize() const { return get<uint32_t>(kOutputLocalMemorySize); }
  ge::graphStatus SetAicpuBlockDim(uint32_t blocks) { return set(kOutputAicpuBlockDim, blocks); }
  uint32_t GetAicpuBlockDim() const { return get<uint32_t>(kOutputAicpuBlockDim); }

  TilingData* GetRawTilingData() { return GetOutputPointer<TilingData>(kOutputTilingData); }
  template <typename T>
  T* GetTilingData() {
    TilingData& data = *GetRawTilingData();
    data.SetDataSize(sizeof(T));
    return static_cast<T*>(sizeof(T) <= data.GetCapacity() ? data.GetData() : uncanny_spare_tiling_data(sizeof(T)));
  }

  // Null for more workspaces than an operator may have.
  size_t* GetWorkspaceSizes(size_t count) {
    return workspaces()->SetSize(count) == ge::GRAPH_SUCCESS ? workspaces()->MutableData() : nullptr;
  }
  size_t GetWorkspaceNum() const { return workspaces()->GetSize(); }

 private:
  static const StorageShape* shape_of(const Tensor* tensor) {
    return tensor != nullptr ? &tensor->GetShape() : nullptr;
  }
  TypedContinuousVector<size_t>* workspaces() const {
    return GetOutputPointer<TypedContinuousVector<size_t>>(kOutputWorkspace);
  }

  template <typename T>
  T get(TilingOutputIndex index) const {
    return GetOutput(index)->GetValue<T>();
  }
  template <typename T>
  ge::graphStatus set(TilingOutputIndex index, T value) {
    GetOutput(index)->GetValue<T>() = value;
    return ge::GRAPH_SUCCESS;
  }
};

}  // namespace gert

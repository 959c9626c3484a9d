// IMPL_OP(Type).Tiling(...).InferShape(...) registers functions apart from the operator's definition.
#pragma once

#include <initializer_list>
#include <vector>

#include "register/op_impl_kernel_registry.h"

namespace uncanny {
namespace oppkg {
struct Registered;
}
}  // namespace uncanny

namespace gert {

class __attribute__((visibility("default"))) OpImplRegisterV2 : public OpImplKernelRegistry {
 public:
  explicit OpImplRegisterV2(const char* type, uncanny::host::Guard guard = uncanny::host::guard);

  OpImplRegisterV2& InferShape(InferShapeKernelFunc function);
  OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc function);
  OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function);
  OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t maxTilingDataSize = 2048);
  OpImplRegisterV2& OpExecuteFunc(OpImplKernelRegistry::OpExecuteFunc function);
  OpImplRegisterV2& Op2StageExecuteFuncs(OpExecPrepareFunc prepare, OpExecLaunchFunc launch);

  template <typename CompileInfo>
  OpImplRegisterV2& TilingParse(KernelFunc function) {
    return set_tiling_parse(
        function, []() -> void* { return new CompileInfo(); },
        [](void* info) { delete static_cast<CompileInfo*>(info); });
  }
  template <typename CompileInfo>
  OpImplRegisterV2& TilingParse(TilingParseFunc function) {
    return TilingParse<CompileInfo>(reinterpret_cast<KernelFunc>(function));
  }

  OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs);
  OpImplRegisterV2& HostInputs(std::initializer_list<int32_t> inputs);
  OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                               std::initializer_list<TilingPlacement> placements = {TILING_ON_HOST});
  OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t> outputs);

  // Such attributes follow those of the definition.
  OpImplRegisterV2& PrivateAttr(const char* name);
  OpImplRegisterV2& PrivateAttr(const char* name, int64_t value);
  OpImplRegisterV2& PrivateAttr(const char* name, float value);
  OpImplRegisterV2& PrivateAttr(const char* name, bool value);
  OpImplRegisterV2& PrivateAttr(const char* name, const char* value);
  OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<int64_t>& value);
  OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<float>& value);

 private:
  OpImplRegisterV2& set_tiling_parse(KernelFunc function, CompileInfoCreatorFunc create,
                                     CompileInfoDeleterFunc destroy);

  uncanny::oppkg::Registered* registered_;
};

}  // namespace gert

#define UNCANNY_JOIN_EXPANDED(a, b) a##b
#define UNCANNY_UNIQUE_NAME(prefix, number) UNCANNY_JOIN_EXPANDED(prefix, number)

#define IMPL_OP(type)                                                                                                 \
  static ::gert::OpImplRegisterV2 UNCANNY_UNIQUE_NAME(uncanny_implementation_, __COUNTER__) __attribute__((unused)) = \
      ::gert::OpImplRegisterV2(#type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)

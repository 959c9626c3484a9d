// The functions that an operator's host code gives the framework.
#pragma once

#include <exception>

#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/infer_shape_range_context.h"
#include "exe_graph/runtime/op_execute_launch_context.h"
#include "exe_graph/runtime/op_execute_prepare_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "exe_graph/runtime/tiling_parse_context.h"

namespace uncanny {
namespace host {

// Calls one of those functions, and reports what it throws. It is compiled with the operator, whose C++ library is
// not Uncanny's.
using Guard = UINT32 (*)(UINT32 (*function)(void*), void* context, void (*report)(const char*));

static inline UINT32 guard(UINT32 (*function)(void*), void* context, void (*report)(const char*)) {
#ifdef __cpp_exceptions
  try {
    return function(context);
  } catch (const std::exception& error) {
    report(error.what());
  } catch (...) {
    report("an exception that is no std::exception");
  }
  return ge::GRAPH_FAILED;
#else
  return static_cast<void>(report), function(context);
#endif
}

}  // namespace host
}  // namespace uncanny

namespace gert {

// Where tiling may run. The model runs it on the host.
enum TilingPlacement { TILING_ON_HOST = 0, TILING_ON_AICPU = 1 };

struct OpImplKernelRegistry {
  using InferShapeKernelFunc = UINT32 (*)(InferShapeContext*);
  using InferShapeRangeKernelFunc = UINT32 (*)(InferShapeRangeContext*);
  using InferDataTypeKernelFunc = UINT32 (*)(InferDataTypeContext*);
  using TilingKernelFunc = UINT32 (*)(TilingContext*);
  using TilingParseFunc = UINT32 (*)(TilingParseContext*);
  using KernelFunc = UINT32 (*)(KernelContext*);
  using OpExecuteFunc = UINT32 (*)(OpExecuteContext*);
  using OpExecPrepareFunc = UINT32 (*)(OpExecutePrepareContext*);
  using OpExecLaunchFunc = UINT32 (*)(OpExecuteLaunchContext*);
  using CompileInfoCreatorFunc = void* (*)();
  using CompileInfoDeleterFunc = void (*)(void*);

  // Each set of inputs or outputs has a bit for each of the first 64 parameters.
  struct OpImplFunctions {
    bool HasDataDependency() const { return inputs_dependency != 0; }
    bool IsInputDataDependency(size_t index) const { return has(inputs_dependency, index); }
    ge::graphStatus SetInputDataDependency(size_t index) { return add(inputs_dependency, index); }

    bool HasHostInput() const { return host_inputs != 0; }
    bool IsHostInput(size_t index) const { return has(host_inputs, index); }
    ge::graphStatus SetHostInputs(size_t index) { return add(host_inputs, index); }

    bool HasTilingInputDataDependency() const { return tiling_dependency != 0; }
    bool IsTilingInputDataDependency(size_t index) const { return has(tiling_dependency, index); }
    ge::graphStatus SetTilingInputDataDependency(size_t index) { return add(tiling_dependency, index); }

    bool IsSupportTilingDependencyPlacement(uint32_t placement) const {
      return has(tiling_dependency_placements, placement);
    }
    ge::graphStatus SetTilingDependencyPlacement(uint32_t placement) {
      return add(tiling_dependency_placements, placement);
    }

    bool IsOutputShapeDependOnCompute() const { return output_shape_depend_compute != 0; }
    bool IsOutputShapeDependOnCompute(size_t index) const { return has(output_shape_depend_compute, index); }
    ge::graphStatus SetOutputShapeDependOnCompute(size_t index) { return add(output_shape_depend_compute, index); }

    InferShapeKernelFunc infer_shape = nullptr;
    InferShapeRangeKernelFunc infer_shape_range = nullptr;
    InferDataTypeKernelFunc infer_datatype = nullptr;
    TilingKernelFunc tiling = nullptr;
    KernelFunc tiling_parse = nullptr;
    CompileInfoCreatorFunc compile_info_creator = nullptr;
    CompileInfoDeleterFunc compile_info_deleter = nullptr;
    OpExecuteFunc op_execute_func = nullptr;
    size_t max_tiling_data_size = 0;
    uint64_t inputs_dependency = 0, host_inputs = 0, tiling_dependency = 0, tiling_dependency_placements = 0;
    uint64_t output_shape_depend_compute = 0;

   private:
    static bool has(uint64_t set, size_t index) { return index < 64 && (set >> index & 1) != 0; }
    static ge::graphStatus add(uint64_t& set, size_t index) {
      if (index >= 64) return ge::GRAPH_FAILED;
      set |= uint64_t{1} << index;
      return ge::GRAPH_SUCCESS;
    }
  };

  struct OpImplFunctionsV2 : OpImplFunctions {
    OpExecPrepareFunc op_execute_prepare_func = nullptr;
    OpExecLaunchFunc op_execute_launch_func = nullptr;
  };
};

}  // namespace gert

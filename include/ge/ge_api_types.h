// The names of options. Those that only tune the device's compiler are taken, and have no effect.
#pragma once

#include <map>

#include "ge/ge_api_error_codes.h"
#include "graph/tensor.h"

namespace ge {

using RunAsyncCallback = std::function<void(Status, std::vector<Tensor>&)>;

struct InputTensorInfo {
  uint32_t data_type;
  std::vector<int64_t> dims;
  void* data;
  int64_t length;
};

constexpr const char* OPTION_EXEC_DEVICE_ID = "ge.exec.deviceId";
constexpr const char* OPTION_GRAPH_RUN_MODE = "ge.graphRunMode";

namespace ir_option {
using Text = const char*;
// clang-format off
constexpr Text
    INPUT_FORMAT = "input_format", INPUT_SHAPE = "input_shape", INPUT_SHAPE_RANGE = "input_shape_range",
    DYNAMIC_BATCH_SIZE = "ge.dynamicBatchSize", DYNAMIC_IMAGE_SIZE = "ge.dynamicImageSize", DYNAMIC_DIMS = "ge.dynamicDims",
    INSERT_OP_FILE = "ge.insertOpFile", SOC_VERSION = "ge.socVersion", OUTPUT_TYPE = "ge.outputDatatype",
    OUT_NODES = "ge.outputNodeName", INPUT_FP16_NODES = "ge.INPUT_NODES_SET_FP16", LOG_LEVEL = "log", OUTPUT = "output",
    PRECISION_MODE = "ge.exec.precision_mode", PRECISION_MODE_V2 = "ge.exec.precision_mode_v2", CORE_TYPE = "ge.engineType",
    OP_SELECT_IMPL_MODE = "ge.opSelectImplmode", OPTYPELIST_FOR_IMPLMODE = "ge.optypelistForImplmode",
    BUFFER_OPTIMIZE = "ge.bufferOptimize", FUSION_SWITCH_FILE = "ge.fusionSwitchFile",
    ENABLE_SMALL_CHANNEL = "ge.enableSmallChannel", EXEC_DISABLE_REUSED_MEMORY = "ge.exec.disableReuseMemory";
// clang-format on
}  // namespace ir_option

namespace detail {

inline std::map<AscendString, AscendString> options_of(const std::map<std::string, std::string>& given) {
  std::map<AscendString, AscendString> options;
  for (const auto& entry : given) options[entry.first.c_str()] = entry.second.c_str();
  return options;
}

}  // namespace detail
}  // namespace ge

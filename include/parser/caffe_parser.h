#pragma once

#include "ge/ge_api_types.h"
#include "graph/graph.h"

namespace ge {

UNCANNY_GE_API graphStatus aclgrphParseCaffe(const char* model_file, const char* weights_file,
                                             const std::map<AscendString, AscendString>& parser_params, Graph& graph);
inline graphStatus aclgrphParseCaffe(const char* model_file, const char* weights_file, Graph& graph) {
  return aclgrphParseCaffe(model_file, weights_file, {}, graph);
}

}  // namespace ge

#pragma once

#include "ge/ge_api_types.h"
#include "graph/graph.h"

namespace ge {

UNCANNY_GE_API graphStatus aclgrphParseTensorFlow(const char* model_file,
                                                  const std::map<AscendString, AscendString>& parser_params,
                                                  Graph& graph);
inline graphStatus aclgrphParseTensorFlow(const char* model_file, Graph& graph) {
  return aclgrphParseTensorFlow(model_file, {}, graph);
}

}  // namespace ge

#pragma once

#include "ge/ge_api_types.h"
#include "graph/graph.h"

namespace ge {

UNCANNY_GE_API graphStatus aclgrphParseONNX(const char* model_file,
                                            const std::map<AscendString, AscendString>& parser_params, Graph& graph);
UNCANNY_GE_API graphStatus aclgrphParseONNXFromMem(const char* buffer, size_t size,
                                                   const std::map<AscendString, AscendString>& parser_params,
                                                   Graph& graph);

}  // namespace ge

// What atc does, for a graph that a program has built or parsed.
#pragma once

#include "ge/ge_api_types.h"
#include "graph/graph.h"

#pragma GCC visibility push(default)
namespace ge {

struct ModelBufferData {
  std::shared_ptr<uint8_t> data = nullptr;
  uint64_t length = 0;
};

graphStatus aclgrphBuildInitialize(std::map<AscendString, AscendString>& global_options);
void aclgrphBuildFinalize();
graphStatus aclgrphBuildModel(const Graph& graph, const std::map<AscendString, AscendString>& build_options,
                              ModelBufferData& model);
// It adds ".om" to the path.
graphStatus aclgrphSaveModel(const char* output_file, const ModelBufferData& model);

inline graphStatus aclgrphBuildInitialize(const std::map<std::string, std::string>& global_options) {
  std::map<AscendString, AscendString> options = detail::options_of(global_options);
  return aclgrphBuildInitialize(options);
}
inline graphStatus aclgrphBuildModel(const Graph& graph, const std::map<std::string, std::string>& build_options,
                                     ModelBufferData& model) {
  return aclgrphBuildModel(graph, detail::options_of(build_options), model);
}
inline graphStatus aclgrphSaveModel(const std::string& output_file, const ModelBufferData& model) {
  return aclgrphSaveModel(output_file.c_str(), model);
}

}  // namespace ge
#pragma GCC visibility pop

// Runs graphs in the program that built them.
#pragma once

#include "ge/ge_allocator.h"
#include "ge/ge_api_types.h"
#include "graph/graph.h"

#pragma GCC visibility push(default)
namespace ge {

Status GEInitialize(const std::map<AscendString, AscendString>& options);
Status GEFinalize();
AscendString GEGetErrorMsgV2();
AscendString GEGetWarningMsgV2();

inline namespace by_std_string {
inline Status GEInitialize(const std::map<std::string, std::string>& options) {
  return ge::GEInitialize(detail::options_of(options));
}
inline std::string GEGetErrorMsg() { return GEGetErrorMsgV2().GetString(); }
}  // namespace by_std_string

// A graph keeps memory of its own, so the sizes that it asks of a program are tokens.
class CompiledGraphSummary {
 public:
  class SummaryData;
  explicit CompiledGraphSummary(std::shared_ptr<SummaryData> data) : data_(std::move(data)) {}

  bool IsStatic() const;
  Status GetOutputShapes(std::vector<Shape>& shapes) const;
  Status GetOutputDtypes(std::vector<DataType>& dtypes) const;
  Status GetConstMemorySize(size_t& size) const;
  Status GetFeatureMemorySize(size_t& size) const;
  Status GetFixedFeatureMemorySize(size_t& size) const;
  Status GetFeatureMemoryBaseRefreshable(bool& is_refreshable) const;

 private:
  std::shared_ptr<SummaryData> data_;
};

using CompiledGraphSummaryPtr = std::shared_ptr<CompiledGraphSummary>;

// Its graphs share the variables that have the same name.
class Session {
 public:
  explicit Session(const std::map<AscendString, AscendString>& options);
  explicit Session(const std::map<std::string, std::string>& options) : Session(detail::options_of(options)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
  uint64_t GetSessionId() const { return id_; }

  Status AddGraph(uint32_t graph_id, const Graph& graph, const std::map<AscendString, AscendString>& options);
  Status AddGraph(uint32_t graph_id, const Graph& graph, const std::map<std::string, std::string>& options = {}) {
    return AddGraph(graph_id, graph, detail::options_of(options));
  }
  Status AddGraphWithCopy(uint32_t graph_id, const Graph& graph,
                          const std::map<AscendString, AscendString>& options = {}) {
    return AddGraph(graph_id, graph, options);
  }
  Status RemoveGraph(uint32_t graph_id);
  Status CompileGraph(uint32_t graph_id);
  Status BuildGraph(uint32_t graph_id, const std::vector<Tensor>& inputs);
  CompiledGraphSummaryPtr GetCompiledGraphSummary(uint32_t graph_id);

  // The outputs of the first two are on the host. Those of the third are on the device, and it gives memory to those
  // that have none.
  Status RunGraph(uint32_t graph_id, const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs);
  Status RunGraphAsync(uint32_t graph_id, const std::vector<Tensor>& inputs, const RunAsyncCallback& callback);
  Status RunGraphWithStreamAsync(uint32_t graph_id, void* stream, const std::vector<Tensor>& inputs,
                                 std::vector<Tensor>& outputs);
  Status GetVariables(const std::vector<AscendString>& names, std::vector<Tensor>& values);

  Status RegisterExternalAllocator(const void* stream, AllocatorPtr allocator) const;
  Status UnregisterExternalAllocator(const void* stream) const;
  Status SetGraphConstMemoryBase(uint32_t graph_id, const void* memory, size_t size);
  Status SetGraphFixedFeatureMemoryBase(uint32_t graph_id, const void* memory, size_t size);
  Status UpdateGraphFeatureMemoryBase(uint32_t graph_id, const void* memory, size_t size);
  Status UpdateGraphRefreshableFeatureMemoryBase(uint32_t graph_id, const void* memory, size_t size);

 private:
  uint64_t id_ = 0;
};

}  // namespace ge
#pragma GCC visibility pop

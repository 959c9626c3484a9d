// A graph that is ready to run. It is compiled for each set of input types that it meets.
#pragma once

#include <list>
#include <mutex>

#include "graph/program.h"
#include "runtime/stream.h"

namespace uncanny::graph {

class Model : public std::enable_shared_from_this<Model> {
 public:
  struct Input {
    Type type;
    const void* address;
    bool is_on_host = false;
  };
  // Gives the device memory for an output, once its type is known.
  using Place = std::function<void*(size_t index, const Type& type)>;

  // Throws, naming them all, if any of its operator types is unknown.
  explicit Model(Graph graph);

  const Graph& graph() const { return graph_; }

  // The outputs' types, or nothing if they depend on the inputs' elements. The first also compiles.
  std::optional<std::vector<Type>> prepare(const std::vector<Type>& inputs);
  std::optional<std::vector<Type>> infer(const std::vector<Type>& inputs) const;

  // Queues a run. If shapes or branches depend on the data, it first waits for the stream, and computes them.
  void run(runtime::Stream& stream, std::vector<Input> inputs, const Place& place);

 private:
  class Run;
  using Compiled = std::shared_ptr<Program>;

  Compiled compile(Values inputs) const;
  // Null if it needs data.
  Compiled find_or_compile(const std::vector<Input>& inputs, bool reads_host);
  Compiled compile_with_data(const std::vector<Input>& inputs);

  const Graph graph_;

  std::mutex programs_mutex_;
  std::list<std::pair<std::string, Compiled>> programs_;  // the latest first
  std::vector<std::shared_ptr<void>> last_constants_;

  // Runs take turns, since they share the workspace.
  std::mutex run_mutex_;
  std::shared_ptr<void> workspace_;
  int64_t workspace_bytes_ = 0;
};

// Throws unless a tensor of the type can be that input.
void require_fit(const Port& port, const Type& type);

}  // namespace uncanny::graph

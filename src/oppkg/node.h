#pragma once

#include "exe_graph/runtime/op_execute_context.h"
#include "oppkg/operator.h"
#include "primitives/plan.h"

namespace uncanny::oppkg {

inline constexpr size_t kMostWorkspaces = 16;

// An entry for each of an operator's workspaces, as host functions read it.
template <typename T>
struct WorkspaceList {
  WorkspaceList() { list.Init(kMostWorkspaces); }
  std::span<T> used() { return {entries, list.GetSize()}; }

  gert::ContinuousVector list;
  T entries[kMostWorkspaces] = {};
};

// One call of an operator, as its host functions see it. Nodes are reused, so that a call allocates nothing.
class Node {
 public:
  struct Operand {
    Tensor tensor = {};  // with its storage's shape; it has no buffer if it is on the host
    Dims shape = {};
    std::vector<std::byte> host = {};
    bool is_on_host = false, is_gap = false;
  };

  // The tensors of the inputs or of the outputs. They must be added in the order of their parameters.
  class Side {
   public:
    // `shape` differs from the tensor's in a private format.
    void add(size_t parameter, const Tensor& tensor, const Dims& shape);
    // Gives the memory for its elements.
    std::span<std::byte> add_on_host(size_t parameter, Dtype dtype, const Dims& shape);
    // Leaves an index unused, if a tensor follows.
    void skip() { ++gaps_; }

    std::span<Operand> of(size_t parameter) {
      return std::span(operands_).subspan(places_[parameter].GetInstanceStart(), places_[parameter].GetInstanceNum());
    }
    std::span<Operand> all() { return {operands_.data(), count_}; }

   private:
    friend Node;
    void start(size_t parameters);
    Operand& next();
    Operand& append(size_t parameter);
    gert::ComputeNodeInfo::Side publish();

    std::vector<gert::AnchorInstanceInfo> places_;
    std::vector<Operand> operands_;  // these two only grow
    std::vector<gert::Tensor> tensors_;
    size_t count_ = 0, gaps_ = 0;
  };

  struct Tiling {
    uint64_t key;
    uint32_t blocks;
    size_t workspace_bytes;
    std::span<const std::byte> data;
  };

  struct Release {
    void operator()(Node* node) const;
  };
  static std::unique_ptr<Node, Release> of(const Operator& op);

  const Operator& op() const { return *op_; }

  // The first that takes the tensors. Throws if none does.
  size_t variant(bool by_outputs_too = true);

  // Each needs all the attributes of the definition, and may be called once.
  Tiling tile(bool deterministic);
  // Sets the outputs' dtypes and shapes, of which a computed one is its largest.
  void infer();
  // Calls the operator's own functions, which queue its work. The buffers are those of its tensors.
  void execute(std::span<const Plan::Buffer> buffers, void* stream, const gert::OpExecuteOptions& options);

  Side inputs, outputs;
  AttributeBlock attributes;

 private:
  void publish(const char* step);
  gert::KernelContext context(std::span<gert::Chain> values, size_t input_count) const;
  void* make_compile_info() const;
  bool takes(size_t variant, bool by_outputs_too, bool exactly);
  [[noreturn]] void refuse_dtypes(bool by_outputs_too);
  void infer_largest_shapes();

  const Operator* op_ = nullptr;
  gert::ComputeNodeInfo info_{};
  gert::KernelExtendInfo step_;
  std::vector<std::byte> tiling_data_;
  size_t used_tiling_bytes_ = 0;
};

}  // namespace uncanny::oppkg

// Traced values, compiled to one plan.
#pragma once

#include "graph/value.h"
#include "primitives/plan.h"

namespace uncanny::graph {

class Program {
 public:
  enum class Purpose : uint8_t {
    later,    // it is given the inputs' addresses when it runs
    now,      // the inputs' elements are there
    folding,  // the same, for constants
  };

  // `updates` is empty, or has the value that is to be left in each input, if any.
  Program(const Values& outputs, const Values& updates, Purpose purpose);

  const std::vector<Type>& output_types() const { return output_types_; }
  int64_t workspace_bytes() const { return plan_.workspace_bytes(); }
  bool may_block() const { return plan_.may_block(); }

  // In a stream's task. An accelerator may still be at work afterwards.
  void run(std::span<void* const> inputs, std::span<void* const> outputs, void* workspace, const char* name);
  // Outside any stream, and to the end.
  void run_apart(std::span<void* const> outputs);

 private:
  class Lowering;
  struct Argument {
    int32_t buffer;
    size_t index;
  };

  void bind(std::span<void* const> inputs, std::span<void* const> outputs, void* workspace);

  Plan plan_;
  std::vector<Argument> inputs_, outputs_;
  std::vector<Type> output_types_;
  std::vector<std::shared_ptr<void>> constants_;
  std::vector<void*> bound_;  // the addresses of the last run
  uint64_t bound_epoch_ = 0;
};

}  // namespace uncanny::graph

// The two phases that every operator's generated entries share.
#pragma once

#include "aclnn/aclnn_base.h"
#include "api/status.h"
#include "ops/operator.h"

// It holds all that it needs of the arguments, and belongs to no thread.
struct aclOpExecutor {
  const char* name = nullptr;  // of its operator; null while it is not in use
  uncanny::Plan plan;
};

namespace uncanny::api {

// Turns handles into an operator's parameters. There is a method for each of their types, under its name.
class Binder {
 public:
  explicit Binder(Plan& plan) : plan(plan) {}

  Tensor tensor(const char* name, const aclTensor* handle);
  Tensor optional(const char* name, const aclTensor* handle);
  Tensor packed(const char* name, const aclTensor* handle);
  Tensor out(const char* name, const aclTensor* handle);
  Tensor optional_out(const char* name, const aclTensor* handle);
  ops::InOut in_out(const char* name, const aclTensor* handle);
  ops::InOut packed_in_out(const char* name, const aclTensor* handle);
  std::vector<Tensor> tensors(const char* name, const aclTensorList* handle);
  std::vector<Tensor> optional_tensors(const char* name, const aclTensorList* handle);
  std::vector<Tensor> out_tensors(const char* name, const aclTensorList* handle);
  static Scalar scalar(const char* name, const aclScalar* handle);
  static ops::OptionalScalar optional_scalar(const char* name, const aclScalar* handle);
  static ops::Ints ints(const char* name, const aclIntArray* handle);
  static ops::Ints optional_ints(const char* name, const aclIntArray* handle);
  static ops::Floats floats(const char* name, const aclFloatArray* handle);
  static ops::Bools bools(const char* name, const aclBoolArray* handle);
  static Dtype dtype(const char* name, aclDataType value);
  static ops::Text text(const char* name, const char* value);

  Plan& plan;

 private:
  Tensor bind(const char* name, const aclTensor* handle, Plan::Buffer::Role role, bool may_be_packed);
};

// Executors are kept for reuse, and never freed, so that a stale handle is refused and harms nothing.
struct ReturnExecutor {
  void operator()(aclOpExecutor* executor) const;
};
using Executor = std::unique_ptr<aclOpExecutor, ReturnExecutor>;
Executor new_executor(const char* name, const uint64_t* workspace_size, aclOpExecutor** result);

template <typename Operator>
aclnnStatus prepare(const char* name, uint64_t* workspace_size, aclOpExecutor** result, const Operator& plan_operator,
                    const char* function = __builtin_FUNCTION()) {
  return guarded(
      [&] {
        Executor executor = new_executor(name, workspace_size, result);
        Binder binder(executor->plan);
        plan_operator(binder);
        executor->plan.finish();
        *workspace_size = executor->plan.workspace_bytes();
        *result = executor.release();
      },
      function);
}

aclnnStatus launch(const char* name, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream);

}  // namespace uncanny::api

// The two phases that every operator's generated entries share.
#pragma once

#include "aclnn/aclnn_base.h"
#include "api/aclnn/executor_pool.h"
#include "api/status.h"
#include "ops/operator.h"

namespace uncanny::api {

// Turns handles into an operator's parameters. There is a method for each of their types, under its name.
class Binder {
 public:
  explicit Binder(Executor& executor)
      : plan(executor.plan), arguments_(executor.arguments), shortened_(executor.shortened) {}

  Tensor tensor(const char* name, const aclTensor* handle);
  Tensor optional(const char* name, const aclTensor* handle);
  Tensor packed(const char* name, const aclTensor* handle);
  Tensor stored(const char* name, const aclTensor* handle);
  Tensor stored_out(const char* name, const aclTensor* handle);
  Tensor out(const char* name, const aclTensor* handle);
  Tensor optional_out(const char* name, const aclTensor* handle);
  ops::InOut in_out(const char* name, const aclTensor* handle);
  ops::InOut optional_in_out(const char* name, const aclTensor* handle);
  ops::InOut packed_in_out(const char* name, const aclTensor* handle);
  std::vector<Tensor> tensors(const char* name, const aclTensorList* handle);
  std::vector<Tensor> packed_tensors(const char* name, const aclTensorList* handle);
  std::vector<Tensor> optional_tensors(const char* name, const aclTensorList* handle);
  std::vector<Tensor> out_tensors(const char* name, const aclTensorList* handle);
  std::vector<Tensor> optional_out_tensors(const char* name, const aclTensorList* handle);
  std::vector<ops::InOut> in_out_tensors(const char* name, const aclTensorList* handle);
  static Scalar scalar(const char* name, const aclScalar* handle);
  static ops::OptionalScalar optional_scalar(const char* name, const aclScalar* handle);
  static std::vector<Scalar> scalars(const char* name, const aclScalarList* handle);
  static ops::Ints ints(const char* name, const aclIntArray* handle);
  static ops::Ints optional_ints(const char* name, const aclIntArray* handle);
  static ops::Floats floats(const char* name, const aclFloatArray* handle);
  static ops::Bools bools(const char* name, const aclBoolArray* handle);
  static ops::Bools optional_bools(const char* name, const aclBoolArray* handle);
  static Dtype dtype(const char* name, aclDataType value);
  static ops::Text text(const char* name, const char* value);

  // As `stored` and `stored_out` give it, but with no buffer.
  static Tensor unbound(const char* name, const aclTensor* handle, Plan::Buffer::Role role) {
    return checked(name, handle, role, Layout::as_stored);
  }

  // Once the operator has accepted its arguments.
  void finish();

  Plan& plan;

 private:
  using Role = Plan::Buffer::Role;
  enum class Layout : uint8_t { plain, may_be_packed, as_stored };

  static Tensor checked(const char* name, const aclTensor* handle, Role role, Layout layout);
  Tensor bind(const char* name, const aclTensor* handle, Role role, Layout layout);
  Tensor member(const char* name, const aclTensor* handle, Role role, Layout layout, bool may_be_absent);
  Tensor single(const char* name, const aclTensor* handle, Role role, Layout layout, bool may_be_absent);
  ops::InOut member_both(const char* name, const aclTensor* handle, Layout layout);
  ops::InOut both(const char* name, const aclTensor* handle, Layout layout);
  std::vector<Tensor> list(const char* name, const aclTensorList* handle, Role role, Layout layout = Layout::plain);

  std::vector<Executor::Argument>& arguments_;
  std::vector<std::shared_ptr<TensorLink>>& shortened_;
  int32_t parameter_ = -1;
  const aclTensor* to_be_packed_ = nullptr;
};

template <typename Operator>
aclnnStatus prepare(const char* name, uint64_t* workspace_size, aclOpExecutor** result, const Operator& plan_operator,
                    const char* function = __builtin_FUNCTION()) {
  return guarded(
      [&] {
        require(workspace_size != nullptr, Status::op_null_parameter, "workspaceSize is null");
        require(result != nullptr, Status::op_null_parameter, "executor is null");
        OwnExecutor executor = new_executor(name);
        Binder binder(*executor);
        plan_operator(binder);
        binder.finish();
        *workspace_size = executor->plan.workspace_bytes();
        *result = hand_out(std::move(executor));
      },
      function);
}

aclnnStatus launch(const char* name, void* workspace, uint64_t workspace_size, aclOpExecutor* handle,
                   aclrtStream stream);

}  // namespace uncanny::api

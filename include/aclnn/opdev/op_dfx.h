// Marks the functions of a hand-written operator. L2_DFX_PHASE_1 gives its executor a name, gives its tensors names for
// messages, and numbers them for aclSetTensorAddr and its kin.
#pragma once

#include "aclnn/opdev/op_arg_def.h"
#include "aclnn/opdev/op_log.h"

namespace uncanny {
namespace opdev {

struct Parameters {
  template <typename... Arguments>
  Parameters operator()(const Arguments&... arguments) const {
    return {names, {tensors_in(arguments, std::is_convertible<Arguments, Value>())...}};
  }

  const char* names;  // with commas between them
  std::vector<Value> values;

 private:
  static Value tensors_in(const Value& value, std::true_type /*may_be_tensors*/) { return value; }
  template <typename T>
  static Value tensors_in(const T& /*other*/, std::false_type /*may_be_tensors*/) {
    return {};
  }
};

// The first phase that this thread is in.
class __attribute__((visibility("default"))) Call {
 public:
  Call(const char* function, Parameters in, Parameters out);
  Call(const Call&) = delete;
  ~Call();

  const char* const name;
  const Parameters inputs, outputs;

 private:
  const Call* outer_;
};

template <typename... Arguments>
void ignore(const Arguments&... /*arguments*/) {}

}  // namespace opdev
}  // namespace uncanny

#define DFX_IN(...) (::uncanny::opdev::Parameters{#__VA_ARGS__, {}}(__VA_ARGS__))
#define DFX_OUT(...) (::uncanny::opdev::Parameters{#__VA_ARGS__, {}}(__VA_ARGS__))

#define L2_DFX_PHASE_1(name, inputs, outputs) const ::uncanny::opdev::Call uncanny_call(#name, inputs, outputs)
#define L2_DFX_PHASE_2(name) UNCANNY_HOST_LOG(DLOG_DEBUG, #name, "second phase")
#define L0_DFX(name, ...)                           \
  do {                                              \
    ::uncanny::opdev::ignore(__VA_ARGS__);          \
    UNCANNY_HOST_LOG(DLOG_DEBUG, #name, "entered"); \
  } while (0)

#pragma once

#include <vector>

#include "runtime/fixture.h"
// After the standard headers, as it redefines assert.
#include "kernel_operator.h"

using namespace AscendC;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

struct Outcome {
  aclError status;
  std::string message;

  friend std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
    return out << outcome.status << ": " << outcome.message;
  }
};

MATCHER(Succeeds, "") { return arg.status == ACL_SUCCESS; }
MATCHER_P2(FailsWith, status, words, "") {
  return arg.status == status && arg.message.find(words) != std::string::npos;
}
MATCHER_P(Faults, words, "") { return testing::Value(arg, FailsWith(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, words)); }
MATCHER_P(Deadlocks, words, "") { return testing::Value(arg, FailsWith(ACL_ERROR_RT_VECTOR_CORE_TIMEOUT, words)); }

// Runs lambdas as kernels named "probe".
class OnCores : public OnDevice {
 protected:
  template <KernelMetaType type = KERNEL_TYPE_MIX_AIV_1_0, typename Body>
  void launch(aclrtStream target, uint32_t blocks, const Body& body) {
    static constexpr uncanny::isa::KernelCode code{[](const void* held) { (*static_cast<const Body*>(held))(); }, type,
                                                   true};
    static constexpr uncanny::isa::Kernel kernel{uncanny::isa::kKernelVersion, true, false, "probe", &code, &code};
    uncanny_launch(&kernel, blocks, target, &body, sizeof body);
  }

  template <KernelMetaType type = KERNEL_TYPE_MIX_AIV_1_0, typename Body>
  Outcome run(uint32_t blocks, const Body& body) {
    testing::internal::CaptureStderr();
    launch<type>(stream, blocks, body);
    const aclError status = aclrtSynchronizeStream(stream);
    testing::internal::GetCapturedStderr();
    return {status, status == ACL_SUCCESS ? "" : recent_message()};
  }

  template <typename Body>
  Outcome run(const Body& body) {
    return run(1, body);
  }

  template <typename T>
  static GlobalTensor<T> zeros(size_t count) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(device_bytes(count * sizeof(T))), count);
    EXPECT_OK(aclrtMemset(tensor.GetPhyAddr(), count * sizeof(T), 0, count * sizeof(T)));
    return tensor;
  }

  template <typename T>
  static std::vector<T> values(const GlobalTensor<T>& tensor) {
    return {tensor.GetPhyAddr(), tensor.GetPhyAddr(tensor.GetSize())};
  }
};

template <typename T = float>
LocalTensor<T> ub_at(uint32_t offset, uint32_t count = 64) {
  return {TPosition::VECCALC, offset, count};
}

// What the binding uses of libtorch_npu.so. The wheel's own headers include some that may be used only for Ascend
// chips.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Stream.h>

#include <functional>
#include <string>
#include <vector>

namespace c10_npu {

class NPUStream {
 public:
  // The wheel's is not trivial either, which decides how the class is returned.
  ~NPUStream() {}

  // An aclrtStream.
  void* stream(bool empty_queue) const;

 private:
  c10::Stream stream_;
};

NPUStream getCurrentNPUStream(c10::DeviceIndex device);
c10::DeviceIndex current_device();

}  // namespace c10_npu

namespace at_npu::native {

class OpCommand {
 public:
  static void RunOpApiV2(const std::string& name, const std::function<int()>& launch, bool synchronise);
};

int64_t get_npu_format(const at::Tensor& tensor);
std::vector<int64_t> get_npu_storage_sizes(const at::Tensor& tensor);

}  // namespace at_npu::native

#pragma once

namespace gert {

// Names the step that a context is for, such as the tiling of one node.
class KernelExtendInfo {
 public:
  const char* GetKernelName() const { return name_; }
  const char* GetKernelType() const { return type_; }
  void SetKernelName(const char* name) { name_ = name; }
  void SetKernelType(const char* type) { type_ = type; }

 private:
  const char* name_ = nullptr;
  const char* type_ = nullptr;
};

}  // namespace gert

#pragma once

#include <string>

#include "ascendc/isa/kernel.h"

namespace uncanny::kernel_binary {

// The kernels of one file, loaded into this process.
class Library {
 public:
  // Throws, naming the cause, unless the file is an undamaged binary of this version.
  // An operator's file holds one for each tiling key.
  explicit Library(std::string path, size_t offset = 0, size_t bytes = std::string::npos);
  Library(const Library&) = delete;
  ~Library();

  const isa::KernelSignature& kernel(const std::string& name) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  void* handle_ = nullptr;
};

}  // namespace uncanny::kernel_binary

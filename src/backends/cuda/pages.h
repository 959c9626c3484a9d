// The GPU's memory, by CUDA's virtual memory calls, so that all of it lies in one range of addresses.
#pragma once

#include <map>

#include "runtime/accelerator.h"

namespace uncanny::cuda {

using Pages = runtime::Accelerator::Pages;

runtime::Accelerator::Range reserve_addresses();

// 0 if there is no room.
Pages create_pages(size_t bytes);
void destroy_pages(Pages pages);

// Maps pages under allocations. Small ones share them. The runtime makes one call at a time.
class DeviceBacking final : public runtime::Backing {
 public:
  bool attach(uintptr_t begin, size_t bytes) override;
  void detach(uintptr_t begin, size_t bytes) override;

  // For addresses that hold no allocation.
  void map(uintptr_t begin, size_t bytes, Pages pages);
  static void unmap(uintptr_t begin, size_t bytes);

 private:
  struct Extent {
    size_t bytes;
    size_t users;
  };
  using Extents = std::map<uintptr_t, Extent>;

  bool add_extent(uintptr_t begin, size_t bytes);
  void remove_extent(uintptr_t begin);
  void remove_idle_extents(uintptr_t begin = 0, uintptr_t end = UINTPTR_MAX);
  template <typename Visit>
  void for_each_extent(uintptr_t begin, size_t bytes, const Visit& visit);

  Extents extents_;
  size_t idle_bytes_ = 0;
};

}  // namespace uncanny::cuda

#include "backends/cuda/sanitizer.h"

#include <nvtx3/nvToolsExtMem.h>

namespace uncanny::cuda::sanitizer {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const created = nvtxDomainCreateA("Uncanny");
  return created;
}

template <typename Description>
Description blank() {
  Description description{};
  description.extCompatID = NVTX_EXT_COMPATID_MEM;
  description.structSize = sizeof description;
  return description;
}

}  // namespace

void* add_heap(uintptr_t begin, size_t bytes) {
  const nvtxMemVirtualRangeDesc_t range = {bytes, reinterpret_cast<const void*>(begin)};
  auto description = blank<nvtxMemHeapDesc_t>();
  description.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
  description.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  description.typeSpecificDescSize = sizeof range;
  description.typeSpecificDesc = &range;
  nvtxMemHeapHandle_t heap = nvtxMemHeapRegister(domain(), &description);
  return reinterpret_cast<intptr_t>(heap) != -1 ? heap : nullptr;  // the macro for no tool does not compile as C++
}

void remove_heap(void* heap) {
  if (heap != nullptr) nvtxMemHeapUnregister(domain(), static_cast<nvtxMemHeapHandle_t>(heap));
}

void add_region(void* heap, uintptr_t begin, size_t bytes) {
  if (heap == nullptr) return;
  const nvtxMemVirtualRangeDesc_t range = {bytes, reinterpret_cast<const void*>(begin)};
  auto batch = blank<nvtxMemRegionsRegisterBatch_t>();
  batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  batch.heap = static_cast<nvtxMemHeapHandle_t>(heap);
  batch.regionCount = 1;
  batch.regionDescElementSize = sizeof range;
  batch.regionDescElements = &range;
  nvtxMemRegionsRegister(domain(), &batch);
}

void remove_region(void* heap, uintptr_t begin) {
  if (heap == nullptr) return;
  const nvtxMemRegionRef_t region = {.pointer = reinterpret_cast<const void*>(begin)};
  auto batch = blank<nvtxMemRegionsUnregisterBatch_t>();
  batch.refType = NVTX_MEM_REGION_REF_TYPE_POINTER;
  batch.refCount = 1;
  batch.refElementSize = sizeof region;
  batch.refElements = &region;
  nvtxMemRegionsUnregister(domain(), &batch);
}

}  // namespace uncanny::cuda::sanitizer

#include "backends/cuda/pages.h"

#include <cuda.h>

#include "backends/cuda/queue.h"

namespace uncanny::cuda {
namespace {

constexpr size_t kGranule = 2 << 20;
constexpr size_t kLargestRange = size_t{4} << 40;

// Unmapping waits for the GPU, so single granules stay until so many bytes of them are unused.
constexpr size_t kMostIdleBytes = 256 << 20;

constexpr CUmemLocation kTheGpu = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};

void check_driver(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  cuGetErrorString(status, &text);
  fail(status == CUDA_ERROR_OUT_OF_MEMORY ? Status::rt_out_of_memory : Status::internal, "CUDA failed to {}: {}", doing,
       text);
}

void map_pages(uintptr_t begin, size_t bytes, Pages pages) {
  check_driver(cuMemMap(begin, bytes, 0, pages, 0), "map memory");
  const CUmemAccessDesc access = {.location = kTheGpu, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const CUresult status = cuMemSetAccess(begin, bytes, &access, 1);
  if (status != CUDA_SUCCESS) cuMemUnmap(begin, bytes);
  check_driver(status, "map memory");
}

}  // namespace

runtime::Accelerator::Range reserve_addresses() {
  CUdeviceptr begin = 0;
  size_t bytes = kLargestRange;
  while (bytes > 8 * gpu().totalGlobalMem && cuMemAddressReserve(&begin, bytes, kGranule, 0, 0) != CUDA_SUCCESS)
    bytes /= 2;
  if (begin == 0) check_driver(cuMemAddressReserve(&begin, bytes, kGranule, 0, 0), "reserve addresses");
  return {begin, bytes};
}

Pages create_pages(size_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = kTheGpu;
  CUmemGenericAllocationHandle pages = 0;
  const CUresult status = cuMemCreate(&pages, bytes, &properties, 0);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return 0;
  check_driver(status, "allocate memory");
  return pages;
}

// Giving back fails only if CUDA has shut down or the GPU is lost, and then there is nothing left to give.
void destroy_pages(Pages pages) { cuMemRelease(pages); }

void DeviceBacking::map(uintptr_t begin, size_t bytes, Pages pages) {
  remove_idle_extents(begin, begin + bytes);
  map_pages(begin, bytes, pages);
}

void DeviceBacking::unmap(uintptr_t begin, size_t bytes) {
  Queue::drain_all();
  cuMemUnmap(begin, bytes);
}

bool DeviceBacking::add_extent(uintptr_t begin, size_t bytes) {
  const Pages pages = create_pages(bytes);
  if (pages == 0) return false;
  // The mapping keeps them.
  const std::unique_ptr<const Pages, void (*)(const Pages*)> held(&pages,
                                                                  [](const Pages* own) { destroy_pages(*own); });
  map(begin, bytes, pages);
  extents_.emplace(begin, Extent{bytes, 0});
  idle_bytes_ += bytes;
  return true;
}

void DeviceBacking::remove_extent(uintptr_t begin) {
  const Extent extent = extents_.extract(begin).mapped();
  idle_bytes_ -= extent.bytes;
  unmap(begin, extent.bytes);
}

void DeviceBacking::remove_idle_extents(uintptr_t begin, uintptr_t end) {
  for (auto next = extents_.lower_bound(begin); next != extents_.end() && next->first < end;) {
    const auto [address, extent] = *next++;
    if (extent.users == 0) remove_extent(address);
  }
}

template <typename Visit>
void DeviceBacking::for_each_extent(uintptr_t begin, size_t bytes, const Visit& visit) {
  for (uintptr_t at = begin, end = begin + bytes; at < end;) {
    auto& [start, extent] = *std::prev(extents_.upper_bound(at));
    visit(extent);
    at = start + extent.bytes;
  }
}

// An allocation of more than a granule has its granules to itself, and gets them as one extent.
bool DeviceBacking::attach(uintptr_t begin, size_t bytes) {
  const uintptr_t first = begin / kGranule * kGranule;
  const uintptr_t end = (begin + bytes + kGranule - 1) / kGranule * kGranule;
  const size_t unit = bytes > kGranule ? end - first : kGranule;
  const auto cover = [&] {
    for (uintptr_t at = first; at < end; at += unit) {
      if ((unit > kGranule || !extents_.contains(at)) && !add_extent(at, unit)) return false;
    }
    return true;
  };
  if (!cover()) {
    remove_idle_extents();
    if (!cover()) return false;
  }
  for_each_extent(begin, bytes, [&](Extent& extent) {
    if (extent.users++ == 0) idle_bytes_ -= extent.bytes;
  });
  return true;
}

void DeviceBacking::detach(uintptr_t begin, size_t bytes) {
  for_each_extent(begin, bytes, [&](Extent& extent) {
    if (--extent.users == 0) idle_bytes_ += extent.bytes;
  });
  if (bytes > kGranule) remove_extent(begin);
  if (idle_bytes_ > kMostIdleBytes) remove_idle_extents();
}

}  // namespace uncanny::cuda

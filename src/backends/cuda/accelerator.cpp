// The GPU, as the runtime sees it. All of the modelled devices share the first that CUDA shows.
#include <cstring>

#include "backends/cuda/changes.h"
#include "backends/cuda/handles.h"
#include "backends/cuda/pages.h"
#include "backends/cuda/queue.h"

namespace uncanny::cuda {
namespace {

class Pinning final : public runtime::Backing {
 public:
  bool attach(uintptr_t begin, size_t bytes) override {
    const cudaError_t status = cudaHostRegister(reinterpret_cast<void*>(begin), bytes, cudaHostRegisterMapped);
    cudaGetLastError();
    return status == cudaSuccess;
  }

  void detach(uintptr_t begin, size_t /*bytes*/) override {
    Queue::drain_all();
    cudaHostUnregister(reinterpret_cast<void*>(begin));
  }
};

class Accelerator final : public runtime::Accelerator {
 public:
  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<Queue>(); }

  Range device_addresses() const override { return addresses_; }
  runtime::Backing& device_backing() override { return device_; }
  runtime::Backing& pinning() override { return pinning_; }

  size_t free_bytes() const override {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "tell how much memory is free");
    return free;
  }

  Pages create_pages(size_t bytes) override { return cuda::create_pages(bytes); }
  void destroy_pages(Pages pages) override { cuda::destroy_pages(pages); }
  void map(uintptr_t begin, size_t bytes, Pages pages) override { device_.map(begin, bytes, pages); }
  void unmap(uintptr_t begin, size_t bytes) override { DeviceBacking::unmap(begin, bytes); }

  void fetch(std::byte* to, uintptr_t address, size_t bytes) override {
    check(
        cudaMemcpyAsync(staging(bytes), reinterpret_cast<const void*>(address), bytes, cudaMemcpyDeviceToHost, stream_),
        "fetch a page");
    check(cudaStreamSynchronize(stream_), "fetch a page");
    std::memcpy(to, staging(bytes), bytes);
  }

  void store_changes(uintptr_t address, const std::byte* now, const std::byte* before, size_t bytes) override {
    std::byte* both = staging(2 * bytes);
    std::memcpy(both, now, bytes);
    std::memcpy(both + bytes, before, bytes);
    cuda::store_changes(stream_, reinterpret_cast<std::byte*>(address), both, both + bytes, bytes);
    check(cudaStreamSynchronize(stream_), "store a page");
  }

 private:
  // Pinned. CUDA would take the host's copy of a page for the page itself, since the two have one address.
  std::byte* staging(size_t bytes) {
    if (bytes > staging_bytes_) {
      Own<void*, cudaFreeHost> larger;
      check(cudaMallocHost(larger.receive(), bytes), "allocate pinned memory");
      staging_ = std::move(larger);
      staging_bytes_ = bytes;
    }
    return staging_.as<std::byte>();
  }

  const OwnStream stream_ = make_stream();
  const Range addresses_ = reserve_addresses();
  DeviceBacking device_;
  Pinning pinning_;
  Own<void*, cudaFreeHost> staging_;
  size_t staging_bytes_ = 0;
};

// Scratch memory beyond a queue's own comes from CUDA's pool, which by default gives all back at each synchronisation.
void keep_scratch_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t kept_bytes = gpu().totalGlobalMem / 64;
  check(cudaDeviceGetDefaultMemPool(&pool, 0), "find its pool of memory");
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes), "set up its pool of memory");
}

}  // namespace

const cudaDeviceProp& gpu() {
  static const cudaDeviceProp properties = [] {
    cudaDeviceProp read{};
    const cudaError_t status = cudaGetDeviceProperties(&read, 0);
    require(status == cudaSuccess, Status::rt_invalid_device, "UNCANNY_BACKEND is cuda, but CUDA finds no GPU: {}",
            cudaGetErrorString(status));
    return read;
  }();
  return properties;
}

}  // namespace uncanny::cuda

// Never destroyed: static destructors free memory too.
uncanny::runtime::Accelerator* uncanny_backend_accelerator() {
  uncanny::cuda::keep_scratch_memory();
  return new uncanny::cuda::Accelerator;
}

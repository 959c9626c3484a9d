#include "backends/cuda/cores.h"

#include <cstddef>
#include <vector>

#include "aicore/gpu.h"
#include "backends/cuda/kernel.h"
#include "backends/cuda/queue.h"
#include "runtime/memory.h"

namespace uncanny::cuda {

using gpucore::Board;

void Cores::prepare(gpucore::Launch& launch, cudaStream_t stream) {
  if (report_ == nullptr) {
    if (board_ == nullptr) check(cudaMalloc(board_.receive(), sizeof(Board)), "allocate a kernel's records");
    check(cudaMemsetAsync(board_, 0, sizeof(Board), stream), "clear a kernel's records");
    check(cudaMallocHost(pinned_.receive(), sizeof(gpucore::Report)), "allocate a kernel's records");
    report_ = new (pinned_) gpucore::Report{};
  }
  refresh(stream);
  launch.board = board();
  launch.report = report_;
  launch.serial = launches_++ % UINT32_MAX + 1;
}

// A copy from ordinary host memory has read its source by the time that it returns.
void Cores::refresh(cudaStream_t stream) {
  const uint64_t version = runtime::device_allocations_version();
  if (report_ == nullptr || version == version_) return;
  std::vector<gpucore::Window> windows;
  for (const runtime::Allocation& live : runtime::device_allocations()) windows.push_back({live.begin, live.bytes});
  if (windows.size() > window_room_) {
    const size_t room = 2 * windows.size() + 1024;
    DeviceMemory larger;
    check(cudaMalloc(larger.receive(), room * sizeof(gpucore::Window)), "allocate a list of allocations");
    check(cudaStreamSynchronize(stream), "finish a stream's work");
    windows_ = std::move(larger);
    window_room_ = room;
  }
  const auto upload = [&](void* to, const void* from, size_t bytes) {
    if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "list allocations");
  };
  const Board list{windows_.as<gpucore::Window>(), static_cast<uint32_t>(windows.size()), 0, 0};
  upload(windows_, windows.data(), windows.size() * sizeof(gpucore::Window));
  upload(board_, &list, offsetof(Board, report_is_taken));
  version_ = version;
}

void Cores::throw_fault(cudaStream_t stream) {
  gpucore::Report* shared = report_;
  if (shared == nullptr) return;
  const std::scoped_lock lock(taking_fault_);
  if (std::atomic_ref(shared->is_raised).exchange(0) == 0) return;
  const gpucore::Report report = *shared;
  check(cudaMemsetAsync(&board()->report_is_taken, 0, sizeof(Board) - offsetof(Board, report_is_taken), stream),
        "clear a kernel's records");
  aicore::throw_gpu_fault(report);
}

}  // namespace uncanny::cuda

using namespace uncanny;
using namespace uncanny::cuda;

// The driver compiles the PTX, and keeps the result on disk for later processes.
const void* uncanny_backend_load_kernel(const char* ptx) {
  require(gpu().major >= 9 && gpu().sharedMemPerBlockOptin > gpucore::kUbBytes, Status::rt_unsupported,
          "{} has no room for UB in its shared memory", gpu().name);
  Own<cudaLibrary_t, cudaLibraryUnload> library;
  check(cudaLibraryLoadData(library.receive(), ptx, nullptr, nullptr, 0, nullptr, nullptr, 0), "load its PTX");
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, gpucore::kKernelName), "compile its PTX");
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, gpucore::kUbBytes),
        "give it shared memory for UB");
  library.release();
  return kernel;
}

void uncanny_backend_launch_kernel(const void* code, gpucore::Launch* launch, void* arguments) {
  Step step;
  static_cast<Queue*>(runtime::current_queue())->prepare(*launch);
  std::array<void*, 2> parameters = {launch, arguments};
  step.launch_packed(code, launch->blocks, gpucore::kThreads, gpucore::kUbBytes, parameters.data());
}

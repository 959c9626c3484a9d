#include "backends/cuda/kernel.h"

#include <unordered_map>

#include "backends/cuda/queue.h"

namespace uncanny::cuda {
namespace {

constexpr size_t kScratchAlignment = 256;

// What a kernel may have without asking, less room for its own static arrays.
constexpr size_t kPlainSharedBytes = 16 << 10;

void allow_shared_memory(const void* kernel, size_t bytes) {
  static std::mutex mutex;
  static auto* allowed = new std::unordered_map<const void*, size_t>;
  const std::scoped_lock lock(mutex);
  size_t& limit = (*allowed)[kernel];
  if (bytes <= limit) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)),
        "give a kernel its shared memory");
  limit = bytes;
}

}  // namespace

Step::Step()
    : queue_(static_cast<Queue&>(*runtime::current_queue())),
      stream_(queue_.issuing()),
      scratch_mark_(queue_.scratch_used_) {}

Step::~Step() {
  queue_.scratch_used_ = scratch_mark_;
  for (void* borrowed : borrowed_) queue_.give_back(borrowed);
}

void Step::launch_packed(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes, void** arguments) {
  if (shared_bytes > kPlainSharedBytes) allow_shared_memory(kernel, shared_bytes);
  check(cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream_), "launch a kernel");
}

void* Step::scratch(size_t bytes) {
  bytes = (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
  if (bytes <= Queue::kScratchBytes - queue_.scratch_used_) {
    std::byte* block = queue_.scratch();
    return block + std::exchange(queue_.scratch_used_, queue_.scratch_used_ + bytes);
  }
  borrowed_.reserve(borrowed_.size() + 1);
  return borrowed_.emplace_back(queue_.borrow(bytes));
}

Tensor Step::temporary(const Dims& shape, Dtype dtype) {
  auto* data = static_cast<uint8_t*>(scratch((shape.product() * bits_of(dtype) + 7) / 8));
  return {.shape = shape, .strides = dense_strides(shape), .data = data, .buffer = 0, .dtype = dtype};
}

FaultSink Step::fault_sink(const char* text, Status status) const { return queue_.fault_sink(text, status); }

void Step::read_back(void* host, const void* device, size_t bytes) {
  if (is_recorded()) throw Queue::Unrecordable();
  queue_.copy(host, device, {.row_bytes = bytes});
  queue_.drain();
}

bool Step::is_recorded() const { return queue_.recording_ != nullptr; }

}  // namespace uncanny::cuda

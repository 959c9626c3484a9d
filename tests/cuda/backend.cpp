// A back end in the host's memory, with the kernels of src/backends/cuda/portable. It takes all others from the CPU's.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <mutex>

#include "backends/cuda/image/convolution.h"
#include "runtime/accelerator.h"

namespace uncanny::cuda {

class Queue {
 public:
  std::recursive_mutex mutex;
  int depth = 0;  // of primitives within primitives
  uint32_t fault_is_taken = 0;
  FaultRecord fault = {};
  std::vector<std::span<std::byte>> mappings;
};

namespace {

Queue& the_queue() {
  static auto* queue = new Queue;
  return *queue;
}

struct Entry {
  std::string name;
  prim::Kernel kernel;
  bool awaits_a_run;
};

std::vector<Entry>& entries() {
  static auto* all = new std::vector<Entry>;
  return *all;
}

// As on a GPU, a kernel's fault stops none of the later ones of its primitive.
void run(size_t number, const void* primitive, Operands inputs, Operands outputs) {
  Queue& queue = the_queue();
  const std::scoped_lock lock(queue.mutex);
  Entry& entry = entries()[number];
  require(std::ranges::any_of(outputs, [](const Tensor& out) { return out && !out.is_empty(); }), Status::internal,
          "{} is run with nothing to write", entry.name);
  entry.awaits_a_run = false;
  std::exception_ptr error;
  ++queue.depth;
  try {
    entry.kernel(primitive, inputs, outputs);
  } catch (...) {
    error = std::current_exception();
  }
  if (--queue.depth == 0 && std::exchange(queue.fault_is_taken, 0) != 0) {
    const auto [activity, text, status, numbers] = queue.fault.fault;
    throw Error(status, fmt::format(fmt::runtime(text), numbers[0], numbers[1], numbers[2], numbers[3]));
  }
  if (error) std::rethrow_exception(error);
}

constexpr size_t kMostEntries = 128;

template <size_t... number>
prim::Kernel runner_of(size_t wanted, std::index_sequence<number...> /*all*/) {
  constexpr std::array<prim::Kernel, kMostEntries> kRunners = {
      [](const void* primitive, Operands inputs, Operands outputs) { run(number, primitive, inputs, outputs); }...};
  return kRunners.at(wanted);
}

prim::Kernel kernel_of_cpu(const char* name) {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&kernel_of_cpu), &self);
  const auto path = std::filesystem::path(self.dli_fname).replace_filename("libuncanny_cpu.so");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Status::internal, "{}", dlerror());
  return reinterpret_cast<decltype(&uncanny_backend_kernel)>(dlsym(library, "uncanny_backend_kernel"))(name);
}

prim::Kernel find_kernel(const char* name) {
  if (std::string_view(name) == "row_sums") return nullptr;  // which CUDA's does not offer
  const std::scoped_lock lock(the_queue().mutex);
  entries().reserve(kMostEntries);
  const size_t number = std::ranges::find(entries(), name, &Entry::name) - entries().begin();
  if (number == entries().size()) {
    const prim::Kernel kernel = kernel_of_cpu(name);
    if (kernel == nullptr) return nullptr;
    entries().push_back({name, kernel, false});
  }
  return runner_of(number, std::make_index_sequence<kMostEntries>());
}

}  // namespace

// With few multiprocessors, the suite's sizes reach both the paths for a full GPU and those for an idle one.
const cudaDeviceProp& gpu() {
  static const cudaDeviceProp properties = [] {
    const char* given = std::getenv("UNCANNY_TEST_MULTIPROCESSORS");
    cudaDeviceProp made = {};
    made.multiProcessorCount = given != nullptr ? std::stoi(given) : 2;
    return made;
  }();
  return properties;
}

Step::Step() : queue_(the_queue()), stream_(nullptr), scratch_mark_(queue_.mappings.size()) {}

Step::~Step() {
  for (; queue_.mappings.size() > scratch_mark_; queue_.mappings.pop_back()) {
    munmap(queue_.mappings.back().data(), queue_.mappings.back().size());
  }
}

// It holds NaN, and the page after it cannot be touched.
void* Step::scratch(size_t bytes) {
  const int64_t page = getpagesize(), used = divide_up(bytes, 16) * 16, open = divide_up(used, page) * page;
  void* mapped = mmap(nullptr, open + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapped != MAP_FAILED && mprotect(mapped, open, PROT_READ | PROT_WRITE) == 0, Status::rt_out_of_memory,
          "there is no room for {} bytes of scratch memory", bytes);
  std::byte* first = queue_.mappings.emplace_back(static_cast<std::byte*>(mapped), open + page).data();
  return std::memset(first + open - used, 0xff, used);
}

Tensor Step::temporary(const Dims& shape, Dtype dtype) {
  auto* data = static_cast<uint8_t*>(scratch(shape.product() * bytes_of(dtype)));
  return {.shape = shape, .strides = dense_strides(shape), .data = data, .buffer = 0, .dtype = dtype};
}

FaultSink Step::fault_sink(const char* text, Status status) const {
  return {&queue_.fault_is_taken, &queue_.fault, "", text, status};
}

void Step::read_back(void* host, const void* device, size_t bytes) { std::memcpy(host, device, bytes); }

bool image::find_weight_gradient_with_cudnn(Step& /*step*/, const prim::WeightGradient& /*gradient*/,
                                            const Tensor& /*x*/, const Tensor& /*dy*/, const Tensor& /*out*/) {
  return false;
}

}  // namespace uncanny::cuda

bool uncanny::prim::add_kernel(const char* name, Kernel kernel) {
  cuda::entries().push_back({name, kernel, true});
  return true;
}

uncanny::prim::Kernel uncanny_backend_kernel(const char* name) { return uncanny::cuda::find_kernel(name); }

uncanny::runtime::Accelerator* uncanny_backend_accelerator() { return nullptr; }

// One of its own that has not run yet, or null.
extern "C" [[gnu::visibility("default")]] const char* uncanny_idle_primitive() {
  const auto& entries = uncanny::cuda::entries();
  const auto found = std::ranges::find(entries, true, &uncanny::cuda::Entry::awaits_a_run);
  return found != entries.end() ? found->name.c_str() : nullptr;
}

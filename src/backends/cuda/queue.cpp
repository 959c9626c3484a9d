#include "backends/cuda/queue.h"

#include <set>

#include "backends/cuda/handles.h"
#include "backends/cuda/marker.h"

namespace uncanny::cuda {
namespace {

struct LiveStreams {
  std::mutex mutex;
  std::set<cudaStream_t> streams;
};

// Never destroyed: static destructors free memory too.
LiveStreams& live() {
  static auto* instance = new LiveStreams;
  return *instance;
}

class Recording final : public runtime::Recording {
 public:
  Recording(cudaGraph_t graph, cudaStream_t stream, Cores& cores) : stream_(stream), cores_(cores) {
    check(cudaGraphInstantiate(graph_.receive(), graph), "instantiate a graph");
  }
  void replay() override {
    cores_.refresh(stream_);
    check(cudaGraphLaunch(graph_, stream_), "launch a graph");
  }

 private:
  OwnGraphExec graph_;
  cudaStream_t stream_;
  Cores& cores_;
};

size_t extent(const runtime::CopyShape& shape, size_t pitch) { return (shape.rows - 1) * pitch + shape.row_bytes; }

}  // namespace

Queue::Queue() : stream_(make_stream().release()) {
  const std::scoped_lock lock(live().mutex);
  live().streams.insert(stream_);
}

Queue::~Queue() {
  cudaStreamSynchronize(stream_);
  {
    const std::scoped_lock lock(live().mutex);
    live().streams.erase(stream_);
  }
  if (scratch_ != nullptr) cudaFree(scratch_);
  if (fault_is_taken_ != nullptr) cudaFree(fault_is_taken_);
  if (fault_ != nullptr) cudaFreeHost(fault_);
  cudaStreamDestroy(stream_);
}

// A stream's failure is for its own synchronisation to report.
void Queue::drain_all() {
  const std::scoped_lock lock(live().mutex);
  for (cudaStream_t stream : live().streams) cudaStreamSynchronize(stream);
}

void Queue::copy(void* destination, const void* source, const runtime::CopyShape& shape) {
  const auto to = reinterpret_cast<uintptr_t>(destination);
  const auto from = reinterpret_cast<uintptr_t>(source);
  if (to >= from + extent(shape, shape.source_pitch) || from >= to + extent(shape, shape.destination_pitch)) {
    return copy_apart(destination, source, shape);
  }
  const runtime::Borrowed saved(*this, shape.rows * shape.row_bytes);
  copy_apart(saved.get(), source, {shape.row_bytes, shape.rows, shape.row_bytes, shape.source_pitch});
  copy_apart(destination, saved.get(), {shape.row_bytes, shape.rows, shape.destination_pitch, shape.row_bytes});
}

void Queue::copy_apart(void* destination, const void* source, const runtime::CopyShape& shape) {
  if (shape.rows > 1 && std::max(shape.destination_pitch, shape.source_pitch) <= gpu().memPitch) {
    return check(cudaMemcpy2DAsync(destination, shape.destination_pitch, source, shape.source_pitch, shape.row_bytes,
                                   shape.rows, cudaMemcpyDefault, issuing()),
                 "copy rows");
  }
  for (size_t row = 0; row < shape.rows; ++row) {
    check(cudaMemcpyAsync(static_cast<std::byte*>(destination) + row * shape.destination_pitch,
                          static_cast<const std::byte*>(source) + row * shape.source_pitch, shape.row_bytes,
                          cudaMemcpyDefault, issuing()),
          "copy");
  }
}

void Queue::fill(void* destination, std::byte value, size_t bytes) {
  check(cudaMemsetAsync(destination, static_cast<int>(value), bytes, issuing()), "fill memory");
}

void* Queue::borrow(size_t bytes) {
  void* borrowed = nullptr;
  check(cudaMallocAsync(&borrowed, bytes, issuing()), "allocate scratch memory");
  return borrowed;
}

void Queue::give_back(void* borrowed) noexcept { cudaFreeAsync(borrowed, issuing()); }

std::byte* Queue::scratch() {
  if (scratch_ == nullptr)
    check(cudaMalloc(reinterpret_cast<void**>(&scratch_), kScratchBytes), "allocate scratch memory");
  return scratch_;
}

std::unique_ptr<runtime::Marker> Queue::mark(bool timed) { return std::make_unique<Marker>(stream_, timed); }

void Queue::await(const runtime::Marker& marker) {
  check(cudaStreamWaitEvent(stream_, static_cast<const Marker&>(marker).event()), "wait for an event");
}

std::unique_ptr<runtime::Recording> Queue::record(const std::function<void()>& issue) {
  const OwnStream apart = make_stream();
  check(cudaStreamBeginCapture(apart, cudaStreamCaptureModeRelaxed), "begin a capture");
  recording_ = apart;
  bool is_whole = true;
  // Any other failure comes again when the work is done step by step, and is reported then.
  try {
    issue();
  } catch (...) {
    is_whole = false;
  }
  recording_ = nullptr;
  OwnGraph graph;
  if (cudaStreamEndCapture(apart, graph.receive()) == cudaSuccess && is_whole) {
    return std::make_unique<Recording>(graph, stream_, cores_);
  }
  cudaGetLastError();
  return nullptr;
}

// A stream that has failed has nothing left to do.
bool Queue::is_idle() { return cudaStreamQuery(stream_) != cudaErrorNotReady; }

void Queue::drain() { check(cudaStreamSynchronize(stream_), "finish a stream's work"); }

FaultSink Queue::fault_sink(const char* text, Status status) {
  if (fault_.load(std::memory_order_relaxed) == nullptr) {
    void* record = nullptr;
    if (fault_is_taken_ == nullptr) {
      check(cudaMalloc(reinterpret_cast<void**>(&fault_is_taken_), sizeof *fault_is_taken_), "allocate a fault record");
    }
    check(cudaMemsetAsync(fault_is_taken_, 0, sizeof *fault_is_taken_, stream_), "clear a fault record");
    check(cudaMallocHost(&record, sizeof(FaultRecord)), "allocate a fault record");
    fault_ = new (record) FaultRecord{};
  }
  return {fault_is_taken_, fault_, activity, text, status};
}

void Queue::throw_fault() {
  cores_.throw_fault(stream_);
  FaultRecord* record = fault_;
  if (record == nullptr) return;
  const std::scoped_lock lock(taking_fault_);
  if (std::atomic_ref(record->state).exchange(FaultRecord::none) == FaultRecord::none) return;
  const auto [name, text, status, numbers] = record->fault;
  check(cudaMemsetAsync(fault_is_taken_, 0, sizeof *fault_is_taken_, stream_), "clear a fault record");
  fail(status, "{}: {}", name, fmt::format(fmt::runtime(text), numbers[0], numbers[1], numbers[2], numbers[3]));
}

}  // namespace uncanny::cuda

#include "backends/cuda/cudnn/plan.h"

#include <map>
#include <memory>
#include <mutex>

namespace uncanny::cuda::cudnn {
namespace {

constexpr size_t kMostPlans = 512;

bool is_acceptable(const Descriptor& candidate, const Request& request) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  Descriptor::Handle handle = engine.handle();
  candidate.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::span<Descriptor::Handle>(&handle, 1));

  cudnnBackendBehaviorNote_t behaviors[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
  for (const auto note :
       engine.get<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, behaviors)) {
    if (note == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION && request.kernels == Kernels::precompiled) return false;
  }
  const bool is_fp32 = request.operands[0].dtype == Dtype::f32;
  cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
  const auto found =
      engine.get<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes);
  if (request.needs_tensor_cores && std::ranges::count(found, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) == 0) return false;
  return std::ranges::all_of(found, [&](cudnnBackendNumericalNote_t note) {
    // On tensor cores, FLOAT loses 13 bits.
    return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
           note == (is_fp32 ? CUDNN_NUMERICAL_NOTE_WINOGRAD : CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  });
}

// The best come first.
std::vector<Descriptor> candidates_for(Descriptor::Handle graph, cudnnBackendHeurMode_t mode) {
  try {
    Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
        .finish();
    const size_t most = heuristics.count(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR);
    std::vector<Descriptor> candidates;
    std::vector<Descriptor::Handle> handles;
    while (handles.size() < most)
      handles.push_back(candidates.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).handle());
    const auto found =
        heuristics.get<Descriptor::Handle>(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles);
    candidates.erase(candidates.begin() + std::ssize(found), candidates.end());
    return candidates;
  } catch (const Refusal&) {
    return {};
  }
}

class Plan {
 public:
  // Throws Refusal.
  Plan(cudnnHandle_t library, const Request& request) : graph_(request.operands) {
    request.describe(graph_);
    operations_.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, library)
        .set_all(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, graph_.operations())
        .finish();
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (Descriptor& candidate : candidates_for(operations_.handle(), mode)) {
        if (adopt(library, candidate, request)) return;
      }
    }
    throw Refusal();
  }

  void run(cudnnHandle_t library, Step& step, std::span<const Tensor> operands) {
    addresses_.clear();
    for (const int64_t index : graph_.used()) addresses_.push_back(operands[index].data);
    void* workspace = workspace_bytes_ != 0 ? step.scratch(workspace_bytes_) : nullptr;
    Descriptor arguments(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    arguments.set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, graph_.used())
        .set_all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses_)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace);
    check(cudnnBackendFinalize(arguments.handle()), "take its arguments");
    check(cudnnSetStream(library, step.stream()), "take a stream");
    check(cudnnBackendExecute(library, plan_.handle(), arguments.handle()), "run a plan");
  }

 private:
  bool adopt(cudnnHandle_t library, Descriptor& candidate, const Request& request) {
    try {
      if (!is_acceptable(candidate, request)) return false;
      plan_ = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan_.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, library)
          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, candidate.handle())
          .finish();
      plan_.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, std::span<int64_t>(&workspace_bytes_, 1));
      choice_ = std::move(candidate);
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  Graph graph_;
  Descriptor operations_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  Descriptor choice_{CUDNN_BACKEND_ENGINECFG_DESCRIPTOR};
  Descriptor plan_{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
  int64_t workspace_bytes_ = 0;
  std::vector<void*> addresses_;
};

using Key = std::vector<int64_t>;

void write_key(Key& key, const Request& request) {
  key.assign({reinterpret_cast<intptr_t>(request.name), static_cast<int64_t>(request.kernels)});
  key.insert(key.end(), request.options.begin(), request.options.end());
  for (const Tensor& operand : request.operands) {
    key.push_back(operand ? static_cast<int64_t>(operand.dtype) : -1);
    if (!operand) continue;
    key.insert(key.end(), {operand.rank(), operand.rank() == 0 ? 0 : alignment_of(operand)});
    key.insert(key.end(), operand.shape.begin(), operand.shape.end());
    key.insert(key.end(), operand.strides.begin(), operand.strides.end());
  }
}

// Neither a handle nor a plan may serve two threads at once, and plans are too dear for each to have its own.
class Library {
 public:
  Library() { check(cudnnCreate(&handle_), "start"); }

  bool run(Step& step, const Request& request) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entry_for(request);
    // A recording holds the plan's kernels, and may be replayed at any time.
    entry.last_use = step.is_recorded() ? kForever : std::max(entry.last_use, ++uses_);
    if (entry.plan) entry.plan->run(handle_, step, request.operands);
    return entry.plan != nullptr;
  }

 private:
  static constexpr int64_t kForever = INT64_MAX;

  struct Entry {
    std::unique_ptr<Plan> plan;  // null if cuDNN refused
    int64_t last_use = 0;
  };

  Entry& entry_for(const Request& request) {
    write_key(key_, request);
    if (const auto found = entries_.find(key_); found != entries_.end()) return found->second;

    if (entries_.size() >= kMostPlans) {
      const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& each) { return each.second.last_use; });
      if (oldest->second.last_use != kForever) entries_.erase(oldest);
    }
    try {
      auto plan = std::make_unique<Plan>(handle_, request);
      return entries_[key_] = {.plan = std::move(plan)};
    } catch (const Refusal&) {
      return entries_[key_];
    }
  }

  std::mutex mutex_;
  cudnnHandle_t handle_ = nullptr;
  std::map<Key, Entry> entries_;
  Key key_;
  int64_t uses_ = 0;
};

}  // namespace

bool run(Step& step, const Request& request) {
  static auto* library = new Library;  // never destroyed, since CUDA may have ended by then
  return library->run(step, request);
}

}  // namespace uncanny::cuda::cudnn

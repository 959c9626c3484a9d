// An executor in the first phase of a hand-written operator: the tensors that it has made, and the plan's buffers for
// those and for the caller's.
#pragma once

#include <deque>

#include "aclnn/opdev/op_executor.h"
#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"

namespace uncanny::opdev {

using api::TensorObject;

class Draft;

// Memory that a tensor and its views share.
struct Storage {
  enum class Place : uint8_t { workspace, device, host };

  const Draft* owner;
  const TensorObject* first;  // the tensor that it was made for, which is the caller's unless `is_allocated`
  bool is_allocated;
  Place place;
  void* address = nullptr;
  std::vector<std::byte> host = {};

  int32_t read = Tensor::kAbsent, written = Tensor::kAbsent;  // buffers; steps read the second once there is one
  int64_t used_bytes = 0, reserved_bytes = 0;
  bool shape_is_computed = false;
  Storage* moved_to = nullptr;  // the output that has taken its place
};

class Draft {
 public:
  explicit Draft(api::Executor& executor) : plan(executor.plan), executor_(executor) {}

  // Both are at the start of new memory, and contiguous.
  TensorObject& allocate(Storage::Place place, const Dims& storage_shape, const Dims& shape, op::DataType dtype,
                         op::Format storage_format, op::Format origin_format);
  TensorObject& allocate_like(const aclTensor& model, const Dims& shape);

  // Another description of the same memory, for the caller to change.
  TensorObject& view_of(const aclTensor* tensor);

  template <typename T, typename... Args>
  T* keep(Args&&... args) {
    auto object = std::make_shared<T>(std::forward<Args>(args)...);
    kept_.push_back(object);
    return object.get();
  }

  // Each checks the tensor, and gives it in its storage's shape if its format is private. `name` must last, and is
  // used unless L2_DFX_PHASE_1 has another. The first has no buffer.
  Tensor described(const char* name, const aclTensor* tensor, bool is_written = false);
  Tensor read(const char* name, const aclTensor* tensor);
  Tensor write(const char* name, const aclTensor* tensor);

  // The elements of a tensor on the host, and nothing for any other.
  std::optional<std::span<std::byte>> on_host(const char* name, const aclTensor* tensor);

  // Between like tensors. If nothing stands in the way, `to` takes the place of a temporary and no step is added.
  void copy(const aclTensor* from, const aclTensor* to);

  // For an output that has just been written.
  void mark_shape_computed(const aclTensor* tensor) { storage_of(tensor).shape_is_computed = true; }

  void forbid_repeating(const char* reason) { executor_.why_not_repeatable = executor_.why_not_repeatable ?: reason; }

  // Makes the executor ready to launch. More may be added afterwards, and this called again.
  void settle();
  void require_settled() const;

  // Operators often ignore a failure, so the first one is kept, and is the answer to everything after it.
  template <typename Body>
  void attempt(const char* function, const Body& body) {
    require_sound();
    try {
      body(*this);
    } catch (...) {
      const Error error = current_error();
      failure_.emplace(error.status(), fmt::format("{}: {}", function, error.what()));
      throw;
    }
  }

  Plan& plan;

 private:
  // A copy that is left out unless a later step could tell.
  struct Pending {
    Storage *from, *to;
    Tensor source, target;  // the target has no buffer yet
  };

  void require_sound() const;
  TensorObject& add_tensor(Storage& storage);
  Storage& storage_of(const aclTensor* tensor);
  Tensor bind(Storage& storage, Tensor view, bool is_written);
  void copy_pending(const Storage& used, bool is_written);
  bool can_move(const Storage& from, const Tensor& source, const Storage& to, const Tensor& target) const;
  void place(Storage& storage);
  void list_arguments();

  api::Executor& executor_;
  std::deque<Storage> storages_;
  std::deque<TensorObject> tensors_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<Pending> pending_;
  std::optional<Error> failure_;
  bool is_settled_ = false;
};

// Throws for an executor that CREATE_EXECUTOR did not make.
Draft& draft_of(aclOpExecutor* executor);

// The body of a function that adds to an executor. The second gives what the body does, or else null.
template <typename Body>
aclnnStatus drafting(aclOpExecutor* executor, const char* function, const Body& body) {
  return api::guarded([&] { draft_of(executor).attempt(function, body); }, function);
}
template <typename Body>
auto drafted(aclOpExecutor* executor, const Body& body, const char* function = __builtin_FUNCTION()) {
  decltype(body(std::declval<Draft&>())) result = nullptr;
  drafting(executor, function, [&](Draft& draft) { result = body(draft); });
  return result;
}

inline Dims dims_of(const op::Shape& shape) { return std::span(&shape[0], shape.GetDimNum()); }
op::Shape shape_of(const Dims& dims);

api::TensorDetails& details_of(const aclTensor& tensor);

// Throws what `convert` reports.
void convert_numbers(const void* from, op::DataType from_type, void* to, op::DataType to_type, size_t count);

}  // namespace uncanny::opdev

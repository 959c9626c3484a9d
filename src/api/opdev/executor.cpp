// The methods of aclOpExecutor, and its life.
#include "api/opdev/call.h"
#include "api/opdev/draft.h"

using namespace uncanny;
using namespace uncanny::opdev;
using Place = Storage::Place;

namespace {

template <typename Array, typename T>
Array* keep_array(aclOpExecutor* executor, const T* values, uint64_t size,
                  const char* function = __builtin_FUNCTION()) {
  const auto make = [&](Draft& draft) { return draft.keep<Array>(api::span_of(values, size, "values").data(), size); };
  return drafted(executor, make, function);
}

aclTensor* converted(Draft& draft, const void* values, op::DataType from, uint64_t size, op::DataType to) {
  const Dims shape = {static_cast<int64_t>(size)};
  TensorObject& tensor = draft.allocate(Place::host, shape, shape, to, ge::FORMAT_ND, ge::FORMAT_ND);
  convert_numbers(values, from, tensor.address, to, size);
  return &tensor;
}

}  // namespace

aclTensor* aclOpExecutor::AllocTensor(const op::Shape& storageShape, const op::Shape& originShape, op::DataType dtype,
                                      op::Format storageFormat, op::Format originFormat) {
  return drafted(this, [&](Draft& draft) {
    return &draft.allocate(Place::workspace, dims_of(storageShape), dims_of(originShape), dtype, storageFormat,
                           originFormat);
  });
}

aclTensor* aclOpExecutor::AllocHostTensor(const op::Shape& storageShape, const op::Shape& originShape,
                                          op::DataType dtype, op::Format storageFormat, op::Format originFormat) {
  return drafted(this, [&](Draft& draft) {
    return &draft.allocate(Place::host, dims_of(storageShape), dims_of(originShape), dtype, storageFormat,
                           originFormat);
  });
}

aclTensor* aclOpExecutor::host_tensor(const void* values, op::DataType from, uint64_t size, op::DataType to) {
  return drafted(this, [&](Draft& draft) { return converted(draft, values, from, size, to); }, "ConvertToTensor");
}

aclTensor* aclOpExecutor::ConvertToTensor(const aclScalar* scalar, op::DataType dtype) {
  return drafted(this, [&](Draft& draft) {
    const op::DataType own = api::given("scalar", scalar).GetDataType();
    return converted(draft, scalar->GetData(), own, 1, dtype);
  });
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset) {
  return drafted(this, [&](Draft& draft) {
    TensorObject& view = draft.view_of(tensor);
    view.set_dense(dims_of(shape));
    view.view.offset = offset;
    details_of(view).origin_shape.reset();
    return &view;
  });
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const op::Shape& shape, const op::Shape& storageShape,
                                     const op::Strides& strides, int64_t offset) {
  aclTensor* view = CreateView(tensor, shape, offset);
  if (view == nullptr) return nullptr;
  view->SetStorageShape(storageShape);
  view->SetViewStrides(strides);
  return view;
}

aclIntArray* aclOpExecutor::AllocIntArray(const int64_t* values, uint64_t size) {
  return keep_array<aclIntArray>(this, values, size);
}
aclFloatArray* aclOpExecutor::AllocFloatArray(const float* values, uint64_t size) {
  return keep_array<aclFloatArray>(this, values, size);
}
aclBoolArray* aclOpExecutor::AllocBoolArray(const bool* values, uint64_t size) {
  return keep_array<aclBoolArray>(this, values, size);
}
aclTensorList* aclOpExecutor::AllocTensorList(const aclTensor* const* tensors, uint64_t size) {
  return keep_array<aclTensorList>(this, tensors, size);
}
aclScalarList* aclOpExecutor::AllocScalarList(const aclScalar* const* scalars, uint64_t size) {
  return keep_array<aclScalarList>(this, scalars, size);
}

aclScalar* aclOpExecutor::AllocScalar(const void* value, op::DataType dtype) {
  return drafted(this, [&](Draft& draft) { return draft.keep<api::ScalarObject>(value, static_cast<Dtype>(dtype)); });
}

uint64_t aclOpExecutor::GetWorkspaceSize() {
  uint64_t bytes = 0;
  drafting(this, __func__, [&](Draft& draft) {
    draft.settle();
    bytes = draft.plan.workspace_bytes();
  });
  return bytes;
}

void aclOpExecutor::AbandonCache(bool disableRepeat) {
  if (!disableRepeat) return;
  drafting(this, __func__, [](Draft& draft) { draft.forbid_repeating("it calls AbandonCache(true)"); });
}

UniqueExecutor::UniqueExecutor(const char* function) {
  const auto create = [&] {
    const std::string_view name = current_call() != nullptr ? current_call()->name : function;
    api::OwnExecutor executor = api::new_executor(lasting(name.substr(0, name.rfind("GetWorkspaceSize"))));
    executor->draft = std::make_shared<Draft>(*executor);
    executor_ = api::hand_out(std::move(executor));
  };
  api::guarded(create, "CREATE_EXECUTOR");
}

UniqueExecutor::~UniqueExecutor() {
  if (executor_ != nullptr) aclDestroyAclOpExecutor(executor_);
}

void UniqueExecutor::ReleaseTo(aclOpExecutor** executor) {
  if (api::guarded([&] { api::given("executor", executor) = executor_; }) != 0) return;
  drafting(std::exchange(executor_, nullptr), __func__, [](Draft& draft) { draft.settle(); });
}

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  const char* name = nullptr;
  const aclnnStatus status = api::guarded([&] {
    const api::Executor& found = api::find_executor(executor);
    if (found.draft != nullptr) found.draft->require_settled();
    name = found.name;
  });
  return status != 0 ? status : api::launch(name, workspace, workspaceSize, executor, stream);
}

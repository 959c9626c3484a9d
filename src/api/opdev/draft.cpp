#include "api/opdev/draft.h"

#include "api/opdev/call.h"
#include "ops/upload.h"

namespace uncanny::opdev {
namespace {

using api::object_of;
using Place = Storage::Place;
using Role = Plan::Buffer::Role;

int64_t end_of(const Tensor& view) { return view.is_empty() ? 0 : view.end_byte(); }

int64_t capacity_of(const Storage& storage) {
  const TensorObject& first = *storage.first;
  const Tensor whole{
      .shape = first.storage_shape, .strides = dense_strides(first.storage_shape), .dtype = first.view.dtype};
  api::check_extent(whole);
  return std::max(end_of(whole), end_of(first.view));
}

bool is_used(const Storage& storage) { return std::max(storage.read, storage.written) != Tensor::kAbsent; }

bool overlap(const Storage& a, const Storage& b) {
  const auto begin = [](const Storage& storage) { return reinterpret_cast<uintptr_t>(storage.address); };
  return a.place == Place::device && b.place == Place::device && begin(a) < begin(b) + b.used_bytes &&
         begin(b) < begin(a) + a.used_bytes;
}

}  // namespace

Draft& draft_of(aclOpExecutor* executor) {
  const api::Executor& found = api::find_executor(executor);
  ops::require(found.draft != nullptr, "the executor is that of {}, and not from CREATE_EXECUTOR", found.name);
  return *found.draft;
}

void Draft::require_sound() const {
  if (failure_) fail(failure_->status(), "an earlier call of {} failed: {}", executor_.name, failure_->what());
}

void Draft::require_settled() const {
  require_sound();
  ops::require(is_settled_, "the first phase of {} did not end with GetWorkspaceSize and ReleaseTo", executor_.name);
}

TensorObject& Draft::add_tensor(Storage& storage) {
  TensorObject& tensor = tensors_.emplace_back();
  details_of(tensor).storage = &storage;
  return tensor;
}

TensorObject& Draft::allocate(Place place, const Dims& storage_shape, const Dims& shape, op::DataType dtype,
                              op::Format storage_format, op::Format origin_format) {
  Storage& storage =
      storages_.emplace_back(Storage{.owner = this, .first = nullptr, .is_allocated = true, .place = place});
  TensorObject& tensor = add_tensor(storage);
  storage.first = &tensor;
  tensor.set_dense(shape);
  tensor.storage_shape = storage_shape;
  tensor.SetDataType(dtype);
  tensor.SetStorageFormat(storage_format);
  tensor.SetViewFormat(origin_format);
  tensor.SetOriginalFormat(origin_format);
  if (place == Place::host) {
    api::check_extent(tensor.view);
    storage.host.resize(capacity_of(storage));
    storage.address = tensor.address = storage.host.data();
  }
  return tensor;
}

TensorObject& Draft::allocate_like(const aclTensor& model, const Dims& shape) {
  return allocate(Place::workspace, shape, shape, model.GetDataType(), model.GetStorageFormat(),
                  model.GetOriginalFormat());
}

TensorObject& Draft::view_of(const aclTensor* tensor) {
  const TensorObject& model = object_of("the tensor", tensor);
  Storage& storage = storage_of(tensor);
  TensorObject& view = add_tensor(storage);
  view.view = model.view;
  view.storage_shape = model.storage_shape;
  view.address = model.address;
  view.dtype = model.dtype;
  view.format = model.format;
  details_of(view) = details_of(model);
  details_of(view).storage = &storage;
  return view;
}

// A handle may be destroyed during the first phase, and another made in its place.
Storage& Draft::storage_of(const aclTensor* tensor) {
  const TensorObject& object = object_of("the tensor", tensor);
  if (Storage* storage = object.storage()) {
    ops::require(storage->owner == this, "a tensor belongs to another executor");
    return storage->moved_to != nullptr ? *storage->moved_to : *storage;
  }
  const auto found = std::ranges::find_if(
      storages_, [&](const Storage& each) { return each.first == &object && each.address == object.address; });
  if (found != storages_.end()) return *found;
  return storages_.emplace_back(Storage{
      .owner = this, .first = &object, .is_allocated = false, .place = Place::device, .address = object.address});
}

Tensor Draft::described(const char* name, const aclTensor* tensor, bool is_written) {
  const Tensor& view = object_of(name, tensor).view;
  if (const char* own = name_of(storage_of(tensor).first)) name = own;
  ops::require(view.strides.size() == view.rank(), "{} has the shape {}, but the strides {}", name, view.shape,
               view.strides);
  api::check_extent(view);
  const Tensor stored = api::Binder::unbound(name, tensor, is_written ? Role::output : Role::input);
  api::check_extent(stored);
  const Storage& storage = storage_of(tensor);
  if (storage.place == Place::device) return stored;
  const int64_t capacity = storage.place == Place::host ? std::ssize(storage.host) : capacity_of(storage);
  ops::require(end_of(stored) <= capacity, "{} is a view that spans {} bytes, of a tensor that has {}", name,
               end_of(stored), capacity);
  return stored;
}

std::optional<std::span<std::byte>> Draft::on_host(const char* name, const aclTensor* tensor) {
  const Tensor view = described(name, tensor);
  Storage& storage = storage_of(tensor);
  if (storage.place != Place::host) return std::nullopt;
  ops::require(view.is_contiguous(), "{} is on the host, so it must be contiguous", name);
  const int64_t end = end_of(view);
  return std::span(storage.host).first(end).subspan(std::min(end, view.offset * bits_of(view.dtype) / 8));
}

Tensor Draft::read(const char* name, const aclTensor* tensor) {
  Tensor view = described(name, tensor);
  Storage& storage = storage_of(tensor);
  if (storage.place != Place::host) return bind(storage, view, /*is_written=*/false);
  is_settled_ = false;
  view.offset = 0;
  return ops::uploaded(plan, view, on_host(name, tensor)->data());
}

Tensor Draft::write(const char* name, const aclTensor* tensor) {
  const Tensor view = described(name, tensor, /*is_written=*/true);
  Storage& storage = storage_of(tensor);
  ops::require(storage.place != Place::host, "{} is on the host, where no operator can write", name);
  return bind(storage, view, /*is_written=*/true);
}

Tensor Draft::bind(Storage& storage, Tensor view, bool is_written) {
  ops::require_implemented(!storage.shape_is_computed, "using {} after a kernel has computed its shape", view.name);
  is_settled_ = false;
  storage.used_bytes = std::max(storage.used_bytes, end_of(view));
  copy_pending(storage, is_written);
  const bool is_input = !is_written && storage.written == Tensor::kAbsent && !storage.is_allocated;
  int32_t& buffer = is_input ? storage.read : storage.written;
  if (buffer == Tensor::kAbsent) buffer = plan.add_argument(is_input ? Role::input : Role::output, view.name, nullptr);
  view.buffer = buffer;
  return view;
}

// Those that a step could tell from a move, if it used the storage.
void Draft::copy_pending(const Storage& used, bool is_written) {
  const auto is_due = [&](const Pending& each) {
    return (is_written && each.from == &used) || overlap(*each.to, used);
  };
  for (auto due = pending_.begin(); (due = std::ranges::find_if(pending_, is_due)) != pending_.end();) {
    const Pending pending = *due;
    pending_.erase(due);
    const Tensor source = bind(*pending.from, pending.source, /*is_written=*/false);
    plan.copy(source, bind(*pending.to, pending.target, /*is_written=*/true));
  }
}

bool Draft::can_move(const Storage& from, const Tensor& source, const Storage& to, const Tensor& target) const {
  const auto is_whole = [&](const Tensor& view) {
    return view.is_contiguous() && view.offset == 0 && end_of(view) == from.used_bytes;
  };
  const auto is_in_the_way = [&](const Storage& other) { return is_used(other) && overlap(other, to); };
  const auto is_rival = [&](const Pending& other) { return other.from == &from || overlap(*other.to, to); };
  return from.place == Place::workspace && is_used(from) && !to.is_allocated && is_whole(source) && is_whole(target) &&
         end_of(source) == capacity_of(from) && std::ranges::none_of(storages_, is_in_the_way) &&
         std::ranges::none_of(pending_, is_rival);
}

void Draft::copy(const aclTensor* from, const aclTensor* to) {
  const Tensor source = described("x", from), target = described("y", to, /*is_written=*/true);
  if (target.is_empty()) return;
  Storage &first = storage_of(from), &second = storage_of(to);
  second.used_bytes = std::max(second.used_bytes, end_of(target));
  if (can_move(first, source, second, target)) {
    is_settled_ = false;
    pending_.push_back({&first, &second, source.restrided(target.shape, target.strides), target});
    return;
  }
  const Tensor bound = read("x", from).restrided(target.shape, dense_strides(target.shape));
  plan.copy(bound, write("y", to));
}

// Temporaries get their room last, since an output may yet take the place of one.
void Draft::place(Storage& storage) {
  if (!is_used(storage)) return;
  if (storage.place == Place::device) {
    for (const int32_t buffer : {storage.read, storage.written}) {
      if (buffer != Tensor::kAbsent) plan.buffers()[buffer].address = static_cast<uint8_t*>(storage.address);
    }
    if (storage.written != Tensor::kAbsent) plan.buffers()[storage.written].role = Role::output;
    return;
  }
  const int64_t bytes = std::max(storage.used_bytes, capacity_of(storage));
  plan.buffers()[storage.written].role = Role::temporary;
  if (bytes <= storage.reserved_bytes) return;
  const int32_t room = plan.temporary({storage.reserved_bytes = bytes}, Dtype::u8).buffer;
  plan.buffers()[storage.written].workspace_offset = plan.buffers()[room].workspace_offset;
}

// A parameter that both DFX_IN and DFX_OUT name is one argument.
void Draft::list_arguments() {
  std::vector<api::Executor::Argument>& arguments = executor_.arguments;
  std::vector<std::string_view> names;
  arguments.clear();
  const auto add = [&](const aclTensor* tensor, bool is_input) {
    arguments.push_back({.parameter = static_cast<int32_t>(names.size()),
                         .is_input = is_input,
                         .is_output = !is_input,
                         .handle = tensor});
    if (tensor == nullptr) return;
    Storage& storage = storage_of(tensor);
    if (!is_used(storage)) storage.read = plan.add_argument(Role::input, "an unused tensor", storage.address);
    arguments.back().input = storage.read;
    arguments.back().output = storage.written;
  };
  const Call& call = *current_call();
  for (const Parameters* side : {&call.inputs, &call.outputs}) {
    for (size_t i = 0; i < side->values.size(); ++i) {
      const auto tensors = tensors_of(side->values[i]);
      if (!tensors) continue;
      const bool is_input = side == &call.inputs;
      const ptrdiff_t earlier = std::ranges::find(names, name_of(*side, i)) - names.begin();
      if (!is_input && earlier != std::ssize(names)) {
        for (api::Executor::Argument& each : arguments) each.is_output |= each.parameter == earlier;
        continue;
      }
      for (const aclTensor* tensor : *tensors) add(tensor, is_input);
      if (tensors->empty()) add(nullptr, is_input);
      names.push_back(name_of(*side, i));
    }
  }
}

void Draft::settle() {
  if (is_settled_) return;
  for (const Pending& pending : std::exchange(pending_, {})) {
    pending.to->written = std::exchange(pending.from->written, Tensor::kAbsent);
    pending.to->shape_is_computed = pending.from->shape_is_computed;
    pending.from->moved_to = pending.to;
    plan.buffers()[pending.to->written].name = pending.target.name;
  }
  plan.finish();
  for (Storage& storage : storages_) {
    place(storage);
    if (storage.place == Place::device && is_used(storage) && name_of(storage.first) == nullptr) {
      forbid_repeating("it uses a tensor that is neither in the workspace nor named in L2_DFX_PHASE_1");
    }
  }
  if (current_call() != nullptr) list_arguments();
  for (const Plan::Shortening& shortening : plan.shortenings().subspan(executor_.shortened.size())) {
    const auto output = std::ranges::find(storages_, shortening.output, &Storage::written);
    ops::require_implemented(output != storages_.end() && !output->is_allocated,
                             "a computed shape for a tensor that is not one of the caller's, nor copied whole to one,");
    executor_.shortened.push_back(api::TensorLink::to(object_of("an output", output->first)));
  }
  is_settled_ = true;
}

}  // namespace uncanny::opdev

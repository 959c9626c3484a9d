#include "graph/node.h"

#include <unordered_map>

#include "ops/formats.h"
#include "ops/upload.h"
#include "primitives/read_scalar.h"

namespace uncanny::graph {
namespace {

auto& all_types() {
  static auto& types = *new std::unordered_map<std::string_view, OpType>;  // streams may outlast static objects
  return types;
}

// One whose origin is private too has no plain form, and goes to the adapter as it is stored.
bool is_packed(const Operand& value) { return ops::is_private(value.stored.format) && !ops::is_private(value.format); }

// A temporary for a packed value, and otherwise a view.
Tensor plain_form(Plan& plan, const Operand& value, const Tensor& stored) {
  if (is_packed(value)) {
    Tensor plain = plan.temporary(value.shape, stored.dtype);
    plain.name = stored.name;
    plain.format = value.format;
    return plain;
  }
  const Tensor view = ops::in_order_of(stored, value.format);
  if (view.shape == value.shape) return view;
  // torch_npu gives an output's own shape, with that of all the storage that it lies in.
  ops::require(value.shape.product() <= stored.count(), "{} has the shape {}, but the storage shape {}", stored.name,
               value.shape, stored.shape);
  return view.restrided(value.shape, dense_strides(value.shape));
}

}  // namespace

const char* name_of(Plan::Buffer::Role role, int index) {
  static constexpr const char* kInputs[] = {"input 0", "input 1", "input 2", "input 3", "input 4", "a later input"};
  static constexpr const char* kOutputs[] = {"output 0", "output 1", "output 2", "a later output"};
  return role == Plan::Buffer::Role::input ? kInputs[std::min(index, 5)] : kOutputs[std::min(index, 3)];
}

bool add_types(std::initializer_list<OpType> types) {
  for (const OpType& type : types) all_types().emplace(type.name, type);
  return true;
}

bool has_adapter(std::string_view name) { return !name.starts_with("uncanny::") && all_types().contains(name); }

const OpType& find_type(std::string_view name) {
  const auto found = all_types().find(name);
  ops::require_implemented(found != all_types().end(), "the operator type {}", name);
  return found->second;
}

Node::Node(Plan& plan, std::vector<Operand> inputs, std::vector<Operand> outputs, const Attributes& attributes)
    : AttributeReader(attributes),
      plan(plan),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      plain_inputs_(inputs_.size()),
      plain_outputs_(outputs_.size()) {}

void Node::lower(const OpType& type) {
  type.lower(*this);
  plan.finish();
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Tensor& plain = plain_outputs_[index];
    if (plain && is_packed(outputs_[index])) ops::pack(plan, plain, outputs_[index].stored);
  }
}

const Tensor& Node::optional(int index) {
  static const Tensor absent;
  if (index >= input_count() || (!inputs_[index].stored && !is_known(index))) return absent;
  const Operand& value = inputs_[index];
  Tensor& plain = plain_inputs_[index];
  if (plain) return plain;
  const Tensor stored = value.stored ? value.stored : ops::uploaded(plan, value.stored, value.host);
  plain = plain_form(plan, value, stored);
  if (is_packed(value)) ops::unpack(plan, stored, plain);
  return plain;
}

const Tensor& Node::in(int index) {
  const Tensor& tensor = optional(index);
  ops::require(static_cast<bool>(tensor), "input {} is missing", index);
  return tensor;
}

std::vector<Tensor> Node::ins(int first, int count) {
  std::vector<Tensor> tensors;
  for (int index = first; index < first + count; ++index) tensors.push_back(in(index));
  return tensors;
}

const Dims& Node::out_shape(int index) const {
  ops::require(index < output_count(), "output {} is missing", index);
  return outputs_[index].shape;
}

void Node::prefer_order(const Dims& order) {
  Operand& output = outputs_.at(0);
  if (!std::exchange(output.is_free, false)) return;
  Dims back = order;
  for (int axis = 0; axis < order.size(); ++axis) back[order[axis]] = axis;
  output.stored = plan.temporary(output.stored.permuted(order).shape, output.stored.dtype).permuted(back);
}

void Node::prefer_layout_of(const Tensor& model) {
  Dims order = model.shape;
  std::iota(order.begin(), order.end(), 0);
  if (!model.is_contiguous()) {
    std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return model.strides[axis]; });
  }
  prefer_order(order);
}

void Node::give(const Tensor& view, int index) {
  const bool is_alike = out_shape(index) == view.shape && outputs_[index].stored.dtype == view.dtype;
  if (!is_alike || !outputs_[index].is_free) return plan.copy(view, out_as(view.shape, index));
  outputs_[index] = {.stored = view, .shape = view.shape};
}

const Tensor& Node::out(int index) {
  if (index < output_count() && std::exchange(outputs_[index].is_free, false)) {
    Tensor& stored = outputs_[index].stored;
    stored.buffer = plan.temporary(stored.shape, stored.dtype).buffer;
  }
  ops::require(index < output_count() && outputs_[index].stored, "output {} is missing", index);
  Tensor& plain = plain_outputs_[index];
  if (!plain) plain = plain_form(plan, outputs_[index], outputs_[index].stored);
  return plain;
}

Tensor Node::out_as(const Dims& shape, int index) {
  const std::optional<Tensor> view = out(index).count() == shape.product() ? out(index).viewed_as(shape) : std::nullopt;
  if (!view) fail(Status::op_invalid_parameter, "output {} has the shape {}, not {}", index, out(index).shape, shape);
  return *view;
}

const Tensor& Node::stored_out() const {
  ops::require(output_count() == 1 && outputs_[0].stored && !is_packed(outputs_[0]), "there must be one plain output");
  return outputs_[0].stored;
}

bool Node::is_known(int index) const { return index >= 0 && index < input_count() && inputs_[index].host != nullptr; }

std::vector<Scalar> Node::elements(int index) const {
  ops::require_implemented(is_known(index), "input {} anywhere but on the host", index);
  const Tensor& stored = inputs_[index].stored;
  const auto* bytes = static_cast<const char*>(inputs_[index].host);
  std::vector<Scalar> values(stored.count());
  for (Scalar& value : values) value = read_scalar(std::exchange(bytes, bytes + bytes_of(stored.dtype)), stored.dtype);
  return values;
}

std::vector<int64_t> Node::ints_in(int index) const {
  std::vector<int64_t> values;
  for (const Scalar& element : elements(index)) values.push_back(element.integer);
  return values;
}

Scalar Node::scalar_in(int index) const {
  const std::vector<Scalar> values = elements(index);
  ops::require(values.size() == 1, "input {} has {} elements, not one", index, values.size());
  return values[0];
}

}  // namespace uncanny::graph

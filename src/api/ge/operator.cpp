#include "api/ge/objects.h"
#include "graph/custom.h"
#include "graph/operator_factory.h"
#include "graph/spec.h"

using namespace uncanny;

namespace ge {
namespace {

using Slot = OperatorImpl::Slot;

Slot* slot_named(const Operator& op, std::vector<Slot> OperatorImpl::* side, std::string_view name) {
  if (op.IsEmpty()) return nullptr;
  const auto found =
      std::ranges::find_if((*op.impl).*side, [&](const Slot& slot) { return slot.name == name && !slot.is_marker; });
  return found != ((*op.impl).*side).end() ? &*found : nullptr;
}

Slot* slot_at(const Operator& op, std::vector<Slot> OperatorImpl::* side, size_t index) {
  const std::vector<Slot*> all = op.IsEmpty() ? std::vector<Slot*>() : OperatorImpl::tensors((*op.impl).*side);
  return index < all.size() ? all[index] : nullptr;
}

constexpr auto kIn = &OperatorImpl::inputs, kOut = &OperatorImpl::outputs;

void note_mistake(const Operator& op, std::string text) {
  if (!op.IsEmpty() && op.impl->mistake.empty()) op.impl->mistake = std::move(text);
}

void connect(const Operator& op, Slot* input, std::string_view name, const Operator& source, uint32_t output) {
  if (input == nullptr) return note_mistake(op, fmt::format("it has no input {}", name));
  if (output >= source.GetOutputsSize())
    return note_mistake(op, fmt::format("its input {} is set to an output that does not exist", name));
  input->source = source.impl;
  input->output = output;
  source.impl->readers.push_back(op.impl);
}

void resize_list(std::vector<Slot>& slots, const std::string& list, uint32_t count) {
  std::erase_if(slots, [&](const Slot& slot) { return slot.list == list && !slot.is_marker; });
  auto at = std::ranges::find(slots, list, &Slot::list);
  if (at == slots.end()) at = slots.insert(at, {.name = list, .list = list, .is_marker = true});
  for (uint32_t i = 0; i < std::min<uint32_t>(count, graph::Graph::kMostOutputsOfNode); ++i)
    at = slots.insert(at + 1, {list + std::to_string(i), list});
}

int32_t members_of(const Operator& op, std::vector<Slot> OperatorImpl::* side, const char* list) {
  return op.IsEmpty() ? 0
                      : std::max(static_cast<int32_t>(std::ranges::count((*op.impl).*side, list, &Slot::list)) - 1, 0);
}

TensorDesc desc_in(const Slot* slot) { return slot != nullptr ? slot->desc.value_or(TensorDesc()) : TensorDesc(); }
graphStatus describe(Slot* slot, const TensorDesc& desc) {
  return slot != nullptr ? (slot->desc = desc, GRAPH_SUCCESS) : GRAPH_FAILED;
}

graphStatus constant_in(const Slot* slot, Tensor& data) {
  Operator source;
  source.impl = slot != nullptr ? slot->source : nullptr;
  return source.GetOpType().starts_with("Const") ? source.GetAttr("value", data) : GRAPH_FAILED;
}

using Creators = std::map<std::string, Operator (*)(const char*), std::less<>>;
Creators& creators() {
  static auto& all = *new Creators;  // filled as programs load
  return all;
}

// A package's definition, in the terms of the built-in types.
std::optional<graph::Spec> spec_of(const char* type) {
  using Arity = graph::Spec::Arity;
  if (!graph::is_custom(type))
    return graph::find_spec(type) != nullptr ? std::optional(*graph::find_spec(type)) : std::nullopt;
  const oppkg::Signature& signature = oppkg::Operator::find(type).signature();
  graph::Spec spec = {type, {}, {}, {}};
  for (const auto& each : signature.inputs)
    spec.inputs.push_back({each.name, each.is_list() ? Arity::list : Arity::one});
  for (const auto& each : signature.outputs)
    spec.outputs.push_back({each.name, each.is_list() ? Arity::list : Arity::one});
  for (const auto& each : signature.attributes) spec.attributes.push_back({each.name, "Custom"});
  return spec;
}

}  // namespace

std::vector<Slot*> OperatorImpl::tensors(std::vector<Slot>& slots) {
  std::vector<Slot*> all;
  for (Slot& slot : slots) {
    if (!slot.is_marker) all.push_back(&slot);
  }
  return all;
}

Operator::Operator(Name name, Name type) : impl(std::make_shared<OperatorImpl>()) {
  static constinit std::atomic<uint64_t> count = 0;
  impl->serial = ++count;
  impl->type = type.text;
  impl->name = *name.text != '\0' ? name.text : impl->type + std::to_string(impl->serial);
}

graphStatus Operator::GetName(AscendString& name) const {
  return impl ? (name = impl->name.c_str(), GRAPH_SUCCESS) : GRAPH_FAILED;
}
graphStatus Operator::GetOpType(AscendString& type) const {
  return impl ? (type = impl->type.c_str(), GRAPH_SUCCESS) : GRAPH_FAILED;
}

Operator& Operator::SetInput(Name input, const Operator& source, Name output) {
  const std::vector<Slot*> all = source.IsEmpty() ? std::vector<Slot*>() : OperatorImpl::tensors(source.impl->outputs);
  return SetInput(input, source, static_cast<uint32_t>(std::ranges::find(all, output.text, &Slot::name) - all.begin()));
}

Operator& Operator::SetInput(Name input, const Operator& source, uint32_t output) {
  return connect(*this, slot_named(*this, kIn, input.text), input.text, source, output), *this;
}

Operator& Operator::SetInput(uint32_t input, const Operator& source, uint32_t output) {
  return connect(*this, slot_at(*this, kIn, input), std::to_string(input), source, output), *this;
}

Operator& Operator::AddControlInput(const Operator& source) {
  if (impl && source.impl) impl->after.push_back(source.impl), source.impl->readers.push_back(impl);
  return *this;
}

graphStatus Operator::GetInputConstData(Name input, Tensor& data) const {
  return constant_in(slot_named(*this, kIn, input.text), data);
}

size_t Operator::GetInputsSize() const { return impl ? OperatorImpl::tensors(impl->inputs).size() : 0; }
size_t Operator::GetOutputsSize() const { return impl ? OperatorImpl::tensors(impl->outputs).size() : 0; }
int32_t Operator::GetDynamicInputNum(Name list) const { return members_of(*this, kIn, list.text); }
int32_t Operator::GetDynamicOutputNum(Name list) const { return members_of(*this, kOut, list.text); }
TensorDesc Operator::GetInputDesc(uint32_t index) const { return desc_in(slot_at(*this, kIn, index)); }
TensorDesc Operator::GetOutputDesc(uint32_t index) const { return desc_in(slot_at(*this, kOut, index)); }
TensorDesc Operator::GetInputDescByName(Name name) const { return desc_in(slot_named(*this, kIn, name.text)); }
TensorDesc Operator::GetOutputDescByName(Name name) const { return desc_in(slot_named(*this, kOut, name.text)); }
graphStatus Operator::UpdateInputDesc(const char* name, const TensorDesc& desc) {
  return describe(slot_named(*this, kIn, Name(name).text), desc);
}
graphStatus Operator::UpdateOutputDesc(const char* name, const TensorDesc& desc) {
  return describe(slot_named(*this, kOut, Name(name).text), desc);
}

Operator& Operator::SetAttr(Name name, const AttrValue& value) {
  if (!impl || !value.impl) return *this;
  if (!value.impl->mistake.empty())
    note_mistake(*this, fmt::format("its attribute {}: {}", name.text, value.impl->mistake));
  impl->attributes.insert_or_assign(name.text, value.impl->value);
  return *this;
}

AttrValue Operator::attribute(Name name) const {
  AttrValue value;
  if (impl && impl->attributes.contains(name.text))
    value.impl = std::make_shared<AttrValueImpl>(impl->attributes.at(name.text));
  return value;
}

graphStatus Operator::GetAllAttrNamesAndTypes(std::map<AscendString, AscendString>& types) const {
  constexpr const char* kKinds[] = {"VT_INT",           "VT_FLOAT",       "VT_STRING", "VT_LIST_INT",  "VT_LIST_FLOAT",
                                    "VT_LIST_LIST_INT", "VT_LIST_STRING", "VT_TENSOR", "VT_LIST_GRAPH"};
  if (!impl) return GRAPH_FAILED;
  for (const auto& [name, value] : impl->attributes) types[name.c_str()] = kKinds[value.index()];
  return GRAPH_SUCCESS;
}

graphStatus Operator::GetAllIrAttrNamesAndTypes(std::map<AscendString, AscendString>& types) const {
  return api::graph_call([&] {
    const std::optional<graph::Spec> spec = spec_of(api::not_null(impl.get(), "the operator")->type.c_str());
    for (const graph::Spec::Option& option : spec.value_or(graph::Spec()).attributes)
      types[option.name.c_str()] = option.kind.c_str();
  });
}

void Operator::InputRegister(Name name) {
  if (impl) impl->inputs.push_back({name.text});
}
void Operator::OutputRegister(Name name) {
  if (impl) impl->outputs.push_back({name.text});
}
void Operator::DynamicInputRegister(Name list, uint32_t count, bool /*is_push_back*/) {
  if (impl) resize_list(impl->inputs, list.text, count);
}
void Operator::DynamicOutputRegister(Name list, uint32_t count, bool /*is_push_back*/) {
  if (impl) resize_list(impl->outputs, list.text, count);
}
void Operator::SetSubgraphBuilder(Name name, uint32_t index, const SubgraphBuilder& builder) {
  if (impl) impl->builders[name.text][index] = builder;
}

OperatorCreatorRegister::OperatorCreatorRegister(const char* type, Operator (*create)(const char*)) {
  creators().emplace(type, create);
}

bool OperatorFactory::IsExistOp(const char* type) {
  return api::value_or(false, [&] { return creators().contains(api::not_null(type, "type")) || spec_of(type); });
}

Operator OperatorFactory::CreateOperator(const char* name, const char* type) {
  Operator op;
  api::guarded([&] {
    if (creators().contains(api::not_null(type, "type"))) return void(op = creators().find(type)->second(name));
    const std::optional<graph::Spec> spec = spec_of(type);
    if (!spec) fail(uncanny::Status::op_unsupported, "the operator type {} is not implemented", type);
    op = Operator(name, type);
    using enum graph::Spec::Arity;
    for (const auto& each : spec->inputs)
      each.arity == list ? op.DynamicInputRegister(each.name, 0) : op.InputRegister(each.name);
    for (const auto& each : spec->outputs)
      each.arity == list ? op.DynamicOutputRegister(each.name, 0) : op.OutputRegister(each.name);
    for (const auto& each : spec->attributes) {
      if (each.fallback) op.impl->attributes[each.name] = *each.fallback;
    }
  });
  return op;
}

graphStatus OperatorFactory::GetOpsTypeList(std::vector<AscendString>& types) {
  for (const graph::Spec& spec : graph::all_specs()) types.emplace_back(spec.type.c_str());
  for (const auto& [type, create] : creators()) {
    if (graph::find_spec(type) == nullptr) types.emplace_back(type.c_str());
  }
  return GRAPH_SUCCESS;
}

graphStatus GNode::GetType(AscendString& type) const { return as_operator().GetOpType(type); }

std::pair<GNodePtr, int32_t> GNode::GetInDataNodesAndPortIndexs(int32_t index) const {
  const Slot* slot = slot_at(as_operator(), kIn, index);
  if (slot == nullptr || !slot->source) return {nullptr, -1};
  return {std::make_shared<GNode>(GNode{slot->source}), static_cast<int32_t>(slot->output)};
}

std::vector<std::pair<GNodePtr, int32_t>> GNode::GetOutDataNodesAndPortIndexs(int32_t index) const {
  std::map<uint64_t, OperatorImpl::Pointer> readers;
  for (const auto& weak : impl ? impl->readers : std::vector<std::weak_ptr<OperatorImpl>>()) {
    if (const OperatorImpl::Pointer reader = weak.lock()) readers[reader->serial] = reader;
  }
  std::vector<std::pair<GNodePtr, int32_t>> found;
  for (const auto& [serial, reader] : readers) {
    for (int32_t input = 0; const Slot* slot : OperatorImpl::tensors(reader->inputs)) {
      if (slot->source == impl && std::cmp_equal(slot->output, index))
        found.emplace_back(std::make_shared<GNode>(GNode{reader}), input);
      ++input;
    }
  }
  return found;
}

graphStatus GNode::GetInputConstData(int32_t index, Tensor& data) const {
  return constant_in(slot_at(as_operator(), kIn, index), data);
}
graphStatus GNode::UpdateInputDesc(int32_t index, const TensorDesc& desc) {
  return describe(slot_at(as_operator(), kIn, index), desc);
}
graphStatus GNode::UpdateOutputDesc(int32_t index, const TensorDesc& desc) {
  return describe(slot_at(as_operator(), kOut, index), desc);
}

graphStatus GNode::GetInputDesc(int32_t index, TensorDesc& desc) const {
  return desc = as_operator().GetInputDesc(index),
         std::cmp_less(static_cast<uint32_t>(index), GetInputsSize()) ? GRAPH_SUCCESS : GRAPH_FAILED;
}
graphStatus GNode::GetOutputDesc(int32_t index, TensorDesc& desc) const {
  return desc = as_operator().GetOutputDesc(index),
         std::cmp_less(static_cast<uint32_t>(index), GetOutputsSize()) ? GRAPH_SUCCESS : GRAPH_FAILED;
}

}  // namespace ge

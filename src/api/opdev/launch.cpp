// INFER_SHAPE and ADD_TO_LAUNCHER_LIST, for custom operators and for the built-in types of the graph IR.
#include "oppkg/launch.h"

#include "aclnn/opdev/make_op_executor.h"
#include "api/acl/settings.h"
#include "api/opdev/call.h"
#include "api/opdev/draft.h"
#include "graph/custom.h"
#include "oppkg/statuses.h"
#include "ops/formats.h"

namespace uncanny::opdev {
namespace {

using oppkg::Node;
using oppkg::Operator;
using oppkg::Parameter;
using Groups = std::initializer_list<Group>;
using Handles = std::span<const aclTensor* const>;
using Kind = Value::Kind;
using Role = Group::Role;

void resolve(Site& site) {
  const std::string beside = oppkg::package_beside(&site);
  std::optional<Error> missing;
  for (const char* package : {beside.empty() ? nullptr : beside.c_str(), static_cast<const char*>(nullptr)}) {
    try {
      return std::atomic_ref(site.custom).store(&Operator::find(site.type, package));
    } catch (const Error& error) {
      if (error.status() != oppkg::kNoPackage) throw;
      missing = error;
    }
  }
  try {
    std::atomic_ref(site.built_in).store(&graph::find_type(site.type));
  } catch (const Error&) {
    fail(missing->status(), "{}, and it is not built in", missing->what());
  }
}

// Null if the operator is built in.
const Operator* custom_of(Site& site) {
  const std::atomic_ref custom(site.custom), built_in(site.built_in);
  if (custom.load() == nullptr && built_in.load() == nullptr) resolve(site);
  return static_cast<const Operator*>(custom.load());
}

std::span<const Value> values_of(Groups groups, Role role) {
  const Group* found = std::ranges::find(groups, role, &Group::role);
  return found != groups.end() ? found->values : std::span<const Value>();
}

bool is_absent(const Value& value) { return value.object == nullptr && value.kind < Kind::integer; }

Handles handles_of(const char* name, const Value& value) {
  if (is_absent(value)) return {};
  const std::optional<Handles> tensors = tensors_of(value);
  ops::require(tensors.has_value(), "{} is no tensor; see ConvertToTensor", name);
  return *tensors;
}

template <typename To, typename Array>
std::vector<To> list_of(const Value& value) {
  const auto& array = *static_cast<const Array*>(value.object);
  return {array.begin(), array.end()};
}

graph::Attribute attribute_of(std::string_view name, const Value& value) {
  switch (value.kind) {
    case Kind::integer:
      return value.integer;
    case Kind::real:
      return value.real;
    case Kind::text:
      return static_cast<const char*>(value.object);
    case Kind::ints:
      return list_of<int64_t, aclIntArray>(value);
    case Kind::bools:
      return list_of<int64_t, aclBoolArray>(value);
    case Kind::floats:
      return list_of<float, aclFloatArray>(value);
    case Kind::scalar: {
      const Scalar number = api::Binder::scalar("an attribute", static_cast<const aclScalar*>(value.object));
      return kReals.has(number.dtype) ? graph::Attribute(number.real) : graph::Attribute(number.integer);
    }
    default:
      fail(Status::op_invalid_parameter, "the attribute {} is a tensor", name);
  }
}

Dims shape_for(const aclTensor* handle, const Tensor& stored) {
  return ops::is_private(stored.format) ? dims_of(handle->GetOriginalShape()) : stored.shape;
}

// Gives the handles, in the node's order. Inference needs no buffers.
std::vector<const aclTensor*> add_side(Draft& draft, Node& node, Groups groups, Role role, bool binds) {
  const bool is_input = role == Role::inputs;
  const std::vector<Parameter>& parameters = is_input ? node.op().signature().inputs : node.op().signature().outputs;
  const std::span<const Value> values = values_of(groups, role);
  Node::Side& side = is_input ? node.inputs : node.outputs;
  ops::require(values.size() <= parameters.size(), "{} has {} arguments; the definition has {}",
               is_input ? "OP_INPUT" : "OP_OUTPUT", values.size(), parameters.size());
  std::vector<const aclTensor*> all;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    const char* name = parameter.name.c_str();
    const Handles handles = i < values.size() ? handles_of(name, values[i]) : Handles();
    require(!handles.empty() || parameter.is_optional() || parameter.is_list(), Status::op_null_parameter, "{} is null",
            name);
    ops::require(handles.size() <= 1 || parameter.is_list(), "{} is a list of {} tensors, and not one", name,
                 handles.size());
    for (const aclTensor* handle : handles) {
      Tensor tensor = draft.described(name, handle, !is_input);
      const auto elements = is_input && !parameter.is_list() ? draft.on_host(name, handle) : std::nullopt;
      if (elements) {
        const std::span room = side.add_on_host(i, tensor.dtype, tensor.shape);
        std::copy_n(elements->begin(), room.size(), room.begin());
      } else {
        if (binds) tensor = is_input ? draft.read(name, handle) : draft.write(name, handle);
        side.add(i, tensor, shape_for(handle, tensor));
      }
      all.push_back(handle);
    }
  }
  return all;
}

// Gives the outputs' handles.
std::vector<const aclTensor*> fill(Draft& draft, Node& node, Groups groups, bool binds) {
  const std::vector<oppkg::Attribute>& wanted = node.op().signature().attributes;
  const std::span<const Value> given = values_of(groups, Role::attributes);
  ops::require(given.size() <= wanted.size(), "OP_ATTR has {} arguments; the definition has {}", given.size(),
               wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool is_given = i < given.size() && !is_absent(given[i]);
    ops::require(is_given || !wanted[i].is_required, "the attribute {} is missing", wanted[i].name);
    node.attributes.add(is_given ? graph::converted(wanted[i], attribute_of(wanted[i].name, given[i]))
                                 : wanted[i].value);
  }
  add_side(draft, node, groups, Role::inputs, binds);
  return add_side(draft, node, groups, Role::outputs, binds);
}

// The definition alone decides which shapes a kernel writes, so the two must agree.
void check_out_shapes(const Operator& op, Groups groups) {
  const std::vector<Parameter>& outputs = op.signature().outputs;
  for (const Group& group : groups) {
    if (group.role != Role::out_shape) continue;
    const auto index = static_cast<size_t>(group.values.size() == 2 ? group.values[1].integer : -1);
    ops::require(index < outputs.size() && outputs[index].shape_is_computed,
                 "OP_OUTSHAPE must name an output whose definition says OutputShapeDependOnCompute");
  }
}

void add_custom(Draft& draft, const Operator& op, Groups groups) {
  check_out_shapes(op, groups);
  const std::span<const Value> workspaces = values_of(groups, Role::workspace);
  const Handles given = workspaces.empty() ? Handles() : handles_of("the workspace", workspaces[0]);
  ops::require_implemented(workspaces.size() <= 1 && given.size() <= 1, "OP_WORKSPACE with several tensors");
  const Tensor workspace = given.empty() ? Tensor() : draft.write("the workspace", given[0]);
  const auto node = Node::of(op);
  const std::vector<const aclTensor*> outputs = fill(draft, *node, groups, /*binds=*/true);
  const size_t computed = draft.plan.shortenings().size();
  oppkg::plan_launch(draft.plan, *node, api::is_deterministic(), workspace);
  for (const Plan::Shortening& shortening : draft.plan.shortenings().subspan(computed)) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node->outputs.all()[i].tensor.buffer == shortening.output) draft.mark_shape_computed(outputs[i]);
    }
  }
}

std::vector<graph::Operand> graph_values(Draft& draft, Groups groups, Role role) {
  const bool is_input = role == Role::inputs;
  const char* name = is_input ? "an input" : "an output";
  std::vector<graph::Operand> all;
  for (const Value& value : values_of(groups, role)) {
    if (is_absent(value)) all.emplace_back();
    for (const aclTensor* handle : handles_of(name, value)) {
      graph::Operand& added = all.emplace_back();
      if (const auto elements = is_input ? draft.on_host(name, handle) : std::nullopt) {
        added.stored = draft.described(name, handle);
        added.stored.offset = 0;
        added.host = elements->empty() ? static_cast<const void*>("") : elements->data();
      } else {
        added.stored = is_input ? draft.read(name, handle) : draft.write(name, handle);
      }
      added.shape = shape_for(handle, added.stored);
      added.format =
          ops::is_private(added.stored.format) ? static_cast<Format>(handle->GetOriginalFormat()) : added.stored.format;
    }
  }
  return all;
}

void add_built_in(Draft& draft, const graph::OpType& type, Groups groups) {
  const std::span<const Value> names = values_of(groups, Role::names), values = values_of(groups, Role::attributes);
  ops::require_implemented(!names.empty() || values.empty(),
                           "giving a built-in operator attributes without OP_ATTR_NAMES");
  ops::require_implemented(values_of(groups, Role::out_shape).empty(), "OP_OUTSHAPE for a built-in operator");
  ops::require(names.size() == values.size(), "there are {} attributes, but {} names", values.size(), names.size());
  graph::Attributes attributes;
  for (size_t i = 0; i < names.size(); ++i) {
    ops::require(names[i].kind == Kind::text && !is_absent(names[i]), "OP_ATTR_NAMES takes strings");
    const auto* name = static_cast<const char*>(names[i].object);
    if (!is_absent(values[i])) attributes[name] = attribute_of(name, values[i]);
  }
  std::vector<graph::Operand> inputs = graph_values(draft, groups, Role::inputs);
  graph::Node(draft.plan, std::move(inputs), graph_values(draft, groups, Role::outputs), attributes).lower(type);
}

// An output that already has the shape keeps its strides.
void set_shape(const aclTensor* handle, const Dims& shape) {
  TensorObject& output = api::object_of("an output", handle);
  handle->SetOriginalShape(shape_of(shape));
  if (output.view.shape != shape) {
    handle->SetViewShape(shape_of(shape));
    handle->SetStorageShape(shape_of(shape));
  }
  if (!ops::is_private(output.view.format)) return;
  Tensor plain = output.view;
  plain.format = static_cast<Format>(handle->GetOriginalFormat());
  handle->SetStorageShape(shape_of(ops::storage_shape(plain, plain.dtype, output.view.format)));
}

}  // namespace

aclnnStatus infer_shape(Site& site, aclOpExecutor* executor, Groups arguments) {
  return drafting(executor, site.type, [&](Draft& draft) {
    const Operator* op = custom_of(site);
    ops::require_implemented(op != nullptr, "INFER_SHAPE for a built-in operator");
    const auto node = Node::of(*op);
    const std::vector<const aclTensor*> outputs = fill(draft, *node, arguments, /*binds=*/false);
    node->infer();
    for (size_t i = 0; i < outputs.size(); ++i) set_shape(outputs[i], node->outputs.all()[i].shape);
  });
}

aclnnStatus add_launch(Site& site, aclOpExecutor* executor, Groups arguments) {
  return drafting(executor, site.type, [&](Draft& draft) {
    if (const Operator* op = custom_of(site)) return add_custom(draft, *op, arguments);
    add_built_in(draft, *static_cast<const graph::OpType*>(std::atomic_ref(site.built_in).load()), arguments);
  });
}

}  // namespace uncanny::opdev

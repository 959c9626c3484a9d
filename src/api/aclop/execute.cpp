#include "acl/acl.h"
#include "acl/acl_op_compiler.h"
#include "api/acl/data.h"
#include "api/acl/settings.h"
#include "api/aclop/single.h"
#include "api/status.h"
#include "graph/call.h"
#include "graph/custom.h"
#include "graph/model/model.h"
#include "oppkg/launch.h"
#include "primitives/plan_task.h"
#include "runtime/context.h"
#include "runtime/memory.h"

using namespace uncanny;
using api::not_null;

namespace {

using Role = Plan::Buffer::Role;

graph::Operand value_of(Plan& plan, Role role, const char* name, const aclTensorDesc& desc, api::DataBuffer buffer) {
  if (desc.dtype == ACL_DT_UNDEFINED) return {};
  const auto dtype = static_cast<Dtype>(desc.dtype);
  uncanny::ops::require(desc.dtype < 32 && bytes_of(dtype) != 0, "{} has the data type {}, which no operator takes",
                        name, fmt::underlying(desc.dtype));
  for (const Dims& shape : {desc.shape, desc.storage_shape}) {
    uncanny::ops::require(std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }), "{} has the shape {}",
                          name, shape);
  }
  uncanny::ops::require(desc.shape.size() <= kMostDimensions, "{} has {} dimensions; the limit is {}", name,
                        desc.shape.size(), kMostDimensions);
  if (!desc.constant.empty()) buffer = {const_cast<char*>(desc.constant.data()), desc.constant.size()};
  const int64_t count = desc.storage_shape.product();
  uncanny::ops::require(std::cmp_less_equal(count, buffer.bytes / bytes_of(dtype)),
                        "{} of shape {} does not fit its {} bytes", name, desc.storage_shape, buffer.bytes);
  graph::Operand value{.stored = {.shape = desc.storage_shape,
                                  .strides = dense_strides(desc.storage_shape),
                                  .name = name,
                                  .dtype = dtype,
                                  .format = static_cast<Format>(desc.storage_format)},
                       .shape = desc.shape,
                       .format = static_cast<Format>(desc.format)};
  if (desc.placement == ACL_MEMTYPE_DEVICE && desc.constant.empty()) {
    value.stored.buffer = plan.add_argument(role, name, buffer.data);
  } else {
    uncanny::ops::require(role == Role::input, "{} is on the host", name);
    value.host = count == 0 ? "" : not_null(buffer.data, name);
  }
  return value;
}

struct Arguments {
  int count;
  const aclTensorDesc* const* descs;
  const aclDataBuffer* const* buffers;

  std::vector<graph::Operand> bound(Plan& plan, Role role) const {
    std::vector<graph::Operand> values;
    for (int index = 0; index < count; ++index) {
      const char* name = graph::name_of(role, index);
      const aclTensorDesc& desc = *not_null(not_null(descs, "the list of descriptions")[index], name);
      values.push_back(
          value_of(plan, role, name, desc, api::data_buffer(not_null(buffers, "the list of buffers")[index])));
    }
    return values;
  }
};

gert::OpExecuteOptions execute_options() {
  gert::OpExecuteOptions options{};
  options.deterministic = api::is_deterministic() || api::compile_option(ACL_OP_DETERMINISTIC) == "1" ? 1 : 0;
  const std::string mode =
      api::compile_option(ACL_PRECISION_MODE_V2).value_or(api::compile_option(ACL_PRECISION_MODE).value_or("origin"));
  options.precision_mode = mode == "origin" || mode == "must_keep_origin_dtype" || mode == "force_fp32" ? 0 : 1;
  const std::string hf32 = api::compile_option(ACL_ALLOW_HF32).value_or("10");
  const std::string digits = hf32 == "true" ? "11" : hf32 == "false" ? "00" : hf32;
  uncanny::ops::require(digits.size() == 2 && digits.find_first_not_of("01") == std::string::npos,
                        "ACL_ALLOW_HF32 is \"{}\"; it must be true, false, or two digits that are 0 or 1", hf32);
  digits.copy(options.allow_hf32, 2);
  return options;
}

void run_custom(oppkg::Node& node, Plan plan, aclrtStream stream) {
  if (node.op().executes_itself()) {
    aclGetRecentErrMsg();
    try {
      return node.execute(plan.buffers(), stream, execute_options());
    } catch (const Error& error) {
      const char* cause = aclGetRecentErrMsg();  // of a call that the function made
      fail(error.status(), "{}{}{}", error.what(), cause != nullptr ? " after " : "", cause != nullptr ? cause : "");
    }
  }
  oppkg::plan_launch(plan, node, api::is_deterministic());
  uncanny::ops::require_implemented(plan.shortenings().empty(), "an output whose shape is computed, through aclop,");
  runtime::own_stream(stream).enqueue(PlanTask(node.op().type().c_str(), std::move(plan)));
}

// Null if the type has no adapter, or has a composite form for what its adapter leaves out.
const graph::OpType* lowered(const char* type, const std::vector<graph::Operand>& ins,
                             const std::vector<graph::Operand>& outs, Plan& plan, const graph::Attributes& attributes) {
  if (!graph::has_adapter(type)) return nullptr;
  const graph::OpType& built_in = graph::find_type(type);
  try {
    graph::Node(plan, ins, outs, attributes).lower(built_in);
  } catch (const Error& error) {
    if (error.status() == Status::op_unsupported && graph::is_composite(type)) return nullptr;
    throw;
  }
  return &built_in;
}

// A type that is made of others runs as a graph of one node.
void run_composite(const char* type, std::span<const graph::Operand> ins, std::span<const graph::Operand> outs,
                   Plan& plan, const graph::Attributes& attributes, runtime::Stream& stream) {
  graph::Graph graph = {.name = type, .nodes = {{type, type, {}, static_cast<int32_t>(outs.size()), attributes}}};
  const auto address_of = [&](const graph::Operand& operand) {
    uncanny::ops::require_implemented(operand.stored.shape == operand.shape, "{} in a private format",
                                      operand.stored.name);
    return plan.buffers()[operand.stored.buffer].address;
  };
  std::vector<graph::Model::Input> inputs;
  graph::List formats;
  for (const graph::Operand& in : ins) {
    const bool is_absent = !in.stored && in.host == nullptr;
    graph.nodes[0].inputs.push_back(is_absent ? graph::Graph::kAbsent : static_cast<int32_t>(inputs.size()));
    formats.push_back(fmt::underlying(in.format));
    if (is_absent) continue;
    graph.inputs.push_back({in.stored.name});
    inputs.push_back({{in.shape, in.stored.dtype}, in.stored ? address_of(in) : in.host, !in.stored});
  }
  graph.nodes[0].attributes["_input_formats"] = formats;
  for (const graph::Operand& out : outs) {
    graph.results.push_back(static_cast<int32_t>(inputs.size() + graph.outputs.size()));
    graph.outputs.push_back({out.stored.name});
  }
  std::make_shared<graph::Model>(std::move(graph))->run(stream, inputs, [&](size_t index, const graph::Type& made) {
    const graph::Operand& out = outs[index];
    uncanny::ops::require(out.stored && out.stored.dtype == made.dtype && out.shape.product() == made.shape.product(),
                          "output {} must be {} of shape {}", index, made.dtype, made.shape);
    return address_of(out);
  });
}

void execute(const char* name, Arguments inputs, Arguments outputs, const aclopAttr* attr, aclopCompileType compile,
             aclrtStream stream) {
  uncanny::ops::require_implemented(compile == ACL_COMPILE_SYS, "compiling an unregistered operator");
  runtime::Stream& queue = runtime::own_stream(stream);
  const bool is_custom = oppkg::Operator::is_installed(not_null(name, "opType"));
  uncanny::ops::require_implemented(is_custom || graph::has_adapter(name) || graph::is_known_type(name),
                                    "the operator type {}", name);
  try {
    const graph::Attributes none;
    const graph::Attributes& attributes = attr != nullptr ? attr->values : none;
    Plan plan;
    std::vector<graph::Operand> ins = inputs.bound(plan, Role::input), outs = outputs.bound(plan, Role::output);
    if (is_custom) {
      const auto node = oppkg::Node::of(oppkg::Operator::find(name));
      graph::fill_custom(*node, ins, outs, attributes);
      run_custom(*node, std::move(plan), stream);
    } else if (const graph::OpType* built_in = lowered(name, ins, outs, plan, attributes)) {
      queue.run_or_enqueue(PlanTask(built_in->name, std::move(plan)));
    } else {
      run_composite(name, ins, outs, plan, attributes, queue);
    }
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", name, error.what());
  }
}

}  // namespace

aclError aclopCompileAndExecute(const char* opType, int numInputs, const aclTensorDesc* const inputDesc[],
                                const aclDataBuffer* const inputs[], int numOutputs,
                                const aclTensorDesc* const outputDesc[], aclDataBuffer* const outputs[],
                                const aclopAttr* attr, aclopEngineType /*engineType*/, aclopCompileType compileFlag,
                                const char* /*opPath*/, aclrtStream stream) {
  return api::guarded([&] {
    execute(opType, {numInputs, inputDesc, inputs}, {numOutputs, outputDesc, outputs}, attr, compileFlag, stream);
  });
}

// No type whose output's shape depends on the data is implemented, so no description needs to change.
aclError aclopCompileAndExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                                  aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                                  aclDataBuffer* outputs[], aclopAttr* attr, aclopEngineType /*engineType*/,
                                  aclopCompileType compileFlag, const char* /*opPath*/, aclrtStream stream) {
  return api::guarded([&] {
    execute(opType, {numInputs, inputDesc, inputs}, {numOutputs, outputDesc, outputs}, attr, compileFlag, stream);
  });
}

aclError aclopExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[], aclDataBuffer* inputs[],
                        int numOutputs, aclTensorDesc* outputDesc[], aclDataBuffer* outputs[], aclopAttr* attr,
                        aclrtStream stream) {
  return api::guarded([&] {
    const auto all = [](aclTensorDesc** descs, int count) {
      return std::span(count > 0 ? not_null(descs, "the list of descriptions") : descs, std::max(count, 0));
    };
    api::require_single_model(not_null(opType, "opType"), all(inputDesc, numInputs), all(outputDesc, numOutputs),
                              attr != nullptr ? attr->values : graph::Attributes());
    execute(opType, {numInputs, inputDesc, inputs}, {numOutputs, outputDesc, outputs}, attr, ACL_COMPILE_SYS, stream);
  });
}

// A user's program for the graph interface. It prints what it computes, and writes built.om.
#include <acl/acl.h>
#include <all_ops.h>
#include <ge/ge_api.h>
#include <ge/ge_ir_build.h>

#include <cstdlib>
#include <iostream>

namespace {

using Options = std::map<ge::AscendString, ge::AscendString>;

void check(bool succeeded) {
  if (succeeded) return;
  std::cerr << ge::GEGetErrorMsg() << '\n';
  std::exit(1);
}

ge::TensorDesc described(const std::vector<int64_t>& shape) {
  return ge::TensorDesc(ge::Shape(shape), ge::FORMAT_ND, ge::DT_FLOAT);
}

ge::Tensor tensor(const std::vector<int64_t>& shape, const std::vector<float>& values) {
  return {described(shape), reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(float)};
}

ge::op::Data input(const std::vector<int64_t>& shape) {
  ge::op::Data x("x");
  x.set_attr_index(0).update_output_desc_y(described(shape));
  x.update_input_desc_x(described(shape));
  return x;
}

ge::op::Const constant(const char* name, const std::vector<int64_t>& shape, const std::vector<float>& values) {
  return ge::op::Const(name).set_attr_value(tensor(shape, values));
}

ge::Graph graph_of(const char* name, const ge::Operator& x, const ge::Operator& y) {
  ge::Graph graph(name);
  graph.SetInputs({x}).SetOutputs({y});
  return graph;
}

ge::Graph layer(int64_t rows) {
  auto x = input({rows, 2});
  auto weights = constant("weights", {2, 2}, {1, 2, 3, -4});
  auto product = ge::op::MatMulV2("product").set_input_x1(x).set_input_x2(weights);
  return graph_of("layer", x, ge::op::Relu("relu").set_input_x(product));
}

ge::Graph accumulator() {
  auto x = input({2});
  auto total = ge::op::Variable("total").set_attr_value(tensor({2}, {10, 20}));
  total.update_output_desc_y(described({2}));
  return graph_of("accumulator", x, ge::op::AssignAdd("add").set_input_ref(total).set_input_value(x));
}

ge::Graph doubling() {
  const auto is_small = [] {
    auto x = input({});
    auto bound = constant("bound", {}, {100});
    return graph_of("is_small", x, ge::op::Less("less").set_input_x1(x).set_input_x2(bound));
  };
  const auto twice = [] {
    auto x = input({});
    return graph_of("twice", x, ge::op::Add("add").set_input_x1(x).set_input_x2(x));
  };
  auto x = input({});
  ge::op::While loop("loop");
  loop.create_dynamic_input_input(1).set_dynamic_input_input(0, x).create_dynamic_output_output(1);
  return graph_of("doubling", x, loop.set_subgraph_builder_cond(is_small).set_subgraph_builder_body(twice));
}

void show(ge::Session& session, uint32_t graph, const ge::Tensor& x) {
  std::vector<ge::Tensor> outputs;
  check(session.RunGraph(graph, {x}, outputs) == ge::SUCCESS);
  const auto* values = reinterpret_cast<const float*>(outputs.at(0).GetData());
  for (size_t i = 0; i < outputs[0].GetSize() / sizeof(float); ++i) std::cout << (i == 0 ? "" : " ") << values[i];
  std::cout << '\n';
}

}  // namespace

int main() {
  check(ge::GEInitialize(Options()) == ge::SUCCESS);
  {
    ge::Session session{Options()};
    uint32_t id = 0;
    for (const ge::Graph& graph : {layer(-1), accumulator(), doubling()})
      check(session.AddGraph(id++, graph) == ge::SUCCESS);
    show(session, 0, tensor({1, 2}, {1, 1}));
    show(session, 0, tensor({2, 2}, {2, 0, 0, -1}));
    for (int turn = 0; turn < 2; ++turn) show(session, 1, tensor({2}, {1, 2}));
    for (const float start : {3.0F, 60.0F}) show(session, 2, tensor({}, {start}));
  }
  ge::ModelBufferData model;
  Options options = {{ge::ir_option::SOC_VERSION, "Ascend910A"}};
  check(ge::aclgrphBuildInitialize(options) == ge::GRAPH_SUCCESS);
  check(ge::aclgrphBuildModel(layer(1), Options(), model) == ge::GRAPH_SUCCESS);
  check(ge::aclgrphSaveModel("built", model) == ge::GRAPH_SUCCESS);
  ge::aclgrphBuildFinalize();
  check(ge::GEFinalize() == ge::SUCCESS);
}

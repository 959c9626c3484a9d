#include "importers/importers.h"
#include "schemas/caffe.pb.h"

namespace uncanny::importers {
namespace {

namespace schema = schemas::caffe;
using Blobs = google::protobuf::RepeatedPtrField<schema::Blob>;

Array array_of(const schema::Blob& blob) {
  const Dims shape =
      blob.has_num() ? Dims{blob.num(), blob.channels(), blob.height(), blob.width()} : Dims(blob.shape().dim());
  return {{shape, Dtype::f32}, std::as_bytes(std::span(blob.data()))};
}

bool is_for_inference(const schema::Layer& layer) {
  const auto is_for_tests = [](const schema::Rule& rule) {
    return !rule.has_phase() || rule.phase() == schema::Rule::TEST;
  };
  return (layer.include().empty() || std::ranges::any_of(layer.include(), is_for_tests)) &&
         std::ranges::none_of(layer.exclude(), is_for_tests);
}

}  // namespace

Graph read_caffe(std::string_view prototxt, std::string_view weights) {
  schema::Net net;
  parse_text(net, prototxt, "Caffe prototxt", /*skips_unknown=*/true);
  require_implemented(net.layers().empty(),
                      "a prototxt with \"layers\", which Caffe's upgrade_net_proto_text converts,");
  schema::Weights trained;
  parse(trained, weights, "Caffe model");
  std::map<std::string, const Blobs*> blobs;
  for (const auto& layer : trained.layers()) blobs[layer.name()] = &layer.blobs();
  for (const auto& layer : trained.layer()) blobs[layer.name()] = &layer.blobs();

  Draft draft;
  draft.graph.name = net.name();
  std::map<std::string, Source> tensors;
  std::vector<std::string> unread;
  const auto add_input = [&](const std::string& name, std::optional<Dims> shape) {
    tensors[name] = draft.add_input({name, Dtype::f32, shape, Format::nchw});
  };
  for (int i = 0; i < net.input_size(); ++i) {
    std::optional<Dims> shape;
    if (i < net.input_shape_size()) shape = Dims(net.input_shape(i).dim());
    if (4 * i + 4 <= net.input_dim_size()) shape = Dims(std::span(net.input_dim()).subspan(size_t{4} * i, 4));
    add_input(net.input(i), shape);
  }
  for (const schema::Layer& layer : net.layer() | std::views::filter(is_for_inference)) {
    if (const auto& shapes = layer.input_param().shape(); layer.type() == "Input") {
      for (int i = 0; i < layer.top_size(); ++i) {
        add_input(layer.top(i),
                  shapes.empty() ? std::nullopt : std::optional(Dims(shapes[std::min(i, shapes.size() - 1)].dim())));
      }
      continue;
    }
    Draft::Node node = {{layer.name(), "caffe::" + layer.type(), {}, layer.top_size()}};
    Attributes& attributes = node.definition.attributes;
    add_fields(layer, attributes);
    attributes["_outputs"] = std::vector(layer.top().begin(), layer.top().end());
    for (const std::string& bottom : layer.bottom()) {
      require(tensors.contains(bottom), "the layer {} reads \"{}\", which no earlier one makes", layer.name(), bottom);
      node.inputs.push_back(tensors[bottom]);
      std::erase(unread, bottom);
    }
    const Blobs none, &own = blobs.contains(layer.name()) ? *blobs[layer.name()] : none;
    attributes["_blobs"] = own.size();
    for (const schema::Blob& blob : own)
      node.inputs.push_back({draft.add({{layer.name() + "_blob", "Const", {}, 1, {{"value", array_of(blob)}}}})});
    const int32_t index = draft.add(std::move(node));
    for (int i = 0; i < layer.top_size(); ++i) tensors[unread.emplace_back(layer.top(i))] = {index, i};
  }
  require(!unread.empty(), "this is no Caffe prototxt: it has no layers with outputs");
  for (const std::string& name : unread) {
    const Source source = tensors[name];
    require(source.node >= 0, "\"{}\" is both an input and an output", name);
    draft.add_output({fmt::format("{}:{}:{}", draft.nodes[source.node].definition.name, source.index, name)}, source);
  }
  return std::move(draft).sorted();
}

}  // namespace uncanny::importers

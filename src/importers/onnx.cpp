#include <charconv>
#include <fstream>

#include "graph/frameworks/onnx/onnx.h"
#include "importers/importers.h"
#include "schemas/onnx.pb.h"

namespace uncanny::importers {
namespace {

namespace schema = schemas::onnx;
namespace fs = std::filesystem;
using graph::onnx::dtype_of;

constexpr int64_t kMostNodes = 1 << 20;  // functions that call each other can multiply them

Array external_array(const schema::Tensor& tensor, const Type& type, const fs::path& folder) {
  std::map<std::string, std::string> entries;
  for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  const std::string &location = entries["location"], &offset_text = entries["offset"];
  require(!folder.empty(), "the tensor {} is in the file {}, but the model was given from memory", tensor.name(),
          location);
  // Links are followed first, so that none can lead outside.
  std::error_code error;
  const fs::path root = fs::canonical(folder), path = fs::weakly_canonical(root / location, error);
  require(!error && std::ranges::mismatch(root, path).in1 == root.end(),
          "the data of the tensor {} are at {}, outside the model's folder", tensor.name(), location);
  uint64_t offset = 0;
  std::from_chars(offset_text.data(), offset_text.data() + offset_text.size(), offset);
  const uintmax_t size = file_size(path, error);
  require(!error, "cannot read {}: {}", path.string(), error.message());
  require(offset <= size && std::cmp_less_equal(type.bytes(), size - offset), "{} is too short for the tensor {}",
          location, tensor.name());
  const std::shared_ptr<std::byte[]> bytes(new std::byte[type.bytes()]);
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(bytes.get()), type.bytes());
  require(!file.fail(), "cannot read {}", path.string());
  return {type, std::shared_ptr<const std::byte>(bytes, bytes.get())};
}

Array array_of(const schema::Tensor& tensor, const fs::path& folder) {
  const Type type = {Dims(tensor.dims()), dtype_of(tensor.data_type())};
  type.validate();
  if (tensor.data_location() == 1) return external_array(tensor, type, folder);
  if (tensor.has_raw_data()) return {type, std::as_bytes(std::span(tensor.raw_data()))};
  if (type.dtype == Dtype::f32 || type.dtype == Dtype::c64) return packed(type, tensor.float_data());
  if (type.dtype == Dtype::f64 || type.dtype == Dtype::c128) return packed(type, tensor.double_data());
  if (type.dtype == Dtype::u32 || type.dtype == Dtype::u64) return packed(type, tensor.uint64_data());
  return type.dtype == Dtype::i64 ? packed(type, tensor.int64_data()) : packed(type, tensor.int32_data());
}

Port port_of(const schema::ValueInfo& info) {
  Port port = {info.name()};
  require_implemented(!info.has_type() || info.type().has_tensor_type(), "the value {}, which is no tensor,",
                      info.name());
  const auto& type = info.type().tensor_type();
  if (type.elem_type() != 0) port.dtype = dtype_of(type.elem_type());
  if (!type.has_shape()) return port;
  port.shape.emplace();
  for (const auto& dim : type.shape().dim())
    port.shape->push_back(dim.has_dim_value() ? std::max<int64_t>(dim.dim_value(), -1) : -1);
  if (port.shape->size() == 4) port.format = Format::nchw;
  return port;
}

struct Context {
  const schema::Model& model;
  const fs::path& folder;
  int64_t version = 1, nodes = 0;
};

// The names of one graph or one call of a function. A function's nodes join the graph of its caller.
class Scope {
 public:
  using Given = std::map<std::string, const schema::Attribute*>;

  Scope(Context& context, Draft& draft, int depth, const Given& given)
      : context_(context), draft_(draft), depth_(depth), given_(given) {
    require(depth <= Graph::kMostNesting, "graphs and functions nest more than {} deep", Graph::kMostNesting);
  }

  // With `captured`, a name that it lacks becomes one more input, and is noted there.
  void read(const schema::Graph& graph, std::vector<std::string>* captured) {
    require_implemented(graph.sparse_initializer().empty(), "a sparse initializer");
    draft_.graph.name = graph.name();
    for (const schema::Tensor& tensor : graph.initializer()) {
      names_[tensor.name()] = {
          draft_.add({{tensor.name(), "Const", {}, 1, {{"value", array_of(tensor, context_.folder)}}}})};
    }
    for (const schema::ValueInfo& input : graph.input()) {
      if (!names_.contains(input.name())) names_[input.name()] = draft_.add_input(port_of(input));
    }
    captured_ = captured;
    for (size_t i = 0; captured != nullptr && i < captured->size(); ++i)
      names_.try_emplace((*captured)[i], draft_.add_input({(*captured)[i]}));
    for (const schema::Node& node : graph.node()) add(node);
    for (const schema::ValueInfo& output : graph.output()) {
      const Source source = find(output.name());
      Port port = port_of(output);
      if (source.node >= 0)
        port.name = fmt::format("{}:{}:{}", draft_.nodes[source.node].definition.name, source.index, port.name);
      draft_.add_output(std::move(port), source);
    }
  }

 private:
  Source find(const std::string& name) {
    if (name.empty()) return {};
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    require(captured_ != nullptr, "nothing makes the tensor \"{}\" before it is read", name);
    captured_->push_back(name);
    return names_[name] = draft_.add_input({name});
  }

  // Null if it refers to one that the function was not given.
  const schema::Attribute* resolved(const schema::Attribute& attribute) const {
    if (attribute.ref_attr_name().empty()) return &attribute;
    const auto found = given_.find(attribute.ref_attr_name());
    return found != given_.end() ? found->second : nullptr;
  }

  std::optional<Attribute> converted(const schema::Attribute& given) const {
    enum : uint8_t { kFloat = 1, kInt = 2, kString = 3, kFloats = 6, kInts = 7, kStrings = 8 };
    if (given.type() == kFloat || given.has_f()) return double{given.f()};
    if (given.type() == kInt || given.has_i()) return given.i();
    if (given.type() == kString || given.has_s()) return given.s();
    if (given.has_t()) return array_of(given.t(), context_.folder);
    if (given.type() == kFloats || !given.floats().empty())
      return std::vector(given.floats().begin(), given.floats().end());
    if (given.type() == kInts || !given.ints().empty()) return List(given.ints().begin(), given.ints().end());
    if (given.type() == kStrings) return std::vector(given.strings().begin(), given.strings().end());
    return {};
  }

  void inline_call(const schema::Node& node, const schema::Function& function) {
    Given given;
    for (const schema::Attribute& usual : function.attribute_proto()) given[usual.name()] = &usual;
    for (const schema::Attribute& attribute : node.attribute()) {
      if (const schema::Attribute* value = resolved(attribute)) given[attribute.name()] = value;
    }
    Scope inner(context_, draft_, depth_ + 1, given);
    for (int i = 0; i < function.input_size(); ++i)
      inner.names_[function.input(i)] = i < node.input_size() ? find(node.input(i)) : Source();
    for (const schema::Node& each : function.node()) inner.add(each);
    for (int i = 0; i < std::min(node.output_size(), function.output_size()); ++i)
      names_[node.output(i)] = inner.find(function.output(i));
  }

  // Each takes all that any of them reads from outside.
  void add_subgraphs(const schema::Node& node, Draft::Node& added) {
    std::vector<std::string> captured;
    std::vector<std::tuple<std::string, Draft, size_t>> drafts;
    for (const schema::Attribute& attribute : node.attribute()) {
      const schema::Attribute* value = resolved(attribute);
      if (value == nullptr || !value->has_g()) continue;
      Draft inner;
      Scope(context_, inner, depth_ + 1, given_).read(value->g(), &captured);
      drafts.emplace_back(attribute.name(), std::move(inner), captured.size());
    }
    for (auto& [name, inner, taken] : drafts) {
      for (const std::string& later : std::span(captured).subspan(taken)) inner.add_input({later});
      added.definition.attributes[name] = Graphs{std::make_shared<Graph>(std::move(inner).sorted())};
    }
    for (const std::string& name : captured) added.inputs.push_back(find(name));
    if (!drafts.empty()) added.definition.attributes["_captured"] = std::ssize(captured);
  }

  void add(const schema::Node& node) {
    require(++context_.nodes <= kMostNodes, "the model has more than {} nodes", kMostNodes);
    for (const schema::Function& function : context_.model.functions()) {
      if (function.name() == node.op_type() && function.domain() == node.domain() &&
          function.overload() == node.overload()) {
        return inline_call(node, function);
      }
    }
    const std::string name =
        node.name().empty() ? fmt::format("{}_{}", node.op_type(), context_.nodes - 1) : node.name();
    const std::string type = fmt::format("{}::{}", node.domain().empty() ? "ai.onnx" : node.domain(), node.op_type());
    std::vector outputs(node.output().begin(), node.output().end());
    while (!outputs.empty() && outputs.back().empty()) outputs.pop_back();
    Draft::Node added = {
        {name, type, {}, static_cast<int32_t>(outputs.size()), {{"_opset", context_.version}, {"_outputs", outputs}}}};
    for (const std::string& input : node.input()) added.inputs.push_back(find(input));
    for (const schema::Attribute& attribute : node.attribute()) {
      const schema::Attribute* given = resolved(attribute);
      if (auto value = given != nullptr ? converted(*given) : std::nullopt)
        added.definition.attributes.emplace(attribute.name(), *std::move(value));
    }
    add_subgraphs(node, added);
    const int32_t index = draft_.add(std::move(added));
    for (int32_t i = 0; i < std::ssize(outputs); ++i) names_[outputs[i]] = {index, i};
  }

  Context& context_;
  Draft& draft_;
  int depth_;
  const Given& given_;
  std::unordered_map<std::string, Source> names_;
  std::vector<std::string>* captured_ = nullptr;
};

}  // namespace

Graph read_onnx(std::string_view bytes, const fs::path& folder) {
  schema::Model model;
  parse(model, bytes, "ONNX model");
  require(!model.graph().output().empty(), "this is no ONNX model: it has no graph with outputs");
  Context context = {model, folder};
  for (const schema::OperatorSet& set : model.opset_import()) {
    if (set.domain().empty() || set.domain() == "ai.onnx") context.version = set.version();
  }
  Draft draft;
  Scope(context, draft, 0, {}).read(model.graph(), nullptr);
  return std::move(draft).sorted();
}

}  // namespace uncanny::importers

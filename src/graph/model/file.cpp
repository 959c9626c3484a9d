// A header is followed by the graph, field by field as `fields_of` lists them. Numbers are little-endian, and a list
// starts with its length. A change to any of that needs a new version, and the old one must still be read.
#include "graph/model/file.h"

#include <unistd.h>
#include <zlib.h>

#include <fstream>
#include <random>

namespace uncanny::graph {
namespace {

constexpr std::string_view kMagic = "UNCANNY\x1a", kCardsMagic = "IMOD";
constexpr uint32_t kVersion = 1;

struct Header {
  char magic[8];
  uint32_t version, checksum;  // CRC-32 of the body
  uint64_t body_bytes;
};

template <typename... Args>
void require_sound(bool condition, fmt::format_string<Args...> cause, Args&&... args) {
  if (!condition)
    fail(Status::model_invalid_parameter, "the model is damaged: {}", fmt::format(cause, std::forward<Args>(args)...));
}

uint32_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <typename T>
auto fields_of(T& x) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, Type>) return std::tie(x.shape, x.dtype);
  if constexpr (std::is_same_v<Plain, Port>) return std::tie(x.name, x.dtype, x.shape, x.format, x.is_variable);
  if constexpr (std::is_same_v<Plain, NodeDef>) return std::tie(x.name, x.type, x.inputs, x.output_count, x.attributes);
  if constexpr (std::is_same_v<Plain, Graph>)
    return std::tie(x.name, x.inputs, x.outputs, x.nodes, x.results, x.attributes);
}

class Writer {
 public:
  template <typename T>
  void put(const T& x) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&x), sizeof x);
    } else if constexpr (std::ranges::range<T>) {
      put<uint64_t>(x.size());
      for (const auto& each : x) put(each);
    } else {
      std::apply([&](const auto&... field) { (put(field), ...); }, fields_of(x));
    }
  }
  void put(const Attributes::value_type& entry) { put(entry.first), put(entry.second); }
  void put(const std::shared_ptr<const Graph>& graph) { put(*graph); }
  void put(const std::optional<Dims>& shape) {
    put(shape.has_value());
    if (shape) put(*shape);
  }
  void put(const Attribute& attribute) {
    put<uint8_t>(attribute.index());
    std::visit([&](const auto& value) { put(value); }, attribute);
  }
  void put(const Array& array) {
    put(array.type);
    bytes.append(reinterpret_cast<const char*>(array.data()), array.bytes().size());
  }

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(std::shared_ptr<const std::string> file)
      : left(std::string_view(*file).substr(sizeof(Header))), file_(std::move(file)) {}

  template <typename T>
  void get(T& x) {
    if constexpr (std::is_scalar_v<T>) {
      std::memcpy(&x, take(sizeof x), sizeof x);
    } else if constexpr (std::ranges::range<T>) {
      // It grows as it is read, so that a false length takes no memory.
      for (auto count = next<uint64_t>(); count > 0; --count) x.push_back(next<std::ranges::range_value_t<T>>());
    } else {
      std::apply([&](auto&... field) { (get(field), ...); }, fields_of(x));
    }
  }
  void get(bool& flag) { flag = next<uint8_t>() != 0; }
  void get(std::optional<Dims>& shape) {
    if (next<bool>()) shape = next<Dims>();
  }
  void get(Attributes& attributes) {
    for (auto count = next<uint64_t>(); count > 0; --count) {
      auto name = next<std::string>();
      attributes.insert_or_assign(std::move(name), attribute_of_kind(next<uint8_t>()));
    }
  }
  void get(Array& array) {
    const auto type = next<Type>();
    type.validate();
    array = {type, std::shared_ptr<const std::byte>(file_, reinterpret_cast<const std::byte*>(take(type.bytes())))};
  }
  void get(std::shared_ptr<const Graph>& graph) {
    require_sound(++depth_ <= Graph::kMostNesting, "its graphs nest more than {} deep", Graph::kMostNesting);
    graph = std::make_shared<Graph>(next<Graph>());
    graph->validate();
    --depth_;
  }

  template <typename T>
  T next() {
    T x{};
    get(x);
    return x;
  }

  std::string_view left;

 private:
  const char* take(size_t bytes) {
    require_sound(bytes <= left.size(), "a part of it ends early");
    return std::exchange(left, left.substr(bytes)).data();
  }

  template <size_t kKind = 0>
  Attribute attribute_of_kind(size_t kind) {
    require_sound(kind < std::variant_size_v<Attribute>, "an attribute is of the unknown kind {}", kind);
    if constexpr (kKind + 1 < std::variant_size_v<Attribute>) {
      if (kind != kKind) return attribute_of_kind<kKind + 1>(kind);
    }
    return next<std::variant_alternative_t<kKind, Attribute>>();
  }

  std::shared_ptr<const std::string> file_;
  int depth_ = 0;
};

}  // namespace

std::string serialized(const Graph& graph) {
  Writer writer;
  writer.bytes.resize(sizeof(Header));
  writer.put(graph);
  const std::string_view body = std::string_view(writer.bytes).substr(sizeof(Header));
  Header header = {{}, kVersion, checksum_of(body), body.size()};
  std::ranges::copy(kMagic, header.magic);
  std::memcpy(writer.bytes.data(), &header, sizeof header);
  return std::move(writer.bytes);
}

Graph deserialized(std::shared_ptr<const std::string> bytes) {
  require(!bytes->starts_with(kCardsMagic), Status::model_invalid_parameter,
          "the model was compiled for a real card; compile it again with Uncanny's atc");
  require(bytes->size() >= sizeof(Header), Status::model_invalid_size, "{} bytes are too few for a model",
          bytes->size());
  require(bytes->starts_with(kMagic), Status::model_invalid_parameter, "this is no model that atc has compiled");
  Header header{};
  std::memcpy(&header, bytes->data(), sizeof header);
  require(header.version == kVersion, Status::model_invalid_parameter,
          "the model has the format version {}, and this toolkit reads version {}", header.version, kVersion);
  Reader reader(std::move(bytes));
  require(header.body_bytes == reader.left.size(), Status::model_invalid_size,
          "the model is damaged: it has {} bytes after its header, and should have {}", reader.left.size(),
          header.body_bytes);
  require_sound(checksum_of(reader.left) == header.checksum, "its checksum is wrong");
  try {
    auto graph = reader.next<Graph>();
    graph.validate();
    for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
      for (const Port& port : *ports) {
        if (port.dtype != Dtype::undefined) dtype_numbered(fmt::underlying(port.dtype));
      }
    }
    require_sound(reader.left.empty(), "{} bytes follow its graph", reader.left.size());
    return graph;
  } catch (const Error& error) {
    require_sound(error.status() == Status::model_invalid_parameter, "{}", error.what());
    throw;
  }
}

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = file_size(path, error);
  require(!error, Status::model_invalid_path, "cannot read {}: {}", path.string(), error.message());
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), std::ssize(bytes));
  require(!file.fail(), Status::model_invalid_path, "cannot read {}: {}", path.string(), std::strerror(errno));
  return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path draft = fmt::format("{}.{:x}.draft", path.string(), std::random_device()());
  std::FILE* file = std::fopen(draft.c_str(), "wbx");
  bool is_written = file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                    std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  is_written = file != nullptr && std::fclose(file) == 0 && is_written && std::rename(draft.c_str(), path.c_str()) == 0;
  if (is_written) return;
  const int cause = errno;
  std::remove(draft.c_str());
  fail(Status::model_invalid_path, "cannot write {}: {}", path.string(), std::strerror(cause));
}

Graph load_model(const std::filesystem::path& path) {
  auto bytes = std::make_shared<const std::string>(read_file(path));
  try {
    return deserialized(std::move(bytes));
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", path.string(), error.what());
  }
}

}  // namespace uncanny::graph

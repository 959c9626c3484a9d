// An input's first byte says what kind of file the rest is. What is read is then compiled, as atc would.
#include <zlib.h>

#include <cstring>

#include "acl/acl.h"
#include "codecs/stills.h"
#include "graph/model/aipp.h"
#include "graph/model/build.h"
#include "graph/model/file.h"
#include "graph/model/importers.h"

using namespace uncanny;
using namespace graph;

namespace {

// The checksum would keep every change from the reader.
Graph with_header_mended(std::string file) {
  constexpr size_t kChecksumAt = 12, kSizeAt = 16, kBodyAt = 24;
  if (file.size() >= kBodyAt) {
    const uint64_t size = file.size() - kBodyAt;
    const uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(file.data() + kBodyAt), size);
    std::memcpy(&file[kChecksumAt], &checksum, sizeof checksum);
    std::memcpy(&file[kSizeAt], &size, sizeof size);
  }
  return deserialized(std::make_shared<std::string>(std::move(file)));
}

Graph with_aipp(std::string_view configuration) {
  Graph graph = {.nodes = {{"relu", "Relu", {0}, 1, {}}}};
  graph.inputs.push_back({.name = "x", .dtype = Dtype::f32, .shape = Dims{1, 3, 8, 8}});
  graph.outputs.push_back({"y"});
  graph.results = {1};
  insert_aipp(graph, uncanny_importers.aipp(configuration));
  return graph;
}

void decode(bool is_jpeg, codecs::Bytes file) {
  const codecs::Header header = (is_jpeg ? uncanny_stills.jpeg_header : uncanny_stills.png_header)(file);
  if (header.width * header.height > 1 << 20) return;
  std::vector<uint8_t> pixels(header.width * header.height * 3);
  const codecs::Rows rows = {pixels.data(), header.width * 3};
  is_jpeg ? uncanny_stills.jpeg_pixels(file, 3, true, rows) : uncanny_stills.png_pixels(file, 3, rows);
}

void read(char kind, std::string_view file) {
  const size_t text_end = std::min(file.find('\0'), file.size() - 1);
  switch (kind) {
    case 'm':
      built(with_header_mended(std::string(file)), {});
      break;
    case 'o':
      built(uncanny_importers.onnx(file, {}), {});
      break;
    case 't':
      built(uncanny_importers.tensorflow(file), {});
      break;
    case 'c':
      built(uncanny_importers.caffe(file.substr(0, text_end), file.substr(text_end + 1)), {});
      break;
    case 'g':
      built(uncanny_importers.ascend(file), {});
      break;
    case 'a':
      built(with_aipp(file), {});
      break;
    case 'j':
    case 'p':
      decode(kind == 'j', {reinterpret_cast<const uint8_t*>(file.data()), file.size()});
      break;
    default:
      break;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  [[maybe_unused]] static const aclError opened = aclrtSetDevice(0);
  try {
    if (size > 1) read(static_cast<char>(data[0]), {reinterpret_cast<const char*>(data) + 1, size - 1});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a refusal is no fault
  }
  return 0;
}

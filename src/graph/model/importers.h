// The readers of other formats. They bring protobuf, so they are a library of their own.
#pragma once

#include <filesystem>

#include "graph/ir.h"

namespace uncanny::graph {

// Each throws for input that it cannot read. The types of the nodes are not checked.
struct Importers {
  // External data must lie within the folder. With an empty one there may be none.
  Graph (*onnx)(std::string_view bytes, const std::filesystem::path& folder);
  Graph (*tensorflow)(std::string_view bytes);
  Graph (*caffe)(std::string_view prototxt, std::string_view weights);
  Graph (*ascend)(std::string_view bytes);
  // The fields that each aipp_op sets. Enumerations are words.
  std::vector<Attributes> (*aipp)(std::string_view text);
};

const Importers& importers();

}  // namespace uncanny::graph

extern "C" [[gnu::visibility("default")]] const uncanny::graph::Importers uncanny_importers;

// What the readers share.
#pragma once

#include <google/protobuf/message.h>

#include "graph/draft.h"
#include "graph/model/importers.h"
#include "ops/operator.h"

namespace uncanny::importers {

using namespace graph;
using ops::require;
using ops::require_implemented;
using Source = Draft::Source;

Graph read_onnx(std::string_view bytes, const std::filesystem::path& folder);
Graph read_tensorflow(std::string_view bytes);
Graph read_caffe(std::string_view prototxt, std::string_view weights);
Graph read_ascend(std::string_view bytes);

// `what` completes "this is no ...".
void parse(google::protobuf::Message& message, std::string_view bytes, const char* what);
void parse_text(google::protobuf::Message& message, std::string_view text, const char* what, bool skips_unknown);

// Those that are set, with the fields of inner messages among them.
void add_fields(const google::protobuf::Message& message, Attributes& attributes);

// From the low bytes of each number, as formats keep short floats and small integers.
template <typename Numbers>
Array packed(const Type& type, const Numbers& numbers) {
  const size_t width = std::min<size_t>(bytes_of(type.dtype), sizeof(typename Numbers::value_type));
  std::vector<std::byte> bytes;
  for (const auto number : numbers)
    std::ranges::copy(std::as_bytes(std::span(&number, 1)).first(width), std::back_inserter(bytes));
  return {type, bytes};
}

// "name" or "name:index".
std::pair<std::string_view, int32_t> split_index(std::string_view reference);

}  // namespace uncanny::importers

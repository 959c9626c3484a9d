#include "importers/importers.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <charconv>

#include "schemas/aipp.pb.h"

namespace uncanny::importers {
namespace {

namespace protobuf = google::protobuf;

struct FirstError : protobuf::io::ErrorCollector {
  void RecordError(int line, protobuf::io::ColumnNumber /*column*/, absl::string_view message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, std::string_view(message));
  }

  std::string text;
};

std::vector<Attributes> read_aipp(std::string_view text) {
  schemas::aipp::Configuration configuration;
  parse_text(configuration, text, "AIPP configuration", /*skips_unknown=*/false);
  std::vector<Attributes> all;
  for (const auto& each : configuration.aipp_op()) add_fields(each, all.emplace_back());
  return all;
}

}  // namespace

void parse(protobuf::Message& message, std::string_view bytes, const char* what) {
  require(bytes.size() <= INT32_MAX && message.ParseFromString(bytes), "this is no {}, or it is damaged", what);
}

void parse_text(protobuf::Message& message, std::string_view text, const char* what, bool skips_unknown) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(skips_unknown);
  parser.SetRecursionLimit(Graph::kMostNesting);
  const bool is_read = parser.ParseFromString(text, &message);
  require(is_read, "this is no {}: {}", what, error.text);
}

void add_fields(const protobuf::Message& message, Attributes& attributes) {
  using Field = protobuf::FieldDescriptor;
  const protobuf::Reflection& all = *message.GetReflection();
  std::vector<const Field*> fields;
  all.ListFields(message, &fields);
  for (const Field* field : fields) {
    const auto set = [&](Attribute value) {
      attributes.insert_or_assign(std::string(field->name()), std::move(value));
    };
    const auto set_list = [&]<typename From, typename To>(std::vector<To> list) {
      for (const From each : all.GetRepeatedFieldRef<From>(message, field)) list.push_back(each);
      set(std::move(list));
    };
    const bool is_list = field->is_repeated();
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT32:
        is_list ? set_list.operator()<int32_t>(List()) : set(all.GetInt32(message, field));
        break;
      case Field::CPPTYPE_UINT32:
        is_list ? set_list.operator()<uint32_t>(List()) : set(all.GetUInt32(message, field));
        break;
      case Field::CPPTYPE_INT64:
        set_list.operator()<int64_t>(List());
        break;
      case Field::CPPTYPE_FLOAT:
        is_list ? set_list.operator()<float>(std::vector<float>()) : set(double{all.GetFloat(message, field)});
        break;
      case Field::CPPTYPE_BOOL:
        set(all.GetBool(message, field));
        break;
      case Field::CPPTYPE_ENUM:
        set(std::string(all.GetEnum(message, field)->name()));
        break;
      case Field::CPPTYPE_MESSAGE:
        if (!is_list) add_fields(all.GetMessage(message, field), attributes);
        break;
      default:
        if (!is_list) set(all.GetString(message, field));
    }
  }
}

std::pair<std::string_view, int32_t> split_index(std::string_view reference) {
  const size_t colon = reference.rfind(':');
  int32_t index = 0;
  const bool has_index = colon != std::string_view::npos &&
                         std::from_chars(reference.begin() + colon + 1, reference.end(), index).ptr == reference.end();
  return {has_index ? reference.substr(0, colon) : reference, index};
}

}  // namespace uncanny::importers

const uncanny::graph::Importers uncanny_importers = {uncanny::importers::read_onnx, uncanny::importers::read_tensorflow,
                                                     uncanny::importers::read_caffe, uncanny::importers::read_ascend,
                                                     uncanny::importers::read_aipp};

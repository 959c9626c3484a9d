#include "graph/model/aipp.h"

#include "graph/arrays/arrays.h"

namespace uncanny::graph {
namespace {

constexpr const char* kType = "aipp::Prepare";
constexpr int64_t kMostLength = 4096;

int64_t whole(double setting) { return Scalar(setting).integer; }

Aipp row_of(const Array& table, int64_t row) {
  require(table.type.dtype == Dtype::f64 && table.type.shape.size() == 2 && table.type.shape[1] == kAippFields &&
              row < table.type.shape[0],
          "AIPP has no settings for image {}", row);
  Aipp aipp;
  std::memcpy(&aipp, table.data() + row * sizeof aipp, sizeof aipp);
  return aipp;
}

// Of one image.
Dims source_shape(const Aipp& aipp) {
  const int64_t height = whole(aipp.height), width = whole(aipp.width), format = whole(aipp.format);
  require(std::min(height, width) > 0 && std::max(height, width) <= kMostLength,
          "AIPP's source is {} by {}; each side must be from 1 to {}", width, height, kMostLength);
  require_implemented(format >= Aipp::yuv420sp && format <= Aipp::yuv400, "AIPP's input format {}", format);
  if (format != Aipp::yuv420sp) return {height, width, format == Aipp::xrgb8888 ? 4 : format == Aipp::rgb888 ? 3 : 1};
  require(height % 2 == 0 && width % 2 == 0, "a YUV420SP source of {} by {} must have even sides", width, height);
  return {height * 3 / 2, width, 1};
}

// Each is [images, height, width].
Values channels_of(const Value& images, const Aipp& aipp) {
  Values channels;
  for (int64_t i = 0; i < images.length(3); ++i) channels.push_back(select(images, 3, i));
  if (whole(aipp.format) == Aipp::yuv420sp) {
    const int64_t height = whole(aipp.height);
    const Value pairs = slice(channels[0], 1, height, height / 2);
    const auto spread = [&](int64_t first) {
      return repeat_each(repeat_each(slice(pairs, 2, first, images.length(2) / 2, 2), 2, 2), 1, 2);
    };
    channels = {slice(channels[0], 1, 0, height), spread(0), spread(1)};
  }
  if (whole(aipp.format) == Aipp::xrgb8888)
    channels.erase(aipp.swaps_alpha != 0 ? channels.begin() : channels.end() - 1);
  if (aipp.swaps_colours != 0 && channels.size() == 3)
    std::swap(channels[whole(aipp.format) == Aipp::yuv420sp ? 1 : 0], channels[2]);
  return channels;
}

// The matrix has eight bits after the point, and FLOAT holds its sums exactly.
Values converted(const Values& channels, const Aipp& aipp) {
  require(channels.size() == 3, "AIPP cannot convert the colours of one channel");
  Values rows;
  for (int row = 0; row < 3; ++row) {
    Value total = like(channels[0], aipp.output_bias[row]);
    for (int i = 0; i < 3; ++i) {
      const double weight = aipp.matrix[row][i] / 256;
      total = call("Addcmul", {total - weight * aipp.input_bias[i], channels[i], like(total, weight), like(total, 1)});
    }
    rows.push_back(clip(call("Floor", {total}), 0, 255));
  }
  return rows;
}

// To [images, channels, height, width].
Value prepared(const Value& images, const Aipp& aipp, int64_t wanted_channels) {
  Values channels = channels_of(images, aipp);
  for (Value& channel : channels) {
    if (aipp.crops != 0) {
      channel = slice(slice(channel, 1, whole(aipp.crop_top), whole(aipp.crop_height)), 2, whole(aipp.crop_left),
                      whole(aipp.crop_width));
    }
    channel = cast(channel, Dtype::f32);
  }
  if (aipp.converts != 0) channels = converted(channels, aipp);
  require(wanted_channels > 0 && wanted_channels <= std::ssize(channels),
          "AIPP gives {} channels, and the model takes {}", channels.size(), wanted_channels);
  channels.resize(wanted_channels);
  for (size_t i = 0; i < channels.size(); ++i)
    channels[i] = (channels[i] - (aipp.mean[i] + aipp.least[i])) * aipp.factor[i];
  Value planes = stack(channels, 1);
  if (aipp.pads == 0) return planes;
  return pad(planes,
             {0, 0, 0, 0, whole(aipp.pad_top), whole(aipp.pad_bottom), whole(aipp.pad_left), whole(aipp.pad_right)},
             Border::constant, like(planes, aipp.pad_value));
}

Value prepare(const Call& c) {
  const Dims wanted(c.ints("shape"));
  require(wanted.size() == 4, "AIPP's result has the shape {}", wanted);
  const bool has_channels_last = c.flag("channels_last");
  const int64_t channels = wanted[has_channels_last ? 3 : 1];
  Values parts;
  if (c.has("settings")) {
    Aipp aipp = row_of(c.array("settings"), 0);
    c[0].require_rank(4, 4);
    if (aipp.width == 0) aipp.width = static_cast<double>(c[0].length(2));
    if (aipp.height == 0) aipp.height = static_cast<double>(c[0].length(1));
    require(c[0].shape().last(3) == source_shape(aipp), "AIPP is given images of the shape {}", c[0].shape());
    parts.push_back(prepared(c[0], aipp, channels));
  }
  for (int64_t i = 0; !c.has("settings") && i < c[1].length(0); ++i) {
    const Aipp aipp = row_of(c[1].read(), i);
    const Dims shape = source_shape(aipp);
    parts.push_back(
        prepared(reshape(slice(c[0], 0, i * shape.product(), shape.product()), Dims{1} + shape), aipp, channels));
  }
  const Value y = has_channels_last ? moved(concat(parts, 0), 1, 3) : concat(parts, 0);
  const auto fits = [](int64_t length, int64_t made) { return length < 0 || length == made; };
  require(std::ranges::equal(wanted, y.shape(), fits), "AIPP gives the shape {}, and the model takes {}", y.shape(),
          wanted);
  return cast(y, c.dtype("dtype"));
}

const NodeDef* node_of(const Graph& graph, size_t input) {
  const auto found = std::ranges::find_if(graph.nodes, [&](const NodeDef& node) {
    return node.type == kType && !node.inputs.empty() && std::cmp_equal(node.inputs[0], input);
  });
  return found != graph.nodes.end() ? &*found : nullptr;
}

int32_t chosen_input(const Graph& graph, const AttributeReader& given) {
  int64_t index = given.integer("related_input_rank", 0);
  if (given.has("related_input_name")) {
    index = std::ranges::find(graph.inputs, given.text("related_input_name"), &Port::name) - graph.inputs.begin();
  }
  require(index < std::ssize(graph.inputs), "AIPP is for an input that the model does not have");
  require(Aipp::mode_of(graph, index) == Aipp::Mode::none, "AIPP is given twice for input {}", index);
  const Port& port = graph.inputs[index];
  require(port.shape && port.shape->size() == 4, "AIPP needs the input \"{}\" to have four dimensions", port.name);
  return static_cast<int32_t>(index);
}

}  // namespace

Aipp Aipp::from(const Attributes& configured) {
  const AttributeReader given(configured);
  for (const char* name : {"resize", "single_line_mode", "support_rotation", "input_edge_idx", "cpadding_value"}) {
    require_implemented(!given.has(name), "AIPP's {}", name);
  }
  const auto read = [&](double& setting, const std::string& name) {
    const auto found = configured.find(name);
    if (found == configured.end()) return;
    if (const auto* list = std::get_if<List>(&found->second)) setting = static_cast<double>(list->at(0));
    if (const auto* list = std::get_if<std::vector<float>>(&found->second)) setting = list->at(0);
    if (const auto* number = std::get_if<int64_t>(&found->second)) setting = static_cast<double>(*number);
    if (const auto* number = std::get_if<double>(&found->second)) setting = *number;
  };
  constexpr std::pair<const char*, double Aipp::*> kSettings[] = {{"src_image_size_w", &Aipp::width},
                                                                  {"src_image_size_h", &Aipp::height},
                                                                  {"crop", &Aipp::crops},
                                                                  {"load_start_pos_w", &Aipp::crop_left},
                                                                  {"load_start_pos_h", &Aipp::crop_top},
                                                                  {"crop_size_w", &Aipp::crop_width},
                                                                  {"crop_size_h", &Aipp::crop_height},
                                                                  {"padding", &Aipp::pads},
                                                                  {"left_padding_size", &Aipp::pad_left},
                                                                  {"right_padding_size", &Aipp::pad_right},
                                                                  {"top_padding_size", &Aipp::pad_top},
                                                                  {"bottom_padding_size", &Aipp::pad_bottom},
                                                                  {"padding_value", &Aipp::pad_value},
                                                                  {"csc_switch", &Aipp::converts},
                                                                  {"rbuv_swap_switch", &Aipp::swaps_colours},
                                                                  {"ax_swap_switch", &Aipp::swaps_alpha}};
  Aipp aipp;
  for (const auto& [name, setting] : kSettings) read(aipp.*setting, name);
  for (int i = 0; i < 4; ++i) {
    read(aipp.mean[i], fmt::format("mean_chn_{}", i));
    read(aipp.least[i], fmt::format("min_chn_{}", i));
    read(aipp.factor[i], fmt::format("var_reci_chn_{}", i));
  }
  for (int i = 0; i < 3; ++i) {
    read(aipp.input_bias[i], fmt::format("input_bias_{}", i));
    read(aipp.output_bias[i], fmt::format("output_bias_{}", i));
    for (int j = 0; j < 3; ++j) read(aipp.matrix[i][j], fmt::format("matrix_r{}c{}", i, j));
  }
  require(given.has("input_format"), "a static AIPP needs an input_format");
  aipp.format = 1 + given.choice("input_format", {"YUV420SP_U8", "XRGB8888_U8", "RGB888_U8", "YUV400_U8"});
  return aipp;
}

Aipp::Mode Aipp::mode_of(const Graph& graph, size_t input) {
  const NodeDef* node = node_of(graph, input);
  return node == nullptr ? Mode::none : node->attributes.contains("settings") ? Mode::fixed : Mode::dynamic;
}

Aipp Aipp::fixed_in(const Graph& graph, size_t input) {
  return row_of(AttributeReader(node_of(graph, input)->attributes).array("settings"), 0);
}

size_t Aipp::settings_input(const Graph& graph, size_t input) { return node_of(graph, input)->inputs.at(1); }

void insert_aipp(Graph& graph, const std::vector<Attributes>& configuration) {
  require(!configuration.empty(), "the AIPP configuration has no aipp_op");
  for (const Attributes& configured : configuration) {
    const AttributeReader given(configured);
    require(given.has("aipp_mode"), "an aipp_op needs an aipp_mode");
    const int32_t input = chosen_input(graph, given);
    const Dims wanted = *graph.inputs[input].shape;
    const bool has_channels_last = graph.inputs[input].format == Format::nhwc;
    NodeDef node = {"aipp",
                    kType,
                    {input},
                    1,
                    {{"shape", list_of(wanted)},
                     {"channels_last", has_channels_last},
                     {"dtype", fmt::underlying(graph.inputs[input].dtype)}}};
    Dims source = {given.integer("max_src_image_size", 0)};
    if (given.choice("aipp_mode", {"static", "dynamic"}) == 0) {
      Aipp aipp = Aipp::from(configured);
      const auto height = static_cast<double>(wanted[has_channels_last ? 1 : 2]),
                 width = static_cast<double>(wanted[has_channels_last ? 2 : 3]);
      if (aipp.crop_height == 0) aipp.crop_height = height - aipp.pads * (aipp.pad_top + aipp.pad_bottom);
      if (aipp.crop_width == 0) aipp.crop_width = width - aipp.pads * (aipp.pad_left + aipp.pad_right);
      if (std::min(height, width) < 0) {
        require(aipp.crops == 0 && aipp.pads == 0, "AIPP cannot crop or pad for a model whose image size varies");
        require_implemented(whole(aipp.format) != Aipp::yuv420sp,
                            "AIPP from YUV420SP for a model whose image size varies");
        aipp.height = aipp.width = 1;
        source = {wanted[0], -1, -1, source_shape(aipp)[2]};
        aipp.height = aipp.width = 0;
      } else {
        if (aipp.height == 0) aipp.height = aipp.crop_height;
        if (aipp.width == 0) aipp.width = aipp.crop_width;
        source = Dims{wanted[0]} + source_shape(aipp);
      }
      node.attributes.emplace("settings", Array({{1, kAippFields}, Dtype::f64}, std::as_bytes(std::span(&aipp, 1))));
    } else {
      require(source[0] > 0, "a dynamic AIPP needs a max_src_image_size");
      require_implemented(std::ranges::min(wanted) > 0, "a dynamic AIPP for an input whose shape varies");
      node.inputs.push_back(graph.add_input({kAippSettingsName, Dtype::f64, Dims{wanted[0], kAippFields}}));
    }
    graph.inputs[input] = {graph.inputs[input].name, Dtype::u8, source, Format::nhwc};
    graph.feed_through(input, std::move(node));
  }
}

UNCANNY_EXPANSIONS("aipp::", {"Prepare", prepare});

}  // namespace uncanny::graph

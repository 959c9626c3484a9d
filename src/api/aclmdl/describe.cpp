#include "api/aclmdl/objects.h"
#include "graph/model/aipp.h"
#include "graph/model/file.h"

using namespace uncanny;
using namespace uncanny::api;
using graph::Aipp;
using graph::Gears;
using graph::Port;

namespace {

struct Description {
  static constexpr const char* kKind = "model description";
  std::shared_ptr<LoadedModel> model;
};

using Side = LoadedModel::Side LoadedModel::*;
constexpr Side kIn = &LoadedModel::inputs, kOut = &LoadedModel::outputs;

// The description keeps it alive.
const LoadedModel& model_of(const aclmdlDesc* handle) {
  const auto description = table_of<Description>().at(handle);
  require(description->model != nullptr, Status::invalid_parameter, "aclmdlGetDesc has not filled the description");
  return *description->model;
}

const Port& port_of(const aclmdlDesc* handle, Side side, size_t index) {
  const std::vector<Port>& ports = (model_of(handle).*side).ports;
  require(index < ports.size(), Status::invalid_parameter, "the model has no {} {}", side == kIn ? "input" : "output",
          index);
  return ports[index];
}

size_t size_of(const aclmdlDesc* handle, Side side, size_t index) {
  port_of(handle, side, index);
  return (model_of(handle).*side).sizes[index];
}

void fill(aclmdlIODims* dims, const std::string& name, std::span<const int64_t> lengths) {
  require(lengths.size() <= ACL_MAX_DIM_CNT, Status::invalid_parameter, "there are {} lengths", lengths.size());
  *not_null(dims, "dims") = {{}, lengths.size(), {}};
  name.copy(dims->name, sizeof dims->name - 1);
  std::ranges::copy(lengths, dims->dims);
}

void fill(aclmdlIODims* dims, const Port& port) { fill(dims, port.name, port.shape.value_or(Dims{-2})); }

// Programs see an image in YUV as having three channels.
void fill_input(const aclmdlDesc* handle, size_t index, aclmdlIODims* dims) {
  fill(dims, port_of(handle, kIn, index));
  const graph::Graph& graph = model_of(handle).model->graph();
  if (Aipp::mode_of(graph, index) != Aipp::Mode::fixed ||
      Scalar(Aipp::fixed_in(graph, index).format).integer != Aipp::yuv420sp)
    return;
  dims->dims[1] = dims->dims[1] / 3 * 2;
  dims->dims[3] = 3;
}

// An output also goes by its tensor's name, which ends its own.
void find_index(const aclmdlDesc* handle, Side side, const char* name, size_t* index) {
  const std::vector<Port>& ports = (model_of(handle).*side).ports;
  auto found = std::ranges::find(ports, not_null(name, "name"), &Port::name);
  if (found == ports.end() && side == kOut) {
    found = std::ranges::find_if(ports, [&](const Port& port) { return port.name.ends_with(std::string(":") + name); });
  }
  require(found != ports.end(), Status::invalid_parameter, "the model has no tensor \"{}\"", name);
  *not_null(index, "index") = found - ports.begin();
}

std::span<const graph::List> gears_of(const aclmdlDesc* handle, Gears::Kind kind) {
  const Gears& gears = model_of(handle).gears;
  return gears.kind == kind ? gears.all : std::span<const graph::List>();
}

}  // namespace

aclmdlDesc* aclmdlCreateDesc() { return create<aclmdlDesc, Description>(__func__); }
aclError aclmdlDestroyDesc(aclmdlDesc* modelDesc) { return destroy<Description>(modelDesc); }

aclError aclmdlGetDesc(aclmdlDesc* modelDesc, uint32_t modelId) {
  return guarded([&] { table_of<Description>().at(modelDesc)->model = loaded_model(modelId); });
}

aclError aclmdlGetDescFromFile(aclmdlDesc* modelDesc, const char* modelPath) {
  return model_call([&] {
    table_of<Description>().at(modelDesc)->model =
        std::make_shared<LoadedModel>(graph::load_model(not_null(modelPath, "modelPath")));
  });
}

aclError aclmdlGetDescFromMem(aclmdlDesc* modelDesc, const void* model, size_t modelSize) {
  return model_call([&] {
    const auto bytes = std::make_shared<std::string>(static_cast<const char*>(not_null(model, "model")), modelSize);
    table_of<Description>().at(modelDesc)->model = std::make_shared<LoadedModel>(graph::deserialized(bytes));
  });
}

#define UNCANNY_DESCRIBE(Side, side)                                                                    \
  size_t aclmdlGetNum##Side##s(aclmdlDesc* modelDesc) {                                                 \
    return value_or<size_t>(0, [&] { return (model_of(modelDesc).*(side)).ports.size(); });             \
  }                                                                                                     \
  size_t aclmdlGet##Side##SizeByIndex(aclmdlDesc* modelDesc, size_t index) {                            \
    return value_or<size_t>(0, [&] { return size_of(modelDesc, side, index); });                        \
  }                                                                                                     \
  const char* aclmdlGet##Side##NameByIndex(const aclmdlDesc* modelDesc, size_t index) {                 \
    return value_or<const char*>("", [&] { return port_of(modelDesc, side, index).name.c_str(); });     \
  }                                                                                                     \
  aclError aclmdlGet##Side##IndexByName(const aclmdlDesc* modelDesc, const char* name, size_t* index) { \
    return guarded([&] { find_index(modelDesc, side, name, index); });                                  \
  }                                                                                                     \
  aclFormat aclmdlGet##Side##Format(const aclmdlDesc* modelDesc, size_t index) {                        \
    return value_or(ACL_FORMAT_UNDEFINED, [&] { return port_of(modelDesc, side, index).format; });      \
  }                                                                                                     \
  aclDataType aclmdlGet##Side##DataType(const aclmdlDesc* modelDesc, size_t index) {                    \
    return value_or(ACL_DT_UNDEFINED, [&] { return port_of(modelDesc, side, index).dtype; });           \
  }

UNCANNY_DESCRIBE(Input, kIn)
UNCANNY_DESCRIBE(Output, kOut)

aclError aclmdlGetInputDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims) {
  return guarded([&] { fill_input(modelDesc, index, dims); });
}

aclError aclmdlGetInputDimsV2(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims) {
  return guarded([&] { fill(dims, port_of(modelDesc, kIn, index)); });
}

// With gears, they are those of the largest.
aclError aclmdlGetOutputDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims) {
  return guarded([&] {
    const Port& port = port_of(modelDesc, kOut, index);
    fill(dims, port);
    for (const std::vector<graph::Type>& types : model_of(modelDesc).outputs_of_gears) {
      if (!types.empty() && std::cmp_equal(types[index].bytes(), size_of(modelDesc, kOut, index)))
        fill(dims, port.name, types[index].shape);
    }
  });
}

aclError aclmdlGetCurOutputDims(const aclmdlDesc* modelDesc, size_t index, aclmdlIODims* dims) {
  return guarded([&] {
    const Port& port = port_of(modelDesc, kOut, index);
    const LoadedModel& model = model_of(modelDesc);
    const size_t gear = model.last_gear;
    require(model.gears.kind == Gears::Kind::none || gear != SIZE_MAX, Status::invalid_parameter,
            "no gear has been chosen");
    const bool is_known = gear != SIZE_MAX && !model.outputs_of_gears[gear].empty();
    is_known ? fill(dims, port.name, model.outputs_of_gears[gear][index].shape) : fill(dims, port);
  });
}

aclError aclmdlGetDynamicBatch(const aclmdlDesc* modelDesc, aclmdlBatch* batch) {
  return guarded([&] {
    not_null(batch, "batch")->batchCount = 0;
    for (const graph::List& gear : gears_of(modelDesc, Gears::Kind::batch)) batch->batch[batch->batchCount++] = gear[0];
  });
}

aclError aclmdlGetDynamicHW(const aclmdlDesc* modelDesc, size_t /*index*/, aclmdlHW* hw) {
  return guarded([&] {
    not_null(hw, "hw")->hwCount = 0;
    for (const graph::List& gear : gears_of(modelDesc, Gears::Kind::image))
      std::ranges::copy(gear, hw->hw[hw->hwCount++]);
  });
}

aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc* modelDesc, size_t /*index*/, size_t* gearCount) {
  return guarded([&] { *not_null(gearCount, "gearCount") = gears_of(modelDesc, Gears::Kind::dims).size(); });
}

// Each has the lengths of all inputs, end to end.
aclError aclmdlGetInputDynamicDims(const aclmdlDesc* modelDesc, size_t /*index*/, aclmdlIODims* dims,
                                   size_t gearCount) {
  return guarded([&] {
    const LoadedModel& model = model_of(modelDesc);
    const auto gears = gears_of(modelDesc, Gears::Kind::dims);
    require(gearCount >= gears.size(), Status::invalid_parameter, "the model has {} gears", gears.size());
    for (size_t i = 0; i < gears.size(); ++i) {
      graph::List all;
      for (const graph::Type& type : model.gears.input_types(model.model->graph(), gears[i]))
        all.insert(all.end(), type.shape.begin(), type.shape.end());
      fill(not_null(dims, "dims") + i, "", all);
    }
  });
}

#include "api/acl/data.h"
#include "api/aclmdl/objects.h"
#include "graph/model/aipp.h"
#include "runtime/context.h"
#include "runtime/memory.h"

using namespace uncanny;
using namespace uncanny::api;
using graph::Gears;
using graph::Model;
using graph::Type;

namespace {

std::shared_ptr<Dataset> dataset_of(const aclmdlDataset* handle) { return table_of<Dataset>().at(handle); }

void set_gear(uint32_t id, aclmdlDataset* dataset, size_t index, Gears::Kind kind, const graph::List& gear) {
  const auto loaded = loaded_model(id);
  loaded->choose_gear(kind, gear);
  require(index == loaded->model->graph().inputs.size(), Status::invalid_parameter, "index is {}, but {} is input {}",
          index, graph::kGearInputName, loaded->model->graph().inputs.size());
  dataset_of(dataset)->at(index);
  dataset_of(dataset)->gear = gear;
}

std::vector<Model::Input> inputs_in(LoadedModel& loaded, Dataset& given) {
  const graph::Graph& graph = loaded.model->graph();
  require(given.entries.size() == loaded.inputs.ports.size(), Status::model_invalid_parameter,
          "the model takes {} inputs, and the dataset has {}", loaded.inputs.ports.size(), given.entries.size());
  std::vector<Type> geared;
  if (loaded.gears.kind != Gears::Kind::none) {
    require(!given.gear.empty(), Status::model_invalid_gear, "no gear has been chosen for this dataset");
    loaded.choose_gear(loaded.gears.kind, given.gear);
    geared = loaded.gears.input_types(graph, given.gear);
  }
  std::vector<Model::Input> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const graph::Port& port = graph.inputs[i];
    const Dataset::Entry& entry = given.entries[i];
    if (port.name == graph::kAippSettingsName) {
      require(entry.settings.has_value(), Status::model_without_aipp, "aclmdlSetInputAIPP has not set input {}", i);
      inputs.push_back({entry.settings->type, entry.settings->data(), /*is_on_host=*/true});
      continue;
    }
    const bool is_open = geared.empty() && !port.is_static();
    require(!is_open || entry.description, Status::model_invalid_parameter,
            "the shape of the input \"{}\" is open, so aclmdlSetDatasetTensorDesc must give it", port.name);
    const Type type = !geared.empty() ? geared[i] : Type{is_open ? entry.description->shape : *port.shape, port.dtype};
    type.validate();
    const DataBuffer buffer = data_buffer(entry.buffer);
    require(std::cmp_greater_equal(buffer.bytes, type.bytes()), Status::model_invalid_parameter,
            "the input \"{}\" of shape {} takes {} bytes, and its buffer has {}", port.name, type.shape, type.bytes(),
            buffer.bytes);
    inputs.push_back({type, buffer.data});
  }
  return inputs;
}

void execute(LoadedModel& loaded, const aclmdlDataset* input, aclmdlDataset* output, runtime::Stream& stream) {
  const auto outputs = dataset_of(output);
  const std::vector<graph::Port>& ports = loaded.outputs.ports;
  require(outputs->entries.size() == ports.size(), Status::model_invalid_parameter,
          "the model gives {} outputs, and the dataset has {}", ports.size(), outputs->entries.size());
  loaded.model->run(stream, inputs_in(loaded, *dataset_of(input)), [&](size_t index, const Type& type) {
    Dataset::Entry& entry = outputs->entries[index];
    const auto format = static_cast<aclFormat>(ports[index].format);
    if (!entry.description) entry.description = std::make_unique<aclTensorDesc>();
    *entry.description = {static_cast<aclDataType>(type.dtype), type.shape, type.shape, format, format};
    DataBuffer buffer = data_buffer(entry.buffer);
    if (buffer.data == nullptr) {
      buffer = {runtime::allocate_device(loaded.device, std::max<int64_t>(type.bytes(), 1)),
                static_cast<size_t>(type.bytes())};
      aclUpdateDataBuffer(entry.buffer, buffer.data, buffer.bytes);
    }
    require(std::cmp_greater_equal(buffer.bytes, type.bytes()), Status::model_invalid_parameter,
            "the output \"{}\" of shape {} takes {} bytes, and its buffer has {}", ports[index].name, type.shape,
            type.bytes(), buffer.bytes);
    return buffer.data;
  });
}

}  // namespace

aclmdlDataset* aclmdlCreateDataset() { return create<aclmdlDataset, Dataset>(__func__); }
aclError aclmdlDestroyDataset(const aclmdlDataset* dataset) { return destroy<Dataset>(dataset); }

aclError aclmdlAddDatasetBuffer(aclmdlDataset* dataset, aclDataBuffer* dataBuffer) {
  return guarded([&] {
    data_buffer(dataBuffer);
    dataset_of(dataset)->entries.push_back({dataBuffer});
  });
}

size_t aclmdlGetDatasetNumBuffers(const aclmdlDataset* dataset) {
  return value_or<size_t>(0, [&] { return dataset_of(dataset)->entries.size(); });
}

aclDataBuffer* aclmdlGetDatasetBuffer(const aclmdlDataset* dataset, size_t index) {
  return value_or<aclDataBuffer*>(nullptr, [&] { return dataset_of(dataset)->at(index).buffer; });
}

aclError aclmdlSetDatasetTensorDesc(aclmdlDataset* dataset, aclTensorDesc* tensorDesc, size_t index) {
  return guarded([&] {
    dataset_of(dataset)->at(index).description = std::make_unique<aclTensorDesc>(*not_null(tensorDesc, "tensorDesc"));
  });
}

aclTensorDesc* aclmdlGetDatasetTensorDesc(const aclmdlDataset* dataset, size_t index) {
  return value_or<aclTensorDesc*>(nullptr, [&] { return dataset_of(dataset)->at(index).description.get(); });
}

aclError aclmdlSetDynamicBatchSize(uint32_t modelId, aclmdlDataset* dataset, size_t index, uint64_t batchSize) {
  return guarded([&] { set_gear(modelId, dataset, index, Gears::Kind::batch, {static_cast<int64_t>(batchSize)}); });
}

aclError aclmdlSetDynamicHWSize(uint32_t modelId, aclmdlDataset* dataset, size_t index, uint64_t height,
                                uint64_t width) {
  return guarded([&] {
    set_gear(modelId, dataset, index, Gears::Kind::image, {static_cast<int64_t>(height), static_cast<int64_t>(width)});
  });
}

// It is given the lengths of all inputs, end to end.
aclError aclmdlSetInputDynamicDims(uint32_t modelId, aclmdlDataset* dataset, size_t index, const aclmdlIODims* dims) {
  return guarded([&] {
    const auto loaded = loaded_model(modelId);
    graph::List all, gear;
    for (const graph::Port& port : loaded->model->graph().inputs)
      std::ranges::copy(port.shape.value_or(Dims()), std::back_inserter(all));
    require(not_null(dims, "dims")->dimCount == all.size() && all.size() <= ACL_MAX_DIM_CNT, Status::invalid_parameter,
            "dims has {} lengths, and the inputs have {}", dims->dimCount, all.size());
    for (size_t i = 0; i < all.size(); ++i) {
      require(all[i] < 0 || all[i] == dims->dims[i], Status::model_invalid_gear, "length {} must be {}", i, all[i]);
      if (all[i] < 0) gear.push_back(dims->dims[i]);
    }
    set_gear(modelId, dataset, index, Gears::Kind::dims, gear);
  });
}

aclError aclmdlExecute(uint32_t modelId, const aclmdlDataset* input, aclmdlDataset* output) {
  return model_call([&] {
    const auto loaded = loaded_model(modelId);
    const std::shared_ptr<runtime::Stream> stream = runtime::find_stream(loaded->stream);
    execute(*loaded, input, output, *stream);
    stream->synchronize();
  });
}

aclError aclmdlExecuteAsync(uint32_t modelId, const aclmdlDataset* input, aclmdlDataset* output, aclrtStream stream) {
  return model_call([&] { execute(*loaded_model(modelId), input, output, runtime::own_stream(stream)); });
}

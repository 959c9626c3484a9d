#include "graph/model/aipp.h"

#include "api/aclmdl/objects.h"

using namespace uncanny;
using namespace uncanny::api;
using graph::Aipp;

namespace {

constexpr uint64_t kMostImages = 1024;

struct Settings {
  static constexpr const char* kKind = "set of AIPP parameters";
  explicit Settings(uint64_t count) {
    require(count > 0 && count <= kMostImages, Status::invalid_parameter, "batchSize is {}; it must be 1 to {}", count,
            kMostImages);
    images.resize(count);
  }
  std::vector<Aipp> images;
};

aclError set_all(aclmdlAIPP* handle, const std::function<void(Aipp&)>& change,
                 const char* function = __builtin_FUNCTION()) {
  return guarded([&] { std::ranges::for_each(table_of<Settings>().at(handle)->images, change); }, function);
}

aclError set_one(aclmdlAIPP* handle, uint64_t index, const std::function<void(Aipp&)>& change,
                 const char* function = __builtin_FUNCTION()) {
  const auto set = [&] {
    const auto settings = table_of<Settings>().at(handle);
    require(index < settings->images.size(), Status::invalid_parameter, "batchIndex is {}, in a batch of {}", index,
            settings->images.size());
    change(settings->images[index]);
  };
  return guarded(set, function);
}

template <size_t size, typename... Values>
void assign(double (&row)[size], Values... values) {
  std::ranges::copy(std::array{static_cast<double>(values)...}, row);
}

void attach(uint32_t id, aclmdlDataset* dataset, size_t index, const aclmdlAIPP* handle) {
  const auto loaded = loaded_model(id);
  require(index < loaded->inputs.ports.size() && loaded->inputs.ports[index].name == graph::kAippSettingsName,
          Status::model_without_aipp, "input {} takes no settings of a dynamic AIPP", index);
  const auto settings = table_of<Settings>().at(handle);
  table_of<Dataset>().at(dataset)->at(index).settings = graph::Array(
      {{std::ssize(settings->images), graph::kAippFields}, Dtype::f64}, std::as_bytes(std::span(settings->images)));
}

}  // namespace

aclmdlAIPP* aclmdlCreateAIPP(uint64_t batchSize) { return create<aclmdlAIPP, Settings>(__func__, batchSize); }
aclError aclmdlDestroyAIPP(const aclmdlAIPP* aippParmsSet) { return destroy<Settings>(aippParmsSet); }

aclError aclmdlGetAippDataSize(uint64_t batchSize, size_t* size) {
  return guarded([&] { *not_null(size, "size") = batchSize * sizeof(Aipp); });
}

aclError aclmdlGetAippType(uint32_t modelId, size_t index, aclmdlInputAippType* type,
                           size_t* dynamicAttachedDataIndex) {
  return guarded([&] {
    const auto loaded = loaded_model(modelId);
    require(index < loaded->inputs.ports.size(), Status::invalid_parameter, "the model has no input {}", index);
    const Aipp::Mode mode = Aipp::mode_of(loaded->model->graph(), index);
    const bool takes_settings = loaded->inputs.ports[index].name == graph::kAippSettingsName;
    *not_null(type, "type") = takes_settings ? ACL_DYNAMIC_AIPP_NODE : static_cast<aclmdlInputAippType>(mode);
    *not_null(dynamicAttachedDataIndex, "dynamicAttachedDataIndex") =
        mode == Aipp::Mode::dynamic ? Aipp::settings_input(loaded->model->graph(), index) : ACL_INVALID_NODE_INDEX;
  });
}

aclError aclmdlSetAIPPInputFormat(aclmdlAIPP* aippParmsSet, aclAippInputFormat inputFormat) {
  return set_all(aippParmsSet, [&](Aipp& aipp) {
    require(inputFormat >= ACL_YUV420SP_U8 && inputFormat <= ACL_YUV400_U8, Status::invalid_parameter,
            "the input format {} is not supported", fmt::underlying(inputFormat));
    aipp.format = fmt::underlying(inputFormat);
  });
}

aclError aclmdlSetAIPPSrcImageSize(aclmdlAIPP* aippParmsSet, int32_t srcImageSizeW, int32_t srcImageSizeH) {
  return set_all(aippParmsSet, [&](Aipp& aipp) { aipp.width = srcImageSizeW, aipp.height = srcImageSizeH; });
}

aclError aclmdlSetAIPPCscParams(aclmdlAIPP* aippParmsSet, int8_t cscSwitch, int16_t r0c0, int16_t r0c1, int16_t r0c2,
                                int16_t r1c0, int16_t r1c1, int16_t r1c2, int16_t r2c0, int16_t r2c1, int16_t r2c2,
                                uint8_t outputBias0, uint8_t outputBias1, uint8_t outputBias2, uint8_t inputBias0,
                                uint8_t inputBias1, uint8_t inputBias2) {
  return set_all(aippParmsSet, [&](Aipp& aipp) {
    aipp.converts = cscSwitch;
    assign(aipp.matrix[0], r0c0, r0c1, r0c2), assign(aipp.matrix[1], r1c0, r1c1, r1c2),
        assign(aipp.matrix[2], r2c0, r2c1, r2c2);
    assign(aipp.output_bias, outputBias0, outputBias1, outputBias2),
        assign(aipp.input_bias, inputBias0, inputBias1, inputBias2);
  });
}

aclError aclmdlSetAIPPRbuvSwapSwitch(aclmdlAIPP* aippParmsSet, int8_t rbuvSwapSwitch) {
  return set_all(aippParmsSet, [&](Aipp& aipp) { aipp.swaps_colours = rbuvSwapSwitch; });
}

aclError aclmdlSetAIPPAxSwapSwitch(aclmdlAIPP* aippParmsSet, int8_t axSwapSwitch) {
  return set_all(aippParmsSet, [&](Aipp& aipp) { aipp.swaps_alpha = axSwapSwitch; });
}

aclError aclmdlSetAIPPScfParams(aclmdlAIPP* aippParmsSet, int8_t scfSwitch, int32_t /*inputW*/, int32_t /*inputH*/,
                                int32_t /*outputW*/, int32_t /*outputH*/, uint64_t batchIndex) {
  return set_one(aippParmsSet, batchIndex,
                 [&](Aipp&) { require(scfSwitch == 0, Status::unsupported, "AIPP's resizing is not implemented"); });
}

aclError aclmdlSetAIPPCropParams(aclmdlAIPP* aippParmsSet, int8_t cropSwitch, int32_t left, int32_t top, int32_t width,
                                 int32_t height, uint64_t batchIndex) {
  return set_one(aippParmsSet, batchIndex, [&](Aipp& aipp) {
    aipp.crops = cropSwitch, aipp.crop_left = left, aipp.crop_top = top, aipp.crop_width = width,
    aipp.crop_height = height;
  });
}

aclError aclmdlSetAIPPPaddingParams(aclmdlAIPP* aippParmsSet, int8_t paddingSwitch, int32_t top, int32_t bottom,
                                    int32_t left, int32_t right, uint64_t batchIndex) {
  return set_one(aippParmsSet, batchIndex, [&](Aipp& aipp) {
    aipp.pads = paddingSwitch, aipp.pad_top = top, aipp.pad_bottom = bottom, aipp.pad_left = left,
    aipp.pad_right = right;
  });
}

aclError aclmdlSetAIPPDtcPixelMean(aclmdlAIPP* aippParmsSet, int16_t chn0, int16_t chn1, int16_t chn2, int16_t chn3,
                                   uint64_t batchIndex) {
  return set_one(aippParmsSet, batchIndex, [&](Aipp& aipp) { assign(aipp.mean, chn0, chn1, chn2, chn3); });
}

aclError aclmdlSetAIPPDtcPixelMin(aclmdlAIPP* aippParmsSet, float chn0, float chn1, float chn2, float chn3,
                                  uint64_t batchIndex) {
  return set_one(aippParmsSet, batchIndex, [&](Aipp& aipp) { assign(aipp.least, chn0, chn1, chn2, chn3); });
}

aclError aclmdlSetAIPPPixelVarReci(aclmdlAIPP* aippParmsSet, float chn0, float chn1, float chn2, float chn3,
                                   uint64_t batchIndex) {
  return set_one(aippParmsSet, batchIndex, [&](Aipp& aipp) { assign(aipp.factor, chn0, chn1, chn2, chn3); });
}

aclError aclmdlSetInputAIPP(uint32_t modelId, aclmdlDataset* dataset, size_t index, const aclmdlAIPP* aippParmsSet) {
  return guarded([&] { attach(modelId, dataset, index, aippParmsSet); });
}

aclError aclmdlSetAIPPByInputIndex(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                   const aclmdlAIPP* aippParmsSet) {
  return guarded([&] {
    const auto loaded = loaded_model(modelId);
    require(Aipp::mode_of(loaded->model->graph(), index) == Aipp::Mode::dynamic, Status::model_without_aipp,
            "input {} has no dynamic AIPP", index);
    attach(modelId, dataset, Aipp::settings_input(loaded->model->graph(), index), aippParmsSet);
  });
}

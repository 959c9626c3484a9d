#include "dvpp/operators.h"

#include "acldvppop/acldvpp_op_api.h"
#include "api/aclnn/executor.h"
#include "dvpp/stills.h"

using namespace uncanny;
using api::Binder;
using dvpp::image_of;

namespace {

acldvppStatus as_dvpp(int status) {
  switch (static_cast<Status>(status)) {
    case Status::op_null_parameter:
      return ACLDVPP_ERR_PARAM_NULLPTR;
    case Status::op_invalid_parameter:
      return ACLDVPP_ERR_PARAM_INVALID;
    case Status::op_unsupported:
      return ACLDVPP_ERR_API_NOT_SUPPORT;
    default:
      return status;
  }
}

struct Call {
  Plan& plan;
  Tensor self, out;

  dvpp::Images images() const { return {plan, image_of(self), image_of(out)}; }
};

ops::Floats filling(const aclFloatArray* fill) {
  static constexpr float kBlack[] = {0};
  return fill != nullptr ? Binder::floats("fill", fill) : kBlack;
}

}  // namespace

// They need no state.
acldvppStatus acldvppInit(const char* /*configPath*/) { return ACLDVPP_SUCCESS; }
acldvppStatus acldvppFinalize() { return ACLDVPP_SUCCESS; }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPERATOR(Name, work, ...)                                                                                     \
  acldvppStatus acldvpp##Name##GetWorkspaceSize(const aclTensor* self __VA_OPT__(, ) __VA_ARGS__, aclTensor* out,     \
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {                  \
    return as_dvpp(api::prepare("acldvpp" #Name, workspaceSize, executor, [&](Binder& binder) {                       \
      const Call call = {binder.plan, binder.tensor("self", self), binder.out("out", out)};                           \
      work;                                                                                                           \
    }));                                                                                                              \
  }                                                                                                                   \
  acldvppStatus acldvpp##Name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) { \
    return as_dvpp(api::launch("acldvpp" #Name, workspace, workspaceSize, executor, stream));                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
OPERATOR(AdjustBrightness, call.images().adjust_brightness(factor), float factor)
OPERATOR(AdjustContrast, call.images().adjust_contrast(factor), float factor)
OPERATOR(AdjustHue, call.images().adjust_hue(factor), float factor)
OPERATOR(AdjustSaturation, call.images().adjust_saturation(factor), float factor)
OPERATOR(Crop, call.images().crop({top, left, height, width}),
         uint32_t top, uint32_t left, uint32_t height, uint32_t width)
OPERATOR(CropAndResize,
         call.images().crop_and_resize({top, left, height, width}, Binder::ints("size", size), interpolationMode),
         uint32_t top, uint32_t left, uint32_t height, uint32_t width, const aclIntArray* size,
         uint32_t interpolationMode)
OPERATOR(DecodeJpeg, dvpp::decode_jpeg(call.plan, call.self, channels, tryRecoverTruncated, image_of(call.out)),
         uint32_t channels, bool tryRecoverTruncated)
OPERATOR(EncodeJpeg, dvpp::encode_jpeg(call.plan, image_of(call.self), quality, call.out), uint32_t quality)
OPERATOR(GaussianBlur,
         call.images().blur(Binder::ints("kernelSize", kernelSize), Binder::floats("sigma", sigma), paddingMode),
         const aclIntArray* kernelSize, const aclFloatArray* sigma, uint32_t paddingMode)
OPERATOR(HorizontalFlip, call.images().flip(2))
OPERATOR(ImgToTensor, call.images().to_tensor())
OPERATOR(Invert, call.images().invert())
OPERATOR(Normalize, call.images().normalize(Binder::floats("mean", mean), Binder::floats("std", std)),
         const aclFloatArray* mean, const aclFloatArray* std)
OPERATOR(Pad, call.images().pad(Binder::ints("padding", padding), paddingMode, filling(fill)),
         const aclIntArray* padding, uint32_t paddingMode, const aclFloatArray* fill)
OPERATOR(Posterize, call.images().posterize(bits), int32_t bits)
OPERATOR(Resize, call.images().resize(interpolationMode), uint32_t interpolationMode)
OPERATOR(RgbToGrayscale, call.images().to_grey(outputChannelsNum), uint32_t outputChannelsNum)
OPERATOR(Rotate,
         call.images().rotate(angle, interpolationMode, expand, Binder::optional_ints("center", center), paddingMode,
                              filling(fill)),
         float angle, uint32_t interpolationMode, bool expand, const aclIntArray* center, uint32_t paddingMode,
         const aclFloatArray* fill)
OPERATOR(Solarize, call.images().solarize(Binder::floats("threshold", threshold)), const aclFloatArray* threshold)
OPERATOR(VerticalFlip, call.images().flip(1))
OPERATOR(WarpAffine,
         call.images().warp(Binder::floats("matrix", matrix), 2, interpolationMode, paddingMode, filling(fill)),
         const aclFloatArray* matrix, uint32_t interpolationMode, uint32_t paddingMode, const aclFloatArray* fill)
OPERATOR(WarpPerspective,
         call.images().warp(Binder::floats("matrix", matrix), 3, interpolationMode, paddingMode, filling(fill)),
         const aclFloatArray* matrix, uint32_t interpolationMode, uint32_t paddingMode, const aclFloatArray* fill)
// clang-format on

// DVPP's image operators. Each has two phases, as an aclnn operator has.
#pragma once

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t acldvppStatus;

#define ACLDVPP_SUCCESS 0
#define ACLDVPP_ERR_PARAM_NULLPTR 106001
#define ACLDVPP_ERR_PARAM_INVALID 106002
#define ACLDVPP_ERR_UNINITIALIZE 106101
#define ACLDVPP_ERR_REPEAT_INITIALIZE 106102
#define ACLDVPP_ERR_API_NOT_SUPPORT 206001
#define ACLDVPP_ERR_RUNTIME_ERROR 306001
#define ACLDVPP_ERR_INNER 506000

ACL_FUNC_VISIBILITY acldvppStatus acldvppInit(const char* configPath);
ACL_FUNC_VISIBILITY acldvppStatus acldvppFinalize(void);

#define UNCANNY_DVPP_OPERATOR(Name, ...)                                                                            \
  ACL_FUNC_VISIBILITY acldvppStatus acldvpp##Name##GetWorkspaceSize(                                                \
      __VA_ARGS__, aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);                              \
  ACL_FUNC_VISIBILITY acldvppStatus acldvpp##Name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, \
                                                  aclrtStream stream)

// interpolationMode is 0 for bilinear, 1 for nearest and 2 for bicubic. paddingMode is 0 for constant, 1 for edge, 2
// for reflect and 3 for symmetric.
UNCANNY_DVPP_OPERATOR(AdjustBrightness, const aclTensor* self, float factor);
UNCANNY_DVPP_OPERATOR(AdjustContrast, const aclTensor* self, float factor);
UNCANNY_DVPP_OPERATOR(AdjustHue, const aclTensor* self, float factor);
UNCANNY_DVPP_OPERATOR(AdjustSaturation, const aclTensor* self, float factor);
UNCANNY_DVPP_OPERATOR(Crop, const aclTensor* self, uint32_t top, uint32_t left, uint32_t height, uint32_t width);
UNCANNY_DVPP_OPERATOR(CropAndResize, const aclTensor* self, uint32_t top, uint32_t left, uint32_t height,
                      uint32_t width, const aclIntArray* size, uint32_t interpolationMode);
UNCANNY_DVPP_OPERATOR(DecodeJpeg, const aclTensor* self, uint32_t channels, bool tryRecoverTruncated);
UNCANNY_DVPP_OPERATOR(EncodeJpeg, const aclTensor* self, uint32_t quality);
UNCANNY_DVPP_OPERATOR(GaussianBlur, const aclTensor* self, const aclIntArray* kernelSize, const aclFloatArray* sigma,
                      uint32_t paddingMode);
UNCANNY_DVPP_OPERATOR(HorizontalFlip, const aclTensor* self);
UNCANNY_DVPP_OPERATOR(ImgToTensor, const aclTensor* self);
UNCANNY_DVPP_OPERATOR(Invert, const aclTensor* self);
UNCANNY_DVPP_OPERATOR(Normalize, const aclTensor* self, const aclFloatArray* mean, const aclFloatArray* std);
UNCANNY_DVPP_OPERATOR(Pad, const aclTensor* self, const aclIntArray* padding, uint32_t paddingMode,
                      const aclFloatArray* fill);
UNCANNY_DVPP_OPERATOR(Posterize, const aclTensor* self, int32_t bits);
UNCANNY_DVPP_OPERATOR(Resize, const aclTensor* self, uint32_t interpolationMode);
UNCANNY_DVPP_OPERATOR(RgbToGrayscale, const aclTensor* self, uint32_t outputChannelsNum);
UNCANNY_DVPP_OPERATOR(Rotate, const aclTensor* self, float angle, uint32_t interpolationMode, bool expand,
                      const aclIntArray* center, uint32_t paddingMode, const aclFloatArray* fill);
UNCANNY_DVPP_OPERATOR(Solarize, const aclTensor* self, const aclFloatArray* threshold);
UNCANNY_DVPP_OPERATOR(VerticalFlip, const aclTensor* self);
UNCANNY_DVPP_OPERATOR(WarpAffine, const aclTensor* self, const aclFloatArray* matrix, uint32_t interpolationMode,
                      uint32_t paddingMode, const aclFloatArray* fill);
UNCANNY_DVPP_OPERATOR(WarpPerspective, const aclTensor* self, const aclFloatArray* matrix, uint32_t interpolationMode,
                      uint32_t paddingMode, const aclFloatArray* fill);

#undef UNCANNY_DVPP_OPERATOR

#ifdef __cplusplus
}
#endif

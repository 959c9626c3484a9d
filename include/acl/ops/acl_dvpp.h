// DVPP's channel interface: JPEG, PNG, VPC and video.
#pragma once

#include "acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct acldvppBatchPicDesc acldvppBatchPicDesc;
typedef struct acldvppRoiConfig acldvppRoiConfig;

// Declares aclFAMILYCreateTYPE and aclFAMILYDestroyTYPE.
#define UNCANNY_OBJECT(family, Type)                                      \
  typedef struct acl##family##Type acl##family##Type;                     \
  ACL_FUNC_VISIBILITY acl##family##Type* acl##family##Create##Type(void); \
  ACL_FUNC_VISIBILITY aclError acl##family##Destroy##Type(acl##family##Type* object)

// Declares aclFAMILYSetTYPEFIELD and aclFAMILYGetTYPEFIELD.
#define UNCANNY_FIELD(family, Type, Field, Value, member)                                             \
  ACL_FUNC_VISIBILITY aclError acl##family##Set##Type##Field(acl##family##Type* object, Value value); \
  ACL_FUNC_VISIBILITY Value acl##family##Get##Type##Field(const acl##family##Type* object)

#define UNCANNY_PARAMETERS(family)                                                                                 \
  ACL_FUNC_VISIBILITY aclError acl##family##SetChannelDescParam(acl##family##ChannelDesc* channelDesc,             \
                                                                acl##family##ChannelDescParamType paramType,       \
                                                                size_t length, const void* param);                 \
  ACL_FUNC_VISIBILITY aclError acl##family##GetChannelDescParam(const acl##family##ChannelDesc* channelDesc,       \
                                                                acl##family##ChannelDescParamType paramType,       \
                                                                size_t length, size_t* paramRetSize, void* param); \
  ACL_FUNC_VISIBILITY aclError acl##family##CreateChannel(acl##family##ChannelDesc* channelDesc);                  \
  ACL_FUNC_VISIBILITY aclError acl##family##DestroyChannel(acl##family##ChannelDesc* channelDesc)

// clang-format off
typedef enum acldvppPixelFormat {
  PIXEL_FORMAT_YUV_400 = 0, PIXEL_FORMAT_YUV_SEMIPLANAR_420, PIXEL_FORMAT_YVU_SEMIPLANAR_420,
  PIXEL_FORMAT_YUV_SEMIPLANAR_422, PIXEL_FORMAT_YVU_SEMIPLANAR_422, PIXEL_FORMAT_YUV_SEMIPLANAR_444,
  PIXEL_FORMAT_YVU_SEMIPLANAR_444, PIXEL_FORMAT_YUYV_PACKED_422, PIXEL_FORMAT_UYVY_PACKED_422,
  PIXEL_FORMAT_YVYU_PACKED_422, PIXEL_FORMAT_VYUY_PACKED_422, PIXEL_FORMAT_YUV_PACKED_444, PIXEL_FORMAT_RGB_888,
  PIXEL_FORMAT_BGR_888, PIXEL_FORMAT_ARGB_8888, PIXEL_FORMAT_ABGR_8888, PIXEL_FORMAT_RGBA_8888, PIXEL_FORMAT_BGRA_8888,
  PIXEL_FORMAT_YUV_SEMI_PLANNER_420_10BIT, PIXEL_FORMAT_YVU_SEMI_PLANNER_420_10BIT, PIXEL_FORMAT_YVU_PLANAR_420,
  PIXEL_FORMAT_YVU_PLANAR_422, PIXEL_FORMAT_YVU_PLANAR_444, PIXEL_FORMAT_BGR_888_PLANAR = 70, PIXEL_FORMAT_U8C1 = 79,
  PIXEL_FORMAT_YUV_SEMIPLANAR_440 = 1000, PIXEL_FORMAT_YVU_SEMIPLANAR_440, PIXEL_FORMAT_FLOAT32, PIXEL_FORMAT_BUTT,
  PIXEL_FORMAT_UNKNOWN = 10000
} acldvppPixelFormat;
typedef enum acldvppStreamFormat {
  H265_MAIN_LEVEL = 0, H264_BASELINE_LEVEL, H264_MAIN_LEVEL, H264_HIGH_LEVEL
} acldvppStreamFormat;
typedef enum acldvppChannelMode {
  DVPP_CHNMODE_VPC = 1, DVPP_CHNMODE_JPEGD = 2, DVPP_CHNMODE_JPEGE = 4, DVPP_CHNMODE_PNGD = 8
} acldvppChannelMode;
typedef enum acldvppBorderType {
  BORDER_CONSTANT = 0, BORDER_REPLICATE, BORDER_REFLECT, BORDER_REFLECT_101
} acldvppBorderType;
typedef enum acldvppJpegFormat {
  ACL_JPEG_CSS_444 = 0, ACL_JPEG_CSS_422, ACL_JPEG_CSS_420, ACL_JPEG_CSS_GRAY, ACL_JPEG_CSS_440, ACL_JPEG_CSS_411,
  ACL_JPEG_CSS_UNKNOWN = 1000
} acldvppJpegFormat;
typedef enum acldvppCscMatrix {
  ACL_DVPP_CSC_MATRIX_BT601_WIDE = 0, ACL_DVPP_CSC_MATRIX_BT601_NARROW, ACL_DVPP_CSC_MATRIX_BT709_WIDE,
  ACL_DVPP_CSC_MATRIX_BT709_NARROW, ACL_DVPP_CSC_MATRIX_BT2020_WIDE, ACL_DVPP_CSC_MATRIX_BT2020_NARROW
} acldvppCscMatrix;
typedef enum acldvppJpegdPrecisionMode {
  ACL_YUVOUT_ALIGN_DOWN = 0, ACL_YUVOUT_ALIGN_UP, ACL_YUVOUT_ALIGN_DOWN_COMPAT
} acldvppJpegdPrecisionMode;
typedef enum acldvppChannelDescParamType {
  ACL_DVPP_CSC_MATRIX_UINT32 = 0, ACL_DVPP_MODE_UINT32, ACL_DVPP_CHANNEL_ID_UINT64, ACL_DVPP_CHANNEL_HEIGHT_UINT32,
  ACL_DVPP_CHANNEL_WIDTH_UINT32, ACL_DVPP_JPEGD_PRECISION_MODE_ENUM
} acldvppChannelDescParamType;
typedef enum aclvdecChannelDescParamType {
  ACL_VDEC_CSC_MATRIX_UINT32 = 0, ACL_VDEC_OUT_MODE_UINT32, ACL_VDEC_THREAD_ID_UINT64, ACL_VDEC_CALLBACK_PTR,
  ACL_VDEC_CHANNEL_ID_UINT32, ACL_VDEC_ENCODE_TYPE_UINT32, ACL_VDEC_OUT_PIC_FORMAT_UINT32,
  ACL_VDEC_OUT_PIC_WIDTH_UINT32, ACL_VDEC_OUT_PIC_HEIGHT_UINT32, ACL_VDEC_REF_FRAME_NUM_UINT32, ACL_VDEC_BIT_DEPTH_UINT32
} aclvdecChannelDescParamType;
typedef enum aclvencChannelDescParamType {
  ACL_VENC_THREAD_ID_UINT64 = 0, ACL_VENC_CALLBACK_PTR, ACL_VENC_PIXEL_FORMAT_UINT32, ACL_VENC_ENCODE_TYPE_UINT32,
  ACL_VENC_PIC_WIDTH_UINT32, ACL_VENC_PIC_HEIGHT_UINT32, ACL_VENC_KEY_FRAME_INTERVAL_UINT32, ACL_VENC_BUF_ADDR_PTR,
  ACL_VENC_BUF_SIZE_UINT32, ACL_VENC_RC_MODE_UINT32, ACL_VENC_SRC_RATE_UINT32, ACL_VENC_MAX_BITRATE_UINT32,
  ACL_VENC_MAX_IP_PROP_UINT32
} aclvencChannelDescParamType;
// clang-format on

UNCANNY_OBJECT(dvpp, ChannelDesc);
UNCANNY_OBJECT(dvpp, PicDesc);
UNCANNY_OBJECT(dvpp, StreamDesc);
UNCANNY_OBJECT(dvpp, ResizeConfig);
UNCANNY_OBJECT(dvpp, JpegeConfig);
UNCANNY_OBJECT(dvpp, BorderConfig);
UNCANNY_OBJECT(vdec, ChannelDesc);
UNCANNY_OBJECT(vdec, FrameConfig);
UNCANNY_OBJECT(venc, ChannelDesc);
UNCANNY_OBJECT(venc, FrameConfig);
UNCANNY_PARAMETERS(dvpp);
UNCANNY_PARAMETERS(vdec);
UNCANNY_PARAMETERS(venc);

typedef void (*aclvdecCallback)(acldvppStreamDesc* input, acldvppPicDesc* output, void* userData);
typedef void (*aclvencCallback)(acldvppPicDesc* input, acldvppStreamDesc* output, void* userData);

#include "acl_dvpp_fields.inc"

#undef UNCANNY_OBJECT
#undef UNCANNY_FIELD
#undef UNCANNY_PARAMETERS

ACL_FUNC_VISIBILITY aclError acldvppMalloc(void** devPtr, size_t size);
ACL_FUNC_VISIBILITY aclError acldvppFree(void* devPtr);
ACL_FUNC_VISIBILITY acldvppBatchPicDesc* acldvppCreateBatchPicDesc(uint32_t batchSize);
ACL_FUNC_VISIBILITY acldvppPicDesc* acldvppGetPicDesc(acldvppBatchPicDesc* batchPicDesc, uint32_t index);
ACL_FUNC_VISIBILITY aclError acldvppDestroyBatchPicDesc(acldvppBatchPicDesc* batchPicDesc);
// All four sides belong to the area.
ACL_FUNC_VISIBILITY acldvppRoiConfig* acldvppCreateRoiConfig(uint32_t left, uint32_t right, uint32_t top,
                                                             uint32_t bottom);
ACL_FUNC_VISIBILITY aclError acldvppSetRoiConfig(acldvppRoiConfig* config, uint32_t left, uint32_t right, uint32_t top,
                                                 uint32_t bottom);
ACL_FUNC_VISIBILITY aclError acldvppDestroyRoiConfig(acldvppRoiConfig* config);
ACL_FUNC_VISIBILITY aclError acldvppSetBorderConfigValue(acldvppBorderConfig* config, uint32_t index, double value);
ACL_FUNC_VISIBILITY double acldvppGetBorderConfigValue(const acldvppBorderConfig* config, uint32_t index);

ACL_FUNC_VISIBILITY aclError acldvppJpegGetImageInfo(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                                     int32_t* components);
ACL_FUNC_VISIBILITY aclError acldvppJpegGetImageInfoV2(const void* data, uint32_t size, uint32_t* width,
                                                       uint32_t* height, int32_t* components,
                                                       acldvppJpegFormat* format);
ACL_FUNC_VISIBILITY aclError acldvppJpegPredictDecSize(const void* data, uint32_t size, acldvppPixelFormat format,
                                                       uint32_t* decSize);
ACL_FUNC_VISIBILITY aclError acldvppJpegPredictEncSize(const acldvppPicDesc* input, const acldvppJpegeConfig* config,
                                                       uint32_t* size);
ACL_FUNC_VISIBILITY aclError acldvppPngGetImageInfo(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                                    int32_t* components);
ACL_FUNC_VISIBILITY aclError acldvppPngPredictDecSize(const void* data, uint32_t size, acldvppPixelFormat format,
                                                      uint32_t* decSize);

#define UNCANNY_ASYNC(Name, ...) \
  ACL_FUNC_VISIBILITY aclError acldvpp##Name##Async(const acldvppChannelDesc* channel, __VA_ARGS__, aclrtStream stream)
#define UNCANNY_VPC(Name, ...) UNCANNY_ASYNC(Vpc##Name, const acldvppPicDesc* input, __VA_ARGS__)
#define UNCANNY_VPC_BATCH(Name, ...)                                                           \
  UNCANNY_ASYNC(VpcBatch##Name, acldvppBatchPicDesc* inputs, uint32_t* roiNums, uint32_t size, \
                acldvppBatchPicDesc* outputs, __VA_ARGS__)

UNCANNY_ASYNC(JpegDecode, const void* data, uint32_t size, acldvppPicDesc* output);
UNCANNY_ASYNC(JpegEncode, acldvppPicDesc* input, const void* data, uint32_t* size, acldvppJpegeConfig* config);
UNCANNY_ASYNC(PngDecode, const void* data, uint32_t size, acldvppPicDesc* output);
UNCANNY_VPC(ConvertColor, acldvppPicDesc* output);
UNCANNY_VPC(Resize, acldvppPicDesc* output, acldvppResizeConfig* config);
UNCANNY_VPC(Crop, acldvppPicDesc* output, acldvppRoiConfig* crop);
UNCANNY_VPC(CropResize, acldvppPicDesc* output, acldvppRoiConfig* crop, acldvppResizeConfig* config);
UNCANNY_VPC(CropAndPaste, acldvppPicDesc* output, acldvppRoiConfig* crop, acldvppRoiConfig* paste);
UNCANNY_VPC(CropResizePaste, acldvppPicDesc* output, acldvppRoiConfig* crop, acldvppRoiConfig* paste,
            acldvppResizeConfig* config);
UNCANNY_VPC(MakeBorder, acldvppPicDesc* output, const acldvppBorderConfig* border);
UNCANNY_VPC(PyrDown, acldvppPicDesc* output, void* reserved);
UNCANNY_VPC_BATCH(Crop, acldvppRoiConfig* crops[]);
UNCANNY_VPC_BATCH(CropResize, acldvppRoiConfig* crops[], acldvppResizeConfig* config);
UNCANNY_VPC_BATCH(CropAndPaste, acldvppRoiConfig* crops[], acldvppRoiConfig* pastes[]);
UNCANNY_VPC_BATCH(CropResizePaste, acldvppRoiConfig* crops[], acldvppRoiConfig* pastes[], acldvppResizeConfig* config);
UNCANNY_VPC_BATCH(CropResizeMakeBorder, acldvppRoiConfig* crops[], acldvppBorderConfig* borders[],
                  acldvppResizeConfig* config);

#undef UNCANNY_ASYNC
#undef UNCANNY_VPC
#undef UNCANNY_VPC_BATCH

ACL_FUNC_VISIBILITY aclError aclvdecSendFrame(aclvdecChannelDesc* channel, acldvppStreamDesc* input,
                                              acldvppPicDesc* output, aclvdecFrameConfig* config, void* userData);
ACL_FUNC_VISIBILITY aclError aclvdecSendSkippedFrame(aclvdecChannelDesc* channel, acldvppStreamDesc* input,
                                                     aclvdecFrameConfig* config, void* userData);
ACL_FUNC_VISIBILITY aclError aclvencSendFrame(aclvencChannelDesc* channel, acldvppPicDesc* input, void* reserved,
                                              aclvencFrameConfig* config, void* userData);

#ifdef __cplusplus
}
#endif

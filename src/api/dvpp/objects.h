// What the handles of DVPP's channel interface stand for.
#pragma once

#include "acl/ops/acl_dvpp.h"
#include "api/handles.h"
#include "dvpp/picture.h"

struct acldvppChannelDesc {
  static constexpr const char* kKind = "acldvppChannelDesc";
  uint32_t colours = 0, mode = DVPP_CHNMODE_VPC | DVPP_CHNMODE_JPEGD | DVPP_CHNMODE_JPEGE | DVPP_CHNMODE_PNGD;
  uint32_t height = 0, width = 0, precision = ACL_YUVOUT_ALIGN_DOWN;
  uint64_t channel_id = 0;
  bool is_open = false;
};

struct acldvppPicDesc : uncanny::dvpp::Surface {
  static constexpr const char* kKind = "acldvppPicDesc";
  uint32_t ret_code = 0;
};

struct acldvppBatchPicDesc {
  static constexpr const char* kKind = "acldvppBatchPicDesc";
  std::vector<acldvppPicDesc*> pictures;
};

struct acldvppStreamDesc {
  static constexpr const char* kKind = "acldvppStreamDesc";
  void* data = nullptr;
  uint32_t size = 0, format = 0, ret_code = 0;
  uint64_t timestamp = 0;
  uint8_t eos = 0;
};

struct acldvppRoiConfig {
  static constexpr const char* kKind = "acldvppRoiConfig";
  uint32_t left, right, top, bottom;
};

struct acldvppResizeConfig {
  static constexpr const char* kKind = "acldvppResizeConfig";
  uint32_t interpolation = 0;
};

struct acldvppJpegeConfig {
  static constexpr const char* kKind = "acldvppJpegeConfig";
  uint32_t level = 0;
};

struct acldvppBorderConfig {
  static constexpr const char* kKind = "acldvppBorderConfig";
  uint32_t border_type = BORDER_CONSTANT, top = 0, bottom = 0, left = 0, right = 0;
  std::array<float, 4> values = {};
};

namespace uncanny::api {
class Decoding;
class Encoding;
}  // namespace uncanny::api

struct aclvdecChannelDesc {
  static constexpr const char* kKind = "aclvdecChannelDesc";
  uint64_t thread_id = 0;
  aclvdecCallback callback = nullptr;
  uint32_t colours = 0, channel_id = 0, en_type = 0, out_pic_format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t out_pic_width = 0, out_pic_height = 0, ref_frame_num = 0, bit_depth = 0, out_mode = 0;
  std::shared_ptr<uncanny::api::Decoding> open;
};

struct aclvdecFrameConfig {
  static constexpr const char* kKind = "aclvdecFrameConfig";
};

struct aclvencChannelDesc {
  static constexpr const char* kKind = "aclvencChannelDesc";
  uint64_t thread_id = 0;
  aclvencCallback callback = nullptr;
  void* buf_addr = nullptr;
  uint32_t channel_id = 0, en_type = 0, pic_format = PIXEL_FORMAT_YUV_SEMIPLANAR_420, pic_width = 0, pic_height = 0;
  uint32_t key_frame_interval = 0, buf_size = 0, rc_mode = 0, src_rate = 30, max_bit_rate = 2000, key_ratio = 0;
  std::shared_ptr<uncanny::api::Encoding> open;
};

struct aclvencFrameConfig {
  static constexpr const char* kKind = "aclvencFrameConfig";
  uint8_t force_i_frame = 0, eos = 0;
};

namespace uncanny::api {

template <typename T>
std::shared_ptr<T> object(const T* handle) {
  return table_of<T>().at(handle);
}

// Throws unless the channel has been created for that work.
acldvppChannelDesc open_channel(const acldvppChannelDesc* handle, acldvppChannelMode mode);

// As `guarded`, with the codes of acl in place of those of operators.
template <typename Body>
aclError guarded_media(const Body& body, const char* function = __builtin_FUNCTION()) {
  const auto status = static_cast<Status>(guarded(body, function));
  return static_cast<aclError>(status == Status::op_invalid_parameter ? Status::invalid_parameter
                               : status == Status::op_unsupported     ? Status::unsupported
                                                                      : status);
}

}  // namespace uncanny::api

#include "api/dvpp/objects.h"

#include "runtime/context.h"

using namespace uncanny;
using api::guarded;
using api::object;

namespace {

template <typename T>
std::span<std::byte> place(T& field) {
  return {reinterpret_cast<std::byte*>(&field), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
}

// In the order of each ParamType.
auto parameters_of(acldvppChannelDesc& c) {
  return std::array{place(c.colours), place(c.mode),  place(c.channel_id),
                    place(c.height),  place(c.width), place(c.precision)};
}
auto parameters_of(aclvdecChannelDesc& c) {
  return std::array{place(c.colours),        place(c.out_mode),      place(c.thread_id),      place(c.callback),
                    place(c.channel_id),     place(c.en_type),       place(c.out_pic_format), place(c.out_pic_width),
                    place(c.out_pic_height), place(c.ref_frame_num), place(c.bit_depth)};
}
auto parameters_of(aclvencChannelDesc& c) {
  return std::array{place(c.thread_id), place(c.callback),   place(c.pic_format),         place(c.en_type),
                    place(c.pic_width), place(c.pic_height), place(c.key_frame_interval), place(c.buf_addr),
                    place(c.buf_size),  place(c.rc_mode),    place(c.src_rate),           place(c.max_bit_rate),
                    place(c.key_ratio)};
}

template <typename Channel>
std::span<std::byte> parameter(const Channel* handle, size_t type, size_t length) {
  const auto all = parameters_of(*object(handle));
  require(type < all.size(), Status::invalid_parameter, "paramType is {}; it must be under {}", type, all.size());
  require(length >= all[type].size(), Status::invalid_parameter, "length is {}; the parameter has {} bytes", length,
          all[type].size());
  return all[type];
}

float& value_of(const acldvppBorderConfig* config, uint32_t index) {
  require(index < 4, Status::invalid_parameter, "index is {}; it must be 0 to 3", index);
  return object(config)->values[index];
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OBJECT(family, Type)                                            \
  acl##family##Type* acl##family##Create##Type() {                      \
    return api::create<acl##family##Type, acl##family##Type>(__func__); \
  }                                                                     \
  aclError acl##family##Destroy##Type(acl##family##Type* handle) { return api::destroy<acl##family##Type>(handle); }

#define UNCANNY_FIELD(family, Type, Field, Value, member)                                           \
  aclError acl##family##Set##Type##Field(acl##family##Type* handle, Value value) {                  \
    return guarded([&] { object(handle)->member = static_cast<decltype(handle->member)>(value); }); \
  }                                                                                                 \
  Value acl##family##Get##Type##Field(const acl##family##Type* handle) {                            \
    return api::value_or<Value>({}, [&] { return object(handle)->member; });                        \
  }                                                                                                 \
  static_assert(true)

#define PARAMETERS(family)                                                                                            \
  aclError acl##family##SetChannelDescParam(acl##family##ChannelDesc* handle, acl##family##ChannelDescParamType type, \
                                            size_t length, const void* value) {                                       \
    return guarded([&] {                                                                                              \
      const auto field = parameter(handle, type, length);                                                             \
      std::memcpy(field.data(), api::not_null(value, "param"), field.size());                                         \
    });                                                                                                               \
  }                                                                                                                   \
  aclError acl##family##GetChannelDescParam(const acl##family##ChannelDesc* handle,                                   \
                                            acl##family##ChannelDescParamType type, size_t length, size_t* size,      \
                                            void* value) {                                                            \
    return guarded([&] {                                                                                              \
      const auto field = parameter(handle, type, length);                                                             \
      *api::not_null(size, "paramRetSize") = field.size();                                                            \
      std::memcpy(api::not_null(value, "param"), field.data(), field.size());                                         \
    });                                                                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

OBJECT(dvpp, ChannelDesc)
OBJECT(dvpp, PicDesc)
OBJECT(dvpp, StreamDesc)
OBJECT(dvpp, ResizeConfig)
OBJECT(dvpp, JpegeConfig)
OBJECT(dvpp, BorderConfig)
OBJECT(vdec, ChannelDesc)
OBJECT(vdec, FrameConfig)
OBJECT(venc, ChannelDesc)
OBJECT(venc, FrameConfig)
PARAMETERS(dvpp)
PARAMETERS(vdec)
PARAMETERS(venc)
#include "acl/ops/acl_dvpp_fields.inc"

aclError acldvppMalloc(void** devPtr, size_t size) { return aclrtMalloc(devPtr, size, ACL_MEM_MALLOC_HUGE_FIRST); }
aclError acldvppFree(void* devPtr) { return aclrtFree(devPtr); }

acldvppBatchPicDesc* acldvppCreateBatchPicDesc(uint32_t batchSize) {
  return api::value_or<acldvppBatchPicDesc*>(nullptr, [&] {
    constexpr uint32_t kMost = 1 << 16;
    require(batchSize > 0 && batchSize <= kMost, Status::invalid_parameter, "batchSize is {}; it must be 1 to {}",
            batchSize, kMost);
    auto batch = std::make_shared<acldvppBatchPicDesc>();
    std::generate_n(std::back_inserter(batch->pictures), batchSize, acldvppCreatePicDesc);
    return api::table_of<acldvppBatchPicDesc>().add(std::move(batch));
  });
}

acldvppPicDesc* acldvppGetPicDesc(acldvppBatchPicDesc* batchPicDesc, uint32_t index) {
  return api::value_or<acldvppPicDesc*>(nullptr, [&] {
    const auto batch = object(batchPicDesc);
    require(index < batch->pictures.size(), Status::invalid_parameter, "the batch has no picture {}", index);
    return batch->pictures[index];
  });
}

aclError acldvppDestroyBatchPicDesc(acldvppBatchPicDesc* batchPicDesc) {
  return guarded([&] {
    std::ranges::for_each(api::table_of<acldvppBatchPicDesc>().remove(batchPicDesc)->pictures, acldvppDestroyPicDesc);
  });
}

acldvppRoiConfig* acldvppCreateRoiConfig(uint32_t left, uint32_t right, uint32_t top, uint32_t bottom) {
  return api::create<acldvppRoiConfig, acldvppRoiConfig>(__func__, acldvppRoiConfig{left, right, top, bottom});
}

aclError acldvppSetRoiConfig(acldvppRoiConfig* config, uint32_t left, uint32_t right, uint32_t top, uint32_t bottom) {
  return guarded([&] { *object(config) = {left, right, top, bottom}; });
}

aclError acldvppDestroyRoiConfig(acldvppRoiConfig* config) { return api::destroy<acldvppRoiConfig>(config); }

aclError acldvppSetBorderConfigValue(acldvppBorderConfig* config, uint32_t index, double value) {
  return guarded([&] { value_of(config, index) = static_cast<float>(value); });
}

double acldvppGetBorderConfigValue(const acldvppBorderConfig* config, uint32_t index) {
  return api::value_or(-1.0, [&] { return value_of(config, index); });
}

aclError acldvppCreateChannel(acldvppChannelDesc* channelDesc) {
  return guarded([&] {
    static std::atomic<uint64_t> next_id;
    const auto channel = object(channelDesc);
    runtime::current_context();
    require(!channel->is_open, Status::invalid_parameter, "the channel has been created already");
    channel->is_open = true, channel->channel_id = next_id++;
  });
}

aclError acldvppDestroyChannel(acldvppChannelDesc* channelDesc) {
  return guarded([&] { object(channelDesc)->is_open = false; });
}

acldvppChannelDesc api::open_channel(const acldvppChannelDesc* handle, acldvppChannelMode mode) {
  const acldvppChannelDesc channel = *object(handle);
  require(channel.is_open, Status::invalid_parameter, "acldvppCreateChannel has not been called for the channel");
  require((channel.mode & mode) != 0, Status::invalid_parameter, "the channel's mode is {}, which lacks {}",
          channel.mode, fmt::underlying(mode));
  return channel;
}

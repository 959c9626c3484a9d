// JPEGD, JPEGE and PNGD.
#include "dvpp/stills.h"

#include "api/dvpp/objects.h"
#include "runtime/context.h"
#include "runtime/memory.h"

using namespace uncanny;
using namespace dvpp;
using api::guarded_media;
using api::not_null;
using api::object;

namespace {

codecs::Bytes file_at(const void* data, uint32_t size) {
  ops::require(size > 0, "the size is 0");
  ops::require(!runtime::is_device_address(reinterpret_cast<uintptr_t>(data)),
               "data is the device's memory; it must be the host's");
  return {static_cast<const uint8_t*>(not_null(data, "data")), size};
}

void tell(const codecs::Header& header, uint32_t* width, uint32_t* height, int32_t* components) {
  if (width != nullptr) *width = static_cast<uint32_t>(header.width);
  if (height != nullptr) *height = static_cast<uint32_t>(header.height);
  if (components != nullptr) *components = static_cast<int32_t>(header.components);
}

void require_on_device(const void* data) {
  ops::require(runtime::is_device_address(reinterpret_cast<uintptr_t>(not_null(data, "data"))),
               "{} is not the device's memory", data);
}

// Earlier tasks may yet write the file, so only an idle stream lets its faults be told at once.
template <typename Describe>
void enqueue_decoding(const void* data, uint32_t size, acldvppPicDesc* output, aclrtStream handle, Describe describe,
                      void (*decode)(codecs::Bytes, const Surface&)) {
  const auto picture = object(output);
  require_on_device(data);
  require_on_device(picture->data);
  runtime::Stream& stream = runtime::own_stream(handle);
  if (!stream.capture() && stream.is_idle()) describe(HostBytes(data, size).bytes(), *picture).check("the output");
  stream.enqueue([=, given = Surface(*picture)] {
    HostBytes file(data, size);
    const Surface surface = describe(file.read(), given);
    decode(file.bytes(), surface);
    static_cast<Surface&>(*picture) = surface;
    picture->size = static_cast<uint32_t>(surface.bytes_needed());
  });
}

}  // namespace

aclError acldvppJpegGetImageInfo(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                 int32_t* components) {
  return guarded_media([&] { tell(upright_jpeg(file_at(data, size)), width, height, components); });
}

aclError acldvppJpegGetImageInfoV2(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                   int32_t* components, acldvppJpegFormat* format) {
  return guarded_media([&] {
    const codecs::Header header = upright_jpeg(file_at(data, size));
    tell(header, width, height, components);
    if (format != nullptr) *format = static_cast<acldvppJpegFormat>(header.sampling);
  });
}

aclError acldvppPngGetImageInfo(const void* data, uint32_t size, uint32_t* width, uint32_t* height,
                                int32_t* components) {
  return guarded_media([&] { tell(stills().png_header(file_at(data, size)), width, height, components); });
}

aclError acldvppJpegPredictDecSize(const void* data, uint32_t size, acldvppPixelFormat format, uint32_t* decSize) {
  return guarded_media([&] {
    Surface surface = jpeg_surface(file_at(data, size), {.format = static_cast<Pixels>(format)}, true);
    surface.width_stride = (surface.width + 127) / 128 * 128;  // programs for the 310 ask for this
    *not_null(decSize, "decSize") = static_cast<uint32_t>(surface.bytes_needed());
  });
}

aclError acldvppPngPredictDecSize(const void* data, uint32_t size, acldvppPixelFormat format, uint32_t* decSize) {
  return guarded_media([&] {
    const Surface surface = png_surface(file_at(data, size), {.format = static_cast<Pixels>(format)});
    *not_null(decSize, "decSize") = static_cast<uint32_t>(surface.bytes_needed());
  });
}

aclError acldvppJpegPredictEncSize(const acldvppPicDesc* input, const acldvppJpegeConfig* config, uint32_t* size) {
  return guarded_media([&] {
    object(config);
    *not_null(size, "size") = most_jpeg_bytes(*object(input));
  });
}

aclError acldvppJpegDecodeAsync(const acldvppChannelDesc* channel, const void* data, uint32_t size,
                                acldvppPicDesc* output, aclrtStream stream) {
  return guarded_media([&] {
    const bool rounds_up = api::open_channel(channel, DVPP_CHNMODE_JPEGD).precision == ACL_YUVOUT_ALIGN_UP;
    const auto describe = [=](codecs::Bytes file, const Surface& given) {
      return jpeg_surface(file, given, rounds_up);
    };
    enqueue_decoding(data, size, output, stream, describe, decode_jpeg);
  });
}

aclError acldvppPngDecodeAsync(const acldvppChannelDesc* channel, const void* data, uint32_t size,
                               acldvppPicDesc* output, aclrtStream stream) {
  return guarded_media([&] {
    api::open_channel(channel, DVPP_CHNMODE_PNGD);
    enqueue_decoding(data, size, output, stream, png_surface, decode_png);
  });
}

aclError acldvppJpegEncodeAsync(const acldvppChannelDesc* channel, acldvppPicDesc* input, const void* data,
                                uint32_t* size, acldvppJpegeConfig* config, aclrtStream stream) {
  return guarded_media([&] {
    api::open_channel(channel, DVPP_CHNMODE_JPEGE);
    require_on_device(data);
    const Surface surface = *object(input);
    most_jpeg_bytes(surface);
    runtime::own_stream(stream).enqueue([=, room = *not_null(size, "size"), quality = object(config)->level] {
      const std::vector<uint8_t> bytes = encode_jpeg(surface, quality);
      ops::require(bytes.size() <= room, "the JPEG takes {} bytes, and there is room for {}", bytes.size(), room);
      copy_to_device(const_cast<void*>(data), bytes);
      *size = static_cast<uint32_t>(bytes.size());
    });
  });
}

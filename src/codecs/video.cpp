#include "codecs/video.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/opt.h>
}

#include <cstring>

#include "base/error.h"
#include "runtime/pool.h"

namespace uncanny::codecs {
namespace {

template <typename T, void (*release)(T**)>
struct Owned : std::unique_ptr<T, void (*)(T*)> {
  explicit Owned(T* made) : std::unique_ptr<T, void (*)(T*)>(made, [](T* held) { release(&held); }) {
    if (made == nullptr) throw std::bad_alloc();
  }
};

void check(int result, const char* what) {
  if (result >= 0) return;
  char cause[AV_ERROR_MAX_STRING_SIZE] = {};
  av_strerror(result, cause, sizeof cause);
  fail(Status::internal, "FFmpeg cannot {}: {}", what, cause);
}

struct Codec {
  explicit Codec(const AVCodec* codec) : context(avcodec_alloc_context3(codec)) {
    context->log_level_offset = AV_LOG_TRACE;  // faults are told by status codes
    // Threads that each took a frame would hold frames back, and callers wait for them.
    context->thread_type = FF_THREAD_SLICE;
    context->thread_count = static_cast<int>(runtime::pool().threads());
  }

  void open() const { check(avcodec_open2(context.get(), nullptr, nullptr), "open the codec"); }

  Owned<AVCodecContext, avcodec_free_context> context;
  Owned<AVFrame, av_frame_free> frame{av_frame_alloc()};
  Owned<AVPacket, av_packet_free> packet{av_packet_alloc()};
};

class FfmpegDecoder final : public Decoder, Codec {
 public:
  FfmpegDecoder(Coding coding, int64_t most_pixels)
      : Codec(avcodec_find_decoder(coding == Coding::h265 ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264)) {
    context->max_pixels = most_pixels;
    open();
  }

  bool decode(Bytes bytes, int64_t tag, const Sink& sink) override {
    av_packet_unref(packet.get());
    if (!bytes.empty()) {
      check(av_new_packet(packet.get(), static_cast<int>(bytes.size())), "hold the packet");
      std::memcpy(packet->data, bytes.data(), bytes.size());
      packet->pts = tag;
    }
    const bool is_taken = avcodec_send_packet(context.get(), bytes.empty() ? nullptr : packet.get()) >= 0;
    while (avcodec_receive_frame(context.get(), frame.get()) >= 0) {
      Frame decoded = {{}, frame->width, frame->height};
      for (size_t i = 0; i < decoded.planes.size(); ++i) decoded.planes[i] = {frame->data[i], frame->linesize[i]};
      const bool is_usual = frame->format == AV_PIX_FMT_YUV420P || frame->format == AV_PIX_FMT_YUVJ420P;
      sink(frame->pts, is_usual && frame->decode_error_flags == 0 ? &decoded : nullptr);
    }
    if (bytes.empty()) avcodec_flush_buffers(context.get());
    return is_taken;
  }
};

const AVCodec* encoder_for(Coding coding) {
  const AVCodec* codec = avcodec_find_encoder_by_name(coding == Coding::h265 ? "libx265" : "libopenh264");
  require(codec != nullptr, Status::unsupported, "{} encoding is not implemented by this build of FFmpeg",
          coding == Coding::h265 ? "H.265" : "H.264");
  return codec;
}

class FfmpegEncoder final : public Encoder, Codec {
 public:
  explicit FfmpegEncoder(const Settings& settings) : Codec(encoder_for(settings.coding)) {
    constexpr int kProfiles[] = {AV_PROFILE_HEVC_MAIN, AV_PROFILE_H264_CONSTRAINED_BASELINE, AV_PROFILE_H264_MAIN,
                                 AV_PROFILE_H264_HIGH};
    context->profile = kProfiles[static_cast<int>(settings.coding)];
    context->width = static_cast<int>(settings.width), context->height = static_cast<int>(settings.height);
    context->pix_fmt = AV_PIX_FMT_YUV420P;
    context->framerate = {static_cast<int>(settings.frame_rate), 1};
    context->time_base = av_inv_q(context->framerate);
    context->gop_size = static_cast<int>(settings.key_interval);
    context->max_b_frames = 0;
    context->bit_rate = settings.kilobits_a_second * 1000;
    if (settings.coding == Coding::h265) {
      av_opt_set(context->priv_data, "tune", "zerolatency", 0);
      av_opt_set(context->priv_data, "x265-params", "log-level=none", 0);
    }
    open();
  }

  std::vector<uint8_t> encode(const Frame& given, bool as_key) override {
    frame->format = context->pix_fmt, frame->width = context->width, frame->height = context->height;
    for (size_t i = 0; i < given.planes.size(); ++i) {
      frame->data[i] = given.planes[i].first, frame->linesize[i] = static_cast<int>(given.planes[i].pitch);
    }
    frame->pts = frames_++;
    frame->pict_type = as_key ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    check(avcodec_send_frame(context.get(), frame.get()), "encode the frame");
    std::vector<uint8_t> bytes;
    while (avcodec_receive_packet(context.get(), packet.get()) >= 0) {
      bytes.insert(bytes.end(), packet->data, packet->data + packet->size);
    }
    return bytes;
  }

 private:
  int64_t frames_ = 0;
};

}  // namespace
}  // namespace uncanny::codecs

using namespace uncanny::codecs;

const Video uncanny_video = {[](Coding coding, int64_t most_pixels) -> std::unique_ptr<Decoder> {
                               return std::make_unique<FfmpegDecoder>(coding, most_pixels);
                             },
                             [](const Encoder::Settings& settings) -> std::unique_ptr<Encoder> {
                               return std::make_unique<FfmpegEncoder>(settings);
                             }};

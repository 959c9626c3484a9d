// VDEC and VENC. A frame is coded within the call that sends it, and its callback goes to the channel's thread.
#include "api/dvpp/objects.h"
#include "dvpp/host.h"
#include "runtime/callbacks.h"
#include "runtime/context.h"
#include "runtime/memory.h"

using namespace uncanny;
using namespace dvpp;
using api::guarded_media;
using api::object;

namespace uncanny::api {
namespace {

using Role = Plan::Buffer::Role;
constexpr int64_t kLongestSide = 8192;

codecs::Coding coding_of(uint32_t type) {
  ops::require(type <= H264_HIGH_LEVEL, "enType is {}; it must be 0 to 3", type);
  return static_cast<codecs::Coding>(type);
}

// The work has a stream apart from the callbacks', since a callback may send the next frame.
class Streams {
 public:
  Streams(uint64_t thread, bool has_callback) : thread_(thread) {
    ops::require(has_callback, "the channel has no callback");
    work_ = runtime::find_stream(runtime::create_stream());
    callbacks_ = runtime::find_stream(runtime::create_stream());
    runtime::subscribe(thread, *callbacks_);
  }

  void run(const std::function<void()>& work) {
    work_->run_or_enqueue(work);
    work_->synchronize();
  }

  void call_back(std::function<void()> callback) { runtime::enqueue_callback(*callbacks_, std::move(callback), true); }

  void wait_for_callbacks() {
    if (pthread_equal(thread_, pthread_self()) == 0)
      callbacks_->synchronize(runtime::Clock::now() + std::chrono::seconds(30));
  }

  void close() {
    runtime::unsubscribe(thread_, *callbacks_);
    for (const auto& stream : {work_, callbacks_})
      runtime::destroy_stream(stream->handle(), runtime::Stream::Pending::drop);
  }

 private:
  uint64_t thread_;
  std::shared_ptr<runtime::Stream> work_, callbacks_;
};

template <typename Channel>
auto opened(const Channel* handle) {
  auto open = object(handle)->open;
  ops::require(open != nullptr, "the channel has not been created");
  return open;
}

template <typename Open, typename Channel>
void open(Channel* handle) {
  const auto channel = object(handle);
  ops::require(channel->open == nullptr, "the channel has been created already");
  channel->open = std::make_shared<Open>(*channel);
}

template <typename Channel>
void close(Channel* handle) {
  const auto open = opened(handle);
  open->finish();
  open->streams.close();
  object(handle)->open.reset();
}

}  // namespace

class Decoding {
 public:
  struct Request {
    acldvppStreamDesc* input;
    acldvppPicDesc* output;  // null for a frame that is skipped
    void* user_data;
  };

  explicit Decoding(const aclvdecChannelDesc& channel)
      : channel_(channel),
        decoder_(video().decoder(coding_of(channel.en_type), kLongestSide * kLongestSide)),
        streams(channel.thread_id, channel.callback != nullptr) {}

  void send(const Request& request) {
    const acldvppStreamDesc packet = *object(request.input);
    if (packet.eos != 0) return finish();
    ops::require(packet.data != nullptr && packet.size > 0 && packet.size <= INT32_MAX / 2,
                 "the input has {} bytes at {}", packet.size, packet.data);
    HostBytes bytes(packet.data, packet.size);
    const std::scoped_lock lock(mutex_);
    const int64_t tag = sent_++;
    waiting_[tag] = request;
    if (!decoder_->decode(bytes.bytes(), tag, std::bind_front(&Decoding::answer, this))) answer(tag, nullptr);
  }

  void finish() {
    {
      const std::scoped_lock lock(mutex_);
      decoder_->decode({}, 0, std::bind_front(&Decoding::answer, this));
      while (!waiting_.empty()) answer(waiting_.begin()->first, nullptr);
    }
    streams.wait_for_callbacks();
  }

 private:
  void answer(int64_t tag, const codecs::Frame* frame) {
    const auto found = waiting_.extract(tag);
    if (!found) return;
    const Request request = found.mapped();
    const int status = guarded(
        [&] {
          ops::require(frame != nullptr, "frame {} is damaged, or is not of 8 bits in 420", tag);
          if (request.output != nullptr) streams.run([&] { store(*frame, *object(request.output)); });
        },
        "aclvdecSendFrame");
    acldvppSetStreamDescRetCode(request.input, status == 0 ? 0 : 1);
    if (request.output != nullptr) acldvppSetPicDescRetCode(request.output, status == 0 ? 0 : 1);
    streams.call_back(
        [request, callback = channel_.callback] { callback(request.input, request.output, request.user_data); });
  }

  void store(const codecs::Frame& frame, Surface& to) const {
    const auto set_if_open = [](uint32_t& field, int64_t value) {
      field = field != 0 ? field : static_cast<uint32_t>(value);
    };
    if (to.format == Pixels::grey) to.format = static_cast<Pixels>(channel_.out_pic_format);
    set_if_open(to.width, frame.width), set_if_open(to.height, frame.height);
    set_if_open(to.width_stride, (int64_t{to.width} + 15) / 16 * 16 * to.bytes_of_pixel());
    set_if_open(to.height_stride, (int64_t{to.height} + 1) / 2 * 2);
    HostPlanes planes(frame.height, frame.width, 2, 2);
    const auto rows = planes.rows();
    for (size_t i = 0; i < rows.size(); ++i) {
      for (int64_t row = 0; row < planes.picture.components[i].shape[1]; ++row) {
        std::memcpy(rows[i].first + row * rows[i].pitch, frame.planes[i].first + row * frame.planes[i].pitch,
                    rows[i].pitch);
      }
    }
    convert(planes.plan, planes.picture, Interpolation::linear, static_cast<Colours>(channel_.colours),
            Picture::of(planes.plan, Role::output, "the output", to));
    planes.run();
    to.size = static_cast<uint32_t>(to.bytes_needed());
  }

  aclvdecChannelDesc channel_;
  std::unique_ptr<codecs::Decoder> decoder_;
  std::mutex mutex_;
  std::map<int64_t, Request> waiting_;
  int64_t sent_ = 0;

 public:
  Streams streams;
};

class Encoding {
 public:
  explicit Encoding(const aclvencChannelDesc& channel)
      : channel_(channel),
        encoder_(video().encoder(settings_of(channel))),
        streams(channel.thread_id, channel.callback != nullptr) {}

  void send(acldvppPicDesc* input, bool as_key, void* user_data) {
    Surface from = *object(input);
    from.format = static_cast<Pixels>(channel_.pic_format), from.width = channel_.pic_width,
    from.height = channel_.pic_height;
    if (from.width_stride == 0) from.width_stride = (from.width + 15) / 16 * 16;
    if (from.height_stride == 0) from.height_stride = from.height;
    const std::scoped_lock lock(mutex_);
    std::vector<uint8_t> bytes;
    streams.run([&] {
      HostPlanes planes(from.height, from.width, 2, 2);
      convert(planes.plan, Picture::of(planes.plan, Role::input, "the input", from), {}, {}, planes.picture);
      planes.run();
      bytes = encoder_->encode({planes.rows(), from.width, from.height}, as_key);
    });
    const std::shared_ptr<void> memory(runtime::allocate_internal(bytes.size() + 1), runtime::free_device);
    copy_to_device(memory.get(), bytes);
    const acldvppStreamDesc packet = {memory.get(), static_cast<uint32_t>(bytes.size()), channel_.en_type};
    streams.call_back([memory, packet, input, user_data, callback = channel_.callback] {
      auto* output = create<acldvppStreamDesc, acldvppStreamDesc>("aclvencSendFrame", packet);
      callback(input, output, user_data);
      acldvppDestroyStreamDesc(output);
    });
  }

  void finish() { streams.wait_for_callbacks(); }

 private:
  static codecs::Encoder::Settings settings_of(const aclvencChannelDesc& c) {
    ops::require(std::min(c.pic_width, c.pic_height) >= 128 && std::max(c.pic_width, c.pic_height) <= 4096 &&
                     (c.pic_width | c.pic_height) % 2 == 0,
                 "the picture is {}x{}; each side must be even, and 128 to 4096", c.pic_width, c.pic_height);
    ops::require(c.key_frame_interval - 1 < 65536, "keyFrameInterval is {}; it must be 1 to 65536",
                 c.key_frame_interval);
    ops::require(c.src_rate <= 240 && c.max_bit_rate <= 614400,
                 "the rates of {} frames and {} kb a second are over 240 or 614400", c.src_rate, c.max_bit_rate);
    return {coding_of(c.en_type),
            c.pic_width,
            c.pic_height,
            c.key_frame_interval,
            c.src_rate != 0 ? c.src_rate : 30,
            c.max_bit_rate != 0 ? c.max_bit_rate : 2000};
  }

  aclvencChannelDesc channel_;
  std::unique_ptr<codecs::Encoder> encoder_;
  std::mutex mutex_;

 public:
  Streams streams;
};

}  // namespace uncanny::api

aclError aclvdecCreateChannel(aclvdecChannelDesc* channelDesc) {
  return guarded_media([&] { api::open<api::Decoding>(channelDesc); });
}
aclError aclvencCreateChannel(aclvencChannelDesc* channelDesc) {
  return guarded_media([&] { api::open<api::Encoding>(channelDesc); });
}
aclError aclvdecDestroyChannel(aclvdecChannelDesc* channelDesc) {
  return guarded_media([&] { api::close(channelDesc); });
}
aclError aclvencDestroyChannel(aclvencChannelDesc* channelDesc) {
  return guarded_media([&] { api::close(channelDesc); });
}

aclError aclvdecSendFrame(aclvdecChannelDesc* channel, acldvppStreamDesc* input, acldvppPicDesc* output,
                          aclvdecFrameConfig* /*config*/, void* userData) {
  return guarded_media([&] {
    if (object(input)->eos == 0) object(output);
    api::opened(channel)->send({input, output, userData});
  });
}

aclError aclvdecSendSkippedFrame(aclvdecChannelDesc* channel, acldvppStreamDesc* input, aclvdecFrameConfig* /*config*/,
                                 void* userData) {
  return guarded_media([&] { api::opened(channel)->send({input, nullptr, userData}); });
}

aclError aclvencSendFrame(aclvencChannelDesc* channel, acldvppPicDesc* input, void* /*reserved*/,
                          aclvencFrameConfig* config, void* userData) {
  return guarded_media([&] {
    const aclvencFrameConfig frame = *object(config);
    frame.eos != 0 ? api::opened(channel)->finish()
                   : api::opened(channel)->send(input, frame.force_i_frame != 0, userData);
  });
}

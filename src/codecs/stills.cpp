#include "codecs/stills.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "codecs/jpeg_tail.h"
#include "runtime/pool.h"

namespace uncanny::codecs {
namespace {

constexpr std::array kSamplings = {TJSAMP_444, TJSAMP_422, TJSAMP_420, TJSAMP_GRAY, TJSAMP_440, TJSAMP_411};

class Turbo {
 public:
  explicit Turbo(Bytes file) : Turbo(TJINIT_DECOMPRESS) { check(tj3DecompressHeader(get(), file.data(), file.size())); }

  Turbo(const Header& header, int quality) : Turbo(TJINIT_COMPRESS) {
    check(tj3Set(get(), TJPARAM_QUALITY, quality));
    check(tj3Set(get(), TJPARAM_SUBSAMP, kSamplings.at(static_cast<size_t>(header.sampling))));
  }

  tjhandle get() const { return handle_.get(); }
  int operator[](TJPARAM parameter) const { return tj3Get(get(), parameter); }

  // Cameras write much that earns a warning, and leaves the picture whole.
  void check(int result, bool may_be_cut = false) const {
    if (result == 0) return;
    const char* cause = tj3GetErrorStr(get());
    const bool is_cut = std::strstr(cause, "remature end") != nullptr;
    require(tj3GetErrorCode(get()) == TJERR_WARNING && (may_be_cut || !is_cut), Status::op_invalid_parameter,
            "the JPEG is damaged: {}", cause);
  }

  template <typename Compress>
  std::vector<uint8_t> compressed(const Compress& compress) const {
    unsigned char* bytes = nullptr;
    size_t size = 0;
    const int result = compress(&bytes, &size);
    const std::unique_ptr<void, void (*)(void*)> owner(bytes, tj3Free);
    check(result);
    return {bytes, bytes + size};
  }

 private:
  explicit Turbo(TJINIT purpose) : handle_(tj3Init(purpose), tj3Destroy) {
    if (!handle_) throw std::bad_alloc();
  }

  std::unique_ptr<void, void (*)(void*)> handle_;
};

int orientation_of(Bytes file) {
  constexpr size_t kExif = 0x45786966, kOrientation = 0x112, kEntryBytes = 12;
  for (size_t at = 2; number_at(file, at, 2) >= 0xffe0; at += 2 + number_at(file, at + 2, 2)) {
    if (number_at(file, at + 4, 4) != kExif || at + 18 > file.size()) continue;
    const Bytes tiff = file.subspan(at + 10);
    const auto field = [&](size_t place, size_t width) { return number_at(tiff, place, width, tiff[0] == 'I'); };
    for (size_t left = field(field(4, 4), 2), entry = field(4, 4) + 2; left > 0; --left, entry += kEntryBytes) {
      if (field(entry, 2) == kOrientation && field(entry + 8, 2) - 1 < 8) return static_cast<int>(field(entry + 8, 2));
    }
  }
  return 1;
}

Header jpeg_header(Bytes file) {
  const Turbo jpeg(file);
  require(jpeg[TJPARAM_JPEGWIDTH] > 0, Status::op_invalid_parameter, "the JPEG has no picture");
  const int space = jpeg[TJPARAM_COLORSPACE];
  Header header = {jpeg[TJPARAM_JPEGWIDTH], jpeg[TJPARAM_JPEGHEIGHT],
                   space == TJCS_GRAY   ? 1
                   : space >= TJCS_CMYK ? 4
                                        : 3};
  if (const auto* found = std::ranges::find(kSamplings, jpeg[TJPARAM_SUBSAMP]); found != kSamplings.end()) {
    header.sampling = static_cast<Sampling>(found - kSamplings.begin());
  }
  header.orientation = orientation_of(file);
  const std::pair<bool, const char*> peculiarities[] = {
      {header.sampling >= Sampling::s411, "not sampled as 444, 422, 420 or 440"},
      {space == TJCS_RGB, "coded as RGB"},
      {space >= TJCS_CMYK, "CMYK"},
      {jpeg[TJPARAM_PRECISION] != 8, "not of 8 bits"},
      {jpeg[TJPARAM_LOSSLESS] != 0, "lossless"},
      {jpeg[TJPARAM_ARITHMETIC] != 0, "arithmetically coded"},
      {jpeg[TJPARAM_PROGRESSIVE] != 0, "progressive"}};
  for (const auto& [holds, text] : peculiarities) {
    if (holds) header.peculiarity = text;
  }
  return header;
}

// A band's thread must step over the Huffman codes of all rows above it. So that all end together, each band is
// shorter than the one above by the share that this has in the time.
class Bands final : public ThreadPool::Job {
 public:
  Bands(Bytes file, int64_t channels, bool may_be_cut, Rows to)
      : file_(file), format_(channels == 1 ? TJPF_GRAY : TJPF_RGB), may_be_cut_(may_be_cut), to_(to) {}

  void decode() {
    constexpr double kPixelsInTimeOfByte = 8, kSkippingToDecoding = 0.52;
    constexpr int kLeastPixels = 1 << 15, kMostBands = 4;
    const Turbo jpeg(file_);
    height_ = jpeg[TJPARAM_JPEGHEIGHT];
    const double pixels = 1.0 * height_ * jpeg[TJPARAM_JPEGWIDTH];
    const double codes = kPixelsInTimeOfByte * static_cast<double>(file_.size());
    ratio_ = 1 - kSkippingToDecoding * codes / (pixels + codes);
    ThreadPool& pool = runtime::pool();
    count_ = static_cast<int>(std::clamp<double>(pixels / kLeastPixels, 1, std::min<int>(kMostBands, pool.threads())));
    if (count_ > 1 && pool.offer(*this)) {
      help(0);
      pool.withdraw();
    } else {
      decode(0, height_);
    }
    for (const std::exception_ptr& failure : failures_) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  void help(uint32_t /*worker*/) noexcept override {
    for (int band = next_++; band < count_; band = next_++) {
      try {
        decode(top_of(band), top_of(band + 1));
      } catch (...) {
        failures_[band] = std::current_exception();
      }
    }
  }

 private:
  int top_of(int band) const {
    constexpr int kBlockRows = 16;
    const double share = (1 - std::pow(ratio_, band)) / (1 - std::pow(ratio_, count_));
    return band == count_ ? height_ : static_cast<int>(height_ * share) / kBlockRows * kBlockRows;
  }

  void decode(int top, int bottom) const {
    if (top == bottom) return;
    // Where there is no tail, libjpeg skips the rows itself, more slowly.
    const auto tail = top > 0 ? jpeg_from_row(file_, top) : std::nullopt;
    const Bytes file = tail ? Bytes(tail->file) : file_;
    const Turbo jpeg(file);
    if (bottom - top != height_)
      jpeg.check(tj3SetCroppingRegion(jpeg.get(), {0, tail ? tail->top : top, 0, bottom - top}));
    jpeg.check(tj3Decompress8(jpeg.get(), file.data(), file.size(), to_.first + top * to_.pitch,
                              static_cast<int>(to_.pitch), format_),
               may_be_cut_);
  }

  Bytes file_;
  TJPF format_;
  bool may_be_cut_;
  Rows to_;
  int height_ = 0, count_ = 1;
  double ratio_ = 1;
  std::atomic<int> next_ = 0;
  std::array<std::exception_ptr, 4> failures_;
};

struct Planes {
  explicit Planes(const std::array<Rows, 3>& planes) {
    for (size_t i = 0; i < planes.size(); ++i)
      firsts[i] = planes[i].first, pitches[i] = static_cast<int>(planes[i].pitch);
  }

  uint8_t* firsts[3] = {};
  int pitches[3] = {};
};

void jpeg_planes(Bytes file, const std::array<Rows, 3>& to) {
  const Turbo jpeg(file);
  Planes planes(to);
  jpeg.check(tj3DecompressToYUVPlanes8(jpeg.get(), file.data(), file.size(), planes.firsts, planes.pitches));
}

std::vector<uint8_t> jpeg_of_pixels(Rows from, const Header& header, int quality) {
  const Turbo jpeg(header, quality);
  return jpeg.compressed([&](unsigned char** bytes, size_t* size) {
    return tj3Compress8(jpeg.get(), from.first, static_cast<int>(header.width), static_cast<int>(from.pitch),
                        static_cast<int>(header.height), header.components == 1 ? TJPF_GRAY : TJPF_RGB, bytes, size);
  });
}

std::vector<uint8_t> jpeg_of_planes(const std::array<Rows, 3>& from, const Header& header, int quality) {
  const Turbo jpeg(header, quality);
  const Planes planes(from);
  return jpeg.compressed([&](unsigned char** bytes, size_t* size) {
    return tj3CompressFromYUVPlanes8(jpeg.get(), planes.firsts, static_cast<int>(header.width), planes.pitches,
                                     static_cast<int>(header.height), bytes, size);
  });
}

// libpng's simple interface would correct gamma, which decoders for models do not.
Header read_png(Bytes file, int64_t channels, const Rows* to) {
  struct Reader {
    ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
    png_structp png;
    png_infop info;
  };
  const auto on_error = [](png_structp, const char* cause) {
    fail(Status::op_invalid_parameter, "the PNG is damaged: {}", cause);
  };
  Reader reader = {png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, [](png_structp, const char*) {}),
                   nullptr};
  auto& [png, info] = reader;
  info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  png_set_read_fn(png, &file, [](png_structp from, png_bytep bytes, size_t count) {
    Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(from));
    if (count > rest.size()) png_error(from, "it ends too soon");
    std::memcpy(bytes, rest.data(), count);
    rest = rest.subspan(count);
  });
  png_read_info(png, info);
  const bool has_alpha =
      (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  const Header header = {png_get_image_width(png, info), png_get_image_height(png, info), has_alpha ? 4 : 3};
  if (to == nullptr) return header;
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_gray_to_rgb(png);
  channels == 4 ? png_set_add_alpha(png, UINT8_MAX, PNG_FILLER_AFTER) : png_set_strip_alpha(png);
  for (int passes = png_set_interlace_handling(png); passes > 0; --passes) {
    for (int64_t row = 0; row < header.height; ++row) png_read_row(png, to->first + row * to->pitch, nullptr);
  }
  return header;
}

}  // namespace
}  // namespace uncanny::codecs

using namespace uncanny::codecs;

const Stills uncanny_stills = {
    jpeg_header,
    [](Bytes file, int64_t channels, bool may_be_cut, Rows to) { Bands(file, channels, may_be_cut, to).decode(); },
    jpeg_planes,
    jpeg_of_pixels,
    jpeg_of_planes,
    [](Bytes file) { return read_png(file, 0, nullptr); },
    [](Bytes file, int64_t channels, Rows to) { read_png(file, channels, &to); }};

#include "dvpp/stills.h"

#include "primitives/reverse.h"

namespace uncanny::dvpp {
namespace {

using codecs::Header;
using codecs::Sampling;
using Role = Plan::Buffer::Role;

uint32_t aligned(int64_t value, int64_t unit) { return static_cast<uint32_t>((value + unit - 1) / unit * unit); }

void require_sides(const char* what, int64_t width, int64_t height, int64_t most) {
  constexpr int64_t kLeast = 32;
  ops::require(std::min(width, height) >= kLeast && std::max(width, height) <= most,
               "{} is {}x{}; each side must be {} to {}", what, width, height, kLeast, most);
}

Header decodable(const Header& header) {
  if (header.peculiarity != nullptr)
    fail(Status::unsupported_jpeg, "the JPEG is {}, which the device does not decode", header.peculiarity);
  require_sides("the JPEG", header.width, header.height, ops::is_310p() ? 8192 : 16384);
  return header;
}

void require_quality(uint32_t quality) {
  ops::require(quality <= 100, "the quality is {}; it must be at most 100", quality);
}

// Down and across.
std::array<int, 2> steps_of(Sampling sampling) {
  constexpr std::array<int, 2> kSteps[] = {{1, 1}, {1, 2}, {2, 2}, {1, 0}, {2, 1}};
  return kSteps[static_cast<size_t>(sampling)];
}

// EXIF's orientations from 5 on swap rows and columns.
Picture upright(Plan& plan, Picture picture, int orientation) {
  constexpr uint32_t kDown = 2, kAcross = 4,
                     kFlips[] = {0, kAcross, kDown | kAcross, kDown, 0, kAcross, kDown | kAcross, kDown};
  if (orientation >= 5) std::swap(picture.down, picture.across);
  for (Tensor& component : picture.components) {
    if (orientation >= 5) component = component.transposed(1, 2);
    if (kFlips[orientation - 1] == 0) continue;
    const Tensor stored = std::exchange(component, plan.temporary(component.shape, Dtype::u8));
    plan.add(prim::Reverse{kFlips[orientation - 1]}, {stored}, {component});
  }
  return picture;
}

void set_strides(Surface& surface, int64_t least_pixels, int64_t usual_pixels) {
  const bool is_given = surface.width_stride != 0 || surface.height_stride != 0;
  if (!is_given) {
    surface.width_stride = aligned(surface.width, usual_pixels) * surface.bytes_of_pixel();
    surface.height_stride = aligned(surface.height, 16);
  }
  ops::require(surface.width_stride % least_pixels == 0, "the width's stride is {}; it must be a multiple of {}",
               surface.width_stride, least_pixels);
}

void decode_step(const void* data, prim::Operands inputs, prim::Operands outputs) {
  const Tensor& image = outputs[0];
  HostBytes file(inputs[0].data, inputs[0].count());
  const Header header = decodable(stills().jpeg_header(file.read()));
  ops::require(header.height == image.shape[1] && header.width == image.shape[2], "the JPEG is {}x{}, and out is {}x{}",
               header.width, header.height, image.shape[2], image.shape[1]);
  HostBytes pixels(image.data, image.count());
  stills().jpeg_pixels(file.bytes(), image.shape[3], *static_cast<const uint64_t*>(data) != 0,
                       {pixels.data(), image.shape[2] * image.shape[3]});
  pixels.write_back();
}

void encode_step(const void* data, prim::Operands inputs, prim::Operands outputs) {
  const Tensor& image = inputs[0];
  HostBytes pixels(image.data, image.count());
  pixels.read();
  const Header header = {image.shape[2], image.shape[1], image.shape[3],
                         image.shape[3] == 1 ? Sampling::grey : Sampling::s420};
  const auto bytes = stills().jpeg_of_pixels({pixels.data(), header.width * header.components}, header,
                                             static_cast<int>(*static_cast<const uint64_t*>(data)));
  const int64_t size = std::ssize(bytes);
  ops::require(size <= outputs[0].count(), "the JPEG takes {} bytes, and out has {}", size, outputs[0].count());
  copy_to_device(outputs[0].data, bytes);
  copy_to_device(outputs[1].data, {reinterpret_cast<const uint8_t*>(&size), sizeof size});
}

}  // namespace

void decode_jpeg(Plan& plan, const Tensor& file, uint32_t channels, bool may_be_cut, const Tensor& image) {
  for (const Tensor& tensor : {file, image}) ops::require_dtype(tensor, {Dtype::u8});
  ops::require(image.shape[0] == 1 && image.shape[3] == channels, "out must be one image of {} channels", channels);
  plan.add_call(decode_step, std::array<uint64_t, 1>{may_be_cut ? 1U : 0U}, std::array{plan.contiguous(file)},
                std::array{plan.contiguous_output(image)});
}

void encode_jpeg(Plan& plan, const Tensor& image, uint32_t quality, const Tensor& file) {
  for (const Tensor& tensor : {file, image}) ops::require_dtype(tensor, {Dtype::u8});
  require_quality(quality);
  require_sides("self", image.shape[2], image.shape[1], 8192);
  ops::require(image.shape[0] == 1, "self must be one image");
  ops::require(file.rank() > 0 && file.is_contiguous() && file.count() == file.shape[-1],
               "out must be one contiguous row");
  const Tensor length = plan.temporary({1}, Dtype::i64);
  plan.add_call(encode_step, std::array<uint64_t, 1>{std::max(quality, 1U)}, std::array{plan.contiguous(image)},
                std::array{file, length});
  plan.shorten(file, file.shape, file.rank() - 1, length);
}

Header upright_jpeg(codecs::Bytes file) {
  Header header = stills().jpeg_header(file);
  if (header.orientation >= 5) std::swap(header.width, header.height);
  return header;
}

Surface jpeg_surface(codecs::Bytes file, Surface surface, bool rounds_up) {
  constexpr Pixels kOwn[] = {Pixels::yvu444, Pixels::yvu422, Pixels::yvu420, Pixels::grey, Pixels::yvu440};
  const Header header = decodable(upright_jpeg(file));
  if (surface.format == Pixels::unknown) surface.format = kOwn[static_cast<size_t>(header.sampling)];
  const Pixels format = surface.format;
  const bool is_440 = format == Pixels::yuv440 || format == Pixels::yvu440,
             is_420 = format == Pixels::yuv420 || format == Pixels::yvu420;
  ops::require(is_440 || (format >= Pixels::grey && format <= Pixels::yvu444),
               "JPEGD does not give the pixel format {}", fmt::underlying(format));
  const auto side = [&](int64_t length, bool is_even) {
    return aligned(is_even && !rounds_up ? length - 1 : length, is_even ? 2 : 1);
  };
  surface.width = side(header.width, format >= Pixels::yuv420 && format <= Pixels::yvu422);
  surface.height = side(header.height, is_420 || is_440);
  set_strides(surface, 16, 64);
  return surface;
}

void decode_jpeg(codecs::Bytes file, const Surface& to) {
  const Header header = stills().jpeg_header(file);
  const auto [down, across] = steps_of(header.sampling);
  HostPlanes planes(aligned(header.height, 16), aligned(header.width, 16), down, across);
  Plan& plan = planes.plan;
  const Picture target = Picture::of(plan, Role::output, "the output", to);
  stills().jpeg_planes(file, planes.rows());
  Picture shown = upright(plan, planes.picture.part({0, 0, header.height, header.width}), header.orientation);
  const Area common = {0, 0, std::min(shown.height(), target.height()), std::min(shown.width(), target.width())};
  convert(plan, shown.part(common), Interpolation::linear, {}, target.part(common));
  surround(plan, target, common, Border::edge, std::array<float, 4>{});
  planes.run();
}

Surface png_surface(codecs::Bytes file, Surface surface) {
  const Header header = stills().png_header(file);
  require_sides("the PNG", header.width, header.height, 4096);
  if (surface.format == Pixels::unknown) surface.format = header.components == 4 ? Pixels::rgba : Pixels::rgb;
  ops::require(surface.format == Pixels::rgb || surface.format == Pixels::rgba,
               "PNGD does not give the pixel format {}", fmt::underlying(surface.format));
  surface.width = header.width, surface.height = header.height;
  set_strides(surface, 1, 128);
  return surface;
}

void decode_png(codecs::Bytes file, const Surface& to) {
  to.check("the output");
  HostBytes pixels(to.data, to.bytes_needed());
  stills().png_pixels(file, to.bytes_of_pixel(), {pixels.data(), to.width_stride});
  pixels.write_back();
}

uint32_t most_jpeg_bytes(const Surface& from) {
  constexpr uint32_t kBytesOfPixel = 4, kBytesOfHeader = 2048;  // as libjpeg-turbo allows for 422
  require_sides("the input", from.width, from.height, 8192);
  ops::require(from.format == Pixels::yuv420 || from.format == Pixels::yvu420 ||
                   (from.format >= Pixels::yuyv && from.format <= Pixels::vyuy),
               "JPEGE does not take the pixel format {}", fmt::underlying(from.format));
  return aligned(from.width, 16) * aligned(from.height, 16) * kBytesOfPixel + kBytesOfHeader;
}

std::vector<uint8_t> encode_jpeg(const Surface& from, uint32_t quality) {
  require_quality(quality);
  most_jpeg_bytes(from);
  const bool is_420 = from.format <= Pixels::yvu420;
  HostPlanes planes(from.height, from.width, is_420 ? 2 : 1, 2);
  convert(planes.plan, Picture::of(planes.plan, Role::input, "the input", from), {}, {}, planes.picture);
  planes.run();
  // The device takes 0 for the best quality.
  return stills().jpeg_of_planes(planes.rows(), {from.width, from.height, 3, is_420 ? Sampling::s420 : Sampling::s422},
                                 quality == 0 ? 100 : static_cast<int>(quality));
}

}  // namespace uncanny::dvpp

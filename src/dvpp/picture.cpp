#include "dvpp/picture.h"

#include "ops/fill.h"

namespace uncanny::dvpp {
namespace {

struct Layout {
  int down, across;
  std::string_view order;  // of a packed format's bytes, or of those after the plane of Y

  bool is_packed() const { return order.size() > 2; }
  int64_t bytes_of_pixel() const { return is_packed() ? std::ssize(order) / across : 1; }
};

Layout layout_of(Pixels format) {
  constexpr Layout kLayouts[] = {{1, 1, ""},     {2, 2, "UV"},   {2, 2, "VU"},   {1, 2, "UV"},   {1, 2, "VU"},
                                 {1, 1, "UV"},   {1, 1, "VU"},   {1, 2, "YUYV"}, {1, 2, "UYVY"}, {1, 2, "YVYU"},
                                 {1, 2, "VYUY"}, {1, 1, "YUV"},  {1, 1, "RGB"},  {1, 1, "BGR"},  {1, 1, "ARGB"},
                                 {1, 1, "ABGR"}, {1, 1, "RGBA"}, {1, 1, "BGRA"}};
  if (format == Pixels::yuv440 || format == Pixels::yvu440) return {2, 1, format == Pixels::yuv440 ? "UV" : "VU"};
  ops::require_implemented(static_cast<size_t>(format) < std::size(kLayouts), "the pixel format {}",
                           fmt::underlying(format));
  return kLayouts[static_cast<size_t>(format)];
}

int64_t samples(int64_t length, int64_t step) { return (length + step - 1) / step; }

Tensor component(Tensor bytes, int64_t offset, int64_t height, int64_t width, int64_t pitch, int64_t step) {
  bytes.offset += offset;
  return bytes.restrided({1, height, width, 1}, {height * pitch, pitch, step, 1});
}

// How many components from this one on are interleaved, and in the same way in both pictures.
int64_t interleaved(const Picture& a, const Picture& b, size_t first, std::array<Tensor, 2>& together) {
  const auto count = a.components[first].strides[2];
  if (count == 1 || first + count > std::min(a.components.size(), b.components.size())) return 1;
  std::array<Tensor, 2> lowest = together;
  for (size_t i = first; i < first + count; ++i) {
    const Tensor &x = a.components[i], &y = b.components[i];
    const int64_t place = x.offset - together[0].offset;
    if (std::abs(place) >= count || place != y.offset - together[1].offset || x.strides[2] != count ||
        y.strides[2] != count)
      return 1;
    if (x.offset < lowest[0].offset) lowest = {x, y};
  }
  together = lowest;
  for (Tensor& image : together) image.shape[3] = count;
  return count;
}

void resize_components(Plan& plan, const Picture& from, Interpolation interpolation, const Picture& to) {
  size_t i = 0;
  while (i < std::min(from.components.size(), to.components.size())) {
    std::array pair = {from.components[i], to.components[i]};
    i += interleaved(from, to, i, pair);
    resize(plan, pair[0], interpolation, pair[1]);
  }
  for (; i < to.components.size(); ++i) ops::fill(plan, to.components[i], Scalar(int64_t{to.is_rgb ? UINT8_MAX : 128}));
}

prim::MixPixels colour_change(bool from_rgb, Colours colours) {
  constexpr std::array<double, 2> kShares[] = {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}};  // of red and blue
  ops::require(colours <= Colours::bt2020_narrow, "the colour matrix is {}; it must be 0 to 5",
               fmt::underlying(colours));
  const auto [red, blue] = kShares[static_cast<size_t>(colours) / 2];
  const bool is_narrow = static_cast<size_t>(colours) % 2 == 1;
  const double green = 1 - red - blue, black = is_narrow ? 16 : 0, luma = is_narrow ? 219.0 / 255 : 1;
  const double chroma = is_narrow ? 224.0 / 255 : 1, u = chroma / (2 - 2 * blue), v = chroma / (2 - 2 * red);
  using Matrix = std::array<std::array<double, 3>, 3>;
  const Matrix matrix =
      from_rgb ? Matrix{{{red * luma, green * luma, blue * luma},
                         {-red * u, -green * u, (1 - blue) * u},
                         {(1 - red) * v, -green * v, -blue * v}}}
               : Matrix{{{1 / luma, 0, 1 / v}, {1 / luma, -blue / green / u, -red / green / v}, {1 / luma, 1 / u, 0}}};
  const std::array<double, 3> zero = {black, 128, 128};
  prim::MixPixels change;
  for (size_t i = 0; i < 3; ++i) {
    std::ranges::copy(matrix[i], change.weights[i].begin());
    change.weights[i][3] = static_cast<float>(
        0.5 + (from_rgb ? zero[i] : -std::inner_product(zero.begin(), zero.end(), matrix[i].begin(), 0.0)));
  }
  return change;
}

}  // namespace

int64_t Surface::bytes_of_pixel() const { return layout_of(format).bytes_of_pixel(); }

int64_t Surface::bytes_needed() const {
  const Layout layout = layout_of(format);
  const int64_t rows = layout.order.size() == 2 ? samples(height_stride, layout.down) * 2 / layout.across : 0;
  return int64_t{width_stride} * (height_stride + rows);
}

void Surface::check(const char* name) const {
  constexpr uint32_t kLongestStride = 1 << 16;
  const Layout layout = layout_of(format);
  ops::require(data != nullptr, "{} has no data", name);
  ops::require(width > 0 && height > 0 && width % layout.across == 0 && height % layout.down == 0,
               "{} is {}x{}; in the format {}, those must be positive multiples of {} and {}", name, width, height,
               fmt::underlying(format), layout.across, layout.down);
  ops::require(width_stride >= width * bytes_of_pixel() && height_stride >= height &&
                   height_stride % layout.down == 0 && std::max(width_stride, height_stride) <= kLongestStride,
               "{} of {}x{} pixels of {} bytes cannot have the strides {} and {}", name, width, height,
               bytes_of_pixel(), width_stride, height_stride);
  ops::require(size >= bytes_needed(), "{} has the size {}; its strides need {}", name, size, bytes_needed());
}

Picture Picture::of(Plan& plan, Plan::Buffer::Role role, const char* name, const Surface& s) {
  s.check(name);
  const Layout layout = layout_of(s.format);
  const Tensor bytes = {.name = name, .buffer = plan.add_argument(role, name, s.data), .dtype = Dtype::u8};
  Picture picture = {.components = {},
                     .is_rgb = layout.order.find('R') != std::string_view::npos,
                     .down = layout.down,
                     .across = layout.across};
  const int64_t pitch = s.width_stride, step = std::ssize(layout.order);
  if (!layout.is_packed()) picture.components = {component(bytes, 0, s.height, s.width, pitch, 1)};
  for (const char letter : std::string_view("YUVRGBA")) {
    const auto place = static_cast<int64_t>(layout.order.find(letter));
    if (place < 0) continue;
    const auto [down, across] = picture.steps_of(picture.components.size());
    picture.components.push_back(
        layout.is_packed() ? component(bytes, place, s.height, s.width / across, pitch, s.bytes_of_pixel() * across)
                           : component(bytes, pitch * s.height_stride + place, s.height / down, s.width / across,
                                       pitch * 2 / across, step));
  }
  return picture;
}

Picture Picture::planar(Plan& plan, int64_t height, int64_t width, int down, int across, Tensor bytes) {
  if (!bytes) bytes = plan.temporary({3 * height * width}, Dtype::u8);
  Picture picture = {
      .components = {component(bytes, 0, height, width, width, 1)}, .down = down, .across = std::max(across, 1)};
  const int64_t rows = samples(height, down), columns = samples(width, picture.across);
  for (int64_t i = 0; i < 2 && across != 0; ++i) {
    picture.components.push_back(component(bytes, height * width + i * rows * columns, rows, columns, columns, 1));
  }
  return picture;
}

std::array<int64_t, 2> Picture::steps_of(size_t component) const {
  return component == 0 ? std::array<int64_t, 2>{1, 1} : std::array<int64_t, 2>{down, across};
}

Area Picture::scaled(const Area& area, size_t component) const {
  const auto [rows, columns] = steps_of(component);
  return {area.top / rows, area.left / columns, samples(area.height, rows), samples(area.width, columns)};
}

Picture Picture::part(const Area& area) const {
  Picture picture = *this;
  for (size_t i = 0; i < components.size(); ++i) picture.components[i] = part_of(components[i], scaled(area, i));
  return picture;
}

void convert(Plan& plan, const Picture& from, Interpolation interpolation, Colours colours, const Picture& to) {
  const bool is_sized = from.components[0].shape == to.components[0].shape;
  if (from.is_rgb == to.is_rgb && (!is_sized || from.components.size() != 3))
    return resize_components(plan, from, interpolation, to);
  Picture sized = from;
  if (!is_sized || from.components.size() == 1) {
    sized = Picture::planar(plan, to.height(), to.width(), from.down, from.across);
    sized.is_rgb = from.is_rgb;
    resize_components(plan, from, interpolation, sized);
  }
  constexpr prim::MixPixels kSame = {{{{1, 0, 0, 0.5}, {0, 1, 0, 0.5}, {0, 0, 1, 0.5}}}};
  prim::MixPixels change = from.is_rgb == to.is_rgb ? kSame : colour_change(from.is_rgb, colours);
  change.weights[3][3] = UINT8_MAX;
  mix(plan, sized.components, change, to.components);
}

void surround(Plan& plan, const Picture& picture, const Area& area, Border border, std::span<const float, 4> filling) {
  for (size_t i = 0; i < picture.components.size(); ++i) {
    surround(plan, picture.components[i], picture.scaled(area, i), border, filling.subspan(i, 1));
  }
}

void halve(Plan& plan, const Picture& from, const Picture& to) {
  static constexpr float kWeights[] = {0.0625, 0.25, 0.375, 0.25, 0.0625};
  ops::require(from.components.size() == 1 && to.components.size() == 1, "both pictures must be YUV400");
  ops::require(std::abs(2 * to.height() - from.height()) <= 1 && std::abs(2 * to.width() - from.width()) <= 1,
               "{}x{} is not half of {}x{}", to.width(), to.height(), from.width(), from.height());
  const Tensor smooth = plan.temporary(from.components[0].shape, Dtype::u8);
  blur(plan, from.components[0], {kWeights, kWeights}, Border::reflect, smooth);
  plan.copy(smooth.sliced(1, 0, to.height(), 2).sliced(2, 0, to.width(), 2), to.components[0]);
}

}  // namespace uncanny::dvpp

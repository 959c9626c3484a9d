#include "ops/formats.h"

#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/matmul/factors.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kRows = Fractals::kRows;

// Every private format sees a tensor as [batch, rows, channels, depth, area], cuts the channels into blocks, and
// stores those six axes in an order of its own.
enum Axis : uint8_t { batch, rows, blocks, lanes, depth, area };
enum class Kind : uint8_t { matrix, image, filter };

struct Private {
  int format;
  Kind kind;
  int rank = 0;       // of an image or a filter
  int64_t block = 0;  // if the format fixes it
};

constexpr Private kPrivate[] = {
    {3, Kind::image, 4},        // NC1HWC0
    {12, Kind::image, 4, 4},    // NC1HWC0_C04
    {32, Kind::image, 5},       // NDC1HWC0
    {4, Kind::filter, 4},       // FRACTAL_Z
    {33, Kind::filter, 5},      // FRACTAL_Z_3D
    {29, Kind::matrix},         // FRACTAL_NZ
    {50, Kind::matrix, 0, 16},  // FRACTAL_NZ_C0_16, and so on
    {51, Kind::matrix, 0, 32}, {52, Kind::matrix, 0, 2}, {53, Kind::matrix, 0, 4}, {54, Kind::matrix, 0, 8},
};

const Private* find_private(Format format) {
  const Private* found = std::ranges::find(kPrivate, static_cast<int>(format), &Private::format);
  return found != std::end(kPrivate) ? found : nullptr;
}

int64_t count_of(int64_t length, int64_t block) { return (length + block - 1) / block; }

// Too few dimensions are taken as torch_npu takes them: a column, and C, CH or CHW.
Dims full_shape(const Dims& shape, const Private& format) {
  if (format.kind == Kind::matrix) return shape + Dims::filled(2 - shape.size(), 1);
  require(shape.size() == format.rank || (format.rank == 4 && shape.size() < 4),
          "the format {} is for {} dimensions, not the shape {}", format.format, format.rank, shape);
  return shape.size() == format.rank ? shape : Dims{1} + shape + Dims::filled(3 - shape.size(), 1);
}

Dims five_axes(const Dims& shape, const Private& format) {
  const Dims full = full_shape(shape, format);
  if (format.kind == Kind::matrix) return {full.first(full.size() - 2).product(), full[-2], full[-1], 1, 1};
  return {1, full[0], full[1], format.rank == 5 ? full[2] : 1, full[-2] * full[-1]};
}

Tensor channels_first(const Tensor& plain, const Private& format) {
  return format.kind == Kind::matrix ? plain : in_order_of(plain, format.rank == 4 ? Format::nchw : Format::ncdhw);
}

// Calls `move` with like views of the two: first of the whole blocks, then of the last, partial one.
template <typename Move>
void for_each_part(const Tensor& five, const Tensor& stored, Kind kind, const Move& move) {
  const int64_t block = stored.shape[-1];
  const int64_t channels = five.shape[2];
  const int64_t padded_rows = kind == Kind::image ? five.shape[1] : count_of(five.shape[1], kRows) * kRows;
  const Dims shape = {five.shape[0], padded_rows, count_of(channels, block), block, five.shape[3], five.shape[4]};
  const Dims order = kind == Kind::matrix  ? Dims{batch, blocks, rows, lanes, depth, area}
                     : kind == Kind::image ? Dims{batch, rows, depth, blocks, area, lanes}
                                           : Dims{batch, depth, blocks, area, rows, lanes};
  Dims strides = shape;
  for (int64_t stride = 1, place = order.size() - 1; place >= 0; stride *= shape[order[place--]]) {
    strides[order[place]] = stride;
  }
  const Tensor blocked = stored.restrided(shape, strides).sliced(rows, 0, five.shape[1]);
  const Tensor split = five.restrided(blocked.shape, five.strides.inserted(blocks, five.strides[2] * block));
  const int64_t whole = channels / block;
  move(split.sliced(blocks, 0, whole), blocked.sliced(blocks, 0, whole));
  const auto rest = [&](const Tensor& view) { return view.selected(blocks, whole).sliced(2, 0, channels % block); };
  if (channels % block != 0) move(rest(split), rest(blocked));
}

const Private& checked_format(const Tensor& plain, const Tensor& stored) {
  const Private* format = find_private(stored.format);
  require(format != nullptr, "{} has the format {}, which is not a private one", stored.name,
          fmt::underlying(stored.format));
  require(stored.rank() > 0 && stored.shape[-1] > 0 && stored.is_contiguous(), "{} has the storage shape {}",
          stored.name, stored.shape);
  require_shape(stored, storage_shape(plain, stored.dtype, stored.format, stored.shape[-1]));
  return *format;
}

std::string_view letters_of(Format format) {
  switch (format) {
    case Format::nchw:
      return "NCHW";
    case Format::nhwc:
      return "NHWC";
    case Format::hwcn:
      return "HWCN";
    case Format::ncdhw:
      return "NCDHW";
    case Format::ndhwc:
      return "NDHWC";
    default:
      return "";
  }
}

}  // namespace

bool is_private(Format format) { return find_private(format) != nullptr; }

Dims storage_shape(const Tensor& plain, Dtype dtype, Format format, int64_t block) {
  const Private* found = find_private(format);
  if (found == nullptr) return in_order_of(plain, format).shape;
  if (block == 0) block = found->block != 0 ? found->block : Fractals::strip_width(dtype);
  const Dims full = full_shape(channels_first(plain, *found).shape, *found);
  if (found->kind == Kind::matrix) {
    return full.first(full.size() - 2) + Dims{count_of(full[-1], block), count_of(full[-2], kRows), kRows, block};
  }
  const Dims outer = (found->rank == 5 ? Dims{full[2]} : Dims{}) + Dims{count_of(full[1], block)} + full.last(2);
  if (found->kind == Kind::image) return Dims{full[0]} + outer + Dims{block};
  return {outer.product(), count_of(full[0], kRows), kRows, block};
}

void pack(Plan& plan, const Tensor& plain, const Tensor& stored) {
  const Private& format = checked_format(plain, stored);
  const Tensor source = channels_first(plain, format);
  if (stored.count() != source.count()) fill(plan, stored, 0);
  for_each_part(plan.reshaped(source, five_axes(source.shape, format)), stored, format.kind,
                [&](const Tensor& from, const Tensor& to) { plan.copy(from, to); });
}

void unpack(Plan& plan, const Tensor& stored, const Tensor& plain) {
  const Private& format = checked_format(plain, stored);
  const Tensor target = channels_first(plain, format);
  const Dims shape = five_axes(target.shape, format);
  const std::optional<Tensor> view = target.viewed_as(shape);
  const Tensor five = view ? *view : plan.temporary(shape, target.dtype);
  for_each_part(five, stored, format.kind, [&](const Tensor& to, const Tensor& from) { plan.copy(from, to); });
  if (!view) plan.copy(plan.reshaped(five, target.shape), target);
}

Tensor in_order_of(const Tensor& tensor, Format format) {
  const std::string_view from = letters_of(tensor.format);
  const std::string_view to = letters_of(format);
  Tensor view = tensor;
  if (std::ssize(from) == tensor.rank() && from.size() == to.size()) {
    Dims order;
    for (const char letter : to) order.push_back(static_cast<int64_t>(from.find(letter)));
    view = tensor.permuted(order);
  }
  view.format = format;
  return view;
}

}  // namespace uncanny::ops

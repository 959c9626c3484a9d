// A layer is a product of rows and packed weights. A row is a pixel as it lies, a copy of its window, or one of
// Winograd's points of a tile. The weights are read in order and fetched ahead, since a model's do not fit the cache.
#include "primitives/layer.h"

#include "backends/cpu/image/tiling.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/layer.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/image/winograd/transforms-inl.h"
#include "backends/cpu/matmul/tile-inl.h"
#include "simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::layers {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;
namespace tiles = matmul::HWY_NAMESPACE;
namespace spectra = winograd::HWY_NAMESPACE;
using lanes::Floats;
using prim::Layer;
using tiles::kLanes;
using Vector = hn::Vec<Floats>;

constexpr int64_t kPanel = Layer::kPanel, kPoints = Layer::kWinogradPoints;
constexpr int64_t kMostDepth = 768;  // so that two pieces of a panel leave room in L2
constexpr int64_t kRowsOfBlock = 144, kTilesOfBlock = 26;

// Where sums go, and what is done to them on the way. Rows are `pitch` apart, in the residual too.
struct Target {
  Target at(int64_t row, int64_t column) const {
    Target moved = *this;
    moved.y += row * pitch + column;
    if (bias != nullptr) moved.bias += column;
    if (residual != nullptr) moved.residual += row * pitch + column;
    return moved;
  }

  float* y;
  int64_t pitch;
  const float *bias = nullptr, *residual = nullptr;
  Layer::Activation activation = Layer::Activation::none;
  float low = 0, high = 0;
};

// These keep NaN.
HWY_INLINE Vector clamped(Vector x, const Target& target) {
  const Vector low = hn::Set(Floats(), target.low), high = hn::Set(Floats(), target.high);
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
}

// The curves need too many registers to share them with the sums.
HWY_NOINLINE void apply_curve(const Target& target, int64_t rows, int64_t columns) {
  for (float* y = target.y; rows-- > 0; y += target.pitch) {
    for (int64_t done = 0; done < columns; done += kLanes) {
      const Vector x = hn::LoadN(Floats(), y + done, columns - done);
      const Vector curved = target.activation == Layer::Activation::gelu ? lanes::gelu(x) : lanes::plain_gated(x, x);
      hn::StoreN(curved, Floats(), y + done, columns - done);
    }
  }
}

struct Piece {
  const float* rows;
  int64_t pitch;
  const float* weights;
  int64_t depth, columns;
  const char* ahead;
  int64_t ahead_step;
  bool continues;  // the sums so far are in the target
};

template <int rows, int vectors>
HWY_NOINLINE void multiply_tile(const Piece& piece, const Target& given) {
  const Target target = given;
  const int64_t last = piece.columns - (vectors - 1) * kLanes, ahead_step = piece.ahead_step;
  const auto part = [&](const float* row, int vector) HWY_ATTR {
    return vector + 1 < vectors ? hn::LoadU(Floats(), row + vector * kLanes)
                                : hn::LoadN(Floats(), row + vector * kLanes, last);
  };
  tiles::Tile<lanes::FloatProducts, rows, vectors> tile;
  const float* weights = piece.weights;
  const char* ahead = piece.ahead;
  for (int row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < vectors * kLanes; column += 16) {
      __builtin_prefetch(target.y + row * target.pitch + column, 1);
      if (target.residual != nullptr) __builtin_prefetch(target.residual + row * target.pitch + column);
    }
  }
  tile.multiply(piece.rows, piece.pitch, piece.depth, [&](int64_t step, int vector) HWY_ATTR {
    if (vector == 0) __builtin_prefetch(std::exchange(ahead, ahead + ahead_step), 0, 2);
    return hn::LoadU(Floats(), weights + step * kPanel + vector * kLanes);
  });
  const auto add = [&](const float* first, int64_t pitch) HWY_ATTR {
    tile.for_each([&](Vector& sum, int row, int vector)
                      HWY_ATTR { sum = hn::Add(sum, part(first + row * pitch, vector)); });
  };
  if (piece.continues) add(target.y, target.pitch);
  if (target.bias != nullptr) add(target.bias, 0);
  if (target.residual != nullptr) add(target.residual, target.pitch);
  if (target.activation == Layer::Activation::clamp) {
    tile.for_each([&](Vector& sum, int /*row*/, int /*vector*/) HWY_ATTR { sum = clamped(sum, target); });
  }
  tile.for_each([&](Vector& sum, int row, int vector) HWY_ATTR {
    float* y = target.y + row * target.pitch + vector * kLanes;
    vector + 1 < vectors ? hn::StoreU(sum, Floats(), y) : hn::StoreN(sum, Floats(), y, last);
  });
  if (target.activation > Layer::Activation::clamp) apply_curve(target, rows, piece.columns);
}

// Some rows times one panel.
void multiply(const float* rows, int64_t pitch, int64_t count, const float* panel, int64_t depth, int64_t columns,
              const Target& target) {
  const int64_t tile_count = ceiling_of(count, tiles::kTileRows),
                most = ceiling_of(depth, ceiling_of(depth, kMostDepth));
  const int64_t ahead_step = std::min<int64_t>(64, ceiling_of(kPanel * sizeof(float), tile_count));
  for (int64_t done = 0; done < depth; done += most) {
    const int64_t steps = std::min(most, depth - done);
    const Target whole = done + steps == depth ? target : Target{target.y, target.pitch};
    const auto* ahead = reinterpret_cast<const char*>(panel + (done + steps) * kPanel);
    for (int64_t tile = 0, first = 0; tile < tile_count; ++tile, ahead += steps * ahead_step) {
      const int64_t height = count / tile_count + (tile < count % tile_count ? 1 : 0);
      for (int64_t column = 0; column < columns; column += tiles::kTileColumns) {
        const int64_t width = std::min(tiles::kTileColumns, columns - column);
        const Piece piece = {rows + first * pitch + done,
                             pitch,
                             panel + done * kPanel + column,
                             steps,
                             width,
                             ahead,
                             ahead_step,
                             done != 0};
        tiles::with_constant<tiles::kTileRows>(height, [&]<int kRows>() HWY_ATTR {
          tiles::with_constant<tiles::kTileVectors>(ceiling_of(width, kLanes), [&]<int kVectors>() HWY_ATTR {
            multiply_tile<kRows, kVectors>(piece, whole.at(first, column));
          });
        });
      }
      first += height;
    }
  }
}

class Job {
 public:
  Job(const Layer& layer, Operands inputs, const Tensor& y)
      : layer_(layer),
        x_(inputs[0]),
        y_(y),
        weights_(inputs[1].as<float>()),
        panels_(inputs[1].shape[0]),
        points_(inputs[1].shape[1]),
        depth_(inputs[1].shape[2]),
        target_{y.as<float>(),
                y.shape[3],
                inputs[2] ? inputs[2].as<float>() : nullptr,
                inputs[3] ? inputs[3].as<float>() : nullptr,
                layer.activation,
                layer.low,
                layer.high},
        down_(points_ == 1 ? y.shape[1] : ceiling_of(y.shape[1], 4)),
        across_(points_ == 1 ? y.shape[2] : ceiling_of(y.shape[2], 4)),
        rows_(y.shape[0] * down_ * across_) {
    const int64_t threads = thread_count();
    blocks_ = ceiling_of(rows_, points_ == 1 ? kRowsOfBlock : kTilesOfBlock);
    if (blocks_ > 1 || panels_ % threads != 0) blocks_ = ceiling_of(blocks_, threads) * threads;
    blocks_ = std::min(blocks_, ceiling_of(rows_, int64_t{2} * tiles::kTileRows));
  }

  void run() const {
    const int64_t cost = rows_ / blocks_ * points_ * depth_ * 4;
    const auto each_product = [&](const auto& work) {
      parallel_for(blocks_ * panels_, cost, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) work(i / panels_, i % panels_);
      });
    };
    if (const std::optional<Tensor> pixels = as_they_lie()) {
      const int64_t pitch = pixels->strides[0];
      return each_product([&](int64_t block, int64_t panel) {
        finish(block, panel, {pixels->as<float>() + first_row(block) * pitch, pitch, 0});
      });
    }
    // With few blocks, threads share out their panels, and so must share their rows too.
    if (panels_ > 1 && blocks_ < int64_t{4} * thread_count()) {
      const Scratch memory(bytes_for(rows_));
      const Rows all = rows_in(memory, rows_);
      parallel_for(rows_, points_ * depth_ * 8,
                   [&](int64_t begin, int64_t end) { prepare(begin, end, all.from(begin)); });
      return each_product([&](int64_t block, int64_t panel) { finish(block, panel, all.from(first_row(block))); });
    }
    parallel_for(blocks_, cost * panels_, [&](int64_t begin, int64_t end) {
      const Scratch memory(bytes_for(ceiling_of(rows_, blocks_)));
      const Rows some = rows_in(memory, ceiling_of(rows_, blocks_));
      for (int64_t block = begin; block < end; ++block) {
        prepare(first_row(block), first_row(block + 1), some);
        for (int64_t panel = 0; panel < panels_; ++panel) finish(block, panel, some);
      }
    });
  }

 private:
  struct Rows {
    Rows from(int64_t row) const { return {first + row * pitch, pitch, plane}; }

    float* first;
    int64_t pitch, plane;  // the second is from one of Winograd's points to the next
  };
  struct Place {
    int64_t image, y, x;
  };

  int64_t first_row(int64_t block) const { return rows_ * block / blocks_; }
  Place place_of(int64_t row) const { return {row / across_ / down_, row / across_ % down_, row % across_}; }

  // Planes are padded, so that they fall in different sets of the cache.
  int64_t pitch() const { return (depth_ + 15) & -16; }
  int64_t bytes_for(int64_t rows) const { return points_ * (rows * pitch() + 16) * int64_t{sizeof(float)}; }
  Rows rows_in(const Scratch& memory, int64_t rows) const { return {memory.as<float>(), pitch(), rows * pitch() + 16}; }

  std::optional<Tensor> as_they_lie() const {
    const auto is_trivial = [](const prim::Window& w) {
      return w.size == 1 && w.stride == 1 && w.before + w.after == 0;
    };
    return is_trivial(layer_.down) && is_trivial(layer_.across) ? x_.viewed_as({rows_, depth_}) : std::nullopt;
  }

  // Null in the padding.
  const float* pixel(int64_t image, int64_t y, int64_t x) const {
    if (y < 0 || y >= x_.shape[1] || x < 0 || x >= x_.shape[2]) return nullptr;
    return x_.as<float>() + image * x_.strides[0] + y * x_.strides[1] + x * x_.strides[2];
  }

  void prepare(int64_t begin, int64_t end, Rows to) const {
    for (Place at = place_of(begin); begin < end; ++begin, to.first += to.pitch) {
      points_ == 1 ? copy_window(at, to.first) : transform_tile(at, to);
      if (++at.x == across_) at.x = 0, ++at.y;
      if (at.y == down_) at = {at.image + 1, 0, 0};
    }
  }

  HWY_INLINE void copy_window(Place at, float* to) const {
    const prim::Window &down = layer_.down, &across = layer_.across;
    const int64_t top = at.y * down.stride - down.before, left = at.x * across.stride - across.before;
    const int64_t channels = x_.shape[3];
    const bool joins =
        across.dilation == 1 && x_.strides[2] == channels && left >= 0 && left + across.size <= x_.shape[2];
    const int64_t runs = joins ? 1 : across.size, length = joins ? across.size * channels : channels;
    for (int64_t i = 0; i < down.size; ++i) {
      for (int64_t j = 0; j < runs; ++j, to += length) {
        const float* from = pixel(at.image, top + i * down.dilation, left + j * across.dilation);
        for (int64_t done = 0; done < length; done += kLanes) {
          const Vector values = from != nullptr ? hn::LoadN(Floats(), from + done, length - done) : hn::Zero(Floats());
          hn::StoreN(values, Floats(), to + done, length - done);
        }
      }
    }
  }

  void transform_tile(Place at, Rows to) const {
    const float* pixels[6][6];
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j < 6; ++j) {
        pixels[i][j] = pixel(at.image, 4 * at.y - layer_.down.before + i, 4 * at.x - layer_.across.before + j);
      }
    }
    for (int64_t done = 0; done < depth_; done += kLanes) {
      const int64_t left = depth_ - done;
      spectra::transform<spectra::Interpolate>(
          [&](int i, int j) UNCANNY_IN_LOOP {
            return pixels[i][j] != nullptr ? hn::LoadN(Floats(), pixels[i][j] + done, left) : hn::Zero(Floats());
          },
          [&](int i, int j, Vector value)
              UNCANNY_IN_LOOP { hn::StoreU(value, Floats(), to.first + (6 * i + j) * to.plane + done); });
    }
  }

  void restore_tile(Place at, const float* sums, int64_t plane, int64_t column, int64_t columns) const {
    const int64_t top = 4 * at.y, left = 4 * at.x, width = y_.shape[2];
    const int64_t rows = std::min<int64_t>(4, y_.shape[1] - top), count = std::min<int64_t>(4, width - left);
    const Target target = target_.at((at.image * y_.shape[1] + top) * width + left, column);
    for (int64_t done = 0; done < columns; done += kLanes) {
      const int64_t wanted = columns - done;
      const Vector bias = target.bias != nullptr ? hn::LoadN(Floats(), target.bias + done, wanted) : hn::Zero(Floats());
      spectra::transform<spectra::SumPowers<4>>(
          [&](int i, int j) UNCANNY_IN_LOOP { return hn::LoadU(Floats(), sums + (6 * i + j) * plane + done); },
          [&](int i, int j, Vector value) UNCANNY_IN_LOOP {
            if (i >= rows || j >= count) return;
            const int64_t offset = (i * width + j) * target.pitch + done;
            value = hn::Add(value, bias);
            if (target.residual != nullptr)
              value = hn::Add(value, hn::LoadN(Floats(), target.residual + offset, wanted));
            if (target.activation == Layer::Activation::clamp) value = clamped(value, target);
            hn::StoreN(value, Floats(), target.y + offset, wanted);
          });
    }
    for (int64_t i = 0; target.activation > Layer::Activation::clamp && i < rows; ++i) {
      apply_curve(target.at(i * width, 0), count, columns);
    }
  }

  void finish(int64_t block, int64_t panel, Rows rows) const {
    const int64_t first = first_row(block), count = first_row(block + 1) - first;
    const int64_t column = panel * kPanel, columns = std::min(kPanel, y_.shape[3] - column);
    const float* weights = weights_ + column * points_ * depth_;
    if (points_ == 1)
      return multiply(rows.first, rows.pitch, count, weights, depth_, columns, target_.at(first, column));
    const int64_t plane = count * kPanel + 16;
    const Scratch memory(kPoints * plane * sizeof(float));
    for (int64_t point = 0; point < kPoints; ++point) {
      multiply(rows.first + point * rows.plane, rows.pitch, count, weights + point * depth_ * kPanel, depth_,
               ceiling_of(columns, kLanes) * kLanes, {memory.as<float>() + point * plane, kPanel});
    }
    for (int64_t i = 0; i < count; ++i) {
      restore_tile(place_of(first + i), memory.as<float>() + i * kPanel, plane, column, columns);
    }
  }

  const Layer& layer_;
  const Tensor &x_, &y_;
  const float* weights_;
  int64_t panels_, points_, depth_;
  Target target_;
  int64_t down_, across_, rows_;  // of pixels, or of Winograd's tiles
  int64_t blocks_;
};

void apply(const Layer& layer, Operands inputs, const Tensor& y) { Job(layer, inputs, y).run(); }

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::layers
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(applications, layers::apply);

void run(const prim::Layer& layer, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(applications)(layer, inputs, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Layer);

}  // namespace uncanny::cpu
#endif

// A window is folded in two passes over a batch of output rows. The first folds the input's rows into one padded line
// of floats for each, and the second folds along those lines.
#include "primitives/pool.h"

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/reach.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/pool.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::pooling {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;
using namespace lanes::rowwise;
using lanes::Floats;
using prim::Pool;
using prim::Reach;
using prim::Window;

constexpr int64_t kStep = kLanes;
constexpr int64_t kBatchFloats = 3072;
constexpr int64_t kMostBatchRows = 128;
constexpr int64_t kLeastFetchedBytes = 8 << 20, kFetchBytes = 8 << 10;

template <typename T, class Fold>
class Pooler {
 public:
  Pooler(const Pool& pool, const Tensor& in, const Tensor& out)
      : pool_(pool), in_(in), out_(out), across_(pool.windows[2]), width_(out.shape[3]) {
    // One window has no use for its stride, and windows as wide as the input are common.
    const int64_t padded = across_.before + in.shape[3];
    if (width_ == 1) across_.stride = std::max(across_.span(), padded);
    pitch_ = std::max({padded, (width_ - 1) * across_.stride + across_.span(), width_ * across_.stride});
    batch_ = std::clamp<int64_t>(kBatchFloats / pitch_, 1, kMostBatchRows);
    divisor_ = prim::common_divisor(pool, in.shape, out.shape);
    has_one_divisor_ = !kIsMean || divisor_ != 0;
  }

  // Of the output.
  void pool_rows(int64_t begin, int64_t end) const {
    const int64_t batch = std::min(batch_, end - begin);
    const int64_t line_floats = batch * pitch_ + 3 * kStep;
    const Scratch scratch((line_floats + width_ + kStep) * sizeof(float));
    float *lines = scratch.as<float>(), *column_counts = lines + line_floats;
    if (pitch_ != in_.shape[3]) std::fill_n(lines, line_floats, hn::GetLane(Fold::none()));
    for (int64_t x = 0; !has_one_divisor_ && x < width_ + kStep; ++x) {
      column_counts[x] = x < width_ ? Reach(pool_.windows[2], x, in_.shape[3], pool_.kind).counted : 1;
    }
    float row_counts[kMostBatchRows];
    for (int64_t first = begin; first < end; first += batch) {
      const int64_t rows = std::min(batch, end - first);
      fold_rows(first, rows, lines, row_counts);
      const auto across = [&](const auto& fold)
                              UNCANNY_IN_LOOP { put_rows(first, rows, lines, row_counts, column_counts, fold); };
      const int64_t size = across_.size, stride = across_.stride, dilation = across_.dilation;
      if (stride == 1) {
        across([=](const float* at, int64_t /*count*/) UNCANNY_IN_LOOP { return fold_taps(at, size, dilation); });
      } else if (stride == 2) {
        across([=](const float* at, int64_t /*count*/) UNCANNY_IN_LOOP {
          return evens(fold_taps(at, size, dilation), fold_taps(at + kStep, size, dilation));
        });
      } else {
        across([&](const float* at, int64_t count) UNCANNY_IN_LOOP { return fold_apart(at, count); });
      }
    }
  }

 private:
  static constexpr bool kIsMean = std::is_same_v<Fold, Sum>;

  HWY_INLINE void fold_rows(int64_t first, int64_t rows, float* lines, float* counts) const {
    const int64_t length = in_.shape[3], height = out_.shape[2], depth = out_.shape[1];
    const int64_t row_bytes = length * sizeof(T), layer_bytes = in_.shape[2] * row_bytes;
    const int64_t row_step = pool_.windows[1].dilation * row_bytes,
                  layer_step = pool_.windows[0].dilation * layer_bytes;
    const Window down = pool_.windows[1];
    const int64_t pitch = pitch_, in_height = in_.shape[2];
    int64_t y = first % height, z = first / height % depth, plane = first / height / depth;
    const bool fetches = in_.shape[0] * in_.shape[1] * layer_bytes >= kLeastFetchedBytes;
    float* line = lines + across_.before;
    for (int64_t row = 0; row < rows; y = 0, plane += (z = z + 1 == depth ? 0 : z + 1) == 0) {
      const Reach layers(pool_.windows[0], z, in_.shape[1], pool_.kind);
      uint8_t* layer = in_.data + (plane * in_.shape[1] + layers.first) * layer_bytes;
      for (; y < height && row < rows; ++y, ++row, line += pitch) {
        const Reach reach(down, y, in_height, pool_.kind);
        counts[row] = static_cast<float>(layers.counted * reach.counted);
        uint8_t* top = layer + reach.first * row_bytes;
        const auto fold_line = [&](int64_t layer_count, int64_t row_count) UNCANNY_IN_LOOP {
          const auto fold = [&](auto at) UNCANNY_IN_LOOP {
            // Memory would otherwise idle during the second pass.
            for (int64_t j = 0; fetches && j < row_count; ++j)
              hwy::Prefetch(top + j * row_step + at.index * sizeof(T) + kFetchBytes);
            Vector total = layer_count * row_count != 0 ? Row<T>(top).get(at) : Fold::none();
            for (int64_t i = 0; i < layer_count; ++i) {
              HWY_UNROLL(1)
              for (int64_t j = i == 0; j < row_count; ++j) {
                total = Fold::join(total, Row<T>(top + i * layer_step + j * row_step).get(at));
              }
            }
            return total;
          };
          size_t x = 0;
          HWY_UNROLL(1)
          for (; x + kLanes <= static_cast<size_t>(length); x += kLanes) hn::StoreU(fold(Whole{x}), Floats(), line + x);
          // The rest of this vector is padding, or a line that is yet to be written.
          if (const size_t left = length - x) {
            hn::StoreU(choose(hn::FirstN(Floats(), left), fold(Part{x, left}), Fold::none()), Floats(), line + x);
          }
        };
        if (layers.count == 1 && reach.count == 2) {
          fold_line(1, 2);
        } else if (layers.count == 1 && reach.count == 3) {
          fold_line(1, 3);
        } else {
          fold_line(layers.count, reach.count);
        }
      }
    }
  }

  // The windows that start at each of a vector's positions.
  static HWY_INLINE Vector fold_taps(const float* at, int64_t size, int64_t dilation) {
    const auto tap = [&](int64_t i) UNCANNY_IN_LOOP { return hn::LoadU(Floats(), at + i * dilation); };
    if (size == 1) return tap(0);
    Vector total = Fold::join(tap(0), tap(1));
    if (size == 2) return total;
    total = Fold::join(total, tap(2));
    HWY_UNROLL(1)
    for (int64_t i = 3; i < size; ++i) total = Fold::join(total, tap(i));
    return total;
  }

  // For windows too far apart to share loads: a vector for each, and those are reduced together.
  HWY_NOINLINE Vector fold_apart(const float* at, int64_t count) const {
    const Window window = across_;
    return Batch{0, static_cast<size_t>(count)}.reduce<Fold>([&](size_t i) UNCANNY_IN_LOOP {
      const float* first = at + i * window.stride;
      const int64_t step = window.dilation == 1 ? kStep : 1;
      Vector total = Fold::none();
      HWY_UNROLL(1)
      for (int64_t tap = 0; tap < window.size; tap += step) {
        const auto taken = hn::FirstN(Floats(), std::min(step, window.size - tap));
        total = Fold::join(total, choose(taken, hn::LoadU(Floats(), first + tap * window.dilation), Fold::none()));
      }
      return total;
    });
  }

  // Where the lines abut as their windows do, they are one long line.
  template <class Across>
  HWY_INLINE void put_rows(int64_t first, int64_t rows, const float* lines, const float* row_counts,
                           const float* column_counts, const Across& fold) const {
    const int64_t stride = across_.stride, pitch = pitch_;
    const bool has_one_divisor = has_one_divisor_, abut = has_one_divisor && pitch == width_ * stride;
    const int64_t length = abut ? rows * width_ : width_;
    const Vector divisor = all(divisor_);
    uint8_t* to = out_.data + first * width_ * sizeof(T);
    for (int64_t row = 0; row < (abut ? 1 : rows); ++row, lines += pitch, to += length * sizeof(T)) {
      const auto result = [&](int64_t x, int64_t count) UNCANNY_IN_LOOP {
        const Vector total = fold(lines + x * stride, count);
        if (!kIsMean) return total;
        if (has_one_divisor) return hn::Div(total, divisor);
        return hn::Div(total, hn::Mul(all(row_counts[row]), hn::LoadU(Floats(), column_counts + x)));
      };
      size_t x = 0;
      HWY_UNROLL(1)
      for (; x + kLanes <= static_cast<size_t>(length); x += kLanes) Row<T>(to).put(Whole{x}, result(x, kStep));
      if (const size_t left = length - x) Row<T>(to).put(Part{x, left}, result(x, left));
    }
  }

  const Pool& pool_;
  const Tensor &in_, &out_;
  Window across_;
  int64_t width_, pitch_, batch_;
  bool has_one_divisor_;
  float divisor_;
};

template <typename T, class Fold>
void pool_with(const Pool& pool, const Tensor& in, const Tensor& out) {
  const Pooler<T, Fold> pooler(pool, in, out);
  const int64_t rows_read = std::min(pool.windows[0].size, in.shape[1]) * std::min(pool.windows[1].size, in.shape[2]);
  parallel_for(out.shape[0] * out.shape[1] * out.shape[2], (rows_read + 2) * (in.shape[3] + kStep) * sizeof(float),
               [&](int64_t begin, int64_t end) HWY_ATTR { pooler.pool_rows(begin, end); });
}

template <typename T>
void pool_of(const Pool& pool, const Tensor& in, const Tensor& out) {
  pool.kind == Pool::Kind::maximum ? pool_with<T, Maximum>(pool, in, out) : pool_with<T, Sum>(pool, in, out);
}

void pool(const Pool& pool, const Tensor& in, const Tensor& out) {
  if (in.dtype == Dtype::f32) return pool_of<float>(pool, in, out);
  in.dtype == Dtype::f16 ? pool_of<lanes::F16>(pool, in, out) : pool_of<lanes::BF16>(pool, in, out);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::pooling
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(pools, pooling::pool);

void run(const prim::Pool& pool, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(pools)(pool, inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Pool);

}  // namespace uncanny::cpu
#endif

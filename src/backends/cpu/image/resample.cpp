// Every row reads the same columns, so a table of them is made once for a strip of the output. Where the elements of
// one vector of the output lie within one vector of the input, a shuffle moves them.
#include "primitives/resample.h"

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/resample.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::resampling {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using prim::Resample;

constexpr int64_t kStripColumns = 2048;

// Where each position along one dimension reads.
struct Source {
  HWY_INLINE int64_t operator()(int64_t position) const {
    const int64_t scaled = axis.scale == 1 ? position : static_cast<int64_t>(static_cast<float>(position) * axis.scale);
    const int64_t at = scaled - axis.shift;
    return reflects ? last - std::abs(last - std::abs(at)) : std::min(std::max<int64_t>(at, 0), last);
  }

  Resample::Axis axis;
  int64_t last;
  bool reflects;
};

template <typename T>
class Strip {
 public:
  Strip(Source source, int64_t first, int64_t width) : width_(width), row_length_(source.last + 1) {
    for (int64_t x = 0; x < std::max(width, kLanes); ++x) columns_[x] = source(first + std::min(x, width - 1));
    for (int64_t x = 0; x < width; x += kLanes) {
      // The last vector overlaps the one before it, and each load must end within the row.
      const int64_t* columns = columns_ + std::max<int64_t>(0, std::min(x, width - kLanes));
      int64_t least = INT64_MAX, most = 0;
      for (int64_t i = 0; i < kLanes; ++i) least = std::min(least, columns[i]), most = std::max(most, columns[i]);
      const int64_t start = starts_[x / kLanes] = std::max<int64_t>(0, std::min(least, row_length_ - kLanes));
      for (int64_t i = 0; i < kLanes; ++i) lanes_[x + i] = static_cast<T>(columns[i] - start);
      shuffles_ = shuffles_ && most - start < kLanes;
    }
  }

  // Writes the same to `copies` rows, `pitch` apart.
  HWY_INLINE void fill(const T* row, T* to, int64_t copies, int64_t pitch, bool streams) const {
    const int64_t width = width_;
    if (!shuffles_) {
      HWY_UNROLL(4)
      for (int64_t x = 0; x < width; ++x) to[x] = row[columns_[x]];
      for (int64_t copy = 1; copy < copies; ++copy) std::memcpy(to + copy * pitch, to, width * sizeof(T));
      return;
    }
    const bool is_short = row_length_ < kLanes;
    const auto result = [&](size_t x) HWY_ATTR {
      const auto source = is_short ? hn::LoadN(D(), row, row_length_) : hn::LoadU(D(), row + starts_[x / kLanes]);
      return hn::TableLookupLanes(source, hn::IndicesFromVec(D(), hn::Load(D(), lanes_ + x)));
    };
    if (width < kLanes) {
      HWY_UNROLL(1)
      for (int64_t copy = 0; copy < copies; ++copy) hn::StoreN(result(0), D(), to + copy * pitch, width);
      return;
    }
    const auto put = [&](int64_t count, bool past_cache) HWY_ATTR __attribute__((always_inline)) {
      HWY_UNROLL(1)
      for (int64_t x = 0; x < width; x += kLanes) {
        const auto value = result(x);
        T* place = to + std::min(x, width - kLanes);
        for (int64_t copy = 0; copy < count; ++copy, place += pitch) {
          past_cache ? hn::Stream(value, D(), place) : hn::StoreU(value, D(), place);
        }
      }
    };
    for (; copies >= 2; copies -= 2, to += 2 * pitch) streams ? put(2, true) : put(2, false);
    if (copies != 0) streams ? put(1, true) : put(1, false);
  }

 private:
  using D = hn::ScalableTag<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  HWY_ALIGN T lanes_[kStripColumns];
  int64_t columns_[kStripColumns];
  int64_t starts_[kStripColumns / kLanes];
  int64_t width_, row_length_;
  bool shuffles_ = true;
};

template <typename T>
void resample_as(const Resample& resample, const Tensor& in, const Tensor& out) {
  const auto source_along = [&](int axis) {
    return Source{resample.axes[axis], in.shape[axis + 1] - 1, resample.border == Resample::Border::reflect};
  };
  const int64_t depth = out.shape[1], height = out.shape[2], width = out.shape[3], rows = out.shape[0] * depth * height;
  const int64_t row_bytes = width * sizeof(T), strips = (width + kStripColumns - 1) / kStripColumns;
  const bool streams = rows * row_bytes >= 16 << 20 && (reinterpret_cast<intptr_t>(out.data) | row_bytes) % 64 == 0;

  const auto fill_strip = [&](int64_t column, int64_t begin, int64_t end) HWY_ATTR {
    const Strip<T> strip(source_along(2), column, std::min(kStripColumns, width - column));
    const Source layer_of = source_along(0), row_of = source_along(1);
    const int64_t in_depth = in.shape[1], in_height = in.shape[2], in_width = in.shape[3];
    int64_t y = begin % height, z = begin / height % depth, plane = begin / height / depth;
    T* to = out.as<T>() + begin * width + column;
    for (int64_t row = begin; row < end; y = 0, plane += (z = z + 1 == depth ? 0 : z + 1) == 0) {
      const T* layer = in.as<T>() + (plane * in_depth + layer_of(z)) * in_height * in_width;
      const int64_t last = std::min(height, y + end - row);
      row += last - y;
      for (int64_t source = row_of(y), next = source; y < last; source = next) {
        int64_t copies = 1;
        for (++y; y < last; ++y, ++copies) {
          next = row_of(y);
          if (next != source) break;
        }
        strip.fill(layer + source * in_width, to, copies, width, streams);
        to += copies * width;
      }
    }
  };
  parallel_for(strips * rows, row_bytes / strips + 64, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t strip = begin / rows; strip * rows < end; ++strip) {
      fill_strip(strip * kStripColumns, std::max<int64_t>(begin - strip * rows, 0), std::min(end - strip * rows, rows));
    }
    if (streams) hwy::FlushStream();
  });
}

void resample(const Resample& resample, const Tensor& in, const Tensor& out) {
  const int64_t size = bytes_of(in.dtype);
  if (size == 4) return resample_as<uint32_t>(resample, in, out);
  if (size == 2) return resample_as<uint16_t>(resample, in, out);
  size == 1 ? resample_as<uint8_t>(resample, in, out) : resample_as<uint64_t>(resample, in, out);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::resampling
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(resamplers, resampling::resample);

void run(const prim::Resample& resample, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(resamplers)(resample, inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Resample);

}  // namespace uncanny::cpu
#endif

// Along a row, shuffles from a table bring each lane its taps. They serve a few rows at once.
#include "backends/cpu/image/taps.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/filter.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::filtering {
namespace {

using namespace float_rows;
using Indices = hn::RebindToSigned<Floats>;
using Tap = TapTable::Tap;

constexpr int64_t kBatch = 4;

// A row of the output.
struct Place {
  Place(const Dims& shape, int64_t row)
      : plane(row / shape[2] / shape[1]), z(row / shape[2] % shape[1]), y(row % shape[2]) {}
  HWY_INLINE void advance(const Dims& shape) {
    if (++y < shape[2]) return;
    y = 0;
    if (++z == shape[1]) z = 0, ++plane;
  }

  int64_t plane, z, y;
};

struct Tables {
  Tables(const prim::TapsOfAxes& axes, const Dims& in, const Dims& out, bool transposed)
      : deep(TapTable::of({axes[0], in[1], out[1], transposed, 0})),
        down(TapTable::of({axes[1], in[2], out[2], transposed, 0})),
        across(TapTable::of({axes[2], in[3], out[3], transposed, kLanes})) {}

  std::shared_ptr<const TapTable> deep, down, across;
};

HWY_INLINE Vector shuffled(Vector low, Vector high, const TapTable::Shuffle& shuffle) {
  return hn::TwoTablesLookupLanes(Floats(), low, high,
                                  hn::IndicesFromVec(Floats(), hn::Load(Indices(), shuffle.lanes)));
}

// Sums the rows that one of the output's reads.
template <typename T>
HWY_INLINE void sum_rows(const Tables& tables, const Tensor& in, const Place& place, float factor, float* line) {
  const int64_t height = in.shape[2], width = in.shape[3];
  bool is_first = true;
  for (const Tap& layer : (*tables.deep)[place.z]) {
    for (const Tap& tap : (*tables.down)[place.y]) {
      const Row<T> row(in.data +
                       ((place.plane * in.shape[1] + layer.source) * height + tap.source) * width * sizeof(T));
      const Vector weight = all(factor * layer.weight * tap.weight);
      if (std::exchange(is_first, false)) {
        for_vectors(width, [&](auto at) UNCANNY_IN_LOOP { store(hn::Mul(weight, row.get(at)), line + at.index); });
      } else {
        for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
          store(hn::MulAdd(weight, row.get(at), load(line + at.index)), line + at.index);
        });
      }
    }
  }
  if (is_first) std::memset(line, 0, width * sizeof(float));
}

template <typename T>
void filter_rows(const Tables& tables, float factor, const Tensor& in, const Tensor& out, int64_t begin, int64_t end) {
  // A load cannot take its data from two stores, so many rows are summed before the first is read.
  const int64_t width = out.shape[3], pitch = in_whole_vectors(in.shape[3]);
  const int64_t most = std::clamp<int64_t>(4096 / pitch, kBatch, 32) / kBatch * kBatch;
  const Scratch lines((most * pitch + 2 * kLanes) * sizeof(float));
  const TapTable& across = *tables.across;
  Place place(out.shape, begin);
  for (; begin < end; begin += most) {
    const int64_t rows = std::min(most, end - begin);
    for (int64_t row = 0; row < rows; ++row, place.advance(out.shape)) {
      sum_rows<T>(tables, in, place, factor, lines.as<float>() + row * pitch);
    }
    for (int64_t row = 0; row < rows; row += kBatch) {
      const float* line = lines.as<float>() + row * pitch;
      uint8_t* to = out.data + (begin + row) * width * sizeof(T);
      for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
        const TapTable::Shuffle* shuffle = across.shuffles(at.index / kLanes);
        Vector sums[kBatch];
        for (Vector& sum : sums) sum = all(0);
        for (const int64_t start : across.starts(at.index / kLanes)) {
          const Vector weights = load(shuffle->weights);
          const auto reads = hn::Ne(weights, all(0));
          for (int64_t i = 0; i < kBatch; ++i) {
            const float* first = line + i * pitch + start;
            const Vector taps = shuffled(hn::LoadU(Floats(), first), hn::LoadU(Floats(), first + kLanes), *shuffle);
            sums[i] = hn::MulAdd(weights, hn::IfThenElseZero(reads, taps), sums[i]);
          }
          ++shuffle;
        }
        for (int64_t i = 0; i < kBatch; ++i) {
          if (row + i < rows) Row<T>(to + i * width * sizeof(T)).put(at, sums[i]);
        }
      });
    }
  }
}

void filter(const prim::Filter& filter, const Tensor& in, const Tensor& out) {
  const Tables tables(filter.axes, in.shape, out.shape, filter.transposed);
  const int64_t cost = tables.deep->mean_count() * tables.down->mean_count() * (in.shape[3] + kLanes) +
                       tables.across->mean_count() * (out.shape[3] + kLanes);
  parallel_for(out.count() / out.shape[3], cost * sizeof(float), [&](int64_t begin, int64_t end) HWY_ATTR {
    with_float(in.dtype, [&]<typename T>(T) HWY_ATTR { filter_rows<T>(tables, filter.factor, in, out, begin, end); });
  });
}

template <typename T>
HWY_NOINLINE Vector load_last(uint8_t* first, int64_t count) {
  return Row<T>(first).get(Part{0, static_cast<size_t>(std::clamp<int64_t>(count, 0, kLanes))});
}

template <typename T>
void find_maxima(const Tables& tables, const Tensor& in, Operands outputs, int64_t begin, int64_t end) {
  const Tensor& out = outputs[0];
  const int64_t width = out.shape[3], in_height = in.shape[2], in_width = in.shape[3], total = in.count();
  const int64_t area = in.shape[1] * in_height * in_width;
  const TapTable& across = *tables.across;
  for (Place place(out.shape, begin); begin < end; ++begin, place.advance(out.shape)) {
    const std::span<const Tap> layers = (*tables.deep)[place.z], rows = (*tables.down)[place.y];
    uint8_t* const plane = in.data + place.plane * area * sizeof(T);
    const int64_t room = total - place.plane * area;
    for (int64_t x = 0; x < width; x += kLanes) {
      const std::span<const int64_t> starts = across.starts(x / kLanes);
      const TapTable::Shuffle* shuffles = across.shuffles(x / kLanes);
      // Going backwards, an equal element wins and nothing beats a NaN.
      Vector best = all(-INFINITY);
      auto where = hn::Zero(Indices());
      for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
        for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
          const int64_t origin = (layer->source * in_height + row->source) * in_width;
          HWY_UNROLL(1)
          for (size_t i = starts.size(); i-- > 0;) {
            const int64_t at = origin + starts[i];
            uint8_t* first = plane + at * sizeof(T);
            const Vector taps =
                at + 2 * kLanes <= room
                    ? shuffled(Row<T>(first).get(Whole{0}), Row<T>(first).get(Whole{kLanes}), shuffles[i])
                    : shuffled(load_last<T>(first, room - at),
                               load_last<T>(first + kLanes * sizeof(T), room - at - kLanes), shuffles[i]);
            const auto reads = hn::AndNot(hn::IsNaN(best), hn::Ne(load(shuffles[i].weights), all(0)));
            const auto wins = hn::AndNot(hn::Lt(taps, best), reads);
            best = hn::IfThenElse(wins, taps, best);
            where = hn::MaskedAddOr(where, hn::RebindMask(Indices(), wins), hn::Load(Indices(), shuffles[i].lanes),
                                    hn::Set(Indices(), static_cast<int32_t>(at)));
          }
        }
      }
      const auto count = static_cast<size_t>(std::min(kLanes, width - x));
      Row<T>(out.data).put(Part{static_cast<size_t>(begin * width + x), count}, best);
      hn::StoreN(where, Indices(), outputs[1].as<int32_t>() + begin * width + x, count);
    }
  }
}

void maxima(const prim::Maxima& maxima, const Tensor& in, Operands outputs) {
  const Tensor& out = outputs[0];
  const Tables tables(maxima.axes, in.shape, out.shape, false);
  const int64_t taps = tables.deep->mean_count() * tables.down->mean_count() * tables.across->mean_count();
  parallel_for(out.count() / out.shape[3], taps * (out.shape[3] + kLanes) * 4,
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 with_float(in.dtype, [&]<typename T>(T) HWY_ATTR { find_maxima<T>(tables, in, outputs, begin, end); });
               });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::filtering
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(filters, filtering::filter);
HWY_EXPORT_T(maximisers, filtering::maxima);

void run(const prim::Filter& filter, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(filters)(filter, inputs[0], outputs[0]);
}

void run(const prim::Maxima& maxima, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(maximisers)(maxima, inputs[0], outputs);
}

// A scatter of vectors is no quicker than this.
template <typename Index>
void unpool(const Tensor& values, const Index* all_indices, const Tensor& out) {
  const int64_t count = values.shape.last(3).product(), area = out.shape.last(3).product(), size = bytes_of(out.dtype);
  const bool is_short = out.dtype != Dtype::f32;
  parallel_for(out.shape[0], 4 * area + 32 * count, [&](int64_t begin, int64_t end) {
    const Scratch widened(is_short ? count * sizeof(float) : 0), kept(is_short ? area * sizeof(float) : 0);
    for (int64_t plane = begin; plane < end; ++plane) {
      const Index* indices = all_indices + plane * count;
      const float* terms = is_short ? widened.as<float>() : values.as<float>() + plane * count;
      float* sums = is_short ? kept.as<float>() : out.as<float>() + plane * area;
      if (is_short) load_run(widened.as<float>(), values.data + plane * count * size, values.dtype, size, count);
      std::fill_n(sums, area, 0.0F);
      // Neighbours often share an index, and would wait for each other. So each turn takes one from each quarter.
      const auto add = [=](int64_t i) {
        const int64_t index = indices[i];
        if (index < 0 || index >= area) [[unlikely]]
          fault("the index {} is outside a plane of {} elements", int64_t{index}, int64_t{area});
        sums[index] += terms[i];
      };
      const int64_t quarter = count / 4;
      for (int64_t i = 0; i < quarter; ++i) add(i), add(i + quarter), add(i + 2 * quarter), add(i + 3 * quarter);
      for (int64_t i = 4 * quarter; i < count; ++i) add(i);
      if (is_short) store_run(out.data + plane * area * size, out.dtype, size, sums, area);
    }
  });
}

void run(const prim::Unpool& /*unpool*/, Operands inputs, Operands outputs) {
  if (inputs[1].dtype == Dtype::i32) return unpool(inputs[0], inputs[1].as<int32_t>(), outputs[0]);
  unpool(inputs[0], inputs[1].as<int64_t>(), outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Filter);
UNCANNY_IMPLEMENT(Maxima);
UNCANNY_IMPLEMENT(Unpool);

}  // namespace uncanny::cpu
#endif

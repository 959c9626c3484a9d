#include "backends/cuda/convert.cuh"
#include "backends/cuda/image/places.cuh"
#include "primitives/resample.h"

namespace uncanny::cuda::image {
namespace {

using prim::Resample;

template <typename T>
using Run = Pack<T, sizeof(T) == 1 ? 8 : 16 / sizeof(T)>;

// Where each position along one dimension reads.
template <typename Index>
struct Source {
  __device__ Index operator()(Index position) const {
    const Index at = (scale == 1 ? position : static_cast<Index>(static_cast<float>(position) * scale)) - shift;
    return reflects ? last - abs(last - abs(at)) : min(max(at, Index{0}), last);
  }

  float scale;
  Index shift, last;
  bool reflects;
};

// A thread writes an aligned run of the output, which may cross the ends of rows. The first starts `lead` early.
template <typename T, typename Index>
__global__ void gather(const T* __restrict__ in, T* __restrict__ out, Places places, Index width, int lead,
                       Source<Index> layer_of, Source<Index> row_of, Source<Index> column_of) {
  constexpr int kCount = Run<T>::kCount;
  const int64_t first = thread_number() * kCount - lead;
  if (first >= places.count()) return;
  const T* row;
  Index x;
  const auto go_to = [&](int64_t number) {
    const Place place = places[number];
    const Index layer = static_cast<Index>(place.plane) * (layer_of.last + 1) + layer_of(place.z);
    row = in + (layer * (row_of.last + 1) + row_of(place.y)) * (column_of.last + 1);
    x = place.x;
  };
  if (first < 0 || first + kCount > places.count()) {
    for (int64_t number = max(first, int64_t{0}); number < min(first + kCount, places.count()); ++number) {
      go_to(number);
      out[number] = row[column_of(x)];
    }
    return;
  }
  go_to(first);
  Run<T> run;
  if (x + kCount <= width) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) run[i] = row[column_of(x + i)];
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (x == width) go_to(first + i);
      run[i] = row[column_of(x++)];
    }
  }
  run.store(out + first);
}

template <typename T, typename Index>
void launch(Step& step, const Resample& resample, const Tensor& in, const Tensor& out) {
  const auto source_along = [&](int axis) {
    return Source<Index>{resample.axes[axis].scale, static_cast<Index>(resample.axes[axis].shift),
                         static_cast<Index>(in.shape[axis + 1] - 1), resample.border == Resample::Border::reflect};
  };
  const Places places(out.shape);
  const int lead = reinterpret_cast<uintptr_t>(out.data) % sizeof(Run<T>) / sizeof(T);
  step.launch(gather<T, Index>, divide_up(lead + places.count(), kThreads * Run<T>::kCount), kThreads, 0, in.as<T>(),
              out.as<T>(), places, out.shape[3], lead, source_along(0), source_along(1), source_along(2));
}

void run(Step& step, const Resample& resample, Operands inputs, Operands outputs) {
  const Tensor &in = inputs[0], &out = outputs[0];
  int64_t most = std::max(in.count(), out.count());
  for (const Resample::Axis& axis : resample.axes) most = std::max(most, std::abs(axis.shift));
  with_size(bytes_of(in.dtype), [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      most <= INT32_MAX / 2 ? launch<T, int>(step, resample, in, out) : launch<T, int64_t>(step, resample, in, out);
    }
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Resample);

}  // namespace uncanny::cuda::image

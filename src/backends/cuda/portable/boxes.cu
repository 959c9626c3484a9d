// Pooling from boxes, their overlaps, and non-maximum suppression.
#include "backends/cuda/portable/marks.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "backends/regions.h"

namespace uncanny::cuda::portable::boxes {
namespace {

// The images and the bins of a pooling, either of which may be its output.
struct Pooling {
  Pooling(bool transposed, Operands inputs, Operands outputs, const FloatSums& sums)
      : Pooling(transposed ? outputs[0] : inputs[0], transposed ? inputs[0] : outputs[0], inputs[1], sums) {}
  Pooling(const Tensor& images, const Tensor& pooled, const Tensor& given_boxes, const FloatSums& sums)
      : pixels(images),
        bins(pooled),
        gradients(sums.data()),
        boxes(given_boxes.as<float>()),
        image_count(images.shape[0]),
        channels(images.shape[1]),
        height(images.shape[2]),
        width(images.shape[3]),
        bin_count(pooled.count()),
        bins_down(pooled.shape[2]),
        bins_across(pooled.shape[3]) {}

  Floats pixels, bins;
  float* gradients;  // of the pixels, if it is transposed
  const float* boxes;
  int64_t image_count, channels, height, width, bin_count, bins_down, bins_across;
};

void run(Step& step, const prim::RoiAlign& align, Operands inputs, Operands outputs) {
  const FloatSums sums(step, align.transposed ? outputs[0] : Tensor());
  const Pooling p(align.transposed, inputs, outputs, sums);
  const FaultSink misplaced = step.fault_sink("a box is in image {}, of {}");
  const FaultSink too_large = step.fault_sink("box {} is not finite, or needs more than {} samples");
  for_each(step, p.bin_count, [=] __device__(int64_t index) {
    const int64_t x = index % p.bins_across, y = index / p.bins_across % p.bins_down;
    const int64_t plane = index / (p.bins_across * p.bins_down), number = plane / p.channels;
    const float* box = p.boxes + 5 * number;
    const auto image = convert<int64_t>(floorf(box[0]));
    if (!(box[0] >= 0) || image >= p.image_count) return misplaced.raise(image, p.image_count);
    const prim::RoiSide down(align, box[2], box[4], p.bins_down, p.height),
        across(align, box[1], box[3], p.bins_across, p.width);
    if (!down.is_valid || !across.is_valid)
      return too_large.raise(number, static_cast<int64_t>(prim::RoiSide::kMostSamples));
    const int64_t start = (image * p.channels + plane % p.channels) * p.height * p.width;
    const auto rows = static_cast<int64_t>(down.each), columns = static_cast<int64_t>(across.each);
    const float share = 1 / static_cast<float>(std::max<int64_t>(rows * columns, 1));
    float total = align.transposed                             ? p.bins.get(index) * share
                  : align.takes_maximum && rows * columns != 0 ? -INFINITY
                                                               : 0;
    for (int64_t i = 0; i < rows; ++i) {
      const auto row = down.sample(y, i, p.width);
      for (int64_t j = 0; j < columns; ++j) {
        const auto column = across.sample(x, j, 1);
        float value = 0;
        unrolled<4>([&](int corner) {
          const int64_t pixel = start + row.offsets[corner / 2] + column.offsets[corner % 2];
          const float weight = row.weights[corner / 2] * column.weights[corner % 2];
          align.transposed ? atomicAdd(p.gradients + pixel, weight * total)
                           : value = fmaf(weight, p.pixels.get(pixel), value);
        });
        if (!align.transposed) total = align.takes_maximum ? lanes::maximum(total, value) : fmaf(value, share, total);
      }
    }
    if (!align.transposed) p.bins.put(index, total);
  });
  sums.deliver();
}

void run(Step& step, const prim::SensitivePool& pool, Operands inputs, Operands outputs) {
  const FloatSums sums(step, pool.transposed ? outputs[0] : Tensor());
  const Pooling p(pool.transposed, inputs, outputs, sums);
  const int64_t boxes_each = inputs[1].shape[1], side = p.bins_across;
  for_each(step, p.bin_count, [=] __device__(int64_t index) {
    const int64_t number = index / p.channels, channel = index % p.channels;
    const float* box = p.boxes + 4 * number;
    const auto across = prim::bin_of(box[0], box[2], pool.scale, channel % side, side, p.width);
    const auto down = prim::bin_of(box[1], box[3], pool.scale, channel / side % side, side, p.height);
    const float share =
        1 / static_cast<float>(std::max<int64_t>((across.second - across.first) * (down.second - down.first), 1));
    const int64_t top = (number / boxes_each * p.channels + channel) * p.height;
    float mean = pool.transposed ? p.bins.get(index) : 0;
    for (int64_t y = down.first; y < down.second; ++y) {
      for (int64_t x = across.first; x < across.second; ++x) {
        const int64_t pixel = (top + y) * p.width + x;
        pool.transposed ? atomicAdd(p.gradients + pixel, share * mean) : mean += share * p.pixels.get(pixel);
      }
    }
    if (!pool.transposed) p.bins.put(index, mean);
  });
  sums.deliver();
}

void run(Step& step, const prim::RotatedOverlap& overlap, Operands inputs, Operands outputs) {
  const Layout<3> layout = layout_of<3>({&outputs[0], &inputs[0], &inputs[1]}, outputs[0].rank());
  uint8_t *out = outputs[0].data, *firsts = inputs[0].data, *seconds = inputs[1].data;
  const int64_t first_step = inputs[0].strides[-1], second_step = inputs[1].strides[-1];
  for_each(step, layout.count(), [=] __device__(int64_t index) {
    const auto offsets = layout.offsets(index);
    const prim::RotatedBox a(firsts + offsets[1], first_step, overlap.has_centres);
    const prim::RotatedBox b(seconds + offsets[2], second_step, overlap.has_centres);
    *reinterpret_cast<float*>(out + offsets[0]) = overlap_of(a, b, overlap.measure);
  });
}

struct Box {
  __device__ Box(const float* fields, bool has_centres) {
    unrolled<2>([&](int axis) {
      const float a = fields[axis], b = fields[2 + axis];
      low[axis] = has_centres ? a - b / 2 : std::min(a, b);
      high[axis] = has_centres ? a + b / 2 : std::max(a, b);
    });
  }

  __device__ float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  __device__ float share_of_union(const Box& other) const {
    const auto side = [&](int axis) {
      return fmaxf(fminf(high[axis], other.high[axis]) - fmaxf(low[axis], other.low[axis]), 0);
    };
    const float both = side(0) * side(1);
    return both / (area() + other.area() - both);
  }

  float low[2], high[2];
};

// A team takes a list. Each box that is kept strikes out the later ones that it overlaps.
void choose(Step& step, const prim::Suppress& suppress, Operands inputs, uint8_t* all_chosen) {
  const int64_t classes = inputs[1].shape[1], length = inputs[1].shape[2];
  const float *all_boxes = inputs[0].as<float>(), *scores = inputs[1].as<float>(), *limits = data_of<float>(inputs[3]);
  const int64_t* order = inputs[2].as<int64_t>();
  for_each_team(step, inputs[1].shape[0] * classes, team_size(length), [=] __device__(const Team& team, int64_t list) {
    prim::Suppress own = suppress;
    if (limits != nullptr) {
      if (limits[0] < static_cast<float>(own.most)) own.most = static_cast<int64_t>(fmaxf(limits[0], 0));
      own.most_overlap = limits[1], own.least_score = limits[2];
    }
    const auto box_at = [&](int64_t rank) {
      return Box(all_boxes + 4 * (list / classes * length + order[list * length + rank]), own.has_centres);
    };
    uint8_t* is_chosen = all_chosen + list * length;
    team.each(length, [&](int64_t rank) { is_chosen[rank] = scores[list * length + rank] >= own.least_score; });
    team.sync();
    int64_t next = 0;
    for (int64_t count = 0; next < length && count < own.most;) {
      if (is_chosen[next++] == 0) continue;
      const Box kept = box_at(next - 1);
      team.each(length - next, [&](int64_t i) {
        if (is_chosen[next + i] != 0 && box_at(next + i).share_of_union(kept) > own.most_overlap)
          is_chosen[next + i] = 0;
      });
      team.sync();
      ++count;
    }
    team.each(length - next, [&](int64_t i) { is_chosen[next + i] = 0; });
  });
}

void run(Step& step, const prim::Suppress& suppress, Operands inputs, Operands outputs) {
  const Tensor chosen = outputs[1] ? outputs[1] : step.temporary(inputs[1].shape, Dtype::boolean);
  choose(step, suppress, inputs, chosen.data);
  if (!outputs[0]) return;
  fill(step, outputs[0], -1);
  const Marks marks(step, chosen);
  const int64_t classes = inputs[1].shape[1], length = inputs[1].shape[2], room = outputs[0].count() / 3;
  const int64_t* order = inputs[2].as<int64_t>();
  int32_t* rows = outputs[0].as<int32_t>();
  for_each(step, marks.length(), [=] __device__(int64_t place) {
    if (!marks.has(place) || marks.number_of(place) >= room) return;
    int32_t* row = rows + 3 * marks.number_of(place);
    row[0] = place / length / classes, row[1] = place / length % classes, row[2] = order[place];
  });
}

}  // namespace

UNCANNY_IMPLEMENT(RoiAlign);
UNCANNY_IMPLEMENT(SensitivePool);
UNCANNY_IMPLEMENT(RotatedOverlap);
UNCANNY_IMPLEMENT(Suppress);

}  // namespace uncanny::cuda::portable::boxes

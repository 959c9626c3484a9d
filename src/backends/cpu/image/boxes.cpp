// RoI align, with vectors along the channels, and non-maximum suppression, with vectors along the boxes that are kept.
#include <cmath>
#include <vector>

#include "backends/cpu/image/pixels.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/kernel.h"
#include "backends/regions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/boxes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::boxes {
namespace {

using namespace float_rows;

// Where one side of a box is read.
class Samples {
 public:
  using Sample = prim::RoiSide::Sample;

  // `step` is the floats from one pixel to the next.
  void find(const prim::RoiAlign& align, float low, float high, int64_t bins, int64_t length, int64_t step) {
    const prim::RoiSide side(align, low, high, bins, length);
    if (!side.is_valid)
      fault("a box from {} to {} is not finite, or needs more than {} samples", low, high, prim::RoiSide::kMostSamples);
    each_ = static_cast<int64_t>(side.each);
    samples_.clear();
    for (int64_t i = 0; i < bins; ++i) {
      for (int64_t j = 0; j < each_; ++j) samples_.push_back(side.sample(i, j, step));
    }
  }

  int64_t each() const { return each_; }
  std::span<const Sample> of_bin(int64_t bin) const { return std::span(samples_).subspan(bin * each_, each_); }

 private:
  std::vector<Sample> samples_;
  int64_t each_ = 0;
};

// Between an image's pixels and a box's bins.
void align_box(const prim::RoiAlign& align, const Samples& down, const Samples& across, const Dims& shape,
               float* pixels, float* bin) {
  const int64_t count = down.each() * across.each();
  const Vector share = all(1 / static_cast<float>(std::max<int64_t>(count, 1)));
  for (int64_t y = 0; y < shape[2]; ++y) {
    for (int64_t x = 0; x < shape[3]; ++x, bin += kLanes) {
      Vector total =
          align.transposed ? hn::Mul(load(bin), share) : all(align.takes_maximum && count != 0 ? -INFINITY : 0);
      for (const auto& row : down.of_bin(y)) {
        for (const auto& column : across.of_bin(x)) {
          const auto corners = [&](const auto& visit) UNCANNY_IN_LOOP {
            for (const int i : {0, 1}) {
              for (const int j : {0, 1})
                visit(pixels + row.offsets[i] + column.offsets[j], all(row.weights[i] * column.weights[j]));
            }
          };
          if (align.transposed) {
            corners([&](float* pixel, Vector weight)
                        UNCANNY_IN_LOOP { store(hn::MulAdd(weight, total, load(pixel)), pixel); });
            continue;
          }
          Vector value = all(0);
          corners([&](const float* pixel, Vector weight)
                      UNCANNY_IN_LOOP { value = hn::MulAdd(weight, load(pixel), value); });
          total = align.takes_maximum ? lanes::maximum(total, value) : hn::MulAdd(value, share, total);
        }
      }
      if (!align.transposed) store(total, bin);
    }
  }
}

void align(const prim::RoiAlign& align, const Tensor& images, const Tensor& boxes, const Tensor& pooled) {
  const std::span list(boxes.as<const float[5]>(), boxes.shape[0]);
  for (const auto& box : list) {
    if (!(box[0] >= 0 && box[0] < static_cast<double>(images.shape[0])))
      fault("a box is in image {}, of {}", box[0], images.shape[0]);
  }
  const int64_t groups = ceiling_of(images.shape[1], kLanes), height = images.shape[2], width = images.shape[3];
  const int64_t bin_count = pooled.shape[2] * pooled.shape[3];
  parallel_for(images.shape[0] * groups, 128 * (height * width + 4 * boxes.shape[0] * bin_count),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 const Pixels pixels(height * width, kLanes), bins(bin_count, kLanes);
                 Samples down, across;
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t image = task / groups, channel = task % groups * kLanes;
                   align.transposed ? pixels.clear() : pixels.load(images, {image, channel});
                   for (int64_t i = 0; i < std::ssize(list); ++i) {
                     const auto& [index, left, top, right, bottom] = list[i];
                     if (static_cast<int64_t>(index) != image) continue;
                     down.find(align, top, bottom, pooled.shape[2], height, width * kLanes);
                     across.find(align, left, right, pooled.shape[3], width, kLanes);
                     if (align.transposed) bins.load(pooled, {i, channel});
                     align_box(align, down, across, pooled.shape, pixels.data(), bins.data());
                     if (!align.transposed) bins.store(pooled, {i, channel});
                   }
                   if (align.transposed) pixels.store(images, {image, channel});
                 }
               });
}

// For one class of one image.
void choose(const prim::Suppress& suppress, const float* boxes, std::span<const float> scores, const int64_t* order,
            uint8_t* is_chosen) {
  constexpr int kFields = 5;  // the low and the high end along each axis, and the area
  const int64_t pitch = in_whole_vectors(suppress.most);
  const Scratch memory(kFields * pitch * sizeof(float));
  float* kept = memory.as<float>();
  std::fill_n(kept, kFields * pitch, 0.0F);
  int64_t count = 0;
  for (int64_t rank = 0; rank < std::ssize(scores) && count < suppress.most; ++rank) {
    if (!(scores[rank] >= suppress.least_score)) continue;
    float box[kFields];
    for (const int axis : {0, 1}) {
      const float a = boxes[4 * order[rank] + axis], b = boxes[4 * order[rank] + 2 + axis];
      box[axis] = suppress.has_centres ? a - b / 2 : std::min(a, b);
      box[2 + axis] = suppress.has_centres ? a + b / 2 : std::max(a, b);
    }
    box[4] = (box[2] - box[0]) * (box[3] - box[1]);
    const auto overlaps = [&](const float* others) UNCANNY_IN_LOOP {
      const auto side = [&](int axis) UNCANNY_IN_LOOP {
        return hn::ZeroIfNegative(hn::Sub(hn::Min(all(box[2 + axis]), load(others + (2 + axis) * pitch)),
                                          hn::Max(all(box[axis]), load(others + axis * pitch))));
      };
      const Vector both = hn::Mul(side(0), side(1)),
                   either = hn::Sub(hn::Add(all(box[4]), load(others + 4 * pitch)), both);
      return !hn::AllFalse(Floats(), hn::Gt(hn::Div(both, either), all(suppress.most_overlap)));
    };
    int64_t passed = 0;
    while (passed < count && !overlaps(kept + passed)) passed += kLanes;
    if (passed < count) continue;
    for (int field = 0; field < kFields; ++field) kept[field * pitch + count] = box[field];
    is_chosen[rank] = 1, ++count;
  }
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::boxes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(aligners, boxes::align);
HWY_EXPORT_T(choosers, boxes::choose);

void run(const prim::RoiAlign& align, Operands inputs, Operands outputs) {
  const Tensor &images = align.transposed ? outputs[0] : inputs[0], &pooled = align.transposed ? inputs[0] : outputs[0];
  HWY_DYNAMIC_DISPATCH_T(aligners)(align, images, inputs[1], pooled);
}

void run(const prim::Suppress& given, Operands inputs, Operands outputs) {
  prim::Suppress suppress = given;
  if (const float* limits = inputs[3] ? inputs[3].as<float>() : nullptr) {
    if (limits[0] < static_cast<float>(given.most)) suppress.most = static_cast<int64_t>(std::max(limits[0], 0.0F));
    suppress.most_overlap = limits[1], suppress.least_score = limits[2];
  }
  const Dims& shape = inputs[1].shape;
  const int64_t lists = shape[0] * shape[1], length = shape[2];
  const int64_t* order = inputs[2].as<int64_t>();
  const Scratch own(outputs[1] ? 0 : lists * length);
  uint8_t* is_chosen = outputs[1] ? outputs[1].data : own.as<uint8_t>();
  std::fill_n(is_chosen, lists * length, 0);
  parallel_for(lists, length * (64 + 4 * suppress.most), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      HWY_DYNAMIC_DISPATCH_T(choosers)(suppress, inputs[0].as<float>() + i / shape[1] * length * 4,
                                       std::span<const float>(inputs[1].as<float>() + i * length, length),
                                       order + i * length, is_chosen + i * length);
    }
  });
  if (!outputs[0]) return;
  int32_t *next = outputs[0].as<int32_t>(), *const end = next + outputs[0].count();
  for (int64_t i = 0; i < lists * length && next != end; ++i) {
    if (is_chosen[i] == 0) continue;
    for (const int64_t field : {i / length / shape[1], i / length % shape[1], order[i]})
      *next++ = static_cast<int32_t>(field);
  }
  std::fill(next, end, -1);
}

}  // namespace

UNCANNY_IMPLEMENT(RoiAlign);
UNCANNY_IMPLEMENT(Suppress);

}  // namespace uncanny::cpu
#endif

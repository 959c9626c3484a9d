// A convolution as the product of its weights with panels of patches. Vectors go along the positions, so the weights
// are read as they lie, and nothing is transposed.
#include <numeric>

#include "backends/cpu/image/blocks.h"
#include "backends/cpu/image/methods.h"
#include "backends/cpu/image/patches.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/parts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/direct.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::direct {
namespace {

using namespace float_rows;

constexpr int64_t kMostDepth = 1024;  // in words: a panel stays in the second cache
constexpr int64_t kStagedRows = 96;   // and its patches of short floats in the first
constexpr int64_t kRows = 12;         // that are multiplied and then written
// With fewer, copying the patches takes longer than turning the image for oneDNN, or most lanes are idle.
constexpr int64_t kLeastOutputs = 32, kLeastPositions = 32;

void pair_rows(const uint16_t* rows, int64_t count, uint32_t* to) {
  const hn::ScalableTag<uint32_t> words;
  const hn::Rebind<uint16_t, decltype(words)> d;
  for (; count > 0; count -= 2, rows += 2 * kBlock, to += kBlock) {
    for (int64_t i = 0; i < kBlock; i += kLanes) {
      const auto odd = count > 1 ? hn::PromoteTo(words, hn::Load(d, rows + kBlock + i)) : hn::Zero(words);
      hn::Store(hn::Or(hn::PromoteTo(words, hn::Load(d, rows + i)), hn::ShiftLeft<16>(odd)), words, to + i);
    }
  }
}

struct Span {
  int64_t first, count;
};

struct Convolver {
  void run() const {
    const int64_t vectors = ceiling_of(positions, kLanes), panels = ceiling_of(positions, kBlock);
    const int64_t outputs = y.shape[1] / convolution.groups, all = convolution.groups * panels,
                  threads = thread_count();
    // Each chunk of outputs copies the patches again, so there are several only if threads would idle.
    const int64_t wanted = all >= 6 * threads ? 1 : threads / std::gcd(all, threads);
    const int64_t chunks = std::clamp<int64_t>(outputs / kLeastOutputs, 1, wanted);
    parallel_for(all * chunks, (pitch + 16) * outputs / chunks * 16, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / chunks / panels, chunk = task / panels % chunks, panel = task % panels;
        const int64_t first = vectors * panel / panels * kLanes, output = outputs * chunk / chunks;
        convolve(group, {first, std::min(vectors * (panel + 1) / panels * kLanes, positions) - first},
                 {group * outputs + output, outputs * (chunk + 1) / chunks - output});
      }
    });
  }

  void convolve(int64_t group, Span columns, Span outputs) const {
    const int64_t inputs = x.shape[1] / convolution.groups, per_word = pairs ? 2 : 1;
    const int64_t most = 2 * ceiling_of(inputs, 2 * ceiling_of(pitch, kMostDepth));
    const Patches patches(x, convolution.windows, y.shape, columns.first, columns.count, kBlock);
    const Scratch panel(most * taps / per_word * kBlock * 4),
        kept((most < inputs ? outputs.count : kRows) * kBlock * 4);
    const int64_t image = columns.first / area, at = columns.first % area;
    const MultiplyBlock multiply = pairs ? bfloat16_blocks() : float_blocks();
    for (int64_t input = 0; input < inputs; input += most) {
      const int64_t taken = std::min(most, inputs - input), depth = ceiling_of(taken * taps, per_word);
      const bool is_last = input + taken == inputs;
      fill_panel(patches, {group * inputs + input, taken}, panel.as<float>());
      Wanted next = is_last
                        ? source_of({group * inputs, std::min(most, inputs)}, {columns.first + columns.count, kBlock})
                        : source_of({group * inputs + input + taken, std::min(most, inputs - input - taken)}, columns);
      for (int64_t done = 0; done < outputs.count; done += kRows) {
        const Span rows = {outputs.first + done, std::min(kRows, outputs.count - done)};
        float* sums = kept.as<float>() + (most < inputs ? done * kBlock : 0);
        // The first half fetches where both will be written, and the second what the next panel will be made from.
        const auto multiply_half = [&](int64_t row, int64_t count, Wanted& wanted) {
          const uint32_t* left = weights + (rows.first + row) * pitch + input * taps / per_word;
          multiply({left, pitch, 1, panel.as<void>(), count, depth, columns.count, left + kRows * pitch,
                    most < inputs ? 0 : kRows / 2 * 4, &wanted},
                   sums + row * kBlock, input != 0);
        };
        Wanted target = {y.data + (image * y.strides[0] + rows.first * y.strides[1] + at) * size, rows.count,
                         std::min(columns.count, area - at) * size, y.strides[1] * size};
        multiply_half(0, rows.count / 2, is_last ? target : next);
        multiply_half(rows.count / 2, rows.count - rows.count / 2, next);
        if (is_last) write(sums, rows, image, at, columns.count);
      }
    }
  }

  // From the first element that the positions read to the last, within one image.
  Wanted source_of(Span channels, Span columns) const {
    if (columns.first >= positions || x.shape[2] != 1 || y.shape[2] != 1 || x.strides[3] > 2 * x.shape[4]) return {};
    const auto offset_of = [&](int64_t position, bool is_end) {
      const auto along = [&](int axis, int64_t index) {
        const prim::Window& window = convolution.windows[axis - 2];
        const int64_t place = index * window.stride - window.before + (is_end ? window.span() - 1 : 0);
        return std::clamp<int64_t>(place, 0, x.shape[axis] - 1) * x.strides[axis];
      };
      return along(3, position / y.shape[4]) + along(4, position % y.shape[4]);
    };
    const int64_t at = columns.first % area, first = offset_of(at, false), bytes = bytes_of(x.dtype);
    return {x.data + (columns.first / area * x.strides[0] + channels.first * x.strides[1] + first) * bytes,
            channels.count, (offset_of(std::min(at + columns.count, area) - 1, true) + 1 - first) * bytes,
            x.strides[1] * bytes};
  }

  void fill_panel(const Patches& patches, Span channels, float* panel) const {
    if (x.dtype == Dtype::f32) return patches.copy(channels.first, channels.count, panel);
    const int64_t most = 2 * ceiling_of(kStagedRows, 2 * taps);
    const Scratch staged(most * taps * kBlock * 2);
    for (int64_t done = 0; done < channels.count; done += most) {
      const int64_t taken = std::min(most, channels.count - done);
      patches.copy(channels.first + done, taken, staged.as<void>());
      if (pairs) {
        pair_rows(staged.as<uint16_t>(), taken * taps, reinterpret_cast<uint32_t*>(panel) + done * taps / 2 * kBlock);
      } else {
        load_run(panel + done * taps * kBlock, staged.as<void>(), x.dtype, 2, taken * taps * kBlock);
      }
    }
  }

  // From a position in an image on.
  void write(const float* sums, Span rows, int64_t image, int64_t position, int64_t columns) const {
    with_float(y.dtype, [&]<typename T>(T) HWY_ATTR {
      for (int64_t done = 0; done < columns; done += area - std::exchange(position, 0), ++image) {
        const int64_t count = std::min(area - position, columns - done), step = y.strides[1] * size;
        uint8_t* line = y.data + (image * y.strides[0] + position) * size + rows.first * step;
        const float* from = sums + done;
        for (int64_t row = 0; row < rows.count; ++row, line += step, from += kBlock) {
          const Vector added = all(bias != nullptr ? bias[rows.first + row] : 0);
          for_vectors(count, [=](auto at) UNCANNY_IN_LOOP {
            Row<T>(line).put(at, hn::Add(hn::LoadU(Floats(), from + at.index), added));
          });
        }
      }
    });
  }

  const prim::Convolution& convolution;
  const Tensor &x, &y;
  const uint32_t* weights;
  const float* bias;
  int64_t taps, pitch;
  bool pairs;
  int64_t area = y.shape.last(3).product(), positions = y.shape[0] * area, size = bytes_of(y.dtype);
};

bool convolve(const prim::Convolution& convolution, Operands inputs, const Tensor& y) {
  const Tensor &x = inputs[0], &bias = inputs[2];
  const int64_t outputs = y.shape[1], area = y.shape.last(3).product();
  if (outputs < kLeastOutputs * convolution.groups || y.shape[0] * area < kLeastPositions) return false;
  if (convolution.transposed && !(convolution.groups == 1 && is_pointwise(convolution.windows, x.shape, y.shape)))
    return false;
  const std::optional<Tensor> planes = y.viewed_as({y.shape[0], outputs, area});
  if (!planes || !planes->has_contiguous_rows() || !x.has_contiguous_rows()) return false;

  const Tensor weights = convolution.transposed ? inputs[1].transposed(0, 1) : inputs[1];
  const bool pairs = x.dtype == Dtype::bf16 && weights.dtype == Dtype::bf16 && bfloat16_blocks() != nullptr;
  const int64_t terms = weights.count() / outputs, pitch = pairs ? ceiling_of(terms, 2) : terms;
  const Dtype dtype = pairs ? Dtype::bf16 : Dtype::f32;
  const bool is_ready = weights.dtype == dtype && weights.is_contiguous() && terms * bytes_of(dtype) == 4 * pitch;
  const Scratch words(is_ready ? 0 : outputs * pitch * 4), biases(bias ? outputs * sizeof(float) : 0);
  if (!is_ready) {
    for (int64_t row = 1; row <= outputs; ++row) words.as<uint32_t>()[row * pitch - 1] = 0;
    Tensor padded = dense(weights.shape, dtype, words.as<void>());
    padded.strides[0] = 4 * pitch / bytes_of(dtype);
    copy(weights, padded);
  }
  if (bias) copy(bias, dense({outputs}, Dtype::f32, biases.as<void>()));
  Convolver{convolution,
            x,
            y,
            is_ready ? weights.as<uint32_t>() : words.as<uint32_t>(),
            bias ? biases.as<float>() : nullptr,
            terms / weights.shape[1],
            pitch,
            pairs}
      .run();
  return true;
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::direct
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {

HWY_EXPORT_T(convolvers, direct::convolve);
bool convolve_patches(const prim::Convolution& convolution, Operands inputs, const Tensor& y) {
  return HWY_DYNAMIC_DISPATCH_T(convolvers)(convolution, inputs, y);
}

}  // namespace uncanny::cpu
#endif

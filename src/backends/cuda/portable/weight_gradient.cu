// The gradient of a convolution's weights. What cuDNN refuses is a product with x's patches, some positions at a time.
#include "backends/cuda/image/convolution.h"
#include "backends/cuda/portable/operands.cuh"
#include "primitives/matmul.h"

namespace uncanny::cuda::portable::weight_gradients {
namespace {

// Gives a row for each channel's each tap, and a column for each of `count` positions of the windows from `first` on.
Tensor patches_of(Step& step, const Tensor& tensor, const prim::Windows& windows, const Dims& counted, int64_t first,
                  int64_t count, Dtype dtype) {
  const int64_t rows = tensor.shape[1] * windows[0].size * windows[1].size * windows[2].size;
  const int64_t pitch = divide_up(count, 8) * 8;
  const Tensor patches = step.temporary({rows, pitch}, dtype);
  std::array<Divisor, 3> sizes, positions;
  std::array<int64_t, 3> lengths, strides;
  for (int axis = 0; axis < 3; ++axis) {
    sizes[axis] = Divisor(windows[axis].size), positions[axis] = Divisor(counted[2 + axis]);
    lengths[axis] = tensor.shape[2 + axis], strides[axis] = tensor.strides[2 + axis];
  }
  const int64_t image_stride = tensor.strides[0], channel_stride = tensor.strides[1];
  const Floats from(tensor), to(patches);
  const Divisor by_count(count);
  for_each(step, rows * count, [=] __device__(int64_t index) {
    const Split at(index, by_count);
    int64_t channel = at.outer, image = first + at.inner, offset = 0;
    bool is_inside = true;
    unrolled<3>([&](int turn) {
      const int axis = 2 - turn;
      const Split tap(channel, sizes[axis]), position(image, positions[axis]);
      const int64_t place =
          position.inner * windows[axis].stride + tap.inner * windows[axis].dilation - windows[axis].before;
      is_inside = is_inside && place >= 0 && place < lengths[axis];
      offset += place * strides[axis];
      channel = tap.outer, image = position.outer;
    });
    to.put(at.outer * pitch + at.inner,
           is_inside ? from.get(offset + image * image_stride + channel * channel_stride) : 0);
  });
  return patches.sliced(1, 0, count);
}

void run(Step& step, const prim::WeightGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &dy = inputs[1], &out = outputs[0];
  if (image::find_weight_gradient_with_cudnn(step, gradient, x, dy, out)) return;
  const int64_t groups = gradient.groups, positions = dy.count() / dy.shape[1], terms = out.count() / out.shape[0];
  const int64_t most = std::max<int64_t>(512 * threads_to_fill() / (groups * terms + dy.shape[1]), 256);
  const Dtype dtype = x.dtype == dy.dtype ? x.dtype : Dtype::f32;
  const Dims shape = {groups, out.shape[0] / groups, terms};
  const auto by_groups = [&](const Tensor& rows) {
    const int64_t each = rows.shape[0] / groups;
    return rows.restrided({groups, each, rows.shape[1]}, {each * rows.strides[0], rows.strides[0], 1});
  };
  // The sums take turns with two rooms, since a product may not overwrite its addend.
  Tensor rooms[2], so_far;
  for (Tensor& room : rooms) room = positions > most ? step.temporary(shape, Dtype::f32) : Tensor();
  for (int64_t first = 0; first < positions; first += most) {
    const int64_t count = std::min(most, positions - first);
    const Tensor sums =
        first + count == positions ? out.restrided(shape, dense_strides(shape)) : rooms[first / most % 2];
    Step inner;  // its scratch memory is free again for the next positions
    const Tensor a = by_groups(patches_of(inner, dy, {}, dy.shape, first, count, dtype));
    const Tensor b = by_groups(patches_of(inner, x, gradient.windows, dy.shape, first, count, dtype));
    inner.run(prim::Matmul{}, {a, b.transposed(1, 2), so_far}, {sums});
    so_far = sums;
  }
}

}  // namespace

UNCANNY_IMPLEMENT(WeightGradient);

}  // namespace uncanny::cuda::portable::weight_gradients

#include <hwy/cache_control.h>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/walk.h"
#include "primitives/patterns.h"

namespace uncanny::cpu {
namespace {

void run(const prim::Triangle& triangle, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  const Tensor& in = inputs[0];
  const int64_t rows = out.shape[-2];
  const int64_t columns = out.shape[-1];
  const int64_t size = bytes_of(out.dtype);
  const int64_t first_edge = std::clamp(triangle.diagonal, -rows, columns) + (triangle.keeps_upper ? 0 : 1);
  const Walk<2> walk({&out, &in}, out.rank() - 1);
  const bool streams = in.data != out.data && out.count() * size >= kLeastStreamedBytes;
  parallel_for(walk.count(), columns * size + 512, [&](int64_t begin, int64_t end) {
    alignas(16) uint8_t zero[16] = {};
    int64_t row = begin % rows;
    walk.for_each(begin, end, [&](const auto& at) {
      const Plane to = {at[0], out.dtype, out.strides[-1] * size};
      const Plane kept = {at[1], out.dtype, in.strides[-1] * size};
      const Plane zeros = {zero, out.dtype};
      const int64_t edge = std::clamp<int64_t>(first_edge + row, 0, columns);
      copy_plane(to, triangle.keeps_upper ? zeros : kept, 1, edge, streams);
      copy_plane(to.from(0, edge), (triangle.keeps_upper ? kept : zeros).from(0, edge), 1, columns - edge, streams);
      if (++row == rows) row = 0;
    });
    if (streams) hwy::FlushStream();
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Triangle);

}  // namespace uncanny::cpu

// Subscripts, reversals, bags, and scatters that keep an extreme.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/bags.h"
#include "primitives/gather.h"
#include "primitives/reverse.h"

namespace uncanny::cuda::portable::indices {
namespace {

void run(Step& step, const prim::Subscript& subscript, Operands inputs, Operands outputs) {
  const Layout<3> layout = layout_of<3>({&outputs[0], &inputs[0], &inputs[1]}, outputs[0].rank());
  const Wholes out(outputs[0]), indices(inputs[0]), earlier(inputs[1]);
  const FaultSink sink = index_sink(step);
  for_each(step, layout.count(), [=] __device__(int64_t number) {
    const auto offsets = layout.offsets(number);
    const int64_t index = indices.after(offsets[1]).get(0), place = index < 0 ? index + subscript.length : index;
    const bool is_inside = place >= 0 && place < subscript.length;
    if (!is_inside) sink.raise(index, subscript.length);
    // Later steps still run, and must not write for an index that was refused.
    const int64_t before = earlier.after(offsets[2]).get(0);
    out.after(offsets[0]).put(0, is_inside && before >= 0 ? before + place * subscript.stride : -1);
  });
}

void run(Step& step, const prim::Reverse& reverse, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  const int64_t size = bytes_of(out.dtype);
  Tensor backwards = inputs[0];
  for (int axis = 0; axis < out.rank(); ++axis) {
    if ((reverse.axis_bits >> axis & 1) == 0) continue;
    backwards.data += (out.shape[axis] - 1) * backwards.strides[axis] * size;
    backwards.strides[axis] *= -1;
  }
  const Layout<2> layout(Axes<2>::in_memory_order({&out, &backwards}));
  uint8_t *to = out.data, *from = backwards.data;
  for_each(step, layout.count(), [=] __device__(int64_t number) {
    const auto offsets = layout.offsets(number);
    move_element(to + offsets[0], from + offsets[1], size);
  });
}

// The order does not matter, but for which of the two zeros is kept.
template <typename T>
void keep_extremes(Step& step, bool is_max, const Tensor& values, const Tensor& index, const Tensor& table) {
  using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
  const Layout<3> layout = layout_of<3>({&values, &index, &table}, values.rank());
  const int64_t length = table.shape[-1], stride = table.strides[-1];
  uint8_t *terms = values.data, *elements = table.data;
  const Wholes places(index);
  const FaultSink sink = index_sink(step);
  for_each(step, values.count(), [=] __device__(int64_t number) {
    const auto offsets = layout.offsets(number);
    const int64_t place = places.after(offsets[1]).get(0);
    if (place < 0 || place >= length) return sink.raise(place, length);
    const T value = *reinterpret_cast<const T*>(terms + offsets[0]);
    Bits* element = reinterpret_cast<Bits*>(elements + offsets[2]) + place * stride;
    for (Bits seen = *element;;) {
      const T held = std::bit_cast<T>(seen);
      if (held != held || (is_max ? value <= held : value >= held)) return;
      const Bits found = atomicCAS(element, seen, std::bit_cast<Bits>(value));
      if (found == seen) return;
      seen = found;
    }
  });
}

void run(Step& step, const prim::ScatterExtreme& scatter, Operands inputs, Operands outputs) {
  with_type<float, double, int32_t, int64_t>(outputs[0].dtype, [&]<typename T>(T) {
    keep_extremes<T>(step, scatter.is_max, inputs[0], inputs[1], outputs[0]);
  });
}

// A thread takes a few columns of one bag.
void run(Step& step, const prim::Bags& bags, Operands inputs, Operands outputs) {
  using Kind = prim::Bags::Kind;
  const Doubles table(inputs[0]), factors(inputs[3]), out(outputs[0]);
  const int64_t *indices = inputs[1].as<int64_t>(), *bounds = inputs[2].as<int64_t>();
  int64_t *sizes = outputs[1].as<int64_t>(), *winners = bags.kind == Kind::max ? outputs[2].as<int64_t>() : nullptr;
  const int64_t count = inputs[1].count(), rows = inputs[0].shape[0], width = inputs[0].shape[1],
                pitch = inputs[0].strides[0];
  const Divisor by_parts = divisor_of(stretches_in(width));
  const FaultSink bad_bag = step.fault_sink("bag {} goes from {} to {} of {} indices"), bad_index = index_sink(step);
  for_each(step, outputs[1].count() * by_parts.value(), [=] __device__(int64_t number) {
    const Split part(number, by_parts);
    const int64_t bag = part.outer, begin = bounds[bag], end = bounds[bag + 1];
    if (begin < 0 || begin > end || end > count) return bad_bag.raise(bag, begin, end, count);
    Doubles::Four totals = {};
    int64_t kept = 0, best[Stretch::kMost] = {};
    for (int64_t member = begin; member < end; ++member) {
      const int64_t index = indices[member];
      if (index < 0 || index >= rows) return bad_index.raise(index, rows);
      if (index == bags.ignored) continue;
      ++kept;
      if (width == 0) continue;
      const auto values = table.get(Stretch::of(part.inner, width, index * pitch));
      const double factor = factors.get(member, 1);
      unrolled<Stretch::kMost>([&](int i) {
        if (bags.kind != Kind::max) {
          totals[i] = fma(values[i], factor, totals[i]);
        } else if (kept == 1 || values[i] > totals[i]) {
          totals[i] = values[i], best[i] = index;
        }
      });
    }
    if (part.inner == 0) sizes[bag] = kept;
    const Stretch at = Stretch::of(part.inner, width, bag * width);
    at.each([&](int i) {
      if (bags.kind == Kind::mean && kept != 0) totals[i] /= kept;
      if (bags.kind == Kind::max) winners[at.first + i] = best[i];
    });
    out.put(at, totals);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Subscript);
UNCANNY_IMPLEMENT(Reverse);
UNCANNY_IMPLEMENT(ScatterExtreme);
UNCANNY_IMPLEMENT(Bags);

}  // namespace uncanny::cuda::portable::indices

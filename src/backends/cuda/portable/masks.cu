// Work on masks, and the runs that counts describe.
#include "backends/cuda/portable/fold.cuh"
#include "backends/cuda/portable/marks.cuh"
#include "primitives/intervals.h"
#include "primitives/masks.h"
#include "primitives/truth.h"

namespace uncanny::cuda::portable::masks {
namespace {

// An output that takes `each` elements for each mark.
class Room {
 public:
  Room(const Step& step, Operands outputs, int64_t each)
      : each_(each),
        room_(outputs[0].count()),
        found_(data_of<int64_t>(outputs[1])),
        sink_(fault_sink(step, fmt::format("the data give {{}} elements, but {} has {{}}", outputs[0].name))) {}

  // One thread reports the count, which after a fault is 0.
  __device__ bool admits(int64_t count, bool reports) const {
    const bool fits = found_ != nullptr ? count * each_ <= room_ : count * each_ == room_;
    if (reports && !fits) sink_.raise(count * each_, room_);
    if (reports && found_ != nullptr) *found_ = fits ? count : 0;
    return fits;
  }

 private:
  int64_t each_, room_;
  int64_t* found_;
  FaultSink sink_;
};

void run(Step& step, const prim::Compress& /*compress*/, Operands inputs, Operands outputs) {
  const Tensor& values = inputs[1];
  const Marks marks(step, inputs[0]);
  const int64_t count = values.count(), width = values.shape[2], size = bytes_of(values.dtype);
  const Room room(step, outputs, values.shape[0] * width);
  const Divisor by_width = divisor_of(width), by_length = divisor_of(marks.length());
  uint8_t *from = values.data, *to = outputs[0].data;
  for_each(step, std::max<int64_t>(count, 1), [=] __device__(int64_t index) {
    const Split column(index, by_width), slice(column.outer, by_length);
    if (!room.admits(marks.count(), index == 0) || index >= count || !marks.has(slice.inner)) return;
    const int64_t place = (slice.outer * marks.count() + marks.number_of(slice.inner)) * width + column.inner;
    move_element(to + place * size, from + index * size, size);
  });
}

void run(Step& step, const prim::Locate& locate, Operands inputs, Operands outputs) {
  const Marks marks(step, inputs[0]);
  const int rank = inputs[0].rank();
  const Room room(step, outputs, rank);
  std::array<Divisor, Dims::kCapacity> lengths = {};
  std::ranges::transform(inputs[0].shape, lengths.begin(), divisor_of);
  int64_t* to = outputs[0].as<int64_t>();
  for_each(step, std::max<int64_t>(marks.length(), 1), [=] __device__(int64_t place) {
    const int64_t count = marks.count();
    if (!room.admits(count, place == 0) || count == 0 || !marks.has(place)) return;
    const int64_t number = marks.number_of(place);
    for (int axis = rank - 1; axis >= 0; --axis) {
      const Split along(place, lengths[axis]);
      to[locate.by_axis ? axis * count + number : number * rank + axis] = along.inner;
      place = along.outer;
    }
  });
}

void run(Step& step, const prim::Spread& /*spread*/, Operands inputs, Operands outputs) {
  const Marks marks(step, inputs[0]);
  const int64_t given = inputs[1].count(), size = bytes_of(outputs[0].dtype);
  const FaultSink sink =
      fault_sink(step, fmt::format("{} marks {{}} elements, but {} has {{}}", inputs[0].name, inputs[1].name));
  uint8_t *from = inputs[1].data, *to = outputs[0].data;
  for_each(step, marks.length(), [=] __device__(int64_t place) {
    if (marks.count() > given) return place == 0 ? sink.raise(marks.count(), given) : void();
    if (marks.has(place)) move_element(to + place * size, from + marks.number_of(place) * size, size);
  });
}

void run(Step& step, const prim::Runs& /*runs*/, Operands inputs, Operands outputs) {
  const int64_t count = inputs[0].count(), room = outputs[0].count();
  const Tensor sums = step.temporary({count}, Dtype::i64);
  const int64_t* lengths = inputs[0].as<int64_t>();
  int64_t *ends = sums.as<int64_t>(), *numbers = outputs[0].as<int64_t>();
  // So bounded, the sums do not wrap.
  for_each(step, count, [=] __device__(int64_t i) { ends[i] = std::clamp<int64_t>(lengths[i], 0, room + 1); });
  if (count != 0) step.run(prim::Scan{0}, {sums}, {sums});
  const char* name = inputs[0].name;
  const FaultSink negative = fault_sink(step, fmt::format("{} holds {{}}, which is negative", name));
  const FaultSink more = fault_sink(step, fmt::format("{} adds up to more than {{}}", name));
  const FaultSink less = fault_sink(step, fmt::format("{} adds up to less than {{}}", name));
  for_each(step, count, [=] __device__(int64_t i) {
    if (lengths[i] < 0 && ends[i] <= room) negative.raise(lengths[i]);
  });
  for_each(step, room, [=] __device__(int64_t place) {
    const int64_t total = count != 0 ? ends[count - 1] : 0;
    if (place == 0 && total != room) (total > room ? more : less).raise(room);
    numbers[place] = count_leading(count - 1, [&](int64_t i) { return ends[i] <= place; });
  });
}

void run(Step& step, const prim::Truth& truth, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[0].shape;
  const int64_t length = shape[1], width = shape[2];
  const Truths x(as_truths(inputs[0]));
  const Divisor by_width(width);
  uint8_t* out = outputs[0].data;
  // For `all`, it looks for a 0.
  fold(
      step, {shape[0] * width, stretches_in(length), width > 1}, 0,
      [=] __device__(int64_t line, int64_t term) {
        const Split column(line, by_width);
        const auto each = x.get(Stretch::of(term, length, column.outer * length * width + column.inner, width));
        return truth.of_all ? 1 - (each[0] & each[1] & each[2] & each[3]) : each[0] | each[1] | each[2] | each[3];
      },
      std::bit_or<int>(), [=] __device__(int64_t line, int found) { out[line] = (found != 0) != truth.of_all; });
}

}  // namespace

UNCANNY_IMPLEMENT(Compress);
UNCANNY_IMPLEMENT(Locate);
UNCANNY_IMPLEMENT(Spread);
UNCANNY_IMPLEMENT(Runs);
UNCANNY_IMPLEMENT(Truth);

}  // namespace uncanny::cuda::portable::masks

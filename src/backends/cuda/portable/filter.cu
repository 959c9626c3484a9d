// Each axis's taps are listed on the GPU, so that a recording keeps them. Each element of the output then gathers.
#include "backends/cuda/portable/operands.cuh"
#include "backends/taps.h"
#include "primitives/gather.h"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::filters {
namespace {

struct Tap {
  int64_t source;
  float weight;
};

struct Span {
  int64_t first, count;
};

// A sparse matrix, with a row for each position that is written. With no memory, each reads its own.
struct TapTable {
  __device__ Span row(int64_t position) const { return spans != nullptr ? spans[position] : Span{position, 1}; }
  __device__ Tap operator[](int64_t entry) const { return spans != nullptr ? taps[entry] : Tap{entry, 1}; }

  Span* spans = nullptr;
  Tap* taps = nullptr;
  int64_t usual_count = 1;
};

// Sorting the entries by their sources keeps each new row in the order of the positions.
TapTable transposed(Step& step, const TapTable& table, const Tensor& sources, int64_t in) {
  const int64_t entries = sources.count(), most = table.usual_count;
  const Tensor sorted = step.temporary({entries}, Dtype::i64), order = step.temporary({entries}, Dtype::i64);
  if (entries != 0) step.run(prim::Sort{false}, {sources}, {sorted, order});
  const int64_t *keys = sorted.as<int64_t>(), *origins = order.as<int64_t>();
  const TapTable turned = {scratch<Span>(step, in), scratch<Tap>(step, entries), divide_up(entries, in)};
  for_each(step, std::max(entries, in), [=] __device__(int64_t i) {
    if (i < entries && keys[i] < in) turned.taps[i] = {origins[i] / most, table.taps[origins[i]].weight};
    if (i >= in) return;
    const int64_t first = count_leading(entries, [&](int64_t entry) { return keys[entry] < i; });
    turned.spans[i] = {first, count_leading(entries, [&](int64_t entry) { return keys[entry] <= i; }) - first};
  });
  return turned;
}

TapTable table_of(Step& step, const prim::Taps& taps, int64_t reads, int64_t writes, bool is_transposed) {
  const prim::Window& window = taps.window;
  if (taps.kind == prim::Taps::Kind::sum && window.size == 1 && window.stride == 1 && window.before == 0 &&
      reads == writes)
    return {};
  const int64_t in = is_transposed ? writes : reads, out = is_transposed ? reads : writes;
  const int64_t most = prim::most_taps(taps, in, out);
  const TapTable table = {scratch<Span>(step, out), scratch<Tap>(step, out * most), most};
  const Tensor source_list = is_transposed ? step.temporary({out * most}, Dtype::i64) : Tensor();
  const Wholes sources(source_list);
  for_each(step, out, [=] __device__(int64_t position) {
    const int64_t first = position * most;
    int64_t next = first;
    const auto keep = [&](int64_t source, float weight) { table.taps[next++] = {source, weight}; };
    prim::TapLister<decltype(keep)>{taps, in, out, keep}.list_taps(position);
    table.spans[position] = {first, next - first};
    for (int64_t i = first; sources && i < first + most; ++i) sources.put(i, i < next ? table.taps[i].source : in);
  });
  return is_transposed ? transposed(step, table, source_list, in) : table;
}

// What one element of the output reads.
struct Reads {
  int64_t plane_start;
  Span layers, rows, columns;
};

struct Tables {
  Tables(Step& step, const prim::TapsOfAxes& axes, const Dims& in, const Dims& out, bool is_transposed)
      : deep(table_of(step, axes[0], in[1], out[1], is_transposed)),
        down(table_of(step, axes[1], in[2], out[2], is_transposed)),
        across(table_of(step, axes[2], in[3], out[3], is_transposed)),
        area(in.last(3).product()),
        height(in[2]),
        width(in[3]),
        by_depth(out[1]),
        by_height(out[2]),
        by_width(out[3]) {}

  __device__ Reads reads_of(int64_t index) const {
    const Split x(index, by_width), y(x.outer, by_height), z(y.outer, by_depth);
    return {z.outer * area, deep.row(z.inner), down.row(y.inner), across.row(x.inner)};
  }

  // Calls `visit(start, weight)` for each row of the input that is read. The start is within the plane.
  template <typename Visit>
  __device__ void each_row(const Reads& reads, const Visit& visit) const {
    for (int64_t i = 0; i < reads.layers.count; ++i) {
      const Tap layer = deep[reads.layers.first + i];
      for (int64_t j = 0; j < reads.rows.count; ++j) {
        const Tap row = down[reads.rows.first + j];
        visit((layer.source * height + row.source) * width, layer.weight * row.weight);
      }
    }
  }

  TapTable deep, down, across;
  int64_t area, height, width;
  Divisor by_depth, by_height, by_width;
};

void run(Step& step, const prim::Filter& filter, Operands inputs, Operands outputs) {
  const Tables tables(step, filter.axes, inputs[0].shape, outputs[0].shape, filter.transposed);
  const Floats in(inputs[0]), out(outputs[0]);
  const int size = team_size(tables.across.usual_count);
  for_each_team(step, outputs[0].count(), size, [=] __device__(const Team& team, int64_t index) {
    const Reads reads = tables.reads_of(index);
    const float total = team.sum(reads.columns.count, [&](int64_t i) {
      const Tap column = tables.across[reads.columns.first + i];
      float sum = 0;
      tables.each_row(reads, [&](int64_t start, float weight) {
        sum = fmaf(filter.factor * weight, in.get(reads.plane_start + start + column.source), sum);
      });
      return sum * column.weight;
    });
    if (team.leads()) out.put(index, total);
  });
}

void run(Step& step, const prim::Maxima& maxima, Operands inputs, Operands outputs) {
  const Tables tables(step, maxima.axes, inputs[0].shape, outputs[0].shape, false);
  const Floats in(inputs[0]), out(outputs[0]);
  int32_t* places = outputs[1].as<int32_t>();
  for_each(step, outputs[0].count(), [=] __device__(int64_t index) {
    const Reads reads = tables.reads_of(index);
    float best = -INFINITY;
    int64_t where = -1;
    tables.each_row(reads, [&](int64_t start, float /*weight*/) {
      for (int64_t i = 0; i < reads.columns.count; ++i) {
        const int64_t place = start + tables.across[reads.columns.first + i].source;
        const float value = in.get(reads.plane_start + place);
        if (where < 0 || value > best || isnan(value)) best = value, where = place;
      }
    });
    out.put(index, best);
    places[index] = static_cast<int32_t>(std::max<int64_t>(where, 0));
  });
}

// Scatter adds in order, so the sums are the same from run to run.
void run(Step& step, const prim::Unpool& /*unpool*/, Operands inputs, Operands outputs) {
  const int64_t planes = outputs[0].shape[0], area = outputs[0].shape.last(3).product();
  const Dims shape = {planes, inputs[0].shape.last(3).product()};
  const Tensor terms = step.temporary(shape, Dtype::f32), index = inputs[1].restrided(shape, terms.strides);
  const Floats values(inputs[0]), widened(terms);
  const Wholes places(index);
  const FaultSink sink = step.fault_sink("the index {} is outside a plane of {} elements");
  for_each(step, terms.count(), [=] __device__(int64_t i) {
    const int64_t place = places.get(i);
    if (place < 0 || place >= area) sink.raise(place, area);
    widened.put(i, values.get(i));
  });
  const FloatSums sums(step, outputs[0]);
  if (!terms.is_empty()) {
    step.run(prim::Scatter{prim::Scatter::Update::add}, {terms, index},
             {sums.tensor().restrided(shape + Dims{area}, {area, 0, 1})});
  }
  sums.deliver();
}

}  // namespace

UNCANNY_IMPLEMENT(Filter);
UNCANNY_IMPLEMENT(Maxima);
UNCANNY_IMPLEMENT(Unpool);

}  // namespace uncanny::cuda::portable::filters

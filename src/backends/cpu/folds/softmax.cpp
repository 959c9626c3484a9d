// Softmax: a pass for the maxima, one for the exponentials and their sums, and one to write the results.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/softmax.cpp"
#include "primitives/softmax.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

constexpr int64_t kTile = 1024;
constexpr size_t kMostStaged = 160 << 10;  // a longer row's exponentials are computed twice rather than kept

using Doubles = hn::ScalableTag<double>;

HWY_INLINE Vector exponential(Vector x) { return exponential_of_difference(x); }
HWY_INLINE Vector logarithm(Vector x) { return lanes::logarithm(x); }
HWY_NOINLINE hn::Vec<Doubles> exponential(hn::Vec<Doubles> x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Doubles(), x));
}
HWY_NOINLINE hn::Vec<Doubles> logarithm(hn::Vec<Doubles> sum) {
  return hn::IfThenElse(hn::Gt(sum, hn::Zero(Doubles())), hn::Log(Doubles(), sum), hn::NaN(Doubles()));
}

// Cheaper than a true maximum. A NaN that it misses still reaches every result, by way of the sum.
template <class D>
struct RoughMaximum : MaximumIn<D> {
  static HWY_INLINE hn::Vec<D> join(hn::Vec<D> a, hn::Vec<D> b) { return hn::Max(a, b); }
};

struct Job {
  Matrix x, y;
  size_t rows, columns;
  bool gives_logarithms, streams;
  Matrix labels = {};
  Byte* losses = nullptr;
};

template <typename T>
class Rows {
 public:
  using D = LanesOf<T>;
  using V = hn::Vec<D>;

  HWY_INLINE Rows(const Job& job, Batch batch, Pass pass) : job_(job), batch_(batch), pass_(pass) {
    maxima_ = batch.reduce<RoughMaximum<D>>([&](size_t row) UNCANNY_IN_LOOP {
      const RowOf<T> x = source(row);
      return pass.fold<RoughMaximum<D>>([&](V max, auto at) UNCANNY_IN_LOOP { return hn::Max(x.get(at), max); });
    });
  }

  HWY_INLINE void write_probabilities(Matrix stage) const {
    const PerRow factor_of(hn::Div(hn::Set(D(), 1), sums<true>(stage)));
    write([&](size_t row) UNCANNY_IN_LOOP {
      return [staged = RowOf<Computed<T>>(stage, row), factor = factor_of[row]](auto at)
                 UNCANNY_IN_LOOP { return hn::Mul(staged.get(at), factor); };
    });
  }

  HWY_INLINE void write_unstaged() const {
    const V totals = sums<false>({});
    const PerRow max_of(maxima_), log_of(logarithm(totals)), factor_of(hn::Div(hn::Set(D(), 1), totals));
    if (job_.gives_logarithms) {
      return write([&](size_t row) UNCANNY_IN_LOOP {
        return [x = source(row), max = max_of[row], log = log_of[row]](auto at)
                   UNCANNY_IN_LOOP { return hn::Sub(hn::Sub(x.get(at), max), log); };
      });
    }
    const bool has_labels = job_.losses != nullptr;
    if (has_labels) write_losses(max_of, log_of);
    write([&](size_t row) UNCANNY_IN_LOOP {
      return [x = source(row), labels = RowOf<T>(job_.labels, batch_.first + row), max = max_of[row],
              factor = factor_of[row], has_labels](auto at) UNCANNY_IN_LOOP {
        return hn::MulSub(exponential(hn::Sub(x.get(at), max)), factor, has_labels ? labels.get(at) : hn::Zero(D()));
      };
    });
  }

 private:
  HWY_INLINE RowOf<T> source(size_t row) const { return {job_.x, batch_.first + row}; }

  template <bool stages>
  HWY_INLINE V sums(Matrix stage) const {
    const PerRow max_of(maxima_);
    return batch_.reduce<SumIn<D>>([&](size_t row) UNCANNY_IN_LOOP {
      const RowOf<T> x = source(row);
      const RowOf<Computed<T>> staged(stage, row);
      const Lookahead<T> next(job_.x, batch_.first + row, job_.columns, batch_.count);
      const V max = max_of[row];
      return pass_.fold<SumIn<D>>([&](V sum, auto at) UNCANNY_IN_LOOP {
        next.fetch(at);
        const V value = exponential(hn::Sub(x.get(at), max));
        if constexpr (stages) staged.put(at, value);
        return hn::Add(sum, value);
      });
    });
  }

  HWY_INLINE void write_losses(const PerRow<V>& max_of, const PerRow<V>& log_of) const {
    const V losses = batch_.reduce<SumIn<D>>([&](size_t row) UNCANNY_IN_LOOP {
      const RowOf<T> x = source(row), labels(job_.labels, batch_.first + row);
      const V max = max_of[row], log = log_of[row];
      return pass_.fold<SumIn<D>>([&](V sum, auto at) UNCANNY_IN_LOOP {
        return hn::MulAdd(labels.get(at), hn::Sub(log, hn::Sub(x.get(at), max)), sum);
      });
    });
    RowOf<T>(job_.losses).put(Part{batch_.first, batch_.count}, losses);
  }

  template <class Formula>
  HWY_INLINE void write(const Formula& formula_for) const {
    for (size_t row = 0; row < batch_.count; ++row) {
      write_row<T>(job_.y.first + (batch_.first + row) * job_.y.pitch, job_.columns, job_.streams, formula_for(row));
    }
  }

  const Job& job_;
  Batch batch_;
  Pass pass_;
  V maxima_;
};

template <typename T>
void along_rows(const Job& job) {
  using D = LanesOf<T>;
  simd::Pacer pacer;
  const bool stages = !job.gives_logarithms && job.losses == nullptr && job.columns <= kMostStaged;
  const bool stages_in_output = !lanes::is_short_float<T> && !job.streams;
  const size_t pitch = hwy::RoundUpTo(job.columns, kLanes) * sizeof(Computed<T>);
  const Scratch scratch(stages && !stages_in_output ? Batch::most_rows<D>(job.columns) * pitch : 0);
  Batch::for_each<D>(job.rows, job.columns, [&](Batch batch) UNCANNY_IN_LOOP {
    const Rows<T> rows(job, batch, {job.columns, pacer});
    if (!stages) return rows.write_unstaged();
    rows.write_probabilities(stages_in_output ? Matrix{job.y.first + batch.first * job.y.pitch, job.y.pitch}
                                              : Matrix{scratch.as<Byte>(), pitch});
  });
  if (job.streams) hwy::FlushStream();
}

template <typename T>
void down_columns(const Job& given) {
  using D = LanesOf<T>;
  const Job job = given;
  constexpr size_t kBand = 64;  // rows that stay in the cache from the first pass to the second
  constexpr D d;
  HWY_ALIGN Computed<T> room[3][kTile + kLanes];
  const auto row_of = [](Computed<T>* first) { return RowOf<Computed<T>>(reinterpret_cast<Byte*>(first)); };
  const auto max = row_of(room[0]), sum = row_of(room[1]), band = row_of(room[2]);
  const auto each_vector = [&](const auto& visit) UNCANNY_IN_LOOP {
    for (Whole at{0}; at.index < job.columns; at.index += hn::MaxLanes(d)) visit(at);
  };
  const auto shifted = [&](size_t row, auto at)
                           UNCANNY_IN_LOOP { return hn::Sub(RowOf<T>(job.x, row).get(at), max.get(at)); };

  // The maxima start finite, or a band of -inf would make NaN of the sums.
  each_vector([&](Whole at) UNCANNY_IN_LOOP {
    max.put(at, hn::Set(d, hwy::LowestValue<Computed<T>>()));
    sum.put(at, hn::Zero(d));
  });
  for (size_t first = 0; first < job.rows; first += kBand) {
    const size_t rows = std::min(kBand, job.rows - first);
    fold_columns<RoughMaximum<D>>(room[2], rows, job.columns, [&](size_t row, auto at) UNCANNY_IN_LOOP {
      return RowOf<T>(job.x, first + row).get(at);
    });
    each_vector([&](Whole at) UNCANNY_IN_LOOP {
      const auto raised = hn::Max(max.get(at), band.get(at));
      if (first != 0) sum.put(at, hn::Mul(sum.get(at), exponential(hn::Sub(max.get(at), raised))));
      max.put(at, raised);
    });
    fold_columns<SumIn<D>>(room[2], rows, job.columns, [&](size_t row, auto at) UNCANNY_IN_LOOP {
      Lookahead<T>(job.x, first + row, job.columns, rows).fetch(at);
      return exponential(shifted(first + row, at));
    });
    each_vector([&](Whole at) UNCANNY_IN_LOOP { sum.put(at, hn::Add(sum.get(at), band.get(at))); });
  }
  each_vector([&](Whole at) UNCANNY_IN_LOOP {
    sum.put(at, job.gives_logarithms ? logarithm(sum.get(at)) : hn::Div(hn::Set(d, 1), sum.get(at)));
  });
  for (size_t row = 0; row < job.rows; ++row) {
    const Lookahead<T> next(job.x, row, job.columns, 4);
    write_row<T>(job.y.first + row * job.y.pitch, job.columns, job.streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      const auto x = shifted(row, at);
      return job.gives_logarithms ? hn::Sub(x, sum.get(at)) : hn::Mul(exponential(x), sum.get(at));
    });
  }
  if (job.streams) hwy::FlushStream();
}

void run_softmax(const prim::Softmax& softmax, Operands inputs, Operands outputs) {
  constexpr int64_t kCost = 16;  // of an element
  const Tensor &x = inputs[0], &labels = inputs[1], &y = outputs[0], &losses = outputs[1];
  const Lines lines(x, softmax.axis, softmax.axis + 1);
  const bool streams = lines.streams_to(y);
  if (lines.width == 1) {
    const auto work = with_real(x.dtype, []<typename T>(T) { return &along_rows<T>; });
    const Walk<2> walk({&x, &labels}, softmax.axis);
    const size_t x_pitch = walk.steps()[0], label_pitch = walk.steps()[1], pitch = lines.matrix_bytes();
    return share_runs(walk, kCost * (lines.length + 16), [&](const auto& at, int64_t first, size_t count) {
      work({{at[0], x_pitch},
            {y.data + first * pitch, pitch},
            count,
            static_cast<size_t>(lines.length),
            softmax.gives_logarithms,
            streams,
            {at[1], label_pitch},
            losses ? losses.data + first * lines.element_bytes : nullptr});
    });
  }
  const auto work = with_real(x.dtype, []<typename T>(T) { return &down_columns<T>; });
  const size_t pitch = lines.width * lines.element_bytes;
  const int64_t tile = lines.tile_width(kTile);
  share_parts(Walk<1>({&x}, softmax.axis), parts_of(lines.width, tile), kCost * lines.length * tile,
              [&](Byte* matrix, int64_t position, int64_t part) {
                const int64_t offset = part * tile * lines.element_bytes;
                const size_t rows = lines.length, columns = std::min(tile, lines.width - part * tile);
                work({{matrix + offset, pitch},
                      {y.data + position * lines.matrix_bytes() + offset, pitch},
                      rows,
                      columns,
                      softmax.gives_logarithms,
                      streams});
              });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_softmax);
void run(const prim::Softmax& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Softmax);
}  // namespace uncanny::cpu
#endif

// Reductions. A long axis is cut into pieces of a fixed length, whose results are reduced in turn: so threads can share
// it, sums stay accurate, and the result does not depend on the number of threads.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/reduce.cpp"
#include "primitives/reduce.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "simd/powers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Kind = prim::Reduce::Kind;

constexpr int64_t kTile = 2048;  // results worked on at once
constexpr int64_t kRowPiece = 16384, kColumnPiece = 256;

// What an element adds to a fold.
template <class D>
struct Value {
  HWY_INLINE explicit Value(const prim::Reduce& reduce)
      : dropped(reduce.of_magnitudes ? hn::SignBit(D()) : hn::Zero(D())),
        flipped(flipped_bits<D>(reduce.kind == Kind::min)) {}
  HWY_INLINE hn::Vec<D> operator()(hn::Vec<D> x) const { return hn::Xor(hn::AndNot(dropped, x), flipped); }

  hn::Vec<D> dropped, flipped;
};

struct Square {
  HWY_INLINE explicit Square(const prim::Reduce& /*reduce*/) {}
  HWY_INLINE Vector operator()(Vector x) const { return hn::Mul(x, x); }
};

HWY_NOINLINE Vector raised(Vector x, float power) { return lanes::power(x, all(power)); }

struct Power {
  HWY_INLINE explicit Power(const prim::Reduce& reduce) : power(reduce.power) {}
  HWY_INLINE Vector operator()(Vector x) const {
    return power == 0 ? hn::IfThenZeroElse(hn::Eq(x, all(0)), all(1)) : raised(hn::Abs(x), power);
  }

  float power;
};

// At most kTile results. Their indices are wanted only of a maximum.
struct Block {
  Matrix src;
  size_t rows, columns;
  int64_t* indices;
};

template <typename T>
HWY_NOINLINE void locate_in_rows(const prim::Reduce& reduce, Block block, const Computed<T>* maxima) {
  constexpr LanesOf<T> d;
  constexpr size_t n = hn::MaxLanes(d);
  const Value<LanesOf<T>> term(reduce);
  for (size_t row = 0; row < block.rows; ++row) {
    const RowOf<T> x(block.src, row);
    const auto found = [&, max = hn::Set(d, maxima[row])](auto at)
                           UNCANNY_IN_LOOP { return is_extreme(term(x.get(at)), max); };
    size_t i = 0;
    while (i + 2 * n < block.columns && hn::AllFalse(d, hn::Or(found(Whole{i}), found(Whole{i, n})))) i += 2 * n;
    if (i + n < block.columns && hn::AllFalse(d, found(Whole{i}))) i += n;
    block.indices[row] = i + hn::FindFirstTrue(d, found(Part{i, std::min(n, block.columns - i)}));
  }
}

// From the last row up, so that the first is the one that stays.
template <typename T>
HWY_NOINLINE void locate_in_columns(const prim::Reduce& reduce, Block block, const Computed<T>* maxima) {
  constexpr LanesOf<T> d;
  const Value<LanesOf<T>> term(reduce);
  HWY_ALIGN Computed<T> rows[kTile];
  std::fill_n(rows, hwy::RoundUpTo(block.columns, hn::MaxLanes(d)), 0);
  for (int64_t row = block.rows - 1; row > -1; --row) {
    const RowOf<T> x(block.src, row);
    for_each_vector<LanesOf<T>>(block.columns, [&](auto at) UNCANNY_IN_LOOP {
      const auto found = is_extreme(term(x.get(at)), hn::Load(d, maxima + at.index));
      hn::Store(hn::IfThenElse(found, hn::Set(d, row), hn::Load(d, rows + at.index)), d, rows + at.index);
    });
  }
  std::copy_n(rows, block.columns, block.indices);
}

template <typename T, class Fold, class Term>
void fold_along(const prim::Reduce& reduce, const Block& given, void* results) {
  const Block block = given;
  auto* totals = static_cast<Computed<T>*>(results);
  const Term term(reduce);
  simd::Pacer pacer;
  const Pass pass{block.columns, pacer};
  constexpr size_t n = hn::MaxLanes(LanesOf<T>());
  for (size_t first = 0; first < block.rows; first += n) {
    const Batch batch{first, std::min(n, block.rows - first)};
    const auto folded = batch.reduce<Fold>([&](size_t row) UNCANNY_IN_LOOP {
      const RowOf<T> x(block.src, first + row);
      const Lookahead<T> next(block.src, first + row);
      return pass.fold<Fold>([&](auto total, auto at) UNCANNY_IN_LOOP {
        next.fetch(at);
        return Fold::join(term(x.get(at)), total);
      });
    });
    hn::Store(folded, LanesOf<T>(), totals + first);
    if (block.indices != nullptr) {
      const Matrix rows{block.src.first + first * block.src.pitch, block.src.pitch};
      locate_in_rows<T>(reduce, {rows, batch.count, block.columns, block.indices + first}, totals + first);
    }
  }
}

template <typename T, class Fold, class Term>
void fold_down(const prim::Reduce& reduce, const Block& given, void* results) {
  const Block block = given;
  auto* totals = static_cast<Computed<T>*>(results);
  const Term term(reduce);
  fold_columns<Fold>(totals, block.rows, block.columns, [&](size_t row, auto at) UNCANNY_IN_LOOP {
    Lookahead<T>(block.src, row, block.columns, 4).fetch(at);
    return term(RowOf<T>(block.src, row).get(at));
  });
  if (block.indices != nullptr) locate_in_columns<T>(reduce, block, totals);
}

using Folder = void (*)(const prim::Reduce&, const Block&, void* totals);

template <typename T>
Folder folder_for(const prim::Reduce& reduce, bool along_rows) {
  using D = LanesOf<T>;
  const auto of = [&]<class Fold, class Term = Value<D>>() -> Folder {
    return along_rows ? fold_along<T, Fold, Term> : fold_down<T, Fold, Term>;
  };
  if (reduce.kind == Kind::product) return of.template operator()<ProductIn<D>>();
  if (reduce.kind != Kind::sum) return of.template operator()<MaximumIn<D>>();
  if constexpr (std::is_same_v<D, Floats>) {
    if (reduce.power == 2) return of.template operator()<Sum, Square>();
    if (reduce.power != 1) return of.template operator()<Sum, Power>();
  }
  return of.template operator()<SumIn<D>>();
}

template <typename T>
void write_results(const prim::Reduce& reduce, const void* totals, size_t count, Byte* to) {
  using D = LanesOf<T>;
  for_each_vector<D>(count, [&](auto at) UNCANNY_IN_LOOP {
    auto result = hn::Xor(hn::Load(D(), static_cast<const Computed<T>*>(totals) + at.index),
                          flipped_bits<D>(reduce.kind == Kind::min));
    if constexpr (lanes::is_real<T>) {
      if (reduce.divisor != 1) result = hn::Div(result, hn::Set(D(), reduce.divisor));
    }
    if constexpr (std::is_same_v<D, Floats>) {
      if (reduce.root != 1) result = reduce.root == 2 ? hn::Sqrt(result) : raised(result, 1 / reduce.root);
    }
    RowOf<T>(to).put(at, result);
  });
}

// The results are [lines.count, pieces, lines.width].
void reduce_pieces(const prim::Reduce& reduce, const Tensor& input, const Lines& lines, int64_t piece_length,
                   const Tensor& values, int64_t* indices) {
  const bool along_rows = lines.width == 1;
  const Folder fold = with_number(input.dtype, [&]<typename T>(T) { return folder_for<T>(reduce, along_rows); });
  const auto write = values.dtype == Dtype::i64
                         ? write_results<int64_t>
                         : with_real(values.dtype, []<typename T>(T) { return &write_results<T>; });
  const auto work = [&](Matrix src, size_t rows, size_t columns, int64_t first_result) {
    HWY_ALIGN int64_t totals[kTile];
    fold(reduce, {src, rows, columns, indices != nullptr ? indices + first_result : nullptr}, totals);
    if (values) write(reduce, totals, along_rows ? rows : columns, values.data + first_result * bytes_of(values.dtype));
  };

  const Walk<1> walk({&input}, reduce.first_axis);
  const int64_t pieces = parts_of(lines.length, piece_length), tiles = parts_of(lines.width, kTile);
  const int64_t cost = 64 + lines.matrix_bytes() / (pieces * tiles) * (reduce.power == 1 || reduce.power == 2 ? 1 : 16);
  if (along_rows && pieces == 1) {
    const size_t pitch = walk.steps()[0];
    return share_runs(walk, cost, [&](const auto& at, int64_t first, int64_t count) {
      for (int64_t row = 0; row < count; row += kTile) {
        work({at[0] + row * pitch, pitch}, std::min(kTile, count - row), lines.length, first + row);
      }
    });
  }
  share_parts(walk, pieces * tiles, cost, [&](Byte* matrix, int64_t position, int64_t part) {
    const int64_t piece = part / tiles, column = part % tiles * kTile, row = piece * piece_length;
    const int64_t length = std::min(piece_length, lines.length - row);
    const Matrix src{matrix + (row * lines.width + column) * lines.element_bytes,
                     static_cast<size_t>(lines.width * lines.element_bytes)};
    work(src, along_rows ? 1 : length, along_rows ? length : std::min(kTile, lines.width - column),
         (position * pieces + piece) * lines.width + column);
  });
}

void reduce_to(const prim::Reduce& reduce, const Tensor& input, const Tensor& values, int64_t* indices) {
  const Lines lines(input, reduce.first_axis, reduce.end_axis);
  const int64_t piece_length = lines.width == 1 ? kRowPiece : kColumnPiece;
  const int64_t pieces = parts_of(lines.length, piece_length);
  if (pieces == 1) return reduce_pieces(reduce, input, lines, piece_length, values, indices);

  Tensor partials{.shape = {lines.count, pieces, lines.width}, .buffer = input.buffer};
  partials.strides = dense_strides(partials.shape);
  partials.dtype = prim::Reduce::total_of(input.dtype);
  const Scratch partial_values(partials.end_byte());
  const Scratch partial_indices(indices != nullptr ? partials.count() * sizeof(int64_t) : 0);
  partials.data = partial_values.as<Byte>();
  auto* within_piece = indices != nullptr ? partial_indices.as<int64_t>() : nullptr;
  reduce_pieces(reduce.unfinished(), input, lines, piece_length, partials, within_piece);
  reduce_to(reduce.continued().over(1, 2), partials, values, indices);
  for (int64_t position = 0; indices != nullptr && position < lines.count; ++position) {
    for (int64_t column = 0; column < lines.width; ++column) {
      int64_t& index = indices[position * lines.width + column];
      index = index * piece_length + within_piece[(position * pieces + index) * lines.width + column];
    }
  }
}

void run_reduce(const prim::Reduce& reduce, Operands inputs, Operands outputs) {
  reduce_to(reduce, inputs[0], outputs[0], outputs[1].as<int64_t>());
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_reduce);
void run(const prim::Reduce& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Reduce);
}  // namespace uncanny::cpu
#endif

// Folds and scans along lines. A line is cut into pieces if there are too few to fill the GPU. The order of the joins
// depends only on the lengths and the GPU's size.
#pragma once

#include "backends/cuda/portable/operands.cuh"

namespace uncanny::cuda::portable {

struct Extent {
  int64_t lines, length;
  // Then it is neighbouring lines that lie together in memory, and not a line's neighbouring terms.
  bool are_columns = false;
};

struct TwoSums {
  __device__ TwoSums operator+(const TwoSums& other) const { return {first + other.first, second + other.second}; }

  double first, second;
};

// Calls `finish(line, total)` once for each line, with the join of its `term(line, i)`. The join is commutative.
template <typename V, typename Term, typename Join, typename Finish>
void fold(Step& step, const Extent& extent, V none, const Term& term, const Join& join, const Finish& finish) {
  constexpr int64_t kLeastTerms = 8;  // for each thread of a piece
  const int64_t lines = extent.lines, length = extent.length;
  if (lines == 0) return;
  const int size = extent.are_columns ? 1 : team_size(length);
  const int64_t pieces =
      std::max<int64_t>(std::min(2 * threads_to_fill() / (lines * size), length / (kLeastTerms * size)), 1);
  const int64_t piece_length = divide_up(length, pieces);
  V* totals = pieces > 1 ? scratch<V>(step, pieces * lines) : nullptr;
  const Divisor by_lines(lines);
  for_each_team(step, pieces * lines, size, [=] __device__(const Team& team, int64_t item) {
    const Split at(item, by_lines);
    const int64_t first = at.outer * piece_length;
    const V total = team.fold(
        std::min(piece_length, length - first), none, [&](int64_t i) { return term(at.inner, first + i); }, join);
    if (team.leads()) totals != nullptr ? void(totals[item] = total) : finish(at.inner, total);
  });
  if (pieces == 1) return;
  for_each_team(step, lines, team_size(pieces), [=] __device__(const Team& team, int64_t line) {
    const V total = team.fold(pieces, none, [&](int64_t piece) { return totals[piece * lines + line]; }, join);
    if (team.leads()) finish(line, total);
  });
}

template <typename Term, typename Finish>
void fold_sums(Step& step, const Extent& extent, const Term& term, const Finish& finish) {
  fold(step, extent, TwoSums{}, term, std::plus<TwoSums>(), finish);
}

// The totals of a scan's pieces, as its terms and its results.
template <typename V>
struct Totals {
  __device__ V operator()(int64_t index) const { return values[index]; }
  __device__ void operator()(int64_t index, V value) const { values[index] = value; }

  V* values;
};

// Down the columns of dense matrices, calls `put(index, total)` with the join of `term(index)` and those above it. The
// join is associative. A term is not read again after its result has been put.
template <typename V, typename Term, typename Join, typename Put>
void scan(Step& step, int64_t matrices, int64_t length, int64_t width, const Term& term, const Join& join,
          const Put& put) {
  constexpr int64_t kPiece = 16;
  if (length == 0) return;
  const bool is_whole = length <= 4 * kPiece || (width > 1 && matrices * width >= threads_to_fill());
  const int64_t piece_length = is_whole ? length : kPiece, pieces = divide_up(length, piece_length);
  const int64_t items = matrices * pieces * width;
  const Totals<V> totals = {is_whole ? nullptr : scratch<V>(step, items)};
  for (const bool measures : {true, false}) {
    if (measures && is_whole) continue;
    for_each(step, items, [=] __device__(int64_t item) {
      const int64_t row = item / width % pieces * piece_length;
      int64_t index = (item / width / pieces * length + row) * width + item % width;
      V total = !measures && row != 0 ? join(totals(item - width), term(index)) : term(index);
      for (int64_t left = std::min(piece_length, length - row);;) {
        if (!measures) put(index, total);
        if (--left == 0) break;
        total = join(total, term(index += width));
      }
      if (measures) totals(item, total);
    });
    if (measures) scan<V>(step, matrices, pieces, width, totals, join, totals);
  }
}

}  // namespace uncanny::cuda::portable

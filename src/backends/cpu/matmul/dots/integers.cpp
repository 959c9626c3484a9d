// Multiplies rows of INT8 by panels of INT8 or INT4 weights.
//
// The instruction wants one factor unsigned. The weights are raised as they are copied to a panel, and the excess comes
// off with the rows' sums.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/dots/integers.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/integer_product.h"
#include "backends/cpu/matmul/pack-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

using Ints = hn::ScalableTag<int32_t>;
using Bytes = hn::ScalableTag<uint8_t>;

constexpr int64_t kPanelColumns = 4 * kLanes;  // and the elements in a vector of bytes
constexpr int64_t kMostDepth = 512;

struct RaisedProducts {
  using Sums = Ints;
  static HWY_INLINE hn::Vec<Ints> add(Words left, Words right, hn::Vec<Ints> sums) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    // The compiler would reorder a tile's, and run out of registers.
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(right.raw), "v"(left.raw));
    return sums;
#else
    return hn::SumOfMulQuadAccumulate(Ints(), as<uint8_t>(right), as<int8_t>(left), sums);
#endif
  }
};

void take_integer_row(const int8_t* from, int64_t k, const IntegerRows& to) {
  std::memmove(to.data, from, k);
  std::memset(to.data + k, 0, to.pitch - k);
  for (int64_t run = 0; run < to.runs; ++run) {
    auto sums = hn::Zero(Ints());
    for (int64_t i = run * to.run, end = std::min(i + to.run, k); i < end; i += kPanelColumns) {
      const Words values = as<uint32_t>(load_first(Bytes(), to.data + i, end - i));
      sums = RaisedProducts::add(values, hn::Set(WordTag(), 0x01010101), sums);
    }
    to.sums[run] = hn::ReduceSum(Ints(), sums);
  }
}

// Reads a vector of raised weights from one position of any line. Its halves may lie in two strips.
template <bool has_nibbles>
class LineReader {
 public:
  HWY_INLINE LineReader(const IntegerFactor& factor, int64_t position, int64_t length)
      : low_(factor.data + factor.offset_of(position)),
        high_(factor.data + factor.offset_of(position + kPanelColumns / 2)),
        pitch_(factor.pitch),
        bytes_(factor.bytes_of(length - position)) {}

  HWY_INLINE hn::Vec<Bytes> operator()(int64_t line) const {
    const Half half;
    const uint8_t *low = low_ + line * pitch_, *high = high_ + line * pitch_;
    const auto stored = bytes_ >= 2 * kHalf ? hn::Combine(Stored(), hn::LoadU(half, high), hn::LoadU(half, low))
                                            : last_of_line(low, high, bytes_);
    if constexpr (has_nibbles) {
      const hn::Repartition<uint16_t, Bytes> pairs;
      const auto wide = hn::PromoteTo(pairs, stored);
      const auto apart = hn::And(hn::Or(wide, hn::ShiftLeft<4>(wide)), hn::Set(pairs, 0x0f0f));
      return hn::Xor(as<uint8_t>(apart), hn::Set(Bytes(), 8));
    } else {
      return hn::Xor(stored, hn::Set(Bytes(), 128));
    }
  }

 private:
  using Stored = std::conditional_t<has_nibbles, hn::Half<Bytes>, Bytes>;
  using Half = hn::Half<Stored>;
  static constexpr int64_t kHalf = hn::MaxLanes(Half());

  static HWY_NOINLINE hn::Vec<Stored> last_of_line(const uint8_t* low, const uint8_t* high, int64_t bytes) {
    return hn::Combine(Stored(), hn::LoadN(Half(), high, std::max<int64_t>(bytes - kHalf, 0)),
                       hn::LoadN(Half(), low, bytes));
  }

  const uint8_t *low_, *high_;
  int64_t pitch_, bytes_;
};

// A panel has a word for each column and each four of K. Of every four vectors read, `fetches` also fetch a line ahead.
template <bool has_nibbles>
HWY_NOINLINE void pack_rows(const IntegerProduct& product, const Block& block, uint32_t* panel, int64_t fetches,
                            Prefetcher& prefetcher) {
  // Interleaving stays within 16 bytes, so the words first go to where it will leave them in order.
  static constexpr auto kOrder = [] {
    std::array<int32_t, kLanes> order{};
    for (int i = 0; i < kLanes; ++i) order[i] = i % 4 * (kLanes / 4) + i / 4;
    return order;
  }();
  const WordTag d;
  const hn::Repartition<uint16_t, Bytes> pairs;
  const auto order = hn::SetTableIndices(d, kOrder.data());
  const LineReader<has_nibbles> read(product.right, block.column, product.result.n);
  const int64_t last = product.result.k - 1;
  Prefetcher ahead = prefetcher;
  for (int64_t line = block.row, end = line + block.rows; line < end; line += 4, panel += kPanelColumns) {
    hn::Vec<Bytes> rows[4];
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      if (i < fetches) ahead.fetch_next();
      rows[i] = as<uint8_t>(hn::TableLookupLanes(as<uint32_t>(read(std::min(line + i, last))), order));
    }
    const auto store = [&](hn::Vec<Bytes> front, hn::Vec<Bytes> back, uint32_t* to) HWY_ATTR {
      hn::Store(as<uint32_t>(hn::InterleaveLower(pairs, as<uint16_t>(front), as<uint16_t>(back))), d, to);
      hn::Store(as<uint32_t>(hn::InterleaveUpper(pairs, as<uint16_t>(front), as<uint16_t>(back))), d, to + kLanes);
    };
    store(hn::InterleaveLower(Bytes(), rows[0], rows[1]), hn::InterleaveLower(Bytes(), rows[2], rows[3]), panel);
    store(hn::InterleaveUpper(Bytes(), rows[0], rows[1]), hn::InterleaveUpper(Bytes(), rows[2], rows[3]),
          panel + 2 * kLanes);
  }
  prefetcher = ahead;
}

template <bool has_nibbles>
HWY_NOINLINE void pack_columns(const IntegerProduct& product, const Block& block, uint32_t* panel, int64_t fetches,
                               Prefetcher& prefetcher) {
  Prefetcher ahead = prefetcher;
  for (int64_t done = 0; done < block.rows; done += kPanelColumns, panel += kLanes * kPanelColumns) {
    const LineReader<has_nibbles> read(product.right, block.row + done, product.result.k);
    for (int64_t first = 0; first < block.columns; first += kLanes) {
      Words square[kLanes];
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) {
        square[i] = as<uint32_t>(read(block.column + std::min(first + i, block.columns - 1)));
      }
      for (int64_t i = 0; i < fetches * kLanes / 4; ++i) ahead.fetch_next();
      transpose(square);
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) hn::Store(square[i], WordTag(), panel + i * kPanelColumns + first);
    }
  }
  prefetcher = ahead;
}

template <int rows>
HWY_NOINLINE void multiply_tile(const int8_t* left, int64_t pitch, int64_t steps, const uint32_t* panel, int32_t* sums,
                                bool adds, Prefetcher& prefetcher) {
  Prefetcher ahead = prefetcher;
  Tile<RaisedProducts, rows, kTileVectors> tile;
  tile.multiply(left, pitch / 4, steps, [&](int64_t step, int vector) HWY_ATTR {
    if (vector == 0) ahead.fetch_next();
    return hn::Load(WordTag(), panel + step * kPanelColumns + vector * kLanes);
  });
  tile.for_each([&](hn::Vec<Ints> sum, int row, int vector) HWY_ATTR {
    int32_t* const to = sums + row * kPanelColumns + vector * kLanes;
    hn::Store(adds ? hn::Add(sum, hn::Load(Ints(), to)) : sum, Ints(), to);
  });
  prefetcher = ahead;
}

// One line of a table, for a panel's columns.
struct PanelLine {
  PanelLine(const Grid& table, int64_t line, const Block& block, float absent) {
    std::fill_n(values, kPanelColumns, absent);
    if (table.data != nullptr) table.read(line, block.column, block.columns, values);
  }
  HWY_INLINE FloatVector at(int64_t column) const { return hn::LoadU(Floats(), values + column); }

  float values[kPanelColumns];
};

// Scales a run's sums and adds them to the totals, which are written out after the last. The sums of the left
// factor's offset follow the block's.
HWY_NOINLINE void finish_run(const IntegerProduct& product, const Block& block, int64_t run, int32_t* sums,
                             float* totals) {
  const Floats d;
  const Grid& out = product.result.out;
  const bool is_last = run + 1 == product.left.runs, has_offset = product.left_offset.data != nullptr;
  const PanelLine scales(product.scales, run, block, 1), zero_points(product.zero_points, run, block, 0),
      compensation(is_last ? product.compensation : Grid{}, 0, block, 0);
  HWY_ALIGN uint32_t shifts[kPanelColumns] = {};
  if (product.shifts != nullptr && run == 0) std::copy_n(product.shifts + block.column, block.columns, shifts);
  for (int64_t i = 0; has_offset && i < kPanelColumns; ++i) shifts[i] -= sums[block.rows * kPanelColumns + i];
  for (int64_t row = 0; row < block.rows; ++row, sums += kPanelColumns) {
    const int32_t row_sum =
        product.left.from(block.row + row).sums[run] - (has_offset ? product.left_offset.sums[run] : 0);
    const Words excess = hn::Set(WordTag(), static_cast<uint32_t>(row_sum) << (product.right.has_nibbles ? 3 : 7));
    const float row_scale = is_last && product.row_scales != nullptr ? product.row_scales[block.row + row] : 1;
    float* const total = totals + row * kPanelColumns;
    for (int64_t i = 0; i < kPanelColumns; i += kLanes) {
      const auto exact =
          hn::Add(hn::Load(Ints(), sums + i), as<int32_t>(hn::Sub(hn::Load(WordTag(), shifts + i), excess)));
      if (out.dtype == Dtype::i32) {
        hn::Store(exact, Ints(), sums + i);
        continue;
      }
      FloatVector value =
          hn::NegMulAdd(zero_points.at(i), hn::Set(d, static_cast<float>(row_sum)), hn::ConvertTo(d, exact));
      value = hn::Mul(value, scales.at(i));
      if (run != 0) value = hn::Add(value, hn::Load(d, total + i));
      hn::Store(hn::Mul(hn::Add(value, compensation.at(i)), hn::Set(d, row_scale)), d, total + i);
    }
    if (out.dtype == Dtype::i32)
      std::copy_n(sums, block.columns,
                  reinterpret_cast<int32_t*>(out.data) + (block.row + row) * out.row_step + block.column);
  }
  if (is_last && out.dtype != Dtype::i32) write_out(product.result, block, totals, kPanelColumns);
}

Prefetcher prefetcher_of(const IntegerProduct& product, Block block) {
  const IntegerFactor& right = product.right;
  block.rows = std::min(block.rows, product.result.k - block.row);
  block.columns = std::min(block.columns, product.result.n - block.column);
  const Block stored = right.lines_are_columns ? block.transposed() : block;
  const uint8_t* first = right.data + stored.row * right.pitch + right.offset_of(stored.column);
  const int64_t bytes = right.bytes_of(stored.columns);
  if (right.has_whole_lines()) return {first, stored.rows, bytes, right.pitch};
  return {first, pieces_of(bytes, IntegerFactor::kStrip), stored.rows * IntegerFactor::kStrip, right.strip_pitch};
}

void multiply_integers(const IntegerProduct& product, const Block& block) {
  const IntegerFactor& right = product.right;
  const IntegerRows left = product.left.from(block.row), offset = product.left_offset;
  const int64_t k = product.result.k, last_column = block.column + block.columns;
  // With few rows the time goes to reading the weights, so a pass takes them in the order in which they lie.
  const bool has_few_rows = block.rows <= 8 * kTileRows,
             runs_along_n = right.lines_are_columns != right.has_whole_lines();
  const int64_t depth = !has_few_rows || !runs_along_n ? kMostDepth : block.rows <= 2 * kTileRows ? 64 : 128;
  const int64_t width = even_piece(block.columns,
                                   !has_few_rows  ? 256
                                   : runs_along_n ? 2048
                                                  : kPanelColumns,
                                   kPanelColumns);
  const bool fetches_slabs = has_few_rows && !runs_along_n && k * width <= 512 << 10;
  const int64_t fetches = std::max<int64_t>(4 - pieces_of(block.rows, kTileRows), 0);
  const auto pack = right.lines_are_columns ? (right.has_nibbles ? pack_columns<true> : pack_columns<false>)
                                            : (right.has_nibbles ? pack_rows<true> : pack_rows<false>);

  const int64_t sum_rows = block.rows + (offset.data != nullptr),
                kept_columns = k > depth || left.runs > 1 ? width : kPanelColumns;
  const Scratch panel_room(kMostDepth * kPanelColumns), sums_room(sum_rows * kept_columns * sizeof(int32_t)),
      totals_room(block.rows * (left.runs > 1 ? width : kPanelColumns) * sizeof(float));
  auto* const panel = panel_room.as<uint32_t>();
  for (int64_t first = block.column; first < last_column; first += width) {
    const int64_t end = std::min(first + width, last_column);
    Prefetcher prefetcher = prefetcher_of(product, {0, fetches_slabs ? k : 0, end, width});
    int64_t begin = 0;
    do {
      const int64_t run = begin / left.run, run_end = std::min((run + 1) * left.run, k);
      const int64_t stop = std::min(begin + depth, run_end), steps = pieces_of(stop - begin, 4);
      const bool adds = begin != run * left.run;
      if (!fetches_slabs) {
        prefetcher = prefetcher_of(product, stop < k ? Block{stop, std::min(depth, left.run), first, end - first}
                                                     : Block{0, depth, end, width});
      }
      for (int64_t column = first; column < end; column += kPanelColumns) {
        const int64_t columns = std::min(kPanelColumns, end - column);
        pack(product, {begin, stop - begin, column, columns}, panel, fetches, prefetcher);
        int32_t* const sums = sums_room.as<int32_t>() + (column - first) % kept_columns * sum_rows;
        for (int64_t part = 0; part < columns; part += kTileColumns) {
          for (int64_t row = 0; row < block.rows; row += kTileRows) {
            with_constant<kTileRows>(block.rows - row, [&]<int rows>() HWY_ATTR {
              multiply_tile<rows>(left.from(row).data + begin, left.pitch, steps, panel + part,
                                  sums + row * kPanelColumns + part, adds, prefetcher);
            });
          }
          if (offset.data == nullptr) continue;
          multiply_tile<1>(offset.data + begin, 0, steps, panel + part, sums + block.rows * kPanelColumns + part, adds,
                           prefetcher);
        }
        if (stop != run_end) continue;
        finish_run(product, {block.row, block.rows, column, columns}, run, sums,
                   totals_room.as<float>() + (left.runs > 1 ? (column - first) * block.rows : 0));
      }
      begin = stop;
    } while (begin < k);
  }
}

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(take_integer_row);
HWY_EXPORT(multiply_integers);

void take_integer_row(const int8_t* from, int64_t k, const IntegerRows& to) {
  HWY_DYNAMIC_DISPATCH(take_integer_row)(from, k, to);
}
void multiply_integers(const IntegerProduct& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_integers)(product, block);
}

}  // namespace uncanny::cpu::matmul
#endif

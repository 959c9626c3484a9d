// Products of bfloat16, two steps along K in an instruction.
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <thread>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/dots/bfloat16.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16

// A word is two neighbours along K, which either follow each other in a line or lie in two lines.
void pack_pairs(const Factor factor, const Block& block, bool lines_follow_k, float* to, int64_t pitch) {
  const hn::Rebind<uint16_t, WordTag> half;
  const Block stored = factor.lines_are_columns ? block.transposed() : block;
  const auto load = [=](int64_t line, int64_t i, int64_t end) HWY_ATTR {
    return load_first(half, factor.data + 2 * factor.index_of(stored.row + line, stored.column + i),
                      std::max<int64_t>(end - i, 0));
  };
  if (lines_follow_k) {
    pack(stored.rows, pieces_of(stored.columns, 2), factor.lines_are_columns, to, pitch,
         [=](int64_t line, int64_t word) HWY_ATTR {
           return hn::Combine(hn::Twice<decltype(half)>(), load(line, 2 * word + kLanes, stored.columns),
                              load(line, 2 * word, stored.columns));
         });
  } else {
    pack(pieces_of(stored.rows, 2), stored.columns, factor.lines_are_columns, to, pitch,
         [=](int64_t pair, int64_t word) HWY_ATTR {
           const Words odd =
               hn::PromoteTo(WordTag(), load(2 * pair + 1, word, 2 * pair + 1 < stored.rows ? stored.columns : 0));
           return hn::Or(hn::PromoteTo(WordTag(), load(2 * pair, word, stored.columns)), hn::ShiftLeft<16>(odd));
         });
  }
}

struct PairPacking {
  using Products = lanes::Bfloat16Products;
  static constexpr int64_t kPerWord = 2;
  static void left(const Product& product, const Block& block, float* to, int64_t pitch) {
    pack_pairs(product.left, block, !product.left.lines_are_columns, to, pitch);
  }
  static void right(const Product& product, const Block& block, float* to, int64_t pitch) {
    pack_pairs(product.right, block, product.right.lines_are_columns, to, pitch);
  }
};

Method bfloat16_panels() { return multiply_panels<CopiedWords<PairPacking>>; }

// A few columns at once, prefetched in the order of their addresses.
void multiply_row_in_pairs(const Product& product, const Block& block) {
  constexpr int64_t kColumns = 4, kStep = 2 * kLanes, kAheadBytes = 8192;
  const hn::ScalableTag<uint16_t> d;
  const auto* left = reinterpret_cast<const uint16_t*>(product.left.data);
  for (int64_t column = block.column, end = column + block.columns; column < end; column += kColumnUnit) {
    HWY_ALIGN float sums[kColumnUnit] = {};
    const int64_t columns = std::min(kColumnUnit, end - column);
    for (int64_t done = 0; done < columns; done += kColumns) {
      const uint16_t* lines[kColumns];
      FloatVector parts[kColumns];
      for (int64_t i = 0; i < kColumns; ++i) {
        lines[i] = reinterpret_cast<const uint16_t*>(product.right.at(column + std::min(done + i, columns - 1), 0));
        parts[i] = hn::Zero(Floats());
      }
      const uint8_t* ahead =
          product.right.at(column + done, 0) + std::max(kAheadBytes, 2 * kColumns * product.right.pitch);
      const auto add = [&](const auto& load) HWY_ATTR {
        const Words values = hn::BitCast(WordTag(), load(left));
        for (int64_t i = 0; i < kColumns; ++i, ahead += 2 * kStep) {
          __builtin_prefetch(ahead);
          parts[i] = lanes::Bfloat16Products::add(values, hn::BitCast(WordTag(), load(lines[i])), parts[i]);
        }
      };
      int64_t k = 0;
      for (; k + kStep <= product.k; k += kStep)
        add([&](const uint16_t* line) HWY_ATTR { return hn::LoadU(d, line + k); });
      if (k < product.k) add([&](const uint16_t* line) HWY_ATTR { return hn::LoadN(d, line + k, product.k - k); });
      for (int64_t i = 0; i < kColumns; ++i) sums[done + i] = hn::ReduceSum(Floats(), parts[i]);
    }
    write_out(product, {0, 1, column, columns}, sums, 0);
  }
}

Method bfloat16_row() { return multiply_row_in_pairs; }

// The product's transpose: the right factor's columns are broadcast from where they lie, and vectors go along the left
// one's rows, which are copied to panels. Each sum stays in a register over all of K, and is turned at the end.
class Turned {
 public:
  Turned(const Product& product, float* panels) : product_(product), panels_(panels), steps_(product.k / 2) {}

  // A block has a tile's width. The panels are kept for as long as blocks have the same rows.
  void multiply(const Block& block) {
    if (std::exchange(first_row_, block.row) != block.row) take_rows(block);
    const Scratch sums(rounded_up(block.rows, kTileColumns) * kTileColumns * sizeof(float));
    sum(block, sums.as<float>());
    write(block, sums.as<float>());
  }

 private:
  void take_rows(const Block& block) const {
    for (int64_t row = 0; row < block.rows; row += kTileColumns) {
      pack_pairs(product_.left.transposed(), {0, product_.k, block.row + row, std::min(kTileColumns, block.rows - row)},
                 true, panels_ + row * steps_, kTileColumns);
    }
  }

  template <int columns, int vectors>
  HWY_NOINLINE void multiply_tile(int64_t row, int64_t column, float* sums, Prefetcher& prefetcher) const {
    Prefetcher in_registers = prefetcher;
    Tile<lanes::Bfloat16Products, columns, vectors> tile;
    tile.multiply(product_.right.at(column, 0), product_.right.pitch / 2, steps_,
                  [&, panel = panels_ + row * steps_](int64_t step, int vector) HWY_ATTR {
                    if (vector == 0 && step % 2 == 0) in_registers.fetch_next();
                    return hn::Load(Floats(), panel + step * kTileColumns + vector * kLanes);
                  });
    tile.store(sums, kTileColumns, false);
    prefetcher = in_registers;
  }

  // Each panel has a square of sums.
  void sum(const Block& block, float* sums) const {
    const int64_t tiles = pieces_of(block.columns, kTileRows);
    for (int64_t i = 0; i < tiles; ++i) {
      const int64_t first = block.columns * i / tiles, end = block.columns * (i + 1) / tiles;
      const int64_t top = block.rows * i / tiles, next = block.column + end;
      Prefetcher prefetcher(product_.right, {0, product_.k, next, std::min<int64_t>(kTileRows, product_.n - next)});
      prefetch_output(product_.out, {block.row + top, block.rows * (i + 1) / tiles - top, block.column, block.columns});
      for (int64_t row = 0; row < block.rows; row += kTileColumns) {
        with_constant<kTileVectors>(pieces_of(block.rows - row, kLanes), [&]<int vectors>() HWY_ATTR {
          with_constant<kTileRows>(end - first, [&]<int columns>() HWY_ATTR {
            multiply_tile<columns, vectors>(row, block.column + first, sums + (row + first) * kTileColumns, prefetcher);
          });
        });
      }
    }
  }

  void write(const Block& block, const float* sums) const {
    for (int64_t row = 0; row < block.rows; row += kLanes) {
      HWY_ALIGN float rows[kLanes * kTileColumns];
      const float* from = sums + (row & -kTileColumns) * kTileColumns + row % kTileColumns;
      pack(block.columns, kLanes, true, rows, kTileColumns,
           [from](int64_t line, int64_t /*word*/) HWY_ATTR { return hn::Load(Floats(), from + line * kTileColumns); });
      write_tile(product_, {block.row + row, std::min(kLanes, block.rows - row), block.column, block.columns}, rows);
    }
  }

  const Product& product_;
  float* panels_;
  int64_t steps_, first_row_ = -1;
};

bool multiply_turned(const Product& product) {
  constexpr int64_t kCachedBytes = 512 << 10, kMostRows = 256;
  const int64_t m = product.m, k = product.k, across = pieces_of(product.n, kTileColumns), threads = thread_count();
  const int64_t for_threads = rounded_up(m / pieces_of(4 * threads, across), kTileColumns);
  const int64_t most = std::min({kCachedBytes / (2 * k) & -kTileColumns, kMostRows, for_threads});
  const int64_t rows = even_piece(m, std::max(most, kTileColumns), kTileColumns);
  // A thread comes back for more pieces, and should find its panels again. Another's would come slowly.
  struct alignas(64) Seat {
    std::atomic<std::thread::id> owner;
    std::optional<Turned> turned;
  };
  const Scratch room(threads * sizeof(Seat)), panels(threads * rows * k * 2);
  const std::span seats(room.as<Seat>(), threads);
  std::uninitialized_value_construct(seats.begin(), seats.end());
  parallel_for(pieces_of(m, rows) * across, rows * k * kTileColumns / 4, [&](int64_t begin, int64_t end) HWY_ATTR {
    const std::thread::id self = std::this_thread::get_id();
    const auto seat = std::ranges::find_if(seats, [self](Seat& each) {
      std::thread::id owner = each.owner;
      return owner == self || (owner == std::thread::id() && each.owner.compare_exchange_strong(owner, self));
    });
    if (!seat->turned) seat->turned.emplace(product, panels.as<float>() + (seat - seats.begin()) * rows * k / 2);
    for (; begin < end; ++begin) {
      const int64_t row = begin / across * rows, column = begin % across * kTileColumns;
      seat->turned->multiply({row, std::min(rows, m - row), column, std::min(kTileColumns, product.n - column)});
    }
  });
  return true;
}

#else

bool multiply_turned(const Product& /*product*/) { return false; }
Method bfloat16_panels() { return nullptr; }
Method bfloat16_row() { return nullptr; }

#endif

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {
HWY_EXPORT(bfloat16_panels);
HWY_EXPORT(bfloat16_row);
HWY_EXPORT(multiply_turned);
bool multiply_turned(const Product& product) { return HWY_DYNAMIC_DISPATCH(multiply_turned)(product); }
Method bfloat16_row() { return HWY_DYNAMIC_DISPATCH(bfloat16_row)(); }
Method bfloat16_panels() { return HWY_DYNAMIC_DISPATCH(bfloat16_panels)(); }
}  // namespace uncanny::cpu::matmul
#endif

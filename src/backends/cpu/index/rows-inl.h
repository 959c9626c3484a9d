// What gathers and scatters share: checked indices, and copies of rows from and to places that no CPU can foresee.
#if defined(UNCANNY_CPU_INDEX_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_INDEX_ROWS_INL_H
#undef UNCANNY_CPU_INDEX_ROWS_INL_H
#else
#define UNCANNY_CPU_INDEX_ROWS_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/walk.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::indexed {

namespace hn = hwy::HWY_NAMESPACE;

// A walk's operands, in its order. The dense one is a gather's output or a scatter's values.
enum Role : uint8_t { kDense, kIndex, kTable };
using Positions = Walk<3>;

// What finding one element or row costs, in bytes copied.
inline constexpr int64_t kLookUpCost = 24;

// The last dimension of a table.
class Choices {
 public:
  explicit Choices(const Tensor& table) : count_(table.shape[-1]), step_(table.strides[-1] * bytes_of(table.dtype)) {}

  int64_t step() const { return step_; }

  template <typename Index>
  HWY_INLINE int64_t checked(const uint8_t* index) const {
    const int64_t value = *reinterpret_cast<const Index*>(index);
    if (HWY_UNLIKELY(static_cast<uint64_t>(value) >= static_cast<uint64_t>(count_))) refuse(value, count_);
    return value;
  }

  // In bytes.
  template <typename Index>
  HWY_INLINE int64_t offset_of(const uint8_t* index) const {
    return checked<Index>(index) * step_;
  }

  [[noreturn]] static HWY_NOINLINE void refuse(int64_t value, int64_t count) {
    fault("the index {} is out of range for a dimension of length {}", value, count);
  }

 private:
  int64_t count_, step_;
};

// Calls `visit(dense, chosen)` for each position. The CPU's own gathers and scatters are slower than this.
template <typename T, typename Index, class Visit>
HWY_INLINE void for_each_element(const Positions& walk, int64_t begin, int64_t end, Choices choices, Visit visit) {
  constexpr int64_t kSize = sizeof(T), kBatch = 16;
  const bool is_along_row = walk.steps() == Positions::Steps{kSize, sizeof(Index), 0} && choices.step() == kSize;
  const uint8_t* last_row = nullptr;
  walk.for_each_run(begin, end, [&](const Positions::Pointers& at, int64_t length) HWY_ATTR {
    auto [dense, index, row] = at;
    const Choices own = choices;
    if (is_along_row) {
      // The next row will be met in no order, so it is fetched meanwhile.
      const uint8_t* next_row = last_row == nullptr ? row : row + (row - last_row);
      last_row = row;
      HWY_UNROLL(1)
      for (; length >= kBatch;
           length -= kBatch, dense += kBatch * kSize, index += kBatch * sizeof(Index), next_row += kBatch * kSize) {
        hwy::Prefetch(next_row);
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kBatch; ++i)
          visit(dense + i * kSize, row + own.checked<Index>(index + i * sizeof(Index)) * kSize);
      }
    }
    const auto [dense_step, index_step, row_step] = walk.steps();
    HWY_UNROLL(1)
    for (; length != 0; --length, dense += dense_step, index += index_step, row += row_step) {
      visit(dense, row + own.offset_of<Index>(index));
    }
  });
}

// Whether each run has one index, and is contiguous on both sides.
inline bool moves_rows(const Positions& walk, int64_t element_bytes) {
  return walk.steps() == Positions::Steps{element_bytes, 0, element_bytes};
}

// Calls `run` with a value of a type that has an element's size.
template <class Run>
HWY_INLINE void with_size(int64_t bytes, const Run& run) {
  if (bytes == 4) return run(uint32_t{});
  if (bytes == 2) return run(uint16_t{});
  if (bytes == 1) return run(uint8_t{});
  return bytes == 8 ? run(uint64_t{}) : run(std::array<uint64_t, 2>{});
}

// Copies rows in the order given, each some time after it has begun to be fetched.
class RowQueue {
 public:
  // `streams` says whether to write past the cache.
  explicit RowQueue(bool streams) : streams_(streams) {}

  HWY_INLINE void add(uint8_t* to, const uint8_t* from, int64_t bytes) {
    Row& slot = rows_[added_ % kDepth];
    if (added_++ >= kDepth) copy(slot, from);
    slot = {to, from, bytes};
  }

  void finish() {
    HWY_UNROLL(1)
    for (size_t i = added_ - std::min(added_, kDepth); i < added_; ++i) copy(rows_[i % kDepth], rows_[i % kDepth].from);
    if (streams_) hwy::FlushStream();
  }

 private:
  static constexpr size_t kDepth = 8;
  static constexpr int64_t kLine = 64;
  // By then the CPU has seen where a row is going.
  static constexpr int64_t kMostBytesToFetch = 2048;

  struct Row {
    uint8_t* to;
    const uint8_t* from;
    int64_t bytes;
  };

  static HWY_INLINE void copy_line(uint8_t* to, const uint8_t* from, bool streams) {
    const hn::ScalableTag<uint8_t> d;
    for (size_t i = 0; i < kLine; i += hn::MaxLanes(d)) {
      streams ? hn::Stream(hn::LoadU(d, from + i), d, to + i) : hn::StoreU(hn::LoadU(d, from + i), d, to + i);
    }
  }

  // Also fetches as much of a later row.
  HWY_INLINE void copy(Row row, const uint8_t* later) const {
    const auto [to, from, bytes] = row;
    hwy::Prefetch(later);
    if (bytes < kLine) return static_cast<void>(std::memcpy(to, from, bytes));
    const bool streams = streams_;
    int64_t done = -reinterpret_cast<intptr_t>(to) & (kLine - 1);
    if (done != 0) copy_line(to, from, false);
    const int64_t fetched = std::min(bytes, streams ? kMostBytesToFetch : kMostBytesToFetch / 8);
    for (; done + kLine <= fetched; done += kLine) {
      hwy::Prefetch(later + done + kLine - 1);
      copy_line(to + done, from + done, streams);
    }
    HWY_UNROLL(4)
    for (; done + kLine <= bytes; done += kLine) copy_line(to + done, from + done, streams);
    if (done != bytes) copy_line(to + bytes - kLine, from + bytes - kLine, false);
  }

  Row rows_[kDepth];
  size_t added_ = 0;
  bool streams_;
};

// Whether rows that amount to so many bytes should be written past the cache. Their ragged ends cannot be.
inline bool should_stream(const Positions& walk, const Tensor& written) {
  const int64_t size = bytes_of(written.dtype), row_bytes = walk.run_length() * size;
  const bool is_aligned = (reinterpret_cast<intptr_t>(written.data) | row_bytes) % 64 == 0;
  return walk.count() * size >= 16 << 20 && (is_aligned || row_bytes >= 1024);
}

}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#endif

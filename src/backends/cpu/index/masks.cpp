// A first pass turns a mask into bits and counts each block's marks, so that the second can give blocks to any thread.
#include "primitives/masks.h"

#include <bit>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/masks.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/index/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::indexed {
namespace {

constexpr int64_t kWord = 64, kBlockWords = 128, kBlock = kWord * kBlockWords;

HWY_INLINE uint64_t bits_of_word(const uint8_t* mask, int64_t count) {
  constexpr hn::ScalableTag<uint8_t> d;
  constexpr int64_t n = hn::MaxLanes(d);
  uint64_t bits = 0;
  int64_t i = 0;
  for (; i + n <= count; i += n) bits |= hn::BitsFromMask(d, hn::Ne(hn::LoadU(d, mask + i), hn::Zero(d))) << i;
  HWY_UNROLL(1)
  for (; i < count; ++i) bits |= uint64_t{mask[i] != 0} << i;
  return bits;
}

template <class Visit>
HWY_INLINE void for_each_bit(uint64_t bits, int64_t first, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
}

// Part of a mask.
struct Block {
  template <class Visit>
  HWY_INLINE void for_each_mark(const Visit& visit) const {
    for (int64_t i = 0; i < std::ssize(words); ++i) for_each_bit(words[i], first + i * kWord, visit);
  }

  std::span<const uint64_t> words;
  int64_t first;       // its place in the mask
  int64_t begin, end;  // its marks' numbers
};

class Marks {
 public:
  explicit Marks(const Tensor& mask)
      : length_(mask.count()),
        words_((length_ + kWord - 1) / kWord),
        blocks_((length_ + kBlock - 1) / kBlock),
        memory_((words_ + blocks_ + 1) * sizeof(uint64_t)) {
    parallel_for(blocks_, kBlock / 2, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t block = begin; block < end; ++block) read(mask.data, block);
    });
    starts()[0] = 0;
    std::partial_sum(starts(), starts() + blocks_ + 1, starts());
  }

  int64_t count() const { return starts()[blocks_]; }

  // Calls `visit(block, turn)` for each block in each of so many turns.
  template <class Visit>
  void share(int64_t turns, int64_t mark_cost, const Visit& visit) const {
    if (count() == 0) return;
    parallel_for(turns * blocks_, (length_ / 2 + count() * mark_cost) / blocks_,
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t item = begin; item < end; ++item) {
                     const int64_t block = item % blocks_, first = block * kBlockWords;
                     const std::span words(memory_.as<uint64_t>() + first, std::min(kBlockWords, words_ - first));
                     visit(Block{words, block * kBlock, starts()[block], starts()[block + 1]}, item / blocks_);
                   }
                 });
  }

  // For outputs of which each mark takes so many elements.
  void report(Operands outputs, int64_t each) const {
    const int64_t needed = count() * each, room = outputs[0].count();
    if (outputs[1] ? needed > room : needed != room) {
      fault("the data give {} elements, but {} has {}", needed, outputs[0].name, room);
    }
    if (outputs[1]) *outputs[1].as<int64_t>() = count();
  }

 private:
  int64_t* starts() const { return memory_.as<int64_t>() + words_; }

  void read(const uint8_t* mask, int64_t block) const {
    auto* word = memory_.as<uint64_t>() + block * kBlockWords;
    const int64_t end = std::min(length_, (block + 1) * kBlock);
    int64_t marks = 0, i = block * kBlock;
    for (; i + kWord <= end; i += kWord) marks += std::popcount(*word++ = bits_of_word(mask + i, kWord));
    if (i < end) marks += std::popcount(*word = bits_of_word(mask + i, end - i));
    starts()[block + 1] = marks;
  }

  int64_t length_, words_, blocks_;
  Scratch memory_;
};

template <typename T>
void compress_block(const Block& block, const T* values, T* kept) {
  T *to = kept + block.begin, *const end = kept + block.end;
  int64_t first = block.first - kWord;
  for (const uint64_t bits : block.words) {
    first += kWord;
    if constexpr (sizeof(T) >= 2 && sizeof(T) <= 8) {
      constexpr hn::ScalableTag<T> d;
      constexpr int n = hn::MaxLanes(d);
      // Whole vectors are stored, which must not reach the next block's marks.
      if (std::popcount(bits) > 2 * kWord / n && end - to >= kWord) {
        for (int i = 0; i < kWord; i += n) {
          const uint64_t own = bits >> i & ((uint64_t{1} << n) - 1);
          const auto marked = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&own));
          hn::StoreU(hn::Compress(hn::LoadU(d, values + first + i), marked), d, to);
          to += std::popcount(own);
        }
        continue;
      }
    }
    for_each_bit(bits, first, [&](int64_t at) HWY_ATTR { *to++ = values[at]; });
  }
}

void compress(Operands inputs, Operands outputs) {
  const Tensor &values = inputs[1], &kept = outputs[0];
  const Marks marks(inputs[0]);
  const int64_t turns = values.shape[0], length = values.shape[1], width = values.shape[2];
  const int64_t bytes = width * bytes_of(values.dtype);
  marks.report(outputs, turns * width);
  if (width == 0) return;
  marks.share(turns, bytes + 4, [&](const Block& block, int64_t turn) HWY_ATTR {
    const uint8_t* from = values.data + turn * length * bytes;
    uint8_t* to = kept.data + turn * marks.count() * bytes;
    if (width == 1) {
      return with_size(bytes, [&]<typename T>(T) HWY_ATTR {
        compress_block(block, reinterpret_cast<const T*>(from), reinterpret_cast<T*>(to));
      });
    }
    int64_t done = block.begin;
    block.for_each_mark([&](int64_t at) HWY_ATTR { std::memcpy(to + done++ * bytes, from + at * bytes, bytes); });
  });
}

// Coordinates that only move forwards.
class Cursor {
 public:
  explicit Cursor(const Dims& shape) : shape_(shape), row_(Dims::filled(shape.size() - 1, 0)) {}

  const int64_t* row() const { return row_.begin(); }

  // Returns the first place of the row that holds this one.
  HWY_NOINLINE int64_t move_to(int64_t place) {
    int64_t rows = place - first_ < 2 * shape_[-1] ? 1 : (place - first_) / shape_[-1];
    first_ += rows * shape_[-1];
    for (int axis = row_.size() - 1; rows != 0; --axis) {
      row_[axis] += std::exchange(rows, 0);
      if (row_[axis] < shape_[axis]) break;
      rows = row_[axis] / shape_[axis];
      row_[axis] %= shape_[axis];
    }
    return first_;
  }

 private:
  Dims shape_, row_;
  int64_t first_ = 0;
};

// `outer` is the number of axes before the last: a constant, where it is small.
HWY_INLINE void locate_block(const Block& block, const Dims& shape, int outer, int64_t* HWY_RESTRICT to,
                             int64_t mark_step, int64_t axis_step) {
  Cursor cursor(shape);
  const int64_t length = shape[-1];
  int64_t first = 0;
  block.for_each_mark([&](int64_t at) HWY_ATTR {
    if (outer != 0 && at - first >= length) first = cursor.move_to(at);
    HWY_UNROLL(1)
    for (int axis = 0; axis < outer; ++axis) to[axis * axis_step] = cursor.row()[axis];
    to[outer * axis_step] = at - first;
    to += mark_step;
  });
}

void locate(const prim::Locate& primitive, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[0].shape;
  const Marks marks(inputs[0]);
  marks.report(outputs, shape.size());
  if (shape.empty()) return;
  const int64_t mark_step = primitive.by_axis ? 1 : shape.size(), axis_step = primitive.by_axis ? marks.count() : 1;
  marks.share(1, 16 * int64_t{shape.size()}, [&](const Block& block, int64_t /*turn*/) HWY_ATTR {
    int64_t* to = outputs[0].as<int64_t>() + block.begin * mark_step;
    if (shape.size() == 1) return locate_block(block, shape, 0, to, 1, 0);
    if (shape.size() == 2) return locate_block(block, shape, 1, to, mark_step, axis_step);
    locate_block(block, shape, shape.size() - 1, to, mark_step, axis_step);
  });
}

void spread(Operands inputs, Operands outputs) {
  const Tensor &values = inputs[1], &out = outputs[0];
  const Marks marks(inputs[0]);
  if (marks.count() > values.count()) {
    fault("{} marks {} elements, but {} has {}", inputs[0].name, marks.count(), values.name, values.count());
  }
  marks.share(1, 16, [&](const Block& block, int64_t /*turn*/) HWY_ATTR {
    with_size(bytes_of(out.dtype), [&]<typename T>(T) HWY_ATTR {
      const T* from = values.as<T>() + block.begin;
      block.for_each_mark([&, to = out.as<T>()](int64_t at) HWY_ATTR { to[at] = *from++; });
    });
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(compressors, indexed::compress);
HWY_EXPORT_T(locators, indexed::locate);
HWY_EXPORT_T(spreaders, indexed::spread);

void run(const prim::Compress& /*compress*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(compressors)(inputs, outputs);
}

void run(const prim::Locate& locate, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(locators)(locate, inputs, outputs);
}

void run(const prim::Spread& /*spread*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(spreaders)(inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Compress);
UNCANNY_IMPLEMENT(Locate);
UNCANNY_IMPLEMENT(Spread);

}  // namespace uncanny::cpu
#endif

// Cuts an attention into pieces, and joins their tallies into results.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/attention.cpp"
#include "primitives/attention.h"

#include <hwy/foreach_target.h>

#include <cmath>

#include "backends/cpu/attention/piece.h"
#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE::float_rows;

void write_mixture(std::span<const float* const> rows, const float* factors, int64_t width, Dtype dtype, uint8_t* to) {
  with_float(dtype, [&]<typename T>(T) HWY_ATTR {
    for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
      Vector sum = all(0);
      HWY_UNROLL(1)
      for (size_t i = 0; i < rows.size(); ++i) sum = hn::MulAdd(load(rows[i] + at.index), all(factors[i]), sum);
      Row<T>(to).put(at, sum);
    });
  });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
namespace {

HWY_EXPORT(write_mixture);

// The cuts depend on the shapes alone, so that results do not depend on the threads.
constexpr int64_t kEnoughPieces = 32;
constexpr int64_t kLeastWideQueries = 64;
constexpr int64_t kLeastPartKeys = 512;

constexpr int64_t divided_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

uint8_t* address_in(const Tensor& tensor, int64_t batch, int64_t head, int64_t position) {
  if (!tensor) return nullptr;
  const Dims& strides = tensor.strides;
  return tensor.data + (batch * strides[0] + head * strides[1] + position * strides[2]) * bytes_of(tensor.dtype);
}

// A key head's queries are numbered position by position, so that neighbours see much the same keys. They are cut into
// blocks; if those are too few to share among threads, the keys are cut into parts too.
class Job {
 public:
  Job(const prim::Attention& attention, Operands inputs, Operands outputs)
      : attention_(attention),
        query_(inputs[0]),
        key_(inputs[1]),
        value_(inputs[2]),
        bias_(inputs[3]),
        mask_(inputs[4]),
        lengths_(inputs[5]),
        outputs_(outputs),
        group_(query_.shape[1] / key_.shape[1]),
        queries_(group_ * query_.shape[2]) {
    const int64_t heads = key_.shape[0] * key_.shape[1], keys = key_.shape[2];
    while (block_size_ > kLeastWideQueries && heads * divided_up(queries_, block_size_) < kEnoughPieces) {
      block_size_ /= 2;
    }
    block_size_ = std::min(block_size_, queries_);
    head_blocks_ = divided_up(queries_, block_size_);
    blocks_ = heads * head_blocks_;
    parts_ = std::clamp<int64_t>(keys / kLeastPartKeys, 1, divided_up(kEnoughPieces, blocks_));
    part_size_ = divided_up(keys, parts_ * kTileKeys) * kTileKeys;
  }

  void run() const {
    const int64_t floats = block_size_ * Tallies::floats_for(value_.shape[3]);
    const int64_t cost = (part_size_ + 8) * (key_.shape[3] + value_.shape[3]) * (block_size_ + 2);
    if (parts_ == 1) {
      return parallel_for(blocks_, cost, [&](int64_t begin, int64_t end) {
        const Scratch scratch(floats * sizeof(float));
        for (int64_t index = begin; index < end; ++index) {
          const Block block = block_at(index);
          attend(block, 0, scratch.as<float>());
          finish(block, scratch.as<float>(), 0);
        }
      });
    }
    const Scratch scratch(parts_ * blocks_ * floats * sizeof(float));
    parallel_for(parts_ * blocks_, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        attend(block_at(i % blocks_), i / blocks_, scratch.as<float>() + i * floats);
    });
    parallel_for(blocks_, parts_ * floats * 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) finish(block_at(i), scratch.as<float>() + i * floats, blocks_ * floats);
    });
  }

 private:
  struct Block {
    int64_t batch, key_head, first, count;
  };

  // A head's last come first, since under a causal limit they take longest.
  Block block_at(int64_t index) const {
    const int64_t head = index / head_blocks_, first = (head_blocks_ - 1 - index % head_blocks_) * block_size_;
    return {head / key_.shape[1], head % key_.shape[1], first, std::min(block_size_, queries_ - first)};
  }

  // Calls `visit(index, head, position)`.
  void for_each_query(const Block& block, const auto& visit) const {
    int64_t position = block.first / group_, member = block.first % group_;
    for (int64_t i = 0; i < block.count; ++i) {
      visit(i, block.key_head * group_ + member, position);
      if (++member == group_) member = 0, ++position;
    }
  }

  int64_t length_of(int64_t batch, int side) const {
    if (!lengths_) return (side == 0 ? query_ : key_).shape[2];
    return lengths_.as<int64_t>()[batch * lengths_.strides[0] + side * lengths_.strides[1]];
  }

  void attend(const Block& block, int64_t part, float* memory) const {
    constexpr int64_t kFar = int64_t{1} << 60;
    const int64_t batch = block.batch, positions = length_of(batch, 0), keys = length_of(batch, 1);
    const int64_t shift = attention_.aligns_ends ? keys - positions : 0;
    const int64_t from = shift - std::clamp(attention_.before, -kFar, kFar);
    const int64_t to = shift + std::clamp(attention_.after, -kFar, kFar) + 1;
    const int64_t part_first = part * part_size_, part_end = std::min(keys, part_first + part_size_);

    uint8_t* queries[kMostWideQueries];
    View views[kMostWideQueries];
    int64_t first_key = kFar, end_key = 0;
    for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
      queries[i] = address_in(query_, batch, head, position);
      views[i] = {std::max(position + from, part_first), std::min(position + to, part_end),
                  address_in(bias_, batch, head, position), address_in(mask_, batch, head, position)};
      if (position >= positions || views[i].first_key >= views[i].end_key) {
        views[i] = {};
      } else {
        first_key = std::min(first_key, views[i].first_key);
        end_key = std::max(end_key, views[i].end_key);
      }
    });
    const auto rows_of = [&](const Tensor& tensor) {
      return Rows{address_in(tensor, batch, block.key_head, 0), tensor.strides[2] * bytes_of(tensor.dtype)};
    };
    const Piece piece = {.dtype = query_.dtype,
                         .scale = attention_.scale,
                         .bias_scale = attention_.bias_scale,
                         .key_width = key_.shape[3],
                         .value_width = value_.shape[3],
                         .queries = std::span(queries, block.count),
                         .views = std::span(views, block.count),
                         .keys = rows_of(key_),
                         .values = rows_of(value_),
                         .first_key = first_key,
                         .end_key = end_key};
    (block.count <= kMostNarrowQueries ? attend_narrow : attend_wide)(piece, Tallies(memory, piece.value_width));
  }

  void finish(const Block& block, float* memory, int64_t part_pitch) const {
    const int64_t width = value_.shape[3];
    const auto tallies_of = [&](int64_t part) { return Tallies(memory + part * part_pitch, width); };
    const auto write = HWY_DYNAMIC_POINTER(write_mixture);
    for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
      float peak = -INFINITY, total = 0, factors[kEnoughPieces];
      const float* sums[kEnoughPieces];
      size_t count = 0;
      for (int64_t part = 0; part < parts_; ++part) peak = std::max(peak, tallies_of(part).peak(i));
      for (int64_t part = 0; part < parts_; ++part) {
        const Tallies tallies = tallies_of(part);
        if (tallies.total(i) == 0) continue;
        sums[count] = tallies.sums(i);
        factors[count] = tallies.peak(i) == peak ? 1 : std::exp(tallies.peak(i) - peak);
        total += tallies.total(i) * factors[count++];
      }
      for (float& factor : std::span(factors, count)) factor /= total;

      const auto place_in = [&](int output) { return address_in(outputs_[output], block.batch, head, position); };
      write(std::span(sums, count), factors, width, query_.dtype, place_in(0));
      if (outputs_[1]) *reinterpret_cast<float*>(place_in(1)) = peak + std::log(total);
      if (outputs_[2]) *reinterpret_cast<float*>(place_in(2)) = peak;
      if (outputs_[3]) *reinterpret_cast<float*>(place_in(3)) = total;
    });
  }

  const prim::Attention& attention_;
  const Tensor &query_, &key_, &value_, &bias_, &mask_, &lengths_;
  Operands outputs_;
  int64_t group_, queries_;  // the heads and the queries that share a key head
  int64_t block_size_ = kMostWideQueries, head_blocks_, blocks_;
  int64_t part_size_, parts_;
};

void run(const prim::Attention& attention, Operands inputs, Operands outputs) { Job(attention, inputs, outputs).run(); }

}  // namespace

UNCANNY_IMPLEMENT(Attention);

}  // namespace uncanny::cpu::attention
#endif

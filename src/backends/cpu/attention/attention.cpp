// Cuts an attention into pieces, and joins their tallies into results.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/attention.cpp"
#include "primitives/attention.h"

#include <hwy/foreach_target.h>

#include <cmath>

#include "backends/cpu/attention/operands.h"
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

// If the blocks of queries are too few to share among threads, the keys are cut into parts too.
class Job : AttentionOperands {
 public:
  Job(const prim::TrainingAttention& attention, Operands inputs, Operands outputs)
      : AttentionOperands(attention, inputs), outputs_(outputs) {
    const int64_t heads = key_.shape[0] * key_.shape[1], keys = key_.shape[2];
    while (block_size_ > kLeastWideQueries && heads * divided_up(queries_, block_size_) < kEnoughPieces) {
      block_size_ /= 2;
    }
    block_size_ = std::min(block_size_, queries_);
    head_blocks_ = divided_up(queries_, block_size_);
    blocks_ = heads * head_blocks_;
    parts_ = std::clamp<int64_t>(keys / kLeastPartKeys, 1, divided_up(kEnoughPieces, blocks_));
    part_size_ = divided_up(keys, parts_ * kTileKeys) * kTileKeys;
    floats_ = block_size_ * Tallies::floats_for(value_.shape[3]);
  }

  void run() const {
    const int64_t bundle = bundle_size(), bundles = blocks_ / bundle;
    const int64_t cost = bundle * (part_size_ + 8) * (key_.shape[3] + value_.shape[3]) * (block_size_ + 2);
    if (parts_ == 1) {
      return parallel_for(bundles, cost, [&](int64_t begin, int64_t end) {
        const Scratch scratch(bundle * floats_ * sizeof(float));
        for (int64_t first = begin * bundle; first < end * bundle; first += bundle) {
          attend(first, bundle, 0, scratch.as<float>());
          for (int64_t i = 0; i < bundle; ++i) finish(block_at(first + i), scratch.as<float>() + i * floats_);
        }
      });
    }
    const Scratch scratch(parts_ * blocks_ * floats_ * sizeof(float));
    parallel_for(parts_ * bundles, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin * bundle; i < end * bundle; i += bundle) {
        attend(i % blocks_, bundle, i / blocks_, scratch.as<float>() + i * floats_);
      }
    });
    parallel_for(blocks_, parts_ * floats_ * 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) finish(block_at(i), scratch.as<float>() + i * floats_);
    });
  }

 private:
  bool is_narrow(int64_t queries) const { return queries <= kMostNarrowQueries && !kept_; }

  // Where a cache holds a key's heads side by side, memory is read fastest if one thread takes several of them
  // together. That changes no result, so it may depend on the threads.
  int64_t bundle_size() const {
    if (!is_narrow(queries_) || key_.strides[1] != key_.shape[3] || value_.strides[1] != value_.shape[3]) {
      return 1;
    }
    const int64_t threads = thread_count();
    for (int64_t size = kMostBundled; size > 1; --size) {
      const int64_t tasks = parts_ * blocks_ / size;
      if (key_.shape[1] % size == 0 && (tasks % threads == 0 || tasks >= 4 * threads)) return size;
    }
    return 1;
  }

  // A head's last come first, since under a causal limit they take longest.
  Block block_at(int64_t index) const {
    const int64_t head = index / head_blocks_, first = (head_blocks_ - 1 - index % head_blocks_) * block_size_;
    return {head / key_.shape[1], head % key_.shape[1], first, std::min(block_size_, queries_ - first)};
  }

  void attend(int64_t first_block, int64_t count, int64_t part, float* memory) const {
    static_assert(kMostBundled * kMostNarrowQueries <= kMostWideQueries);
    uint8_t* queries[kMostWideQueries];
    View views[kMostWideQueries];
    Piece pieces[kMostBundled];
    for (int64_t i = 0; i < count; ++i) {
      pieces[i] = piece_of(block_at(first_block + i), part * part_size_, part_size_, queries + i * block_size_,
                           views + i * block_size_);
      pieces[i].tallies = Tallies(memory + i * floats_, value_.shape[3]);
    }
    is_narrow(std::ssize(pieces[0].queries)) ? attend_narrow(std::span(pieces, count)) : attend_wide(pieces[0]);
  }

  void finish(const Block& block, float* memory) const {
    const int64_t width = value_.shape[3];
    const auto tallies_of = [&](int64_t part) { return Tallies(memory + part * blocks_ * floats_, width); };
    const auto write = HWY_DYNAMIC_POINTER(write_mixture);
    for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
      const float sink = sink_of(head);
      float peak = sink, total = 0, factors[kEnoughPieces];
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
      if (sink != -INFINITY) total += std::exp(sink - peak);
      for (float& factor : std::span(factors, count)) factor = factor * kept_scale_ / total;

      const auto place_in = [&](int output) { return address_in(outputs_[output], block.batch, head, position); };
      write(std::span(sums, count), factors, width, query_.dtype, place_in(0));
      if (outputs_[1]) *reinterpret_cast<float*>(place_in(1)) = peak + std::log(total);
      if (outputs_[2]) *reinterpret_cast<float*>(place_in(2)) = peak;
      if (outputs_[3]) *reinterpret_cast<float*>(place_in(3)) = total;
    });
  }

  Operands outputs_;
  int64_t block_size_ = kMostWideQueries, head_blocks_, blocks_;
  int64_t part_size_, parts_;
  int64_t floats_;  // of a piece's tallies
};

void run(const prim::TrainingAttention& attention, Operands inputs, Operands outputs) {
  Job(attention, inputs, outputs).run();
}

void run(const prim::Attention& attention, Operands inputs, Operands outputs) {
  run(prim::TrainingAttention{attention}, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Attention);
UNCANNY_IMPLEMENT(TrainingAttention);

}  // namespace uncanny::cpu::attention
#endif

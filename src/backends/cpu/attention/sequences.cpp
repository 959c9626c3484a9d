// Shares the sequences of a cached attention among threads. Each is a job of its own, and all jobs' pieces go in one
// loop, with the longer sequences cut into more parts.
#include <vector>

#include "backends/cpu/attention/cache.h"
#include "backends/cpu/attention/job.h"
#include "backends/cpu/kernel.h"

namespace uncanny::cpu::attention {
namespace {

using Cached = prim::CachedAttention;

class Sequences {
 public:
  Sequences(const Cached& attention, Operands inputs, Operands outputs)
      : attention_(attention),
        inputs_(inputs),
        outputs_(outputs),
        stores_(attention, inputs),
        sequences_(inputs[Cached::sequences].as<Cached::Sequence>(), inputs[Cached::sequences].shape[0]),
        key_heads_(inputs[Cached::key].shape[1]),
        group_(inputs[Cached::query].shape[1] / key_heads_) {
    cut();
    number_tasks();
  }

  void run() const {
    const Scratch tallies(floats_ * sizeof(float));
    parallel_for(tasks_, cost_ / std::max<int64_t>(tasks_, 1), [&](int64_t begin, int64_t end) {
      for (auto share = std::ranges::upper_bound(shares_, begin, {}, &Share::end_task); begin < end; ++share) {
        const int64_t first_task = share->end_task - share->cuts.pieces() / share->bundle;
        const int64_t first = begin - first_task, last = std::min(end, share->end_task) - first_task;
        with_job(*share, [&](const Job& job) {
          job.attend(first * share->bundle, last * share->bundle, share->bundle,
                     tallies.as<float>() + share->first_float);
        });
        begin = share->end_task;
      }
    });
    if (floats_ == 0) return;
    parallel_for(std::ssize(shares_), floats_ * 4 / std::ssize(shares_), [&](int64_t begin, int64_t end) {
      for (const Share& share : std::span(shares_).subspan(begin, end - begin)) {
        if (share.cuts.parts == 1) continue;
        with_job(share, [&](const Job& job) {
          for (int64_t i = 0; i < share.cuts.blocks; ++i) job.finish(i, tallies.as<float>() + share.first_float);
        });
      }
    });
  }

 private:
  // Of a sequence that has queries.
  struct Share {
    int64_t sequence;
    Cuts cuts;
    int64_t bundle = 1, end_task = 0, first_float = 0;
  };

  void cut() {
    int64_t queries = 0, work = 0;
    for (const Cached::Sequence& sequence : sequences_) queries += sequence.queries * group_;
    const int64_t block_size = Cuts::block_size_for(key_heads_, queries);
    shares_.reserve(sequences_.size());
    for (int64_t i = 0; i < std::ssize(sequences_); ++i) {
      const Cached::Sequence& sequence = sequences_[i];
      if (sequence.queries == 0) continue;
      if (sequence.first_query < 0) fault("the padding puts the queries of batch {} at {}", i, sequence.first_query);
      if (sequence.first_key < 0 && sequence.keys > 0) {
        fault("the padding puts the keys of batch {} at {}", i, sequence.first_key);
      }
      shares_.push_back({i, Cuts(key_heads_, sequence.queries * group_, block_size, stores_.values.width)});
      work += shares_.back().cuts.blocks * sequence.keys;
    }
    for (Share& share : shares_) {
      const int64_t keys = sequences_[share.sequence].keys;
      share.cuts.cut_keys(keys, divided_up(keys * kEnoughPieces, std::max<int64_t>(work, 1)));
    }
  }

  void number_tasks() {
    int64_t pieces = 0;
    for (const Share& share : shares_) pieces += share.cuts.pieces();
    const int64_t bundle = stores_.has_heads_side_by_side() ? bundle_size_for(key_heads_, pieces) : 1;
    for (Share& share : shares_) {
      const Cuts& cuts = share.cuts;
      share.bundle = cuts.block_size <= kMostNarrowQueries ? bundle : 1;
      share.end_task = tasks_ += cuts.pieces() / share.bundle;
      share.first_float = floats_;
      if (cuts.parts > 1) floats_ += cuts.pieces() * cuts.floats;
      cost_ += cuts.pieces() * cuts.cost_of_piece(stores_.keys.width + stores_.values.width);
    }
  }

  // Makes a plain attention of a sequence.
  void with_job(const Share& share, const auto& use) const {
    const Cached::Sequence& own = sequences_[share.sequence];
    const auto rows_of = [&](const Tensor& tensor, int64_t first) {
      return tensor ? tensor.sliced(0, share.sequence, 1).sliced(2, first, own.queries) : tensor;
    };
    const auto scores_of = [&](const Tensor& tensor) {
      if (!tensor || attention_.masks_follow_sequences) return rows_of(tensor, 0);
      return rows_of(tensor, own.first_query).sliced(3, own.first_key, own.keys);
    };
    const auto shape_of = [&](int64_t width) { return Tensor{.shape = {1, key_heads_, own.keys, width}}; };
    const Tensor none;
    const Tensor inputs[] = {rows_of(inputs_[Cached::query], own.first_query),
                             shape_of(stores_.keys.width + stores_.tails.width),
                             shape_of(stores_.values.width),
                             scores_of(inputs_[Cached::bias]),
                             scores_of(inputs_[Cached::mask]),
                             none,
                             none,
                             inputs_[Cached::sinks]};
    const Tensor outputs[] = {rows_of(outputs_[0], own.first_query), rows_of(outputs_[1], own.first_query), none, none};
    constexpr int64_t kFar = int64_t{1} << 60;
    const prim::TrainingAttention plain = {{.scale = attention_.scale,
                                            .before = std::clamp(attention_.before, -kFar, kFar) - own.diagonal,
                                            .after = std::clamp(attention_.after, -kFar, kFar) + own.diagonal}};
    const Cache cache(stores_, share.sequence, own.first_key);
    use(Job(plain, inputs, outputs, share.cuts, &cache));
  }

  const Cached& attention_;
  Operands inputs_, outputs_;
  Stores stores_;
  std::span<const Cached::Sequence> sequences_;
  int64_t key_heads_, group_;
  std::vector<Share> shares_;
  int64_t tasks_ = 0, cost_ = 0;
  int64_t floats_ = 0;  // of the tallies of the sequences that have several parts
};

void run(const Cached& attention, Operands inputs, Operands outputs) { Sequences(attention, inputs, outputs).run(); }

}  // namespace

UNCANNY_IMPLEMENT(CachedAttention);

}  // namespace uncanny::cpu::attention

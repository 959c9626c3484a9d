#include "primitives/paged.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/serving/paged.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/index/rows-inl.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/serving/slots.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::indexed {
namespace {

// Copies tokens between two tensors whose last dimensions are [pieces, piece width].
class TokenMover {
 public:
  TokenMover(const Tensor& to, const Tensor& from, int64_t tokens)
      : pieces_(to.shape[-2]),
        bytes_(to.shape[-1] * bytes_of(to.dtype)),
        to_step_(to.strides[-2] * bytes_of(to.dtype)),
        from_step_(from.strides[-2] * bytes_of(to.dtype)),
        queue_(tokens * pieces_ * bytes_ >= kLeastStreamedBytes && bytes_ % 64 == 0) {
    if (to_step_ == bytes_ && from_step_ == bytes_) bytes_ *= std::exchange(pieces_, 1);
  }
  TokenMover(const TokenMover&) = delete;
  TokenMover& operator=(const TokenMover&) = delete;
  ~TokenMover() { queue_.finish(); }

  static int64_t cost(const Tensor& tokens) {
    return 4 * kLookUpCost + tokens.shape[-2] * (kLookUpCost + tokens.shape[-1] * bytes_of(tokens.dtype));
  }

  // From null, it writes zeros.
  HWY_NOINLINE void move(uint8_t* to, const uint8_t* from) {
    constexpr int64_t kFractalRow = 32;
    for (int64_t piece = 0; piece < pieces_; ++piece, to += to_step_) {
      if (from == nullptr) {
        std::memset(to, 0, bytes_);
      } else if (bytes_ == kFractalRow) {
        std::memcpy(to, from + piece * from_step_, kFractalRow);
      } else {
        queue_.add(to, from + piece * from_step_, bytes_);
      }
    }
  }

 private:
  int64_t pieces_, bytes_, to_step_, from_step_;
  RowQueue queue_;
};

void store_tokens(const prim::PagedStore& store, Operands inputs, const Tensor& cache) {
  const Tensor& tokens = inputs[0];
  const CachePlaces places(store.placement, inputs[1], cache);
  const prim::RowFinder sources(tokens);
  const int64_t length = tokens.shape[1], count = tokens.shape[0] * length;
  parallel_for(count, TokenMover::cost(tokens), [&](int64_t begin, int64_t end) HWY_ATTR {
    TokenMover mover(cache, tokens, count);
    for (int64_t i = begin; i < end; ++i) {
      if (uint8_t* to = places.of(i / length, i % length)) mover.move(to, sources(i / length, i % length));
    }
  });
}

void load_tokens(const prim::PagedLoad& load, Operands inputs, const Tensor& out) {
  const prim::PagedSequences sequences(load, inputs);
  const Scratch scratch((sequences.count + 1) * sizeof(int64_t));
  auto* const bounds = scratch.as<int64_t>();
  sequences.find_bounds(out.shape[0], bounds, [&](int input, int64_t value) {
    fault("{} holds {}, which is out of range", inputs[input].name, value);
  });
  const prim::RowFinder rows(out);
  parallel_for(bounds[sequences.count], TokenMover::cost(out), [&](int64_t begin, int64_t end) HWY_ATTR {
    TokenMover mover(out, inputs[0], out.shape[0]);
    int64_t sequence = std::upper_bound(bounds, bounds + sequences.count, begin) - bounds - 1;
    for (int64_t i = begin; i < end; ++i) {
      while (i >= bounds[sequence + 1]) ++sequence;
      mover.move(rows(i), sequences.token(sequence, i - bounds[sequence]));
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(stores, indexed::store_tokens);
HWY_EXPORT_T(loads, indexed::load_tokens);

void run(const prim::PagedStore& store, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(stores)(store, inputs, outputs[0]);
}

void run(const prim::PagedLoad& load, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(loads)(load, inputs, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(PagedStore);
UNCANNY_IMPLEMENT(PagedLoad);

}  // namespace uncanny::cpu
#endif

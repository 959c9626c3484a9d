#include "primitives/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/gather.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/index/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::indexed {
namespace {

template <typename Index>
void gather_rows(const Positions& walk, Choices choices, const Tensor& out) {
  const int64_t size = bytes_of(out.dtype);
  const bool streams = should_stream(walk, out);
  // Pieces end at whole cache lines of an output that is contiguous.
  constexpr int64_t kGrain = 64;
  parallel_for((walk.count() + kGrain - 1) / kGrain, kGrain * size + kGrain * kLookUpCost / walk.run_length(),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 RowQueue queue(streams);
                 walk.for_each_run(begin * kGrain, std::min(end * kGrain, walk.count()),
                                   [&](const Positions::Pointers& at, int64_t length) HWY_ATTR {
                                     queue.add(at[kDense], at[kTable] + choices.offset_of<Index>(at[kIndex]),
                                               length * size);
                                   });
                 queue.finish();
               });
}

template <typename T, typename Index>
void gather_elements(const Positions& walk, Choices choices) {
  parallel_for(walk.count(), kLookUpCost, [&](int64_t begin, int64_t end) HWY_ATTR {
    for_each_element<T, Index>(walk, begin, end, choices, [](uint8_t* dense, const uint8_t* chosen) HWY_ATTR {
      std::memcpy(dense, chosen, sizeof(T));
    });
  });
}

template <typename Index>
void gather_by(const Tensor& table, const Tensor& index, const Tensor& out) {
  const Positions walk({&out, &index, &table}, out.rank());
  if (moves_rows(walk, bytes_of(out.dtype))) return gather_rows<Index>(walk, Choices(table), out);
  with_size(bytes_of(out.dtype), [&]<typename T>(T) HWY_ATTR { gather_elements<T, Index>(walk, Choices(table)); });
}

void gather(const Tensor& table, const Tensor& index, const Tensor& out) {
  index.dtype == Dtype::i32 ? gather_by<int32_t>(table, index, out) : gather_by<int64_t>(table, index, out);
}

// The operands are the output, the index and the earlier subscripts. The compiler makes vector loops of this.
template <typename Index>
HWY_INLINE void join_run(prim::Subscript subscript, Positions::Pointers at, Positions::Steps steps, int64_t count) {
  const auto index = [&](int64_t i) -> int64_t { return *reinterpret_cast<const Index*>(at[1] + i * steps[1]); };
  const auto wrapped = [&](int64_t i) -> uint64_t { return index(i) + (index(i) < 0 ? subscript.length : 0); };
  uint64_t highest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t place = wrapped(i), earlier = *reinterpret_cast<const uint64_t*>(at[2] + i * steps[2]);
    highest = std::max(highest, place);
    *reinterpret_cast<uint64_t*>(at[0] + i * steps[0]) = earlier + place * subscript.stride;
  }
  for (int64_t i = 0; highest >= static_cast<uint64_t>(subscript.length); ++i) {
    if (wrapped(i) >= static_cast<uint64_t>(subscript.length)) Choices::refuse(index(i), subscript.length);
  }
}

template <typename Index>
void join_by(const prim::Subscript& subscript, const Positions& walk) {
  constexpr Positions::Steps kFirst = {8, sizeof(Index), 0}, kLater = {8, sizeof(Index), 8};
  parallel_for(walk.count(), 16, [&](int64_t begin, int64_t end) HWY_ATTR {
    walk.for_each_run(begin, end, [&](Positions::Pointers at, int64_t count) HWY_ATTR {
      uint64_t none = 0;
      if (at[2] == nullptr) at[2] = reinterpret_cast<uint8_t*>(&none);
      if (walk.steps() == kFirst) return join_run<Index>(subscript, at, kFirst, count);
      if (walk.steps() == kLater) return join_run<Index>(subscript, at, kLater, count);
      join_run<Index>(subscript, at, walk.steps(), count);
    });
  });
}

void join(const prim::Subscript& subscript, const Tensor& index, const Tensor& earlier, const Tensor& out) {
  const Positions walk({&out, &index, &earlier}, out.rank());
  index.dtype == Dtype::i32 ? join_by<int32_t>(subscript, walk) : join_by<int64_t>(subscript, walk);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(gathers, indexed::gather);
HWY_EXPORT_T(joins, indexed::join);

void run(const prim::Gather& /*gather*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(gathers)(inputs[0], inputs[1], outputs[0]);
}

void run(const prim::Subscript& subscript, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(joins)(subscript, inputs[0], inputs[1], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Gather);
UNCANNY_IMPLEMENT(Subscript);

}  // namespace uncanny::cpu
#endif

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

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(gathers, indexed::gather);

void run(const prim::Gather& /*gather*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(gathers)(inputs[0], inputs[1], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Gather);

}  // namespace uncanny::cpu
#endif

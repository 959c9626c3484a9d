#include "primitives/bags.h"

#include "backends/cpu/planes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/bags.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "backends/cpu/index/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Kind = prim::Bags::Kind;

// A row that counts in a bag.
template <typename Number>
struct Member {
  Byte* row;
  int64_t index;
  Number factor;
};

// So many vectors of totals stay in registers while the members pass.
template <typename T, size_t vectors, class At>
HWY_INLINE void add_columns(std::span<const Member<Computed<T>>> members, Computed<T> divisor, At first, Byte* out) {
  constexpr LanesOf<T> d;
  const auto at = [&](size_t k) UNCANNY_IN_LOOP {
    if constexpr (vectors == 1) {
      return first;
    } else {
      return Whole{first.index, k * hn::MaxLanes(d)};
    }
  };
  hn::Vec<LanesOf<T>> totals[vectors];
  for (auto& total : totals) total = hn::Zero(d);
  for (const auto& member : members) {
    HWY_UNROLL(8)
    for (size_t k = 0; k < vectors; ++k) {
      totals[k] = hn::MulAdd(RowOf<T>(member.row).get(at(k)), hn::Set(d, member.factor), totals[k]);
    }
  }
  HWY_UNROLL(8)
  for (size_t k = 0; k < vectors; ++k) {
    RowOf<T>(out).put(at(k), divisor == 1 ? totals[k] : hn::Div(totals[k], hn::Set(d, divisor)));
  }
}

template <typename T>
void add_rows(std::span<const Member<Computed<T>>> members, Computed<T> divisor, size_t width, Byte* out) {
  constexpr size_t n = hn::MaxLanes(LanesOf<T>());
  size_t i = 0;
  for (; i + 8 * n <= width; i += 8 * n) add_columns<T, 8>(members, divisor, Whole{i}, out);
  for (; i + 2 * n <= width; i += 2 * n) add_columns<T, 2>(members, divisor, Whole{i}, out);
  for (; i < width; i += n) add_columns<T, 1>(members, divisor, Part{i, std::min(n, width - i)}, out);
}

template <typename Number>
void find_greatest(std::span<const Member<Number>> members, Dtype dtype, int64_t width, Byte* out,
                   int64_t* HWY_RESTRICT winners) {
  const Scratch memory(2 * width * sizeof(Number));
  Number *HWY_RESTRICT best = memory.as<Number>(), *HWY_RESTRICT row = best + width;
  std::fill_n(best, width, 0);
  std::fill_n(winners, width, 0);
  for (const Member<Number>& member : members) {
    load_run(row, member.row, dtype, bytes_of(dtype), width);
    const bool is_first = &member == members.data();
    const int64_t index = member.index;
    // The compiler makes a vector loop of this.
    for (int64_t i = 0; i < width; ++i) {
      const bool wins = is_first || row[i] > best[i];
      best[i] = wins ? row[i] : best[i];
      winners[i] = wins ? index : winners[i];
    }
  }
  store_run(out, dtype, bytes_of(dtype), best, width);
}

template <typename Number>
void fold_bags(const prim::Bags& bags, Operands inputs, Operands outputs,
               void (*add)(std::span<const Member<Number>>, Number, size_t, Byte*)) {
  const Tensor &table = inputs[0], &factors = inputs[3];
  const int64_t *indices = inputs[1].as<int64_t>(), *bounds = inputs[2].as<int64_t>();
  const int64_t count = inputs[1].count(), bag_count = outputs[1].count(), width = table.shape[1];
  const int64_t size = bytes_of(table.dtype), pitch = table.strides[0] * size;
  const auto fold = [&](int64_t bag) HWY_ATTR {
    const int64_t begin = bounds[bag], end = bounds[bag + 1];
    if (begin < 0 || begin > end || end > count)
      fault("bag {} goes from {} to {} of {} indices", bag, begin, end, count);
    const Scratch memory((end - begin) * sizeof(Member<Number>));
    auto* members = memory.as<Member<Number>>();
    size_t kept = 0;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t index = indices[i];
      if (index < 0 || index >= table.shape[0]) indexed::Choices::refuse(index, table.shape[0]);
      members[kept] = {table.data + index * pitch, index, factors ? factors.as<Number>()[i] : 1};
      hwy::Prefetch(members[kept].row);
      kept += index != bags.ignored;
    }
    outputs[1].as<int64_t>()[bag] = static_cast<int64_t>(kept);
    if (width == 0) return;
    Byte* out = outputs[0].data + bag * width * size;
    if (bags.kind == Kind::max) {
      return find_greatest<Number>({members, kept}, table.dtype, width, out, outputs[2].as<int64_t>() + bag * width);
    }
    add({members, kept}, bags.kind == Kind::mean && kept != 0 ? static_cast<Number>(kept) : 1, width, out);
  };
  parallel_for(bag_count, (count / bag_count + 1) * (width * size + 64), [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t bag = begin; bag < end; ++bag) fold(bag);
  });
}

void run_bags(const prim::Bags& bags, Operands inputs, Operands outputs) {
  with_real(inputs[0].dtype, [&]<typename T>(T) { fold_bags<Computed<T>>(bags, inputs, outputs, add_rows<T>); });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(targets, folds::run_bags);

void run(const prim::Bags& bags, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(bags, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Bags);

}  // namespace uncanny::cpu
#endif

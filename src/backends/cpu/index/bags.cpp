#include "primitives/bags.h"

#include "backends/cpu/parts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/bags.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/index/members-inl.h"
#include "backends/cpu/index/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Kind = prim::Bags::Kind;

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

// Chains the terms of each row: `firsts` has its first, and `nexts` the one after each. A chain ends with -1.
template <typename Index>
void chain_terms(const Tensor& index, std::span<int64_t> firsts, int64_t* nexts) {
  std::ranges::fill(firsts, -1);
  for (int64_t term = index.count() - 1; term >= 0; --term) {
    const int64_t row = index.as<Index>()[term * index.strides[0]];
    if (row < 0 || row >= std::ssize(firsts)) indexed::Choices::refuse(row, std::ssize(firsts));
    nexts[term] = std::exchange(firsts[row], term);
  }
}

template <typename Number>
void sum_rows(const Tensor& terms, const Tensor& index, const Tensor& start, const Tensor& out,
              void (*add)(std::span<const Member<Number>>, Number, size_t, Byte*)) {
  const int64_t rows = out.shape[0], width = out.shape[1], count = index.count(), size = bytes_of(out.dtype);
  const Scratch chains((rows + count) * sizeof(int64_t));
  int64_t *const firsts = chains.as<int64_t>(), *const nexts = firsts + rows;
  (index.dtype == Dtype::i32 ? chain_terms<int32_t> : chain_terms<int64_t>)(index, {firsts, nexts}, nexts);
  const auto row_of = [size](const Tensor& matrix, int64_t row) {
    return matrix.data + row * matrix.strides[0] * size;
  };
  parallel_for(rows, (count / rows + 1) * (width * size + 64), [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch memory((count + 1) * sizeof(Member<Number>));
    auto* const members = memory.as<Member<Number>>();
    for (int64_t row = begin; row < end; ++row) {
      Byte* const to = row_of(out, row);
      if (firsts[row] >= 0) {
        size_t kept = 0;
        if (start) members[kept++] = {row_of(start, row), row, 1};
        for (int64_t term = firsts[row]; term >= 0; term = nexts[term])
          members[kept++] = {row_of(terms, term), term, 1};
        add({members, kept}, 1, width, to);
      } else if (!start) {
        std::memset(to, 0, width * size);
      } else if (start.data != out.data) {
        std::memcpy(to, row_of(start, row), width * size);
      }
    }
  });
}

void run_row_sums(Operands inputs, const Tensor& out) {
  // Terms that are the output would change before they are read.
  const bool is_overwritten = inputs[0].data == out.data && !inputs[0].is_empty();
  const Scratch saved(is_overwritten ? inputs[0].count() * bytes_of(out.dtype) : 0);
  const Tensor terms = is_overwritten ? dense(inputs[0].shape, out.dtype, saved.as<void>()) : inputs[0];
  if (is_overwritten) copy(inputs[0], terms);
  with_real(out.dtype, [&]<typename T>(T) { sum_rows<Computed<T>>(terms, inputs[1], inputs[2], out, add_rows<T>); });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(targets, folds::run_bags);
HWY_EXPORT_T(summers, folds::run_row_sums);

void run(const prim::Bags& bags, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(bags, inputs, outputs);
}

void run(const prim::RowSums& /*sums*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(summers)(inputs, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Bags);
UNCANNY_IMPLEMENT(RowSums);

}  // namespace uncanny::cpu
#endif

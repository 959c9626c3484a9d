// Joins the results of attentions over parts of the keys.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/mixture.cpp"
#include "backends/cpu/attention/mixture.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/attention/tile-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "primitives/cached_attention.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

HWY_NOINLINE void mix(std::span<const void* const> rows, Dtype rows_dtype, const float* factors, int64_t width,
                      Dtype dtype, uint8_t* to) {
  with_float(rows_dtype, [&]<typename From>(From) HWY_ATTR {
    with_float(dtype, [&]<typename To>(To) HWY_ATTR {
      for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
        Vector sum = all(0);
        HWY_UNROLL(1)
        for (size_t i = 0; i < rows.size(); ++i) {
          sum = hn::MulAdd(Row<From>(static_cast<uint8_t*>(const_cast<void*>(rows[i]))).get(at), all(factors[i]), sum);
        }
        Row<To>(to).put(at, sum);
      });
    });
  });
}

// For at most a vector of queries.
void join_queries(prim::Operands inputs, prim::Operands outputs, size_t parts, int64_t first, int64_t count) {
  constexpr int kMostParts = prim::JoinAttention::kMostParts;
  const auto row_of = [](const Tensor& tensor, int64_t row) {
    return tensor.data + row * tensor.strides[0] * bytes_of(tensor.dtype);
  };
  const Part own(first, count);
  HWY_ALIGN float logarithms[kMostParts][kLanes], weights[kMostParts][kLanes];
  Vector peak = minus_infinity(), total = all(0);
  for (size_t part = 0; part < parts; ++part) {
    store(Row<float>(inputs[2 * part + 1].data).get(own), logarithms[part]);
    peak = lanes::larger(load(logarithms[part]), peak);
  }
  for (size_t part = 0; part < parts; ++part) {
    store(weight_of(load(logarithms[part]), origin_for(peak)), weights[part]);
    total = hn::Add(total, load(weights[part]));
  }
  for (size_t part = 0; part < parts; ++part) store(hn::Div(load(weights[part]), total), weights[part]);
  if (outputs[1]) Row<float>(outputs[1].data).put(own, hn::Add(peak, lanes::logarithm(total)));

  for (int64_t i = 0; i < count; ++i) {
    const void* rows[kMostParts];
    float factors[kMostParts];
    size_t seen = 0;
    for (size_t part = 0; part < parts; ++part) {
      if (logarithms[part][i] == -INFINITY) continue;
      rows[seen] = row_of(inputs[2 * part], first + i);
      factors[seen++] = weights[part][i];
    }
    mix({rows, seen}, inputs[0].dtype, factors, outputs[0].shape[1], outputs[0].dtype, row_of(outputs[0], first + i));
  }
}

void join(prim::Operands inputs, prim::Operands outputs, size_t parts, int64_t begin, int64_t end) {
  for (; begin < end; begin += kLanes) join_queries(inputs, outputs, parts, begin, std::min(kLanes, end - begin));
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
namespace {

HWY_EXPORT(mix);
HWY_EXPORT(join);

void run(const prim::JoinAttention& /*join*/, Operands inputs, Operands outputs) {
  const int64_t parts = std::ranges::count_if(inputs, [](const Tensor& input) { return bool{input}; }) / 2;
  parallel_for(outputs[0].shape[0], (parts + 1) * (outputs[0].shape[1] + 8) * 4,
               [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(join)(inputs, outputs, parts, begin, end); });
}

}  // namespace

void write_mixture(std::span<const void* const> rows, Dtype rows_dtype, const float* factors, int64_t width,
                   Dtype dtype, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(mix)(rows, rows_dtype, factors, width, dtype, to);
}

UNCANNY_IMPLEMENT(JoinAttention);

}  // namespace uncanny::cpu::attention
#endif

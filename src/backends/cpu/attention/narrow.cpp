// Attention for a few queries, in floats.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/narrow.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/attention/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

template <typename T>
struct Widened {
  using Products = lanes::FloatProducts;
  static constexpr int64_t kWordBytes = sizeof(T);
  static HWY_INLINE Words get(uint8_t* row, auto at) { return as<uint32_t>(Row<T>(row).get(at)); }
};

// One tile of keys, for `count` queries from `first_query` on.
template <typename T, int64_t count>
struct Group {
  const Visit& visit;
  const float* queries;
  int64_t first_query;

  HWY_NOINLINE void absorb() const {
    HWY_ALIGN float weights[count][kTileKeys];
    Fetcher fetcher = visit.ahead;  // so that it stays in registers
    take_dots<Widened<T>, count>(visit, queries, visit.piece.key_width, fetcher,
                                 [&](int64_t q, int64_t key, Vector dots) UNCANNY_IN_LOOP {
                                   store(hn::Mul(dots, all(visit.piece.scale)), weights[q] + key);
                                 });
    float rescales[count];
    for (int64_t q = 0; q < count; ++q) rescales[q] = weigh(visit, first_query + q, weights[q]);

    const size_t width = visit.piece.value_width;
    size_t i = 0;
    for (; i + kSums * kLanes <= width; i += kSums * kLanes) add_values<kSums>(Whole{i}, weights, rescales, fetcher);
    for (; i + 2 * kLanes <= width; i += 2 * kLanes) add_values<2>(Whole{i}, weights, rescales, fetcher);
    for (; i < width; i += kLanes) add_values<1>(Part{i, width - i}, weights, rescales, fetcher);
    visit.ahead = fetcher;
  }

  template <int64_t vectors>
  HWY_INLINE void add_values(auto at, const float (&weights)[count][kTileKeys], const float* rescales,
                             Fetcher& fetcher) const {
    Vector sums[count][vectors] = {};
    const Rows values = visit.rows.values;
    HWY_UNROLL(1)
    for (int64_t key = visit.sight.first, end = visit.sight.end; key < end; ++key) {
      fetcher.fetch<vectors * kLanes * sizeof(T)>();
      for (int64_t v = 0; v < vectors; ++v) {
        const Vector value = Row<T>(values[key] + v * kLanes * sizeof(T)).get(at);
        for (int64_t q = 0; q < count; ++q) sums[q][v] = hn::MulAdd(value, all(weights[q][key]), sums[q][v]);
      }
    }
    for (int64_t q = 0; q < count; ++q) {
      for (int64_t v = 0; v < vectors; ++v) {
        float* earlier = visit.piece.tallies.sums(first_query + q) + at.index + v * kLanes;
        store(hn::MulAdd(load(earlier), all(rescales[q]), sums[q][v]), earlier);
      }
    }
  }
};

template <typename T>
void attend_as(std::span<const Piece> bundle) {
  const Piece& lead = bundle[0];
  const int64_t count = std::ssize(lead.queries), pitch = in_whole_vectors(lead.key_width), heads = std::ssize(bundle);
  const Scratch scratch(heads * count * pitch * sizeof(float));
  const auto row_of = [&](int64_t head, int64_t query) { return scratch.as<float>() + (head * count + query) * pitch; };
  for (int64_t head = 0; head < heads; ++head) {
    for (int64_t query = 0; query < count; ++query) {
      widen_row<T>(bundle[head].queries[query], lead.key_width, row_of(head, query));
    }
  }
  walk(bundle, lead.dtype, [&](const Visit& visit) HWY_ATTR {
    for (int64_t query = 0; query < count; query += kMostInGroup) {
      with_constant<kMostInGroup>(count - query, [&]<int size>() HWY_ATTR {
        Group<T, size>{visit, row_of(visit.head, query), query}.absorb();
      });
    }
  });
}

void narrow(std::span<const Piece> bundle) {
  with_float(bundle[0].dtype, [&]<typename T>(T) HWY_ATTR { attend_as<T>(bundle); });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
HWY_EXPORT(narrow);
void attend_narrow(std::span<const Piece> bundle) { HWY_DYNAMIC_DISPATCH(narrow)(bundle); }
}  // namespace uncanny::cpu::attention
#endif

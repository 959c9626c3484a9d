// Built for the 910B and for the 310P. Sorted data differs between them, so it is judged through Extract.
#include <algorithm>
#include <numeric>

#include "data/matrices.h"

using namespace model;
using namespace AscendC;

namespace {

constexpr uint32_t kGroup = uncanny::isa::kIs310P ? 16 : 32;
constexpr const Dtype& kIndex = dtype<uint32_t>;

static_assert(GetSortLen<float>(3) == (kGroup == 16 ? 24 : 6) && GetSortOffset<half>(3) == (kGroup == 16 ? 24 : 12));

// The positions from `first` on, in stable order of the scores there.
std::vector<uint32_t> ranked(const Image& ub, const Dtype& type, uint32_t scores, uint32_t first, uint32_t count,
                             bool largest = true) {
  std::vector<Real> values(count);
  for (uint32_t i = 0; i < count; ++i) values[i] = ub.value(type, scores, first + i) * (largest ? -1 : 1);
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), first);
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return values[i - first]; });
  return order;
}

template <typename T>
struct Sorting {
  Trial& trial;
  uint32_t count;
  uint32_t bytes = GetSortTmpSize(platform(), count, sizeof(T));
  uint32_t scores = trial.ub.take(dtype<T>, count, trial.among({Values::few, Values::ordered}));
  uint32_t indices = trial.ub.take(count * 4);
  uint32_t staged = trial.ub.take(GetConcatTmpSize(platform(), count, sizeof(T)));
  uint32_t sorted = trial.ub.take(bytes);
  uint32_t values = trial.ub.take(count * sizeof(T));
  uint32_t sorted_indices = trial.ub.take(count * 4);

  template <bool is_full>
  void sort() const {
    LocalTensor<T> concat;
    Concat(concat, local<T>(scores), local<T>(staged), count / 16);
    Sort<T, is_full>(local<T>(sorted), concat, local<uint32_t>(indices), local<T>(values), count / kGroup);
  }

  void extract(uint32_t from) const {
    Extract(local<T>(values), local<uint32_t>(sorted_indices), local<T>(from), count / kGroup);
  }

  void expect_lists_of(uint32_t length) const {
    trial.ub.unspecified(dtype<uint8_t>, staged, 0, bytes);
    trial.ub.unspecified(dtype<uint8_t>, sorted, 0, bytes);
    for (uint32_t next = 0; next < count;) {
      for (const uint32_t from : ranked(trial.ub, dtype<T>, scores, next, length)) {
        trial.ub.set(dtype<T>, values, next, trial.ub.get(dtype<T>, scores, from));
        trial.ub.set(kIndex, sorted_indices, next++, trial.ub.get(kIndex, indices, from));
      }
    }
  }
};

template <typename T>
void check_sort() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Sorting<T> sorting{trial, kGroup * trial.between(0, trial.among({3, 12, 140}))};
    const bool is_full = !trial.one_in(4);
    trial.note("count, full:", {sorting.count, is_full});
    trial.run([&] {
      is_full ? sorting.template sort<true>() : sorting.template sort<false>();
      sorting.extract(sorting.sorted);
    });
    sorting.expect_lists_of(is_full ? sorting.count : kGroup);
  });
}

template <typename T>
void check_merge() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const uint32_t lists = trial.between(2, 4);
    const Sorting<T> sorting{trial, kGroup * lists};
    uint32_t taken[4] = {9, 9, 9, 9};
    trial.run([&] {
      sorting.template sort<false>();
      const auto list = [&](uint32_t i) { return local<T>(sorting.sorted)[GetSortOffset<T>(i * kGroup)]; };
      const MrgSortSrcList<T> all(list(0), list(1), list(2), list(3));
      const uint16_t lengths[] = {kGroup, kGroup, kGroup, kGroup};
      MrgSort<T, true>(local<T>(sorting.staged), all, lengths, taken, (1 << lists) - 1, 1);
      MrgSort<T>(local<T>(sorting.staged), all, lengths, taken, (1 << lists) - 1, 1);
      sorting.extract(sorting.staged);
    });
    sorting.expect_lists_of(sorting.count);
    uint32_t expected[4] = {};
    for (const uint32_t from : ranked(trial.ub, dtype<T>, sorting.scores, 0, sorting.count)) {
      if (++expected[from / kGroup] == kGroup) break;
    }
    for (uint32_t i = 0; i < 4; ++i) trial.expect_equal("the number taken from a list", taken[i], expected[i]);
  });
}

template <typename T, bool has_indices, bool has_finished, TopKMode mode>
void check_top_k() {
  for_all_trials(dtype<T>.name + std::to_string(has_indices), [](Trial& trial) {
    const Dtype& type = dtype<T>;
    constexpr bool is_small = mode == TopKMode::TOPK_NSMALL;
    const int32_t inner = is_small ? 32 : 32 * trial.between(1, trial.among({2, 10, 128}));
    const TopKInfo shape{static_cast<int32_t>(trial.between(1, std::min(9, 4096 / inner))), inner,
                         static_cast<int32_t>(inner - trial.between(0, 31))};
    const uint32_t k = trial.between(1, trial.among({std::min(8, shape.n), shape.n}));
    const bool largest = trial.one_in(2);
    const uint32_t pitch = is_small ? k : padded(type, k), index_pitch = is_small ? k : padded(kIndex, k);
    const uint32_t src = trial.ub.take(type, shape.outter * inner, trial.among({Values::few, Values::ordered}));
    const uint32_t src_indices = trial.ub.take((is_small ? shape.outter : 1) * inner * 4);
    const uint32_t finished = trial.ub.take(shape.outter);
    const uint32_t values = trial.ub.take(shape.outter * pitch * sizeof(T)),
                   indices = trial.ub.take(shape.outter * index_pitch * 4);
    for (int32_t row = 0; row < shape.outter; ++row) trial.ub.set(dtype<uint8_t>, finished, row, trial.one_in(3));
    optiling::TopkTiling tiling;
    trial.expect_equal(
        "TopKTilingFunc",
        TopKTilingFunc(platform(), inner, shape.outter, k, sizeof(T), has_indices, mode, largest, tiling), true);
    trial.run([&] {
      TopK<T, has_indices, has_finished, false, mode>(local<T>(values), local<int32_t>(indices), local<T>(src),
                                                      local<int32_t>(src_indices), sized<bool>(finished, shape.outter),
                                                      k, tiling, shape, largest);
    });
    for (int32_t row = 0; row < shape.outter; ++row) {
      const std::vector<uint32_t> order = ranked(trial.ub, type, src, row * inner, shape.n, largest);
      const bool is_finished = has_finished && trial.ub.get(dtype<uint8_t>, finished, row) != 0;
      for (uint32_t i = 0; i < k; ++i) {
        const uint32_t column = order[i] % inner;
        const Bits index = has_indices ? trial.ub.get(kIndex, src_indices, is_small ? order[i] : column) : column;
        trial.ub.set(type, values, row * pitch + i, trial.ub.get(type, src, order[i]));
        trial.ub.set(kIndex, indices, row * index_pitch + i, is_finished ? shape.n : index);
      }
    }
  });
}

}  // namespace

TEST(Sort, WhollyOrInGroups) {
  check_sort<half>();
  check_sort<float>();
}

TEST(Sort, MergesGroups) {
  check_merge<half>();
  check_merge<float>();
}

TEST(TopK, InBothModes) {
  check_top_k<half, true, true, TopKMode::TOPK_NORMAL>();
  check_top_k<float, false, false, TopKMode::TOPK_NORMAL>();
  check_top_k<half, false, false, TopKMode::TOPK_NSMALL>();
  check_top_k<float, true, false, TopKMode::TOPK_NSMALL>();
}

TEST(TopK, TheConfiguredOrderOverridesTheArgument) {
  static constexpr TopKConfig kSmallest{TopKAlgo::MERGE_SORT, TopKOrder::SMALLEST, true};
  float first = 0;
  EXPECT_EQ(run_kernel(1,
                       [&] {
                         Arange(local<float>(0), 5.0F, 1.0F, 32);
                         TopK<float, false, false, false, TopKMode::TOPK_NORMAL, kSmallest>(
                             local<float>(128), local<int32_t>(160), local<float>(0), {}, {}, local<uint8_t>(192), 1,
                             {}, {1, 32, 32}, true);
                         first = local<float>(128).GetValue(0);
                       }),
            0);
  EXPECT_EQ(first, 5);
}

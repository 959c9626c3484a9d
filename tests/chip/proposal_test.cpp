// Region proposals, which are how the 310P sorts.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "acl/acl.h"
#include "ascendc/trial.h"

using namespace model;

namespace {

constexpr uint32_t kFields = 8;
constexpr uint32_t kScore = 4;

template <typename T>
void check_fields() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const uint32_t repeats = trial.one_in(10) ? 255 : trial.between(0, 5);
    const uint32_t field = trial.between(0, 5);
    const bool inserts = trial.one_in(2);
    const uint32_t proposals = trial.ub.take(repeats * 16 * kFields * sizeof(T));
    const uint32_t elements = trial.ub.take(repeats * 16 * sizeof(T));
    trial.run([&] {
      inserts ? AscendC::ProposalConcat(local<T>(proposals), local<T>(elements), repeats, field)
              : AscendC::ProposalExtract(local<T>(elements), local<T>(proposals), repeats, field);
    });
    for (uint32_t i = 0; i < repeats * 16; ++i) {
      if (inserts) {
        trial.ub.set(dtype<T>, proposals, i * kFields + field, trial.ub.get(dtype<T>, elements, i));
      } else {
        trial.ub.set(dtype<T>, elements, i, trial.ub.get(dtype<T>, proposals, i * kFields + field));
      }
    }
  });
}

// Writes each run of `length` proposals at `src` to `dst`, in order.
void sort_runs(Image& ub, const Dtype& type, uint32_t dst, uint32_t src, uint32_t count, uint32_t length) {
  const Image before = ub;
  const uint32_t bytes = kFields * type.bytes();
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (auto run = order.begin(); run != order.end(); run += length) {
    std::ranges::stable_sort(run, run + length, std::greater(),
                             [&](uint32_t i) { return before.value(type, src, i * kFields + kScore); });
  }
  for (uint32_t i = 0; i < count; ++i) ub.copy(dst + i * bytes, before, src + order[i] * bytes, bytes);
}

template <typename T>
void check_sort_and_merge() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const uint32_t lists = trial.between(2, 4);
    const uint32_t repeats = lists == 4 ? trial.between(1, 5) : 1;
    const uint32_t count = repeats * lists * 16;
    const uint32_t src = trial.ub.take(dtype<T>, count * kFields, trial.among({Values::few, Values::ordered}));
    const uint32_t runs = trial.one_in(3) ? src : trial.ub.take(count * kFields * sizeof(T));
    const uint32_t merged = trial.ub.take(count * kFields * sizeof(T));
    trial.run([&] {
      const auto list = local<T>(runs);
      const uint16_t lengths[] = {16, 16, 16, 16};
      AscendC::RpSort16(list, local<T>(src), repeats * lists);
      AscendC::MrgSort4(local<T>(merged), {list, list[128], list[256], list[384]},
                        AscendC::MrgSort4Info(lengths, false, (1 << lists) - 1, repeats));
    });
    sort_runs(trial.ub, dtype<T>, runs, src, count, 16);
    sort_runs(trial.ub, dtype<T>, merged, runs, count, lists * 16);
  });
}

}  // namespace

TEST(Proposals, MoveOneField) {
  check_fields<half>();
  check_fields<float>();
}

TEST(Proposals, SortAndMerge) {
  check_sort_and_merge<half>();
  check_sort_and_merge<float>();
}

TEST(Proposals, AFaultIsThatOfAnAiCore) {
  EXPECT_EQ(run_kernel(1, [] { AscendC::ProposalConcat(local<half>(0), local<half>(512), 1, 6); }),
            ACL_ERROR_RT_AICORE_EXCEPTION);
  EXPECT_NE(std::string(aclGetRecentErrMsg()).find("AI Core 0: modeNumber is 6"), std::string::npos);
}

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "ascendc/trial.h"

using namespace model;

namespace {

constexpr uint32_t kRecordBytes = 8;

struct Record {
  Real value;
  Bits score, index;
  uint32_t list = 0;
};

void sort_descending(std::vector<Record>& records) {
  std::ranges::stable_sort(records, [](const Record& a, const Record& b) { return a.value > b.value; });
}

void store(Image& ub, const Dtype& type, uint32_t address, const std::vector<Record>& records) {
  for (uint32_t i = 0; i < records.size(); ++i) {
    ub.set(type, address + i * kRecordBytes, 0, records[i].score);
    ub.set(dtype<uint32_t>, address + i * kRecordBytes, 1, records[i].index);
  }
}

// The two bytes after a half are reserved.
void expect_records(Image& ub, const Dtype& type, uint32_t address, const std::vector<Record>& records) {
  store(ub, type, address, records);
  if (type.bits != 16) return;
  for (uint32_t i = 0; i < records.size(); ++i) ub.unspecified(type, address + i * kRecordBytes, 1);
}

template <typename T>
void check_sort() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const uint32_t repeats = trial.one_in(10) ? 255 : trial.between(0, 9);
    const uint32_t scores = trial.ub.take(dtype<T>, repeats * 32, trial.among({Values::few, Values::ordered}));
    const uint32_t indices = trial.ub.take(repeats * 32 * 4);
    const uint32_t dst = trial.ub.take(repeats * kRepeat);
    trial.note("repeats, dst:", {repeats, dst});
    trial.run([&] { AscendC::Sort32(local<T>(dst), local<T>(scores), local<uint32_t>(indices), repeats); });
    for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
      std::vector<Record> records;
      for (uint32_t i = repeat * 32; i < repeat * 32 + 32; ++i) {
        records.push_back({trial.ub.value(dtype<T>, scores, i), trial.ub.get(dtype<T>, scores, i),
                           trial.ub.get(dtype<uint32_t>, indices, i)});
      }
      sort_descending(records);
      expect_records(trial.ub, dtype<T>, dst + repeat * kRepeat, records);
    }
  });
}

struct Merge {
  uint32_t dst;
  std::array<uint32_t, 4> lists;
  AscendC::MrgSort4Info info;
  std::array<uint16_t, 4> consumed;
};

template <typename T>
void merge(Merge& c) {
  AscendC::MrgSort(local<T>(c.dst),
                   {local<T>(c.lists[0]), local<T>(c.lists[1]), local<T>(c.lists[2]), local<T>(c.lists[3])}, c.info);
  AscendC::GetMrgSortResult(c.consumed[0], c.consumed[1], c.consumed[2], c.consumed[3]);
}

// Fills one repeat's lists, and returns all their records in order.
std::vector<Record> fill_lists(Trial& trial, const Dtype& type, const Merge& c, uint32_t lists, uint32_t offset) {
  const Values kind = trial.among({Values::few, Values::moderate, Values::ordered});
  std::vector<Record> all;
  for (uint32_t list = 0; list < lists; ++list) {
    std::vector<Record> records;
    for (uint32_t i = 0; i < c.info.elementLengths[list]; ++i) {
      const Bits score = trial.value(type, kind);
      records.push_back({type.decode(score), score, trial.bits() >> 32, list});
    }
    sort_descending(records);
    store(trial.ub, type, c.lists[list] + offset, records);
    all.insert(all.end(), records.begin(), records.end());
  }
  sort_descending(all);
  return all;
}

void check_merge(const Dtype& type, void (*call)(Merge&)) {
  for_all_trials(type.name, [&](Trial& trial) {
    // Repeats need four equal lists, end to end.
    const uint32_t repeats = trial.one_in(4) ? trial.between(2, 6) : 1;
    const uint32_t lists = repeats > 1 ? 4 : trial.between(2, 4);
    const bool stops = repeats == 1 && trial.one_in(2);
    uint16_t lengths[4];
    for (uint16_t& length : lengths)
      length = trial.among({trial.between(stops ? 1 : 0, 3), 32U, trial.between(1, 300)});
    if (repeats > 1) std::ranges::fill(lengths, lengths[0]);
    if (repeats == 1 && trial.one_in(10)) lengths[1] = 4095;
    const uint32_t repeat_bytes = (lengths[0] + lengths[1] + lengths[2] + lengths[3]) * kRecordBytes;
    Merge c{trial.ub.take(repeats * repeat_bytes),
            {},
            AscendC::MrgSort4Info(lengths, stops, (1 << lists) - 1, repeats),
            {}};
    c.lists[0] = trial.ub.take(repeats * repeat_bytes);
    for (uint32_t i = 1; i < 4; ++i) c.lists[i] = c.lists[i - 1] + lengths[i - 1] * kRecordBytes;
    std::vector<std::vector<Record>> merged;
    for (uint32_t i = 0; i < repeats; ++i) merged.push_back(fill_lists(trial, type, c, lists, i * repeat_bytes));
    trial.note("lists, repeats, stops, dst:", {lists, repeats, stops, c.dst});
    trial.note("lengths:", {lengths[0], lengths[1], lengths[2], lengths[3]});
    trial.run([&] { call(c); });
    if (stops) {
      std::array<uint16_t, 4> taken = {};
      const auto last = std::ranges::find_if(
          merged[0], [&](const Record& record) { return ++taken[record.list] == lengths[record.list]; });
      merged[0].erase(last + 1, merged[0].end());
      for (uint32_t i = 0; i < 4; ++i) trial.expect_equal("the number taken from a list", c.consumed[i], taken[i]);
    }
    for (uint32_t i = 0; i < repeats; ++i) expect_records(trial.ub, type, c.dst + i * repeat_bytes, merged[i]);
  });
}

}  // namespace

TEST(Sort, ThirtyTwoAtATime) {
  check_sort<half>();
  check_sort<float>();
}

TEST(Sort, MergesLists) {
  check_merge(dtype<half>, merge<half>);
  check_merge(dtype<float>, merge<float>);
}

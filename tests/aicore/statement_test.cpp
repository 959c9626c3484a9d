#include "aicore/statement.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

// Bounds checks rest on `span`, and observers on `for_each_run`.
TEST(Statements, AgreeWithALaneByLaneCount) {
  using namespace uncanny;
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const uint32_t bytes = 1U << random() % 4;
    const uint32_t width = std::min(128U, 256 / bytes) >> random() % 2;
    const isa::Strided place{{static_cast<uint32_t>(random() % 64 * 32), 0},
                             static_cast<uint32_t>(random() % 4),
                             static_cast<uint32_t>(random() % 12)};
    const isa::Lanes lanes = trial % 2 == 0 ? isa::Lanes::first(random() % 400)
                                            : isa::Lanes{{random() >> random() % 64, random() % 2 * random()},
                                                         static_cast<uint32_t>(random() % 4),
                                                         false};

    std::multiset<uint64_t> expected;
    for (uint64_t i = 0; i < (lanes.counted ? lanes.mask[0] : uint64_t{lanes.repeats} * width); ++i) {
      const uint64_t lane = i % width;
      if (!lanes.counted && (lanes.mask[lane / 64] >> lane % 64 & 1) == 0) continue;
      expected.insert(place.at.offset +
                      (i / width * place.repeat_stride + lane * bytes / 32 * place.block_stride) * 32 +
                      lane * bytes % 32);
    }

    const auto operand = aicore::Operand::strided("", {}, place, 8 * bytes, aicore::Selection::of(lanes, width));
    std::multiset<uint64_t> visited;
    operand.for_each_run([&](uint64_t /*repeat*/, uint64_t /*lane*/, uint64_t count, uint64_t address) {
      for (uint64_t i = 0; i < count; ++i) visited.insert(address + i * bytes);
    });
    ASSERT_EQ(visited, expected) << "trial " << trial;
    // Whole blocks, which is how memories end.
    const uint64_t end = expected.empty() ? place.at.offset : *expected.rbegin() + bytes;
    ASSERT_EQ((operand.address + operand.span() + 31) / 32, (end + 31) / 32) << "trial " << trial;
    ASSERT_GE(operand.address + operand.span(), end) << "trial " << trial;
  }
}

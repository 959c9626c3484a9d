// Copies that walk through memory, so that they are foreseen and prefetched, and large stores bypass the cache.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "ascendc/atomics.h"
#include "ascendc/trial.h"

using namespace model;

namespace {

std::vector<uint8_t> random_bytes(Random& random, size_t count) {
  std::vector<uint8_t> bytes(count);
  for (size_t i = 0; i < count; i += sizeof(Bits)) {
    const Bits word = random.bits();
    std::memcpy(&bytes[i], &word, std::min(sizeof word, count - i));
  }
  return bytes;
}

void expect_same(const std::vector<uint8_t>& actual, const std::vector<uint8_t>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  if (actual == expected) return;
  ADD_FAILURE() << "byte " << std::ranges::mismatch(actual, expected).in1 - actual.begin() << " is wrong";
}

// Tiles of `rows` runs of `length` 16-bit elements, each run followed by a gap.
struct Walk {
  uint32_t cores, rows, length, gap, first;
  bool is_interleaved, is_backwards;
};

// Writes the complement of each element. The last run ends where both allocations do.
void check_walk(const Walk& walk) {
  constexpr uint32_t kLeastBytes = 20 << 20;
  SCOPED_TRACE(testing::Message() << walk.rows << " runs of " << walk.length);
  const uint32_t pitch = 2 * (walk.length + walk.gap);
  const uint32_t tiles_per_core = divide_up(kLeastBytes, walk.cores * walk.rows * pitch);
  const uint32_t runs = walk.cores * tiles_per_core * walk.rows;
  const uint32_t bytes = 2 * walk.first + runs * pitch - 2 * walk.gap;
  Random random(walk.length);
  const std::vector<uint8_t> input = random_bytes(random, bytes);
  std::vector<uint8_t> expected(input.rbegin(), input.rend());
  const DeviceBuffer src(bytes);
  const DeviceBuffer dst(bytes);
  src.write(input);
  dst.write(expected);

  const auto kernel = [&] {
    const auto core = static_cast<uint32_t>(AscendC::GetBlockIdx());
    const auto tile = local<uint16_t>(0);
    const AscendC::DataCopyExtParams load(walk.rows, 2 * walk.length, 2 * walk.gap, 0, 0);
    const AscendC::DataCopyExtParams store(walk.rows, 2 * walk.length, 0, 2 * walk.gap, 0);
    for (uint32_t i = 0; i < tiles_per_core; ++i) {
      const uint32_t step = walk.is_backwards ? tiles_per_core - 1 - i : i;
      const uint32_t number = walk.is_interleaved ? step * walk.cores + core : core * tiles_per_core + step;
      const uint32_t offset = 2 * walk.first + number * walk.rows * pitch;
      AscendC::DataCopyPad(tile, src.at<uint16_t>(offset), load, {});
      AscendC::PipeBarrier<PIPE_ALL>();
      AscendC::Not(tile, tile, static_cast<int32_t>(walk.rows * divide_up(walk.length, 16) * 16));
      AscendC::PipeBarrier<PIPE_ALL>();
      AscendC::DataCopyPad(dst.at<uint16_t>(offset), tile, store);
      AscendC::PipeBarrier<PIPE_ALL>();
    }
  };
  ASSERT_EQ(run_kernel(walk.cores, kernel), 0);

  for (uint32_t run = 0; run < runs; ++run) {
    const uint32_t start = 2 * walk.first + run * pitch;
    for (uint32_t i = start; i < start + 2 * walk.length; ++i) expected[i] = ~input[i];
  }
  expect_same(dst.read(), expected);
}

template <typename T>
void store_atomically(const DeviceBuffer& dst, const DeviceBuffer& src, uint32_t offset, uint32_t count, Atomic atomic,
                      uint32_t rounds) {
  const AscendC::DataCopyExtParams params(1, count * sizeof(T), 0, 0, 0);
  AscendC::DataCopyPad(local<T>(0), src.at<T>(AscendC::GetBlockIdx() * count * sizeof(T)), params, {});
  AscendC::PipeBarrier<PIPE_ALL>();
  set_atomic<T>(atomic);
  for (uint32_t round = 0; round < rounds; ++round) AscendC::DataCopyPad(dst.at<T>(offset), local<T>(0), params);
  AscendC::SetAtomicNone();
}

// Sums stay small whole numbers, so their order cannot matter. Cores start at different elements, so that their
// copies overlap only in part.
void check_contention(const Dtype& type, decltype(&store_atomically<float>) store, Atomic atomic) {
  constexpr uint32_t kCores = 40;
  constexpr uint32_t kCount = 3001;
  constexpr uint32_t kShift = 37;
  constexpr uint32_t kRounds = 5;
  SCOPED_TRACE(testing::Message() << type.name << ", atomic " << static_cast<int>(atomic));
  Random random(1);
  std::vector<Bits> results(kCount + kCores * kShift, 0);
  std::vector<Bits> inputs;
  for (uint32_t i = 0; i < kCores * kCount; ++i) {
    const Real range = atomic == Atomic::add ? 1 : 100;
    inputs.push_back(type.encode(random.between(0, 2 * static_cast<uint32_t>(range)) - range));
    Bits& result = results[i / kCount * kShift + i % kCount];
    const Real repeated = type.decode(inputs.back()) * (atomic == Atomic::add ? kRounds : 1);
    result = combine(atomic, type, result, type.encode(repeated));
  }
  const auto packed = [&](const std::vector<Bits>& elements) {
    std::vector<uint8_t> bytes(elements.size() * type.bytes());
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = elements[i / type.bytes()] >> i % type.bytes() * 8;
    return bytes;
  };
  const DeviceBuffer src(inputs.size() * type.bytes());
  const DeviceBuffer dst(results.size() * type.bytes());
  src.write(packed(inputs));
  dst.write(std::vector<uint8_t>(results.size() * type.bytes()));
  const auto kernel = [&] { store(dst, src, AscendC::GetBlockIdx() * kShift * type.bytes(), kCount, atomic, kRounds); };
  ASSERT_EQ(run_kernel(kCores, kernel), 0);
  expect_same(dst.read(), packed(results));
}

template <typename... Types>
void check_contention(Atomic atomic) {
  (check_contention(dtype<Types>, store_atomically<Types>, atomic), ...);
}

// Copies rows in and out, and also shows each as it lay in UB, with a line of what followed it.
template <typename T>
void check_short_rows(uint32_t bytes) {
  constexpr uint32_t kRows = 6;
  constexpr uint8_t kUntouched = 0xa5;
  SCOPED_TRACE(testing::Message() << bytes << " bytes in elements of " << sizeof(T));
  const uint32_t pitch = bytes + 3 * sizeof(T);
  const uint32_t padded = divide_up(bytes, 32) * 32;
  const uint32_t shown = padded + 64;
  Random random(bytes);
  const std::vector<uint8_t> input = random_bytes(random, kRows * pitch + 64);
  std::vector<uint8_t> rows(kRows * pitch, kUntouched);
  std::vector<uint8_t> views(kRows * shown, kUntouched);
  const DeviceBuffer src(input.size());
  const DeviceBuffer dst(rows.size());
  const DeviceBuffer view(views.size());
  src.write(input);
  dst.write(rows);

  const auto kernel = [&] {
    AscendC::Duplicate(local<uint16_t>(32), uint16_t{kUntouched * 0x101}, static_cast<int32_t>(shown / 2));
    for (uint32_t row = 0; row < kRows; ++row) {
      AscendC::PipeBarrier<PIPE_ALL>();
      AscendC::DataCopyPad(local<T>(32), src.at<T>(row * pitch), {1, bytes, 0, 0, 0},
                           AscendC::DataCopyPadExtParams<T>{});
      AscendC::PipeBarrier<PIPE_ALL>();
      AscendC::DataCopyPad(dst.at<T>(row * pitch), local<T>(32), AscendC::DataCopyExtParams{1, bytes, 0, 0, 0});
      AscendC::DataCopy(view.at<uint8_t>(row * shown), local<uint8_t>(32), shown);
    }
  };
  ASSERT_EQ(run_kernel(1, kernel), 0);

  for (uint32_t row = 0; row < kRows; ++row) {
    std::copy_n(&input[row * pitch], bytes, &rows[row * pitch]);
    for (uint32_t i = 0; i < padded; ++i) views[row * shown + i] = input[row * pitch + (i < bytes ? i : i % sizeof(T))];
  }
  expect_same(dst.read(), rows);
  expect_same(view.read(), views);
}

}  // namespace

TEST(ShortCopies, OfEveryLengthTouchOnlyTheirBytes) {
  for (uint32_t bytes = 1; bytes <= 2200 && !HasFailure(); ++bytes) {
    check_short_rows<uint8_t>(bytes);
    if (bytes % 2 == 0) check_short_rows<uint16_t>(bytes);
    if (bytes % 4 == 0) check_short_rows<uint32_t>(bytes);
    if (bytes % 8 == 0) check_short_rows<uint64_t>(bytes);
  }
}

TEST(LongCopies, OfSingleRuns) {
  check_walk(
      {.cores = 8, .rows = 1, .length = 8192, .gap = 0, .first = 0, .is_interleaved = false, .is_backwards = false});
  check_walk(
      {.cores = 40, .rows = 1, .length = 4099, .gap = 0, .first = 3, .is_interleaved = true, .is_backwards = false});
  check_walk(
      {.cores = 1, .rows = 1, .length = 1531, .gap = 2, .first = 0, .is_interleaved = false, .is_backwards = true});
  check_walk(
      {.cores = 3, .rows = 1, .length = 67, .gap = 1, .first = 1, .is_interleaved = true, .is_backwards = false});
}

TEST(LongCopies, OfRows) {
  check_walk(
      {.cores = 2, .rows = 16, .length = 256, .gap = 0, .first = 0, .is_interleaved = false, .is_backwards = false});
  check_walk(
      {.cores = 7, .rows = 9, .length = 333, .gap = 5, .first = 7, .is_interleaved = true, .is_backwards = false});
  check_walk(
      {.cores = 1, .rows = 64, .length = 64, .gap = 16, .first = 0, .is_interleaved = false, .is_backwards = true});
}

TEST(AtomicCopies, FromManyCoresLoseNothing) {
  for (const Atomic atomic : {Atomic::add, Atomic::max, Atomic::min}) {
    check_contention<int8_t, int16_t, int32_t, half, bfloat16_t, float>(atomic);
  }
}

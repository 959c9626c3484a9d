// Pointer calls that copy, and the faults of those that are given too much.
#include <gtest/gtest.h>

#include "acl/acl.h"
#include "c_api/asc_simd.h"
#include "cce/pointers.h"

using namespace model;

namespace {

constexpr uint32_t kGlobalBytes = 1 << 16;
constexpr Dtype kByte = dtype<uint8_t>;

TEST(Pointers, CopiesOfBlocks) {
  for_all_trials(
      "blocks",
      [](Trial& trial) {
        const uint64_t bursts = trial.between(0, 6), length = trial.between(1, 9), src_gap = trial.between(0, 3),
                       dst_gap = trial.between(0, 3);
        const uint32_t span = 6 * 12 * kBlock;
        const uint32_t from = trial.gm.take(span), to = trial.gm.take(span);
        const uint32_t src = trial.ub.take(span), loaded = trial.ub.take(span), moved = trial.ub.take(span);
        const bool packed = trial.one_in(2);
        trial.run([&] {
          const auto copy = [&](auto... layout) {
            copy_gm_to_ubuf(ub<half>(loaded), gm<float>(trial, from), layout...);
            copy_ubuf_to_ubuf(ub<half>(moved), ub<half>(src), layout...);
            copy_ubuf_to_gm(gm<half>(trial, to), ub<half>(src), layout...);
          };
          packed ? copy(bursts << 4 | length << 16 | src_gap << 32 | dst_gap << 48)
                 : copy(0, bursts, length, src_gap, dst_gap);
        });
        for (uint32_t i = 0; i < bursts; ++i) {
          const uint32_t read = i * (length + src_gap) * kBlock, written = i * (length + dst_gap) * kBlock;
          trial.ub.copy(loaded + written, trial.gm, from + read, length * kBlock);
          trial.ub.copy(moved + written, trial.ub, src + read, length * kBlock);
          trial.gm.copy(to + written, trial.ub, src + read, length * kBlock);
        }
      },
      kGlobalBytes);
}

template <typename T, typename Load, typename Store>
void check_padded(const Load& load, const Store& store) {
  for_all_trials(
      std::string("padded ") + dtype<T>.name,
      [&](Trial& trial) {
        const uint32_t bursts = trial.between(1, 4), count = trial.between(1, 70), bytes = count * sizeof(T);
        const uint32_t left = trial.between(0, 5), right = trial.between(0, 5),
                       gm_gap = trial.between(0, 9) * sizeof(T), ub_gap = trial.between(0, 2);
        const uint32_t from = trial.gm.take(2048), to = trial.gm.take(2048), src = trial.ub.take(2048),
                       dst = trial.ub.take(2048);
        const Bits padding = trial.bits() & dtype<T>.all_ones();
        trial.run([&] {
          set_mov_pad_val(padding);
          load(ub<T>(dst), gm<T>(trial, from), 0, bursts, bytes, left, right, gm_gap, ub_gap);
          store(gm<T>(trial, to), ub<T>(src), 0, bursts, bytes, 0, 0, ub_gap, gm_gap);
        });
        const uint32_t blocks = divide_up((left + count + right) * sizeof(T), kBlock);
        for (uint32_t burst = 0; burst < bursts; ++burst) {
          const uint32_t row = dst + burst * (blocks + ub_gap) * kBlock, step = burst * (bytes + gm_gap);
          const Bits filler = left + right != 0 ? padding : trial.gm.get(dtype<T>, from + step);
          for (uint32_t i = 0; i < blocks * kBlock / sizeof(T); ++i) trial.ub.set(dtype<T>, row, i, filler);
          trial.ub.copy(row + left * sizeof(T), trial.gm, from + step, bytes);
          trial.gm.copy(to + step, trial.ub, src + burst * (divide_up(bytes, kBlock) + ub_gap) * kBlock, bytes);
        }
      },
      kGlobalBytes);
}

#define CALLING(name) [](auto... all) { name(all...); }

TEST(Pointers, CopiesOfBytes) {
  check_padded<uint8_t>(CALLING(copy_gm_to_ubuf_align_b8), CALLING(copy_ubuf_to_gm_align_b8));
  check_padded<uint16_t>(CALLING(copy_gm_to_ubuf_align_b16), CALLING(copy_ubuf_to_gm_align_b16));
  check_padded<uint32_t>(CALLING(copy_gm_to_ubuf_align_b32), CALLING(copy_ubuf_to_gm_align_b32));
}

TEST(Pointers, CopiesOfRows) {
  for_all_trials(
      "rows",
      [](Trial& trial) {
        const uint32_t rows = trial.between(1, 4), count = trial.between(1, 70), pitch = count + trial.between(0, 9);
        const uint32_t from = trial.gm.take(1024), to = trial.gm.take(1024), tile = trial.ub.take(1024);
        trial.run([&] {
          asc_copy_in(ub<half>(tile), gm<half>(trial, from), count, rows, pitch);
          asc_set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
          asc_wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
          asc_copy_out(gm<half>(trial, to), ub<half>(tile), count, rows, count);
          asc_pipe_barrier(PIPE_ALL);
        });
        const uint32_t row_bytes = divide_up(count * 2, kBlock) * kBlock;
        for (uint32_t row = 0; row < rows; ++row) {
          trial.ub.copy(tile + row * row_bytes, trial.gm, from + row * pitch * 2, count * 2);
          trial.ub.unspecified(kByte, tile + row * row_bytes, count * 2, row_bytes - count * 2);
          trial.gm.copy(to + row * count * 2, trial.gm, from + row * pitch * 2, count * 2);
        }
      },
      kGlobalBytes);
}

template <typename T>
void check_atomic(void (*set_type)()) {
  for_all_trials(
      std::string("atomic ") + dtype<T>.name,
      [&](Trial& trial) {
        const uint32_t count = kBlock / sizeof(T), mode = trial.between(0, 3), src = trial.ub.take(kBlock),
                       dst = trial.gm.take(kBlock);
        for (uint32_t i = 0; i < count; ++i) {
          trial.ub.set(dtype<T>, src, i, dtype<T>.encode(Real(trial.between(1, 50))));
          trial.gm.set(dtype<T>, dst, i, dtype<T>.encode(Real(trial.between(0, 100)) - 50));
        }
        trial.run([&] {
          set_atomic_add();
          set_type();
          std::array{set_atomic_none, set_atomic_add, set_atomic_max, set_atomic_min}[mode]();
          copy_ubuf_to_gm(gm<T>(trial, dst), ub<T>(src), 0, 1, 1, 0, 0);
        });
        for (uint32_t i = 0; i < count; ++i) {
          const Real a = trial.ub.value(dtype<T>, src, i), b = trial.gm.value(dtype<T>, dst, i);
          trial.gm.set(dtype<T>, dst, i, dtype<T>.encode(std::array{a, a + b, std::max(a, b), std::min(a, b)}[mode]));
        }
      },
      kGlobalBytes);
}

TEST(Pointers, AtomicCopies) {
  check_atomic<float>(set_atomic_f32);
  check_atomic<half>(set_atomic_f16);
  check_atomic<bfloat16_t>(set_atomic_bf16);
  check_atomic<int32_t>(set_atomic_s32);
  check_atomic<int16_t>(set_atomic_s16);
  check_atomic<int8_t>(set_atomic_s8);
}

// A twin must not start while a stalled pipe still holds the copy that it reads.
TEST(Pointers, ATwinWaitsForEveryPipe) {
  const DeviceBuffer buffer(kBlock);
  EXPECT_NE(run_kernel(1,
                       [&] {
                         wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
                         asc_copy_in(ub<half>(0), buffer.at<half>(0).GetPhyAddr(), 16);
                         asc_abs_sync(ub<half>(0), ub<half>(0), 16);
                         set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
                       }),
            0);
}

TEST(Pointers, BuiltInVariables) {
  int64_t seen[5] = {};
  EXPECT_EQ(run_kernel(5,
                       [&] {
                         seen[block_idx] = 50 * (block_num + get_block_num()) + 10 * get_block_idx() +
                                           get_subblockdim() + get_subblockid();
                       }),
            0);
  for (int64_t i = 0; i < 5; ++i) EXPECT_EQ(seen[i], 501 + 10 * i);
}

void expect_fault(const char* cause, const std::function<void()>& kernel) {
  EXPECT_NE(run_kernel(1, kernel), 0) << cause;
  EXPECT_NE(std::string(aclGetRecentErrMsg()).find(cause), std::string::npos) << cause;
}

TEST(Pointers, BadInputIsAFault) {
  expect_fault("bit 48 of set_ctrl", [] { set_ctrl(sbitset1(0, 48)); });
  expect_fault("bits 48 to 55", [] { vabs(ub<half>(0), ub<half>(0), uint64_t{1} << 50); });
  expect_fault("no mode 3", [] { vsel(ub<half>(0), ub<half>(0), ub<half>(0), 1, 1, 1, 1, 8, 8, 8, 3); });
  expect_fault("no pattern 8", [] { vreducev2(ub<uint16_t>(0), ub<uint16_t>(0), ub<uint16_t>(0), 1, 1, 8, 8, 0); });
  expect_fault("no cross-core mode 3", [] { ffts_cross_core_sync(PIPE_MTE3, 0x31); });
  expect_fault("UB", [] { vector_dup(ub<half>(Trial::kUbBytes - kRepeat), 0, 2, 1, 1, 8, 8); });
  expect_fault("too long", [] { asc_copy_in(ub<float>(0), static_cast<float*>(nullptr), 1U << 31); });
}

}  // namespace

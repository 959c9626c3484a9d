// Pointer calls that reduce, compare, select, gather, transpose and sort.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "c_api/asc_simd.h"
#include "cce/pointers.h"

using namespace model;

namespace {

constexpr Dtype kFloat = dtype<float>, kWord = dtype<uint32_t>;

// Small integers, whose sums are exact in any order.
Operand small_floats(Trial& trial, const Lanes& lanes) {
  const Operand operand = any_operand(trial, kFloat, lanes, Values::few);
  for (uint32_t i = 0; i < lanes.repeats * 64; ++i) {
    trial.ub.set(kFloat, operand.address, operand.index(i / 64, i % 64), kFloat.encode(Real(trial.between(1, 9))));
  }
  return operand;
}

uint32_t small_floats(Trial& trial, uint32_t count, uint32_t most = 9) {
  const uint32_t address = trial.ub.take(divide_up(count, 64) * kRepeat);
  for (uint32_t i = 0; i < count; ++i) trial.ub.set(kFloat, address, i, kFloat.encode(Real(trial.between(1, most))));
  return address;
}

Real at(const Trial& trial, const Operand& operand, uint32_t repeat, uint32_t lane) {
  return trial.ub.value(operand.type, operand.address, operand.index(repeat, lane));
}

Real sum(Real a, Real b) { return a + b; }
Real larger(Real a, Real b) { return std::max(a, b); }
Real smaller(Real a, Real b) { return std::min(a, b); }

using Reduction = void (*)(float*, const float*, uint8_t, uint16_t, uint16_t, uint16_t);

void check_reduction(const char* name, Reduction call, uint32_t group, Real (*fold)(Real, Real)) {
  for_all_trials(name, [&](Trial& trial) {
    const Lanes lanes = masked_lanes(trial, 64);
    const Operand src = small_floats(trial, lanes);
    const uint32_t stride = trial.between(1, 3), results = 64 / group;
    const uint32_t dst = trial.ub.take(lanes.repeats * stride * results * 4);
    trial.run([&] {
      call(ub<float>(dst), ub<float>(src.address), set_mask(lanes), stride, src.block_stride, src.repeat_stride);
    });
    for (uint32_t i = 0; i < lanes.repeats * results; ++i) {
      Real result = 0;
      for (uint32_t lane = i % results * group; lane < (i % results + 1) * group; ++lane) {
        if (!lanes.is_on(0, lane)) continue;
        result = result == 0 ? at(trial, src, i / results, lane) : fold(result, at(trial, src, i / results, lane));
      }
      if (result != 0) trial.ub.set(kFloat, dst, i / results * stride * results + i % results, kFloat.encode(result));
    }
  });
}

TEST(Pointers, Reductions) {
  check_reduction("vcpadd", vcpadd<float>, 2, sum);
  check_reduction("vcgadd", vcgadd<float>, 8, sum);
  check_reduction("vcgmax", vcgmax<float>, 8, larger);
  check_reduction("vcgmin", vcgmin<float>, 8, smaller);
  check_reduction("vcadd", [](auto... all) { vcadd(all..., false); }, 64, sum);
  check_reduction("vcmax", [](auto... all) { vcmax(all..., Order_t::ONLY_VALUE); }, 64, larger);
  check_reduction("vcmin", [](auto... all) { vcmin(all..., ONLY_VALUE); }, 64, smaller);
}

TEST(Pointers, ReductionsOfEverything) {
  for_all_trials("everything", [](Trial& trial) {
    const uint32_t count = trial.between(1, 20) * 64;
    const uint32_t src = small_floats(trial, count, 5000), dst = trial.ub.take(kBlock), work = trial.ub.take(kRepeat);
    std::vector<Real> values(count);
    for (uint32_t i = 0; i < count; ++i) values[i] = trial.ub.value(kFloat, src, i);
    const auto largest = std::ranges::max_element(values);
    const Bits total = kFloat.encode(std::accumulate(values.begin(), values.end(), Real{0}));
    trial.run([&] {
      vcmax(ub<float>(work), ub<float>(src), count / 64, 1, 1, 8, VALUE_INDEX);
      trial.expect_equal("get_max_min_cnt", get_max_min_cnt(),
                         kFloat.encode(*largest) | (largest - values.begin()) << 32);
      vcadd(ub<float>(dst + 16), ub<float>(src), count / 64, 1, 1, 8, true);
      trial.expect_equal("get_acc_val", get_acc_val(), total);
      asc_reduce_sum_sync(ub<float>(dst), ub<float>(src), ub<float>(work), count);
      asc_reduce_max_sync(ub<float>(dst + 4), ub<float>(src), ub<float>(work), count);
      asc_reduce_min_sync(ub<float>(dst + 8), ub<float>(src), ub<float>(work), count);
    });
    trial.ub.unspecified(kFloat, work, 0, 64);
    trial.ub.set(kFloat, dst, 0, total);
    trial.ub.set(kFloat, dst, 1, kFloat.encode(*largest));
    trial.ub.set(kFloat, dst, 2, kFloat.encode(std::ranges::min(values)));
  });
}

// The comparisons into memory must ignore the mask, and the one into the register obey it.
#define CHECK_RELATION(name, symbol)                                                                           \
  for_all_trials(#name, [](Trial& trial) {                                                                     \
    const Lanes lanes = masked_lanes(trial, 64);                                                               \
    const Operand a = small_floats(trial, lanes), b = small_floats(trial, lanes), unused{};                    \
    const uint32_t pairs = trial.ub.take(24 * 8), fives = trial.ub.take(24 * 8), last = trial.ub.take(kBlock); \
    trial.run([&] {                                                                                            \
      const uint8_t repeats = set_mask(lanes);                                                                 \
      vcmpv_##name(ub<uint8_t>(pairs), ub<float>(a.address), ub<float>(b.address), repeats,                    \
                   BINARY_STRIDES(unused, a, b));                                                              \
      vcmpvs_##name(ub<uint8_t>(fives), ub<float>(a.address), 5, repeats, UNARY_STRIDES(unused, a));           \
      set_cmpmask(ub<uint8_t>(last));                                                                          \
      vcmp_##name(ub<float>(a.address), ub<float>(b.address), repeats, BINARY_STRIDES(unused, a, b));          \
      get_cmpmask(ub<uint8_t>(last));                                                                          \
    });                                                                                                        \
    for (uint32_t i = 0; i < lanes.repeats * 64; ++i) {                                                        \
      const bool holds = at(trial, a, i / 64, i % 64) symbol at(trial, b, i / 64, i % 64);                     \
      trial.ub.set(kBit, pairs, i, holds);                                                                     \
      trial.ub.set(kBit, fives, i, at(trial, a, i / 64, i % 64) symbol 5);                                     \
      if (lanes.is_on(0, i % 64)) trial.ub.set(kBit, last, i % 64, holds);                                     \
    }                                                                                                          \
  })

TEST(Pointers, Comparisons) {
  CHECK_RELATION(lt, <);
  CHECK_RELATION(gt, >);
  CHECK_RELATION(eq, ==);
  CHECK_RELATION(le, <=);
  CHECK_RELATION(ge, >=);
  CHECK_RELATION(ne, !=);
}

TEST(Pointers, Select) {
  for_all_trials("vsel", [](Trial& trial) {
    const Lanes lanes = masked_lanes(trial, 64);
    const Operand a = small_floats(trial, lanes), b = small_floats(trial, lanes),
                  dst = any_operand(trial, kFloat, lanes, Values::few);
    const uint32_t mode = trial.between(0, 2), bits = trial.ub.take(24 * 8), word = trial.ub.take(kBlock);
    trial.run([&] {
      const uint64_t before = *ub<uint64_t>(word);
      *ub<uint64_t>(word) = mode == 1 ? to_bits(0.5F) : reinterpret_cast<uint64_t>(ub<uint8_t>(bits));
      set_cmpmask(ub<uint8_t>(mode == 0 ? bits : word));
      *ub<uint64_t>(word) = before;
      vsel(ub<float>(dst.address), ub<float>(a.address), ub<float>(mode == 1 ? bits : b.address), set_mask(lanes),
           BINARY_STRIDES(dst, a, b), mode);
    });
    for (uint32_t i = 0; i < lanes.repeats * 64; ++i) {
      if (!lanes.is_on(0, i % 64)) continue;
      const Real other = mode == 1 ? 0.5 : at(trial, b, i / 64, i % 64);
      const bool is_set = trial.ub.get(kBit, bits, mode == 0 ? i % 64 : i) != 0;
      trial.ub.set(kFloat, dst.address, dst.index(i / 64, i % 64),
                   kFloat.encode(is_set ? at(trial, a, i / 64, i % 64) : other));
    }
  });
}

TEST(Pointers, CountedCompareSelectAndGather) {
  for_all_trials("counted", [](Trial& trial) {
    const uint32_t count = trial.between(1, 8) * 64;
    const uint32_t a = small_floats(trial, count), b = small_floats(trial, count), offsets = trial.ub.take(count * 4);
    const uint32_t bits = trial.ub.take(count / 8), least = trial.ub.take(count * 4), picked = trial.ub.take(count * 4);
    for (uint32_t i = 0; i < count; ++i) trial.ub.set(kWord, offsets, i, trial.between(0, count - 1) * 4);
    trial.run([&] {
      asc_compare_sync(ub<uint8_t>(bits), ub<float>(a), ub<float>(b), AscendC::CMPMODE::LT, count);
      asc_select_sync(ub<float>(least), ub<uint8_t>(bits), ub<float>(a), ub<float>(b), count);
      asc_compare_scalar_sync(ub<uint8_t>(bits), ub<float>(a), 4, AscendC::CMPMODE::GE, count);
      asc_gather_sync(ub<float>(picked), ub<float>(a), ub<uint32_t>(offsets), count);
    });
    for (uint32_t i = 0; i < count; ++i) {
      trial.ub.set(kFloat, least, i,
                   kFloat.encode(std::min(trial.ub.value(kFloat, a, i), trial.ub.value(kFloat, b, i))));
      trial.ub.set(kBit, bits, i, trial.ub.value(kFloat, a, i) >= 4);
      trial.ub.set(kFloat, picked, i, trial.ub.get(kFloat, a + trial.ub.get(kWord, offsets, i)));
    }
  });
}

TEST(Pointers, Compress) {
  for_all_trials("vreducev2", [](Trial& trial) {
    const uint32_t pattern = trial.between(0, 7), repeats = trial.between(1, 6),
                   counted = trial.one_in(2) ? trial.between(1, 64) : 0;
    const Operand src{kWord, trial.ub.take(6 * 32 * kBlock), trial.among<uint16_t>({1, 2}),
                      trial.among<uint16_t>({8, 20})};
    const uint32_t bits = trial.ub.take(6 * kBlock), dst = trial.ub.take(repeats * kRepeat);
    int64_t reported = 0;
    trial.run([&] {
      if (counted != 0) set_mask(Lanes::first(counted, 64));
      vreducev2(ub<uint32_t>(dst), ub<uint32_t>(src.address), ub<uint32_t>(bits), repeats, src.block_stride, pattern,
                src.repeat_stride, 1);
      reported = get_rsvd_cnt();
    });
    constexpr uint8_t kPatterns[] = {0, 0b0101, 0b1010, 0b0001, 0b0010, 0b0100, 0b1000, 0b1111};
    uint32_t kept = 0;
    for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
      for (uint32_t lane = 0; lane < (counted != 0 ? counted : 64); ++lane) {
        const Bits keeps =
            pattern == 0 ? trial.ub.get(kBit, bits + repeat * kBlock, lane) : kPatterns[pattern] >> lane % 4 & 1;
        if (keeps != 0) trial.ub.set(kWord, dst, kept++, trial.ub.get(kWord, src.address, src.index(repeat, lane)));
      }
    }
    trial.expect_equal("get_rsvd_cnt", reported, kept);
  });
}

TEST(Pointers, GatherAndSpread) {
  for_all_trials("gather", [](Trial& trial) {
    const Lanes lanes = masked_lanes(trial, 64);
    const uint32_t table = trial.ub.take(100 * kBlock), offsets = trial.ub.take(lanes.repeats * kRepeat);
    const Operand elements{kWord, trial.ub.take(24 * 9 * kBlock), 1, 9};
    const Operand blocks{kWord, trial.ub.take(24 * 17 * kBlock), 2, 17},
        copies{kWord, trial.ub.take(24 * 17 * kBlock), 2, 17};
    for (uint32_t i = 0; i < lanes.repeats * 64; ++i) trial.ub.set(kWord, offsets, i, trial.between(0, 99) * kBlock);
    trial.run([&] {
      const uint8_t repeats = set_mask(lanes);
      const auto base = reinterpret_cast<uint64_t>(ub<uint32_t>(table));
      vgather(ub<uint32_t>(elements.address), ub<uint32_t>(offsets), base, 9, repeats);
      vgatherb(ub<uint32_t>(blocks.address), ub<uint32_t>(offsets), base, 17, 2, repeats);
      vbrcb(ub<uint32_t>(copies.address), ub<uint32_t>(table), 2, 17, repeats);
    });
    for (uint32_t i = 0; i < lanes.repeats * 64; ++i) {
      const auto expect = [&](const Operand& dst, uint32_t from) {
        trial.ub.set(kWord, dst.address, dst.index(i / 64, i % 64), trial.ub.get(kWord, from));
      };
      if (lanes.is_on(0, i % 64)) expect(elements, table + trial.ub.get(kWord, offsets, i));
      expect(blocks, table + trial.ub.get(kWord, offsets, i / 8) + i % 8 * 4);
      expect(copies, table + i / 8 * 4);
    }
  });
}

TEST(Pointers, Transpose) {
  for_all_trials("vtranspose", [](Trial& trial) {
    const uint32_t src = trial.ub.take(512), dst = trial.ub.take(512);
    trial.run([&] { vtranspose(ub<uint16_t>(dst), ub<uint16_t>(src)); });
    for (uint32_t i = 0; i < 256; ++i)
      trial.ub.set(dtype<uint16_t>, dst, i, trial.ub.get(dtype<uint16_t>, src, i % 16 * 16 + i / 16));
  });
}

TEST(Pointers, TransposeOfRows) {
  for_all_trials("scatter_vnchwconv", [](Trial& trial) {
    const uint32_t bytes = trial.among({1, 2, 4}), src = trial.ub.take(32 * kBlock), dst = trial.ub.take(32 * kBlock);
    const uint32_t dst_half = bytes == 1 ? trial.among({0, 16}) : 0, src_half = bytes == 1 ? trial.among({0, 16}) : 0;
    trial.run([&] {
      uint64_t rows[32];
      for (uint32_t i = 0; i < 32; ++i)
        rows[i] = reinterpret_cast<uint64_t>(ub<half>((i < 16 ? dst : src) + i % 16 * 2 * kBlock));
      for (size_t i = 0; i < 4; ++i) set_va_reg_sb(std::array{VA0, VA1, VA4, VA5}[i], rows + 8 * i);
      if (bytes == 1) scatter_vnchwconv_b8(VA0, VA4, 2, 1, 1, dst_half != 0, src_half != 0);
      if (bytes == 2) scatter_vnchwconv_b16(VA0, VA4, 2, 1, 1);
      if (bytes == 4) scatter_vnchwconv_b32(VA0, VA4, 2, 1, 1);
    });
    const uint32_t columns = bytes == 4 ? 8 : 16;
    for (uint32_t i = 0; i < 2 * 16 * columns; ++i) {
      const uint32_t repeat = i / (16 * columns), row = i / columns % 16, column = i % columns;
      const uint32_t from_row = bytes == 4 ? row % 2 * 8 + column : column, from_column = bytes == 4 ? row / 2 : row;
      trial.ub.copy(dst + (2 * row + repeat) * kBlock + dst_half + column * bytes, trial.ub,
                    src + (2 * from_row + repeat) * kBlock + src_half + from_column * bytes, bytes);
    }
  });
}

TEST(Pointers, SortAndMerge) {
  for_all_trials("sort", [](Trial& trial) {
    const uint32_t lists = trial.between(2, 4), count = lists * 32;
    const uint32_t scores = small_floats(trial, count, 60), indices = trial.ub.take(count * 4);
    const uint32_t sorted = trial.ub.take(4 * kRepeat), merged = trial.ub.take(count * 8);
    const bool stops = trial.one_in(2);
    int64_t taken = 0;
    trial.run([&] {
      vbitsort(ub<float>(sorted), ub<float>(scores), ub<uint32_t>(indices), lists);
      float* starts[] = {ub<float>(sorted), ub<float>(sorted) + 64, ub<float>(sorted) + 128, ub<float>(sorted) + 192};
      vmrgsort4(ub<float>(merged), starts, 0x0020002000200020, 1 | ((1 << lists) - 1) << 8 | int{stops} << 12);
      taken = get_vms4_sr();
    });
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    const auto score = [&](uint32_t i) { return trial.ub.value(kFloat, scores, i); };
    const auto expect = [&](uint32_t dst, uint32_t i) {
      trial.ub.set(kWord, dst, 2 * i, trial.ub.get(kWord, scores, order[i]));
      trial.ub.set(kWord, dst, 2 * i + 1, trial.ub.get(kWord, indices, order[i]));
    };
    for (auto list = order.begin(); list != order.end(); list += 32)
      std::ranges::stable_sort(list, list + 32, std::greater(), score);
    for (uint32_t i = 0; i < count; ++i) expect(sorted, i);
    std::ranges::stable_sort(order, std::greater(), score);
    Bits counts = 0;
    for (uint32_t i = 0; i < count && !(stops && (counts & 0x0020002000200020) != 0); ++i) {
      expect(merged, i);
      counts += Bits{1} << order[i] / 32 * 16;
    }
    if (stops) trial.expect_equal("get_vms4_sr", taken, counts);
  });
}

}  // namespace

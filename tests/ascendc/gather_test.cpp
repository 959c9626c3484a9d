// Gather, Gatherb, GatherMask and Brcb.
#include <gtest/gtest.h>

#include "ascendc/lanes.h"

using namespace model;

namespace {

template <typename T>
void check_gather() {
  for_all_trials(std::string("Gather ") + dtype<T>.name, [](Trial& trial) {
    Lanes lanes;
    do {
      lanes = Lanes::random(trial, kRepeat / sizeof(T), {.preset_mask = false});
    } while (lanes.is_long() && sizeof(T) == 2);  // the offsets would not fit
    Operand dst = random_operand(trial, dtype<T>, lanes);
    dst.block_stride = 1;
    dst = placed(trial, dst, lanes, Values::any);
    const uint32_t size = trial.between(1, 3000);
    const uint32_t skipped = trial.between(0, 40);
    const uint32_t table = trial.ub.take(dtype<T>, skipped + size, Values::any);
    const uint32_t offsets = trial.ub.take(lanes.repeats * lanes.per_repeat * 4);
    // The offsets of masked lanes stay noise, which must not be followed.
    for (uint32_t i = 0; i < lanes.repeats * lanes.per_repeat; ++i) {
      if (!lanes.is_on(i / lanes.per_repeat, i % lanes.per_repeat)) continue;
      trial.ub.set(dtype<uint32_t>, offsets, i, trial.between(0, size - 1) * sizeof(T));
    }
    trial.run([&] {
      lanes.set_registers();
      if (lanes.is_count_form) {
        AscendC::Gather(local<T>(dst.address), local<T>(table), local<uint32_t>(offsets), skipped * sizeof(T),
                        lanes.count);
      } else {
        AscendC::Gather(local<T>(dst.address), local<T>(table), local<uint32_t>(offsets), skipped * sizeof(T),
                        lanes.mask(), lanes.repeat_argument(), dst.repeat_stride);
      }
    });
    for (uint32_t i = 0; i < lanes.repeats * lanes.per_repeat; ++i) {
      if (!lanes.is_on(i / lanes.per_repeat, i % lanes.per_repeat)) continue;
      trial.ub.set(dst.type, dst.address, dst.index(i / lanes.per_repeat, i % lanes.per_repeat),
                   trial.ub.get(dst.type, table + trial.ub.get(dtype<uint32_t>, offsets, i), skipped));
    }
  });
}

// One repeat reads all that it picks before it writes, so it can shuffle a tensor where it lies.
template <typename T>
void check_gather_in_place() {
  for_all_trials(std::string("Gather ") + dtype<T>.name, [](Trial& trial) {
    const bool by_blocks = trial.one_in(3);
    const uint32_t size = by_blocks ? kBlock : sizeof(T);
    const uint32_t count = by_blocks ? 8 : trial.between(1, kRepeat / size);
    const uint32_t tensor = trial.ub.take(kRepeat);
    const uint32_t offsets = trial.ub.take(count * 4);
    for (uint32_t i = 0; i < count; ++i) trial.ub.set(dtype<uint32_t>, offsets, i, trial.between(0, count - 1) * size);
    trial.run([&] {
      by_blocks ? AscendC::Gatherb(local<T>(tensor), local<T>(tensor), local<uint32_t>(offsets), 1, {1, 8})
                : AscendC::Gather(local<T>(tensor), local<T>(tensor), local<uint32_t>(offsets), 0, count);
    });
    const Image before = trial.ub;
    for (uint32_t i = 0; i < count; ++i) {
      trial.ub.copy(tensor + i * size, before, tensor + before.get(dtype<uint32_t>, offsets, i), size);
    }
  });
}

// Whole repeats, with any strides.
Lanes whole_repeats(Trial& trial, uint32_t per_repeat) {
  const uint32_t repeats = trial.one_in(10) ? 255 : trial.between(1, 12);
  Lanes lanes = Lanes::first(repeats * per_repeat, per_repeat);
  lanes.is_count_form = false;
  trial.note("repeats:", {repeats});
  return lanes;
}

template <typename T>
void check_gather_blocks() {
  for_all_trials(std::string("Gatherb ") + dtype<T>.name, [](Trial& trial) {
    const Lanes lanes = whole_repeats(trial, kRepeat);
    const Operand dst = placed(trial, random_operand(trial, dtype<uint8_t>, lanes), lanes, Values::any);
    const uint32_t blocks = trial.between(1, 200);
    const uint32_t table = trial.ub.take(blocks * kBlock);
    const uint32_t offsets = trial.ub.take(lanes.repeats * kBlock);
    for (uint32_t i = 0; i < lanes.repeats * 8; ++i) {
      trial.ub.set(dtype<uint32_t>, offsets, i, trial.between(0, blocks - 1) * kBlock);
    }
    trial.run([&] {
      AscendC::SetVectorMask<T>(1);  // ignored
      AscendC::Gatherb(local<T>(dst.address), local<T>(table), local<uint32_t>(offsets), lanes.repeats,
                       AscendC::GatherRepeatParams(dst.block_stride, dst.repeat_stride));
    });
    for (uint32_t i = 0; i < lanes.repeats * 8; ++i) {
      trial.ub.copy(dst.address + dst.index(i / 8, i % 8 * kBlock), trial.ub,
                    table + trial.ub.get(dtype<uint32_t>, offsets, i), kBlock);
    }
  });
}

template <typename T>
void check_brcb() {
  for_all_trials(std::string("Brcb ") + dtype<T>.name, [](Trial& trial) {
    const Lanes lanes = whole_repeats(trial, kRepeat / sizeof(T));
    Operand dst = random_operand(trial, dtype<T>, lanes);
    const AscendC::BrcbRepeatParams params(dst.block_stride, dst.repeat_stride);
    if (dst.block_stride == 0) dst.block_stride = 1;
    dst = placed(trial, dst, lanes, Values::any);
    const uint32_t src = trial.ub.take(dtype<T>, lanes.repeats * 8, Values::any);
    trial.run([&] { AscendC::Brcb(local<T>(dst.address), local<T>(src), lanes.repeats, params); });
    for (uint32_t i = 0; i < lanes.count; ++i) {
      trial.ub.set(dst.type, dst.address, dst.index(i / lanes.per_repeat, i % lanes.per_repeat),
                   trial.ub.get(dst.type, src, i / dst.per_block()));
    }
  });
}

struct Compression {
  Operand src;
  uint32_t dst, bits;
  uint8_t pattern;  // or 0 for `bits`
  bool is_counted;
  uint32_t count;
  AscendC::GatherMaskParams params;
};

template <typename T>
uint64_t compress(const Compression& c) {
  using Word = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
  uint64_t kept = 0;
  if (c.pattern == 0) {
    AscendC::GatherMask(local<T>(c.dst), local<T>(c.src.address), local<Word>(c.bits), c.is_counted, c.count, c.params,
                        kept);
  } else {
    AscendC::GatherMask(local<T>(c.dst), local<T>(c.src.address), c.pattern, c.is_counted, c.count, c.params, kept);
  }
  return kept;
}

bool keeps(uint8_t pattern, uint32_t lane) {
  if (pattern == 7) return true;
  return pattern <= 2 ? lane % 2 + 1 == pattern : lane % 4 + 3 == pattern;
}

void check_compress(const Dtype& type, uint64_t (*call)(const Compression&)) {
  for_all_trials(std::string("GatherMask ") + type.name, [&](Trial& trial) {
    Compression c{};
    const bool is_long = trial.one_in(12);
    c.is_counted = !is_long && trial.one_in(2);
    c.count = trial.among({trial.between(1, 20), trial.between(1, 700), 256U});
    c.pattern = trial.one_in(2) ? 0 : trial.between(1, 7);
    const uint32_t per_repeat = c.is_counted ? c.count : kRepeat / type.bytes();
    const uint32_t repeats = is_long ? 270 : trial.between(0, 6);
    const auto blocks = static_cast<uint16_t>(divide_up(per_repeat * type.bytes(), kBlock));
    const bool is_dense = is_long || trial.one_in(2);
    c.src = {type, 0, 1, blocks};
    if (!is_dense) c.src = {type, 0, trial.among<uint16_t>({0, 1, 1, 2, 3}), trial.among<uint16_t>({0, 1, 8, 11, 300})};
    c.params = AscendC::GatherMaskParams(c.src.block_stride, repeats, c.src.repeat_stride, trial.between(0, 3));
    c.src.address = trial.ub.take(type, c.src.index(repeats, per_repeat) + 1, Values::any);
    c.dst = is_dense && trial.one_in(2) ? c.src.address : trial.ub.take(repeats * per_repeat * type.bytes());
    const uint32_t pattern_words = divide_up(repeats * c.params.src1RepeatStride * kRepeat + per_repeat, 32);
    c.bits = trial.ub.take(dtype<uint32_t>, pattern_words, Values::any);
    trial.note("pattern, counted, count, repeats:", {c.pattern, c.is_counted, c.count, repeats});
    trial.note("dst, src, strides:",
               {c.dst, c.src.address, c.src.block_stride, c.src.repeat_stride, c.params.src1RepeatStride});
    uint64_t reported = 0;
    trial.run([&] { reported = call(c); });
    uint32_t kept = 0;
    for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
      const uint32_t bits = c.bits + repeat * c.params.src1RepeatStride * kBlock;
      for (uint32_t lane = 0; lane < per_repeat; ++lane) {
        if (c.pattern == 0 ? trial.ub.get(kBit, bits, lane) == 0 : !keeps(c.pattern, lane)) continue;
        trial.ub.set(type, c.dst, kept++, trial.ub.get(type, c.src.address, c.src.index(repeat, lane)));
      }
    }
    trial.expect_equal("the number kept", reported, kept);
  });
}

template <typename... Types>
struct ForTypes {
  static void gather() { (check_gather<Types>(), ...); }
  static void brcb() { (check_brcb<Types>(), ...); }
  static void gather_mask() { (check_compress(dtype<Types>, compress<Types>), ...); }
};
using Words = ForTypes<half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t>;

}  // namespace

TEST(Gather, Elements) { Words::gather(); }

TEST(Gather, InPlace) {
  check_gather_in_place<uint16_t>();
  check_gather_in_place<uint32_t>();
}

TEST(Gather, Blocks) {
  check_gather_blocks<uint16_t>();
  check_gather_blocks<uint32_t>();
}

TEST(Gather, ByPattern) { Words::gather_mask(); }
TEST(Brcb, FillsABlockWithEachElement) { Words::brcb(); }

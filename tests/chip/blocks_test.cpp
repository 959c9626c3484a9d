// Scatter, VectorPadding and BilinearInterpolation.
#include <gtest/gtest.h>

#include "acl/acl.h"
#include "ascendc/lanes.h"

using namespace model;

namespace {

template <typename Visit>
void for_each_lane(const Lanes& lanes, const Visit& visit) {
  for (uint32_t repeat = 0; repeat < lanes.repeats; ++repeat) {
    for (uint32_t lane = 0; lane < lanes.per_repeat; ++lane) {
      if (lanes.is_on(repeat, lane)) visit(repeat, lane);
    }
  }
}

Lanes short_lanes(Trial& trial, uint32_t per_repeat, Forms forms) {
  for (;;) {
    if (const Lanes lanes = Lanes::random(trial, per_repeat, forms); !lanes.is_long()) return lanes;
  }
}

template <typename T>
void check_scatter() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Lanes lanes = short_lanes(trial, kRepeat / sizeof(T), {.preset_mask = false});
    Operand src = random_operand(trial, dtype<T>, lanes);
    src.block_stride = 1;
    src = placed(trial, src, lanes, Values::any);
    const uint32_t size = trial.between(1, 3000);
    const uint32_t base = trial.between(0, 40) * sizeof(T);
    const uint32_t table = trial.ub.take(base + size * sizeof(T));
    const uint32_t offsets = trial.ub.take(lanes.repeats * lanes.per_repeat * 4);
    for_each_lane(lanes, [&](uint32_t repeat, uint32_t lane) {
      trial.ub.set(dtype<uint32_t>, offsets, repeat * lanes.per_repeat + lane, trial.between(0, size - 1) * sizeof(T));
    });
    trial.run([&] {
      lanes.set_registers();
      lanes.is_count_form
          ? AscendC::Scatter(local<T>(table), local<T>(src.address), local<uint32_t>(offsets), base, lanes.count)
          : AscendC::Scatter(local<T>(table), local<T>(src.address), local<uint32_t>(offsets), base, lanes.mask(),
                             lanes.repeat_argument(), src.repeat_stride);
    });
    for_each_lane(lanes, [&](uint32_t repeat, uint32_t lane) {
      const uint32_t offset = trial.ub.get(dtype<uint32_t>, offsets, repeat * lanes.per_repeat + lane);
      trial.ub.set(src.type, table + base + offset, 0, trial.ub.get(src.type, src.address, src.index(repeat, lane)));
    });
  });
}

template <typename T>
void check_padding() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Lanes lanes = short_lanes(trial, kRepeat / sizeof(T), {.preset_mask = false});
    const Operand dst = placed(trial, random_operand(trial, dtype<T>, lanes), lanes, Values::any);
    const Operand src = placed(trial, random_operand(trial, dtype<T>, lanes), lanes, Values::any);
    const uint32_t mode = trial.between(0, 2);
    const bool right = trial.one_in(2);
    trial.run([&] {
      lanes.set_registers();
      lanes.is_count_form
          ? AscendC::VectorPadding(local<T>(dst.address), local<T>(src.address), mode, right, lanes.count)
          : AscendC::VectorPadding(local<T>(dst.address), local<T>(src.address), mode, right, lanes.mask(),
                                   lanes.repeat_argument(), strides(dst, src));
    });
    // By each element's distance from the edge that the two blocks share.
    const uint32_t size = src.per_block();
    for_each_lane(lanes, [&](uint32_t repeat, uint32_t lane) {
      const uint32_t outward = right ? lane % size : size - 1 - lane % size;
      const uint32_t inward = mode == 0 ? 0 : outward + mode - 1;
      const uint32_t source = lane / size * size + (right ? size - 1 - inward : inward);
      trial.ub.set(dst.type, dst.address, dst.index(repeat, lane),
                   inward == size ? 0 : trial.ub.get(src.type, src.address, src.index(repeat, source)));
    });
  });
}

}  // namespace

TEST(Blocks, Scatter) {
  check_scatter<half>();
  check_scatter<uint32_t>();
}

TEST(Blocks, ScatterStaysInUb) {
  const auto kernel = [] {
    AscendC::Duplicate<uint32_t>(local<uint32_t>(512), AscendC::TOTAL_UB_SIZE, 8);
    AscendC::Scatter(local<float>(0), local<float>(256), local<uint32_t>(512), 0, 8);
  };
  EXPECT_NE(run_kernel(1, kernel), 0);
  EXPECT_NE(std::string(aclGetRecentErrMsg()).find("passes the 262144 bytes of UB"), std::string::npos);
}

TEST(Blocks, VectorPadding) {
  check_padding<half>();
  check_padding<float>();
}

TEST(Blocks, BilinearInterpolation) {
  for_all_trials("half", [](Trial& trial) {
    const Dtype& type = dtype<half>;
    const uint32_t terms = trial.between(1, 4);
    const uint32_t repeats = trial.between(1, 5);
    const uint32_t width = trial.between(1, 128);
    const uint32_t weights_per_term = trial.among({1, 8});
    Operand dst{type, 0, static_cast<uint16_t>(trial.between(1, 2)), static_cast<uint16_t>(trial.between(16, 20))};
    dst.address = trial.ub.take(repeats * dst.repeat_stride * kBlock);
    const uint32_t table = trial.ub.take(type, 50 * 16, Values::moderate);
    const uint32_t weights = trial.ub.take(type, repeats * terms * weights_per_term, Values::moderate);
    const uint32_t offsets = trial.ub.take(repeats * terms * 8 * 4);
    for (uint32_t i = 0; i < repeats * terms * 8; ++i)
      trial.ub.set(dtype<uint32_t>, offsets, i, trial.between(0, 49) * kBlock);
    trial.run([&] {
      AscendC::BilinearInterpolation(local<half>(dst.address), local<half>(table), local<uint32_t>(offsets),
                                     local<half>(weights), width, terms, weights_per_term == 8, dst.block_stride,
                                     dst.repeat_stride * 16, repeats, local<uint8_t>(0));
    });
    for (uint32_t i = 0; i < repeats * width; ++i) {
      const uint32_t lane = i % width;
      Real sum = -0.0L;
      for (uint32_t term = i / width * terms; term < (i / width + 1) * terms; ++term) {
        const uint32_t block = trial.ub.get(dtype<uint32_t>, offsets, term * 8 + lane / 16);
        const Real weight = trial.ub.value(type, weights, term * weights_per_term + lane / 16 % weights_per_term);
        sum = type.result(sum + type.result(weight * trial.ub.value(type, table + block, lane % 16)));
      }
      trial.ub.set(type, dst.address, dst.index(i / width, lane), type.encode(sum));
    }
  });
}

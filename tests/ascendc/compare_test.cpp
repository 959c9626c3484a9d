#include <gtest/gtest.h>

#include "ascendc/lanes.h"

using namespace model;
using AscendC::CMPMODE;
using AscendC::SELMODE;

namespace {

bool holds(CMPMODE mode, Real a, Real b) {
  switch (mode) {
    case CMPMODE::LT:
      return a < b;
    case CMPMODE::GT:
      return a > b;
    case CMPMODE::LE:
      return a <= b;
    case CMPMODE::GE:
      return a >= b;
    case CMPMODE::EQ:
      return a == b;
    case CMPMODE::NE:
      break;
  }
  return a != b;
}

// Two sources, or a source and a scalar, and one bit for each lane.
struct Case {
  Case(Trial& trial, const Dtype& type, const Lanes& lanes, bool with_scalar)
      : ub(trial.ub), lanes(lanes), with_scalar(with_scalar) {
    const Values kind = trial.among({Values::few, Values::any});
    a = placed(trial, random_operand(trial, type, lanes), lanes, kind);
    b = with_scalar ? a : placed(trial, random_operand(trial, type, lanes), lanes, kind);
    scalar = trial.value(type, kind);
    bits = ub.take(std::max(lanes.repeats, 1U) * lanes.per_repeat / 8);
    mode = type.is_float() ? trial.among({CMPMODE::LT, CMPMODE::GT, CMPMODE::LE, CMPMODE::GE, CMPMODE::EQ, CMPMODE::NE})
                           : CMPMODE::EQ;
    trial.note("with scalar, scalar, bits, mode:", {with_scalar, scalar, bits, static_cast<uint64_t>(mode)});
  }

  Bits first(uint32_t repeat, uint32_t lane) const { return ub.get(a.type, a.address, a.index(repeat, lane)); }
  Bits second(uint32_t repeat, uint32_t lane) const {
    return with_scalar ? scalar : ub.get(b.type, b.address, b.index(repeat, lane));
  }
  bool compares(uint32_t repeat, uint32_t lane) const {
    return holds(mode, a.type.decode(first(repeat, lane)), a.type.decode(second(repeat, lane)));
  }

  Image& ub;
  Lanes lanes;
  bool with_scalar;
  Operand a, b;
  Bits scalar;
  uint32_t bits;
  CMPMODE mode;
};

template <typename T>
void compare_by_operator(const Case& c) {
  auto dst = local<uint8_t>(c.bits);
  auto a = local<T>(c.a.address);
  const auto b = local<T>(c.b.address);
  a.SetSize(c.lanes.count);
  dst = c.mode == CMPMODE::LT   ? a < b
        : c.mode == CMPMODE::GT ? a > b
        : c.mode == CMPMODE::LE ? a <= b
        : c.mode == CMPMODE::GE ? a >= b
        : c.mode == CMPMODE::EQ ? a == b
                                : a != b;
}

template <typename T>
void compare(const Case& c) {
  const auto dst = local<uint8_t>(c.bits);
  const auto a = local<T>(c.a.address);
  const auto b = local<T>(c.b.address);
  const T scalar = from_bits<T>(c.scalar);
  const Lanes& lanes = c.lanes;
  const uint8_t repeats = lanes.repeat_argument();
  if (c.with_scalar && lanes.is_count_form) {
    AscendC::CompareScalar(dst, a, scalar, c.mode, lanes.count);
  } else if (c.with_scalar && lanes.is_preset) {
    AscendC::CompareScalar<T, uint8_t, false>(dst, a, scalar, c.mode, lanes.mask(), repeats, strides(c.a, c.a));
  } else if (c.with_scalar) {
    AscendC::Compares(dst, a, scalar, c.mode, lanes.mask(), repeats, strides(c.a, c.a));
  } else if (lanes.is_count_form) {
    c.scalar % 2 == 0 ? AscendC::Compare(dst, a, b, c.mode, lanes.count) : compare_by_operator<T>(c);
  } else if (lanes.is_preset) {
    AscendC::Compare<T, uint8_t, false>(dst, a, b, c.mode, lanes.mask(), repeats, strides(c.a, c.a, c.b));
  } else {
    AscendC::Compare(dst, a, b, c.mode, lanes.mask(), repeats, strides(c.a, c.a, c.b));
  }
}

void check_compare(const Dtype& type, void (*call)(const Case&)) {
  for (const bool with_scalar : {false, true}) {
    for_all_trials(std::string(with_scalar ? "CompareScalar " : "Compare ") + type.name, [&](Trial& trial) {
      const Lanes lanes = Lanes::random(trial, kRepeat / type.bytes());
      const Case c(trial, type, lanes, with_scalar);
      trial.run([&] {
        lanes.set_registers();
        call(c);
      });
      // The instruction takes no mask.
      const uint32_t count = lanes.kind == Lanes::Kind::counter ? lanes.count : lanes.repeats * lanes.per_repeat;
      for (uint32_t i = 0; i < count; ++i) {
        trial.ub.set(kBit, c.bits, i, c.compares(i / lanes.per_repeat, i % lanes.per_repeat));
      }
      trial.ub.unspecified(kBit, c.bits, count, -count % 8);
    });
  }
}

template <typename T>
void check_compare_register() {
  for_all_trials(std::string("Compare into the register ") + dtype<T>.name, [&](Trial& trial) {
    Lanes lanes;
    while (lanes.kind == Lanes::Kind::counter) lanes = Lanes::random(trial, kRepeat / sizeof(T), {.count = false});
    lanes.repeats = 1;
    const Case c(trial, dtype<T>, lanes, false);
    const uint32_t before = trial.ub.take(kBlock) + trial.among({0, 16});
    const uint32_t after = trial.ub.take(kBlock) + trial.among({0, 16});
    trial.run([&] {
      const auto a = local<T>(c.a.address);
      const auto b = local<T>(c.b.address);
      AscendC::SetCmpMask(local<uint8_t>(before));
      lanes.set_registers();
      if (lanes.is_preset) {
        AscendC::Compare<T, false>(a, b, c.mode, lanes.mask(), strides(c.a, c.a, c.b));
      } else {
        AscendC::Compare(a, b, c.mode, lanes.mask(), strides(c.a, c.a, c.b));
      }
      AscendC::GetCmpMask(local<uint8_t>(after));
    });
    trial.ub.copy(after, trial.ub, before, 16);
    for (uint32_t lane = 0; lane < lanes.per_repeat; ++lane) {
      if (lanes.is_on(0, lane)) trial.ub.set(kBit, after, lane, c.compares(0, lane));
    }
  });
}

template <typename T>
void select(const Case& c, const Operand& to, SELMODE mode) {
  const auto dst = local<T>(to.address);
  const auto bits = local<uint8_t>(c.bits);
  const auto a = local<T>(c.a.address);
  const auto b = local<T>(c.b.address);
  const T scalar = from_bits<T>(c.scalar);
  const uint8_t repeats = c.lanes.repeat_argument();
  const auto params = strides(to, c.a, c.b);
  if (c.lanes.is_count_form) {
    c.with_scalar ? AscendC::Select(dst, bits, a, scalar, mode, c.lanes.count)
                  : AscendC::Select(dst, bits, a, b, mode, c.lanes.count);
  } else if (!c.lanes.is_preset) {
    c.with_scalar ? AscendC::Select(dst, bits, a, scalar, mode, c.lanes.mask(), repeats, params)
                  : AscendC::Select(dst, bits, a, b, mode, c.lanes.mask(), repeats, params);
  } else {
    c.with_scalar ? AscendC::Select<T, uint8_t, false>(dst, bits, a, scalar, mode, c.lanes.mask(), repeats, params)
                  : AscendC::Select<T, uint8_t, false>(dst, bits, a, b, mode, c.lanes.mask(), repeats, params);
  }
}

// The forms that take the bits, their address or the scalar from the compare register.
template <typename T>
void select_by_register(const Case& c, const Operand& to, SELMODE mode, uint32_t scratch) {
  const auto dst = local<T>(to.address);
  const auto bits = local<uint8_t>(c.bits);
  const auto a = local<T>(c.a.address);
  const auto b = local<T>(c.b.address);
  const auto word = local<uint64_t>(scratch);
  const uint8_t repeats = c.lanes.repeat_argument();
  word.SetValue(0, c.with_scalar ? c.scalar | ~dtype<T>.all_ones() : reinterpret_cast<uint64_t>(bits.GetPhyAddr()));
  AscendC::SetCmpMask(mode == SELMODE::VSEL_CMPMASK_SPR ? bits : word.ReinterpretCast<uint8_t>());
  if (mode == SELMODE::VSEL_CMPMASK_SPR) {
    AscendC::Select<T, SELMODE::VSEL_CMPMASK_SPR>(dst, a, b, repeats, strides(to, c.a, c.b));
  } else if (c.with_scalar) {
    AscendC::Select(dst, bits, a, repeats, strides(to, c.a, c.b));
  } else {
    AscendC::Select<T, SELMODE::VSEL_TENSOR_TENSOR_MODE>(dst, a, b, repeats, strides(to, c.a, c.b));
  }
}

template <typename T>
void check_select(SELMODE mode) {
  for_all_trials(std::string("Select ") + dtype<T>.name, [&](Trial& trial) {
    const Lanes lanes = Lanes::random(trial, kRepeat / sizeof(T));
    const Case c(trial, dtype<T>, lanes, mode == SELMODE::VSEL_TENSOR_SCALAR_MODE);
    const bool in_place = lanes.is_long() || (lanes.is_count_form && trial.one_in(2));
    const Operand dst =
        in_place ? trial.among({c.a, c.b}) : placed(trial, random_operand(trial, dtype<T>, lanes), lanes, Values::any);
    const uint32_t scratch = trial.ub.take(kBlock);
    const bool by_register = lanes.is_preset && !trial.one_in(3);
    trial.note("mode, dst, by register:", {static_cast<uint64_t>(mode), dst.address, by_register});
    trial.run([&] {
      lanes.set_registers();
      by_register ? select_by_register<T>(c, dst, mode, scratch) : select<T>(c, dst, mode);
    });
    trial.ub.unspecified(dtype<uint64_t>, scratch, 0);
    for (uint32_t repeat = 0; repeat < lanes.repeats; ++repeat) {
      for (uint32_t lane = 0; lane < lanes.per_repeat; ++lane) {
        if (!lanes.is_on(repeat, lane)) continue;
        const uint32_t bit = (mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : repeat * lanes.per_repeat) + lane;
        trial.ub.set(dst.type, dst.address, dst.index(repeat, lane),
                     trial.ub.get(kBit, c.bits, bit) != 0 ? c.first(repeat, lane) : c.second(repeat, lane));
      }
    }
  });
}

}  // namespace

TEST(Compare, IntoMemory) {
  check_compare(dtype<half>, compare<half>);
  check_compare(dtype<float>, compare<float>);
  check_compare(dtype<int32_t>, compare<int32_t>);
}

TEST(Compare, IntoTheRegisterKeepsMaskedBits) {
  check_compare_register<half>();
  check_compare_register<float>();
}

TEST(Select, InEachMode) {
  for (const SELMODE mode :
       {SELMODE::VSEL_CMPMASK_SPR, SELMODE::VSEL_TENSOR_SCALAR_MODE, SELMODE::VSEL_TENSOR_TENSOR_MODE}) {
    check_select<half>(mode);
    check_select<float>(mode);
  }
}

// The ways in which a vector call names its elements, and where those elements lie.
#pragma once

#include "ascendc/trial.h"

namespace model {

// Strides are in blocks, from start to start.
struct Operand {
  Dtype type{};
  uint32_t address = 0;
  uint16_t block_stride = 1;
  uint16_t repeat_stride = 8;

  uint32_t per_block() const { return kBlock * 8 / type.bits; }
  uint32_t index(uint32_t repeat, uint32_t lane) const {
    return (repeat * repeat_stride + lane / per_block() * block_stride) * per_block() + lane % per_block();
  }
};

// The forms that a function has.
struct Forms {
  bool count = true;
  bool masks = true;
  bool preset_mask = true;    // isSetMask = false
  bool preset_count = false;  // the same on the count form
};

struct Lanes {
  enum class Kind : uint8_t { leading, bits, counter };

  static Lanes random(Trial& trial, uint32_t per_repeat, Forms forms = {});
  static Lanes first(uint32_t count, uint32_t per_repeat);

  bool is_on(uint32_t repeat, uint32_t lane) const;
  // Too long for wide strides, or for three separate operands.
  bool is_long() const { return repeats > 24; }

  // In the kernel, before the call.
  void set_registers() const;
  // The call's arguments. Those that it should ignore are wrong on purpose.
  uncanny::basic::Mask mask() const;
  uint32_t count_argument() const { return is_preset ? 1 : count; }
  uint8_t repeat_argument() const { return kind == Kind::counter ? 1 : repeats; }

  Kind kind = Kind::counter;
  bool is_count_form = true;
  bool is_preset = false;
  uint32_t per_repeat = 0;
  uint32_t count = 0;  // leading lanes, or the counter
  uint64_t bits[2] = {};
  uint32_t repeats = 0;
};

Operand dense_operand(const Dtype& type, const Lanes& lanes);
// With any strides that the form allows, but as yet no address.
Operand random_operand(Trial& trial, const Dtype& type, const Lanes& lanes);
// Gives the operand room of its own, and values to each lane.
Operand placed(Trial& trial, Operand operand, const Lanes& lanes, Values kind);

inline AscendC::UnaryRepeatParams strides(const Operand& dst, const Operand& src) {
  return {dst.block_stride, src.block_stride, static_cast<uint8_t>(dst.repeat_stride),
          static_cast<uint8_t>(src.repeat_stride)};
}

inline AscendC::BinaryRepeatParams strides(const Operand& dst, const Operand& a, const Operand& b) {
  const auto narrow = [](uint16_t stride) { return static_cast<uint8_t>(stride); };
  return {narrow(dst.block_stride),  narrow(a.block_stride),  narrow(b.block_stride),
          narrow(dst.repeat_stride), narrow(a.repeat_stride), narrow(b.repeat_stride)};
}

}  // namespace model

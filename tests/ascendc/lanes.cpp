#include "ascendc/lanes.h"

#include <algorithm>

namespace model {

Lanes Lanes::first(uint32_t count, uint32_t per_repeat) {
  return {.per_repeat = per_repeat, .count = count, .repeats = divide_up(count, per_repeat)};
}

Lanes Lanes::random(Trial& trial, uint32_t per_repeat, Forms forms) {
  const bool is_count_form = forms.count && (!forms.masks || trial.one_in(3));
  const uint32_t count =
      trial.one_in(16)
          ? trial.between(254 * per_repeat, 260 * per_repeat)
          : trial.among({trial.between(0, 2), trial.between(1, per_repeat), trial.between(1, 4) * per_repeat,
                         trial.between(1, 4 * per_repeat), trial.between(1, 20 * per_repeat)});
  Lanes lanes = first(count, per_repeat);
  lanes.is_count_form = is_count_form;
  lanes.is_preset = (is_count_form ? forms.preset_count : forms.preset_mask) && trial.one_in(3);
  if (!is_count_form && !trial.one_in(4)) {
    lanes.kind = trial.one_in(2) ? Kind::leading : Kind::bits;
    lanes.repeats = std::min(lanes.repeats, 255U);
    lanes.count = trial.among({per_repeat, trial.between(1, per_repeat), trial.between(1, 8) * per_repeat / 8});
    for (uint32_t word = 0; word * 64 < per_repeat; ++word) {
      const Bits run = ~Bits{0} >> trial.between(0, 63) << trial.between(0, 63);
      const Bits sparse = trial.bits() & trial.bits() & trial.bits() & trial.bits();
      lanes.bits[word] = trial.among<Bits>({trial.bits(), trial.bits(), run, sparse, ~Bits{0}, 0});
    }
    if (per_repeat < 64) lanes.bits[0] &= (Bits{1} << per_repeat) - 1;
    if ((lanes.bits[0] | lanes.bits[1]) == 0) lanes.bits[0] = Bits{1} << trial.between(0, 31);
  }
  trial.note("count form, preset, kind (leading, bits, counter):",
             {lanes.is_count_form, lanes.is_preset, static_cast<uint64_t>(lanes.kind)});
  trial.note("count, repeats, bits:", {lanes.count, lanes.repeats, lanes.bits[0], lanes.bits[1]});
  return lanes;
}

bool Lanes::is_on(uint32_t repeat, uint32_t lane) const {
  if (kind == Kind::bits) return (bits[lane / 64] >> lane % 64 & 1) != 0;
  return (kind == Kind::counter ? repeat * per_repeat : 0) + lane < count;
}

void Lanes::set_registers() const {
  using namespace AscendC;
  // A mask left by an earlier call must not matter.
  SetVectorMask<half>(0x5a5a, 0xa5a5);
  if (is_count_form && !is_preset) return;
  if (kind == Kind::counter) SetMaskCount();
  if (!is_preset) return;
  if (kind == Kind::bits) {
    SetVectorMask<half>(bits[1], bits[0]);
  } else if (kind == Kind::leading) {
    SetVectorMask<half>(static_cast<int32_t>(count));
  } else if (count % 2 == 0) {
    SetVectorMask<half, MaskMode::COUNTER>(0, count);
  } else {
    SetVectorMask<half, MaskMode::COUNTER>(static_cast<int32_t>(count));
  }
}

uncanny::basic::Mask Lanes::mask() const {
  if (is_preset) return AscendC::MASK_PLACEHOLDER;
  if (kind == Kind::bits) return bits;
  return count;
}

Operand dense_operand(const Dtype& type, const Lanes& lanes) {
  return {type, 0, 1, static_cast<uint16_t>(lanes.per_repeat * type.bits / 8 / kBlock)};
}

Operand random_operand(Trial& trial, const Dtype& type, const Lanes& lanes) {
  Operand operand = dense_operand(type, lanes);
  if (lanes.is_count_form || lanes.is_long() || trial.one_in(3)) return operand;
  const uint32_t blocks = operand.repeat_stride;
  operand.block_stride = trial.among({0U, 1U, 1U, 1U, 2U, trial.between(3, 20)});
  const uint32_t widest = lanes.repeats <= 4 ? 255 : 60;
  operand.repeat_stride =
      trial.among({0U, 1U, blocks, trial.between(0, 16), trial.between(0, widest), std::min(blocks * 2, widest)});
  return operand;
}

Operand placed(Trial& trial, Operand operand, const Lanes& lanes, Values kind) {
  const uint32_t count = lanes.kind == Lanes::Kind::counter ? lanes.count : lanes.repeats * lanes.per_repeat;
  const auto index = [&](uint32_t i) { return operand.index(i / lanes.per_repeat, i % lanes.per_repeat); };
  uint32_t span = 1;
  for (uint32_t i = 0; i < count; ++i) span = std::max(span, index(i) + 1);
  operand.address = trial.ub.take(divide_up(span * operand.type.bits, 8));
  for (uint32_t i = 0; i < count; ++i) {
    trial.ub.set(operand.type, operand.address, index(i), trial.value(operand.type, kind));
  }
  trial.note("operand's address and strides:", {operand.address, operand.block_stride, operand.repeat_stride});
  return operand;
}

}  // namespace model

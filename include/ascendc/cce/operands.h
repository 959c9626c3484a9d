// Turns the intrinsics' pointers and packed words into the operands of instructions.
#pragma once

#include "ascendc/basic/map.h"
#include "ascendc/frame/global_tensor.h"

namespace uncanny::cce {

// Keeps a parameter out of deduction, so that its argument converts as it would for the device's overloads.
template <typename T>
struct Converting {
  using Type = T;
};
template <typename T>
using Scalar = typename Converting<T>::Type;

// Bits `low` to `low + width - 1` of a packed word.
template <typename T>
constexpr T field(uint64_t word, int low, int width = 8 * sizeof(T)) {
  return static_cast<T>(word >> low & ((uint64_t{1} << width) - 1));
}

UNCANNY_INLINE isa::Local at(const __ubuf__ void* pointer) {
  return frame::operand_at(reinterpret_cast<uintptr_t>(pointer));
}

template <typename T>
UNCANNY_INLINE AscendC::LocalTensor<T> tensor_at(AscendC::TPosition position, uint64_t offset) {
  AscendC::TBuffAddr address;
  address.bufferAddr = static_cast<uint32_t>(offset);
  address.logicPos = static_cast<uint8_t>(position);
  return AscendC::LocalTensor<T>(address);
}

template <typename T>
UNCANNY_INLINE AscendC::LocalTensor<T> in_ub(const __ubuf__ void* pointer) {
  return tensor_at<T>(AscendC::TPosition::VECCALC, at(pointer).offset);
}

template <typename T>
UNCANNY_INLINE AscendC::GlobalTensor<T> in_gm(const __gm__ void* pointer) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(static_cast<T*>(const_cast<void*>(pointer)));
  return tensor;
}

// In blocks, from start to start.
struct Steps {
  uint32_t block;
  uint32_t repeat;
};

UNCANNY_INLINE isa::Strided strided(const __ubuf__ void* pointer, Steps steps) {
  return {at(pointer), steps.block, steps.repeat};
}

struct Layout {
  uint32_t repeats;
  Steps dst, a, b;
};

UNCANNY_INLINE Layout unary(uint8_t repeats, uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat,
                            uint16_t src_repeat) {
  return {repeats, {dst_block, dst_repeat}, {src_block, src_repeat}, {src_block, src_repeat}};
}

UNCANNY_INLINE Layout binary(uint8_t repeats, uint8_t dst_block, uint8_t a_block, uint8_t b_block, uint8_t dst_repeat,
                             uint8_t a_repeat, uint8_t b_repeat) {
  return {repeats, {dst_block, dst_repeat}, {a_block, a_repeat}, {b_block, b_repeat}};
}

UNCANNY_INLINE uint8_t packed_repeats(uint64_t config) {
  isa::require_field(field<uint8_t>(config, 48), 0, 0,
                     "bits 48 to 55 of the packed strides are {}; only 0 is implemented");
  return field<uint8_t>(config, 56);
}

UNCANNY_INLINE Layout unary(uint64_t config) {
  return unary(packed_repeats(config), field<uint16_t>(config, 0), field<uint16_t>(config, 16),
               field<uint8_t>(config, 32), field<uint8_t>(config, 40));
}

UNCANNY_INLINE Layout binary(uint64_t config) {
  return binary(packed_repeats(config), field<uint8_t>(config, 0), field<uint8_t>(config, 8),
                field<uint8_t>(config, 16), field<uint8_t>(config, 24), field<uint8_t>(config, 32),
                field<uint8_t>(config, 40));
}

// A Map from elements of U to elements of T, under the mask register. Over consecutive elements it takes the short cut.
template <typename T, typename U>
UNCANNY_INLINE void map(isa::Op op, __ubuf__ void* dst, const __ubuf__ void* a, const __ubuf__ void* b, uint64_t scalar,
                        const Layout& layout) {
  const isa::Opcode code = isa::Opcode::of(op, isa::type_of<T>, isa::type_of<U>);
  isa::CoreState& core = isa::core();
  isa::MaskRegister& mask = core.registers.mask;
  const bool counted = mask.counted;
  const auto is_dense = [&](Steps steps, uint32_t bits) __attribute__((always_inline)) {
    return steps.block == 1 && (steps.repeat == bits >> code.lane_shift || (layout.repeats == 1 && !counted));
  };
  const bool dense = is_dense(layout.dst, isa::element_bits<T>) && is_dense(layout.a, isa::element_bits<U>) &&
                     is_dense(layout.b, isa::element_bits<U>);
  const uint64_t count = counted ? mask.bits[0] : layout.repeats * (isa::kRepeatBytes >> code.lane_shift);
  if (dense && mask.custom == counted && count <= UINT32_MAX) {
    uncanny_aiv_map_count(at(dst), at(a), at(b), scalar, {static_cast<uint32_t>(count), code}, &core);
    mask.custom = mask.counted = counted;  // which the short cut resets
    return;
  }
  const isa::Map instruction{code,
                             strided(dst, layout.dst),
                             strided(a, layout.a),
                             strided(b, layout.b),
                             scalar,
                             basic::current_lanes(layout.repeats)};
  uncanny_aiv_map(&instruction);
}

}  // namespace uncanny::cce

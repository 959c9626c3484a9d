// A tensor as one side of a move.
#pragma once

#include "ascendc/frame/global_tensor.h"
#include "ascendc/isa/move.h"

namespace uncanny::basic {

template <typename T>
UNCANNY_INLINE isa::Move::Side side(const AscendC::LocalTensor<T>& tensor, uint64_t pitch = 0) {
  return {tensor.memory(), tensor.operand().offset, tensor.operand().extent, pitch,
          tensor.GetPosition() == static_cast<int32_t>(AscendC::TPosition::TSCM)};
}

template <typename T>
UNCANNY_INLINE isa::Move::Side side(const AscendC::GlobalTensor<T>& tensor, uint64_t pitch = 0) {
  return {isa::Memory::global, reinterpret_cast<uintptr_t>(tensor.address_), tensor.operand().extent, pitch};
}

constexpr isa::Move::Side with_pitch(isa::Move::Side side, uint64_t pitch) {
  side.pitch = pitch;
  return side;
}

// Addresses on chip have 32 bits, and wrap around.
constexpr isa::Move::Side advanced(isa::Move::Side side, int64_t bytes) {
  side.address += static_cast<uint64_t>(bytes);
  if (side.memory != isa::Memory::global) side.address = static_cast<uint32_t>(side.address);
  side.extent -= bytes;
  return side;
}

// Faults unless the operand is in the memory. The cause says where it must be.
UNCANNY_INLINE isa::Local local_in(isa::Memory memory, const isa::Move::Side& side, const char* cause) {
  if (side.memory != memory) uncanny_core_fault(isa::Fault::exception, cause);
  return {static_cast<uint32_t>(side.address), static_cast<int32_t>(side.extent)};
}

}  // namespace uncanny::basic

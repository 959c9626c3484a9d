// In the build for a GPU, each body of Map and Formula also yields a piece that does four lanes. The compiler's pass
// finds it by the key in its name.
#pragma once

#include "ascendc/isa/formula.h"
#include "simd/kernels.h"

namespace uncanny::simd {

// A Map's key is its opcode's index. These come after, and have their types in the same bits.
constexpr uint32_t key_of(isa::Function function, isa::Type type) {
  return isa::Opcode::kCount + (static_cast<uint32_t>(function) << 8) + static_cast<uint32_t>(type) * 0x11;
}
constexpr isa::Function function_of_key(uint32_t key) {
  return static_cast<isa::Function>((key - isa::Opcode::kCount) >> 8);
}

template <uint32_t key, MapBody body>
[[gnu::used]] void gpu_piece(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t /*count*/) {
  body(dst, a, b, scalar, 4);
}

template <uint32_t key, MapBody body>
constexpr void offer_gpu_piece() {
#ifdef UNCANNY_GPU_PIECES
  static_cast<void>(&gpu_piece<key, body>);
#endif
}

}  // namespace uncanny::simd

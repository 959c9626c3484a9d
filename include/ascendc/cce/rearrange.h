// Intrinsics that spread, transpose and sort.
#pragma once

#include "ascendc/basic/fill.h"
#include "ascendc/basic/sort.h"
#include "ascendc/basic/transpose.h"
#include "ascendc/cce/operands.h"

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void vbrcb(__ubuf__ T* dst, const __ubuf__ T* src, uint16_t dst_block,
                                              uint16_t dst_repeat, uint8_t repeats) {
  AscendC::Brcb(uncanny::cce::in_ub<T>(dst), uncanny::cce::in_ub<T>(src), repeats, {dst_block, dst_repeat});
}

template <typename T>
UNCANNY_INLINE void vtranspose(__ubuf__ T* dst, const __ubuf__ T* src) {
  AscendC::Transpose(uncanny::cce::in_ub<T>(dst), uncanny::cce::in_ub<T>(src));
}

// Each register holds the addresses of eight rows, so a transpose takes an even register and the next.
enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };

UNCANNY_INLINE void set_va_reg_sb(ub_addr8_t which, const uint64_t* addresses) {
  uncanny::isa::require_field(which, VA0, VA7, "there is no register VA{}");
  for (uint32_t i = 0; i < 8; ++i)
    uncanny::isa::core().row_addresses[which][i] = uncanny::frame::operand_at(addresses[i]).offset;
}

namespace uncanny::cce {

template <typename T>
UNCANNY_INLINE void transpose_rows(ub_addr8_t dst, ub_addr8_t src, uint8_t repeats, uint16_t dst_repeat,
                                   uint16_t src_repeat, bool dst_high_half = false, bool src_high_half = false) {
  const auto rows_of = [](ub_addr8_t first) {
    if ((first & ~VA6) != 0)
      uncanny_core_fault(isa::Fault::exception, "scatter_vnchwconv takes VA0, VA2, VA4 or VA6, not VA{}", first);
    return [first](uint32_t row) {
      return isa::Local{isa::core().row_addresses[first + row / 8][row % 8], isa::kUnknownLocalExtent};
    };
  };
  basic::transpose_blocks<T>(rows_of(dst), rows_of(src),
                             {dst_high_half, src_high_half, repeats, dst_repeat, src_repeat});
}

}  // namespace uncanny::cce

#define UNCANNY_TRANSPOSE_ROWS(bits)                                                                  \
  template <typename... Strides>                                                                      \
  UNCANNY_INLINE void scatter_vnchwconv_b##bits(ub_addr8_t dst, ub_addr8_t src, Strides... strides) { \
    uncanny::cce::transpose_rows<uint##bits##_t>(dst, src, strides...);                               \
  }

UNCANNY_TRANSPOSE_ROWS(8)
UNCANNY_TRANSPOSE_ROWS(16)
UNCANNY_TRANSPOSE_ROWS(32)
#undef UNCANNY_TRANSPOSE_ROWS

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void vbitsort(__ubuf__ T* dst, const __ubuf__ T* scores,
                                                 const __ubuf__ uint32_t* indices, uint8_t repeats) {
  using uncanny::cce::in_ub;
  AscendC::Sort32(in_ub<T>(dst), in_ub<T>(scores), in_ub<uint32_t>(indices), repeats);
}

// `lengths` has 16 bits for each list. `config` has the repeats, from bit 8 a bit for each valid list, and at bit 12
// whether to stop when one is exhausted.
template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void vmrgsort4(__ubuf__ T* dst, __ubuf__ T* const* lists, uint64_t lengths,
                                                  uint64_t config) {
  using uncanny::cce::field;
  using uncanny::cce::in_ub;
  const uint16_t each[] = {field<uint16_t>(lengths, 0), field<uint16_t>(lengths, 16), field<uint16_t>(lengths, 32),
                           field<uint16_t>(lengths, 48)};
  AscendC::MrgSort<T>(in_ub<T>(dst), {in_ub<T>(lists[0]), in_ub<T>(lists[1]), in_ub<T>(lists[2]), in_ub<T>(lists[3])},
                      {each, field<bool>(config, 12, 1), field<uint16_t>(config, 8, 4), field<uint8_t>(config, 0)});
}

// How many records the last vmrgsort4 took from each list, in 16 bits each.
UNCANNY_INLINE int64_t get_vms4_sr() {
  return static_cast<int64_t>(uncanny_core_result(uncanny::isa::Result::merged_counts));
}

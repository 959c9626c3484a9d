// The matrix product, and the intrinsics that drain its results from L0C.
#pragma once

#include <type_traits>

#include "ascendc/cce/cube_loads.h"

namespace uncanny::cce {

struct Product {
  AscendC::MmadParams params;
  uint32_t bias;  // an address in the bias table
};

UNCANNY_INLINE Product product(uint16_t m, uint16_t k, uint16_t n, uint8_t unit_flag, bool pairs_k_fractals,
                               bool from_bias_table, bool from_zero) {
  AscendC::MmadParams params(m, n, k, unit_flag, from_bias_table, from_zero);
  params.kDirectionAlign = pairs_k_fractals;
  return {params, 0};
}

UNCANNY_INLINE Product product(uint16_t m, uint16_t k, uint16_t n, bool from_zero) {
  return product(m, k, n, 0, false, false, from_zero);
}

UNCANNY_INLINE Product product(uint64_t bias, uint16_t m, uint16_t k, uint16_t n, uint8_t feature_offset,
                               uint8_t /*weight_mask*/, uint8_t unit_flag, bool pairs_k_fractals, bool offsets_weights,
                               bool from_bias_table, bool from_zero) {
  if (feature_offset != 0 || offsets_weights)
    uncanny_core_fault(isa::Fault::exception, "mad's featOffset and isWeightOffset are implemented only as 0");
  return {product(m, k, n, unit_flag, pairs_k_fractals, from_bias_table, from_zero).params,
          static_cast<uint32_t>(bias)};
}

template <typename... Fields, typename = std::enable_if_t<sizeof...(Fields) == 10>>
UNCANNY_INLINE Product product(Fields... fields) {
  return product(0, fields...);
}

template <typename C, typename A, typename B>
UNCANNY_INLINE void multiply(__cc__ C* c, const __ca__ void* a, const __cb__ void* b, const Product& product) {
  const isa::Move::Side dst = side(isa::Memory::l0c, c);
  const isa::Move::Side bias{isa::Memory::bias_table, product.bias, isa::kUnknownLocalExtent, 0};
  basic::mmad<C, A, B>(dst, side(isa::Memory::l0a, a), side(isa::Memory::l0b, b),
                       product.params.cmatrixSource ? bias : dst, product.params);
}

template <typename T, typename U>
UNCANNY_INLINE void drain(const isa::Move::Side& dst, const __cc__ U* src, uint8_t /*stream*/, uint16_t columns,
                          uint16_t rows, uint32_t dst_stride, uint16_t src_stride, uint8_t unit_flag, uint64_t mode,
                          uint8_t relu, bool splits, bool whole_rows) {
  UNCANNY_TAKES(a copy from L0C, U, float, int32_t);
  UNCANNY_TAKES(a copy from L0C, T, half, bfloat16_t, float, int8_t, uint8_t, int32_t);
  AscendC::DataCopyCO12DstParams params(columns, rows, dst_stride, src_stride, static_cast<QuantMode_t>(mode), relu,
                                        splits, whole_rows);
  params.unitFlag = unit_flag;
  basic::fixpipe(dst, isa::type_of<T>, side(isa::Memory::l0c, src), isa::type_of<U>, params);
}

}  // namespace uncanny::cce

// The fields are those of any `product` above.
template <typename C, typename A, typename B, typename... Fields>
UNCANNY_INLINE void mad(__cc__ C* c, const __ca__ A* a, const __cb__ B* b, Fields... fields) {
  uncanny::cce::multiply<C, A, B>(c, a, b, uncanny::cce::product(fields...));
}

template <typename... Fields>
UNCANNY_INLINE void mad_s4(__cc__ int32_t* c, const __ca__ void* a, const __cb__ void* b, Fields... fields) {
  uncanny::cce::multiply<int32_t, int4b_t, int4b_t>(c, a, b, uncanny::cce::product(fields...));
}

template <typename T, typename U, typename... Fields>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_matrix_cc_to_gm(__gm__ T* dst, const __cc__ U* src, Fields... fields) {
  uncanny::cce::drain<T, U>(uncanny::cce::side(uncanny::isa::Memory::global, dst), src, fields...);
}

template <typename T, typename U, typename... Fields>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_matrix_cc_to_cbuf(__cbuf__ T* dst, const __cc__ U* src, Fields... fields) {
  uncanny::cce::drain<T, U>(uncanny::cce::side(uncanny::isa::Memory::l1, dst), src, fields...);
}

// The word has SetFixpipeNz2ndFlag's three arguments, in 16 bits each.
UNCANNY_INLINE UNCANNY_NOT_ON_310P void set_nd_para(uint64_t word) {
  using uncanny::cce::field;
  uncanny::isa::CubeRegisters& registers = uncanny::isa::registers().cube;
  registers.matrices = field<uint16_t>(word, 0);
  registers.src_matrix_stride = field<uint16_t>(word, 16);
  registers.dst_matrix_stride = field<uint16_t>(word, 32);
}

UNCANNY_INLINE UNCANNY_NOT_ON_310P void set_quant_pre(uint64_t word) { uncanny::isa::registers().cube.scale = word; }

// Says where the tables lie in the fixpipe buffer.
UNCANNY_INLINE UNCANNY_NOT_ON_310P void set_fpc(uint64_t word) {
  uncanny::isa::require_field(static_cast<int64_t>(word), 0, 0,
                              "set_fpc is given {}; only 0, for tables at the buffer's start, is implemented");
  uncanny::isa::registers().cube.column_scales = 0;
}

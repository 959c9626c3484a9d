// Copies that are made of many moves: slices, changes between ND and NZ, and filling global memory.
#pragma once

#include "ascendc/basic/copy.h"
#include "ascendc/basic/fill.h"
#include "ascendc/frame/pipe.h"

namespace uncanny::basic {

// Walks the rows of a slice: every choice of an index in each dimension but the innermost.
class SliceRows {
 public:
  UNCANNY_INLINE SliceRows(const AscendC::SliceInfo* slices, uint32_t rank, const AscendC::ShapeInfo& shape)
      : slices_(slices), rank_(rank), shape_(shape) {}

  UNCANNY_INLINE uint32_t count() const {
    uint32_t rows = 1;
    for (uint32_t d = 1; d < rank_; ++d) rows *= steps(d);
    return rows;
  }

  UNCANNY_INLINE uint32_t first_element(uint32_t row) const {
    uint32_t element = slices_[0].startIndex;
    uint32_t pitch = 1;
    for (uint32_t d = 1; d < rank_; ++d) {
      pitch *= slices_[d - 1].shapeValue != 0 ? slices_[d - 1].shapeValue : shape_.shape[d - 1];
      element += (slices_[d].startIndex + row % steps(d) * (1 + slices_[d].stride)) * pitch;
      row /= steps(d);
    }
    return element;
  }

  // How many runs of `length` elements the dimension has.
  UNCANNY_INLINE uint32_t steps(uint32_t dimension, uint32_t length = 1) const {
    const AscendC::SliceInfo& slice = slices_[dimension];
    return (slice.endIndex - slice.startIndex + 1 + slice.stride) / (length + slice.stride);
  }

 private:
  const AscendC::SliceInfo* slices_;
  uint32_t rank_;
  AscendC::ShapeInfo shape_;
};

template <typename Dst, typename Src>
UNCANNY_INLINE void move_slices(const Dst& dst, const Src& src, const AscendC::SliceInfo* dst_slices,
                                const AscendC::SliceInfo* src_slices, uint32_t rank) {
  constexpr uint32_t element_bytes = sizeof(typename Dst::PrimType);
  isa::require_field(rank, 1, AscendC::K_MAX_DIM, "a sliced copy has {} dimensions; it must have 1 to 8");
  isa::require_field(src_slices[0].burstLen, 1, 65535, "a slice's burstLen is {}; it must be 1 to 65535");
  const SliceRows to(dst_slices, rank, dst.GetShapeInfo());
  const SliceRows from(src_slices, rank, src.GetShapeInfo());
  const uint32_t bytes = src_slices[0].burstLen * isa::kBlockBytes;
  const uint32_t bursts = from.steps(0, bytes / element_bytes);
  if (to.count() != from.count() || to.steps(0, bytes / element_bytes) != bursts) {
    uncanny_core_fault(isa::Fault::exception, "the source and destination slices differ in size");
  }
  for (uint32_t row = 0; row < from.count(); ++row) {
    move(dst[to.first_element(row)], bytes + dst_slices[0].stride * element_bytes, src[from.first_element(row)],
         bytes + src_slices[0].stride * element_bytes, bursts, bytes);
  }
}

// A last part strip is filled with zeros. For int4b_t the parameters count bytes.
UNCANNY_INLINE void move_to_nz(const isa::Move::Side& dst, const isa::Move::Side& src, int64_t element_bytes,
                               const AscendC::Nd2NzParams& params) {
  for (int64_t matrix = 0; matrix < params.ndNum; ++matrix) {
    const isa::MoveStrips move{
        with_pitch(advanced(dst, matrix * params.dstNzMatrixStride * element_bytes),
                   uint64_t{params.dstNzNStride} * isa::kBlockBytes),
        with_pitch(advanced(src, matrix * params.srcNdMatrixStride * element_bytes), params.srcDValue * element_bytes),
        params.dstNzC0Stride * isa::kBlockBytes, params.nValue, static_cast<uint32_t>(params.dValue * element_bytes)};
    uncanny_core_move_strips(&move);
  }
}

template <typename T, typename Params>
UNCANNY_INLINE void move_packed_to_nz(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                      const Params& params, AscendC::Nd2NzParams layout) {
  isa::require_field(layout.ndNum, 1, 1, "DataCopyPad to L1 has an ndNum of {}; it must be 1");
  const uint64_t packed_pitch = uint64_t{params.blockLen} + params.dstStride;
  const uint64_t pitch = padded_pitch(params.blockLen, params.srcStride);
  if (params.blockCount > 1 && pitch != packed_pitch) {
    if (layout.srcDValue * sizeof(T) != packed_pitch) {
      uncanny_core_fault(isa::Fault::exception, "DataCopyPad to L1 is implemented only for a burst to each row");
    }
    layout.srcDValue = static_cast<uint16_t>(pitch / sizeof(T));
  }
  move_to_nz(side(dst), side(src), sizeof(T), layout);
}

inline constexpr uint32_t kMaxBursts = 4095;

}  // namespace uncanny::basic

namespace AscendC {

template <typename T>
UNCANNY_INLINE void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo dst_slices[],
                             const SliceInfo src_slices[], uint32_t rank = 1) {
  uncanny::basic::move_slices(dst, src, dst_slices, src_slices, rank);
}

template <typename T>
UNCANNY_INLINE void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo dst_slices[],
                             const SliceInfo src_slices[], uint32_t rank = 1) {
  uncanny::basic::move_slices(dst, src, dst_slices, src_slices, rank);
}

template <typename T>
UNCANNY_INLINE void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
  uncanny::basic::move_to_nz(uncanny::basic::side(dst), uncanny::basic::side(src), sizeof(T), params);
}

template <typename T>
UNCANNY_INLINE void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Nd2NzParams& params) {
  uncanny::basic::move_to_nz(uncanny::basic::side(dst), uncanny::basic::side(src), sizeof(T), params);
}

// The device packs the bursts in global memory, and reads them back as `layout` says.
template <typename T>
UNCANNY_NOT_ON_310P UNCANNY_INLINE void DataCopyPad(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                    const DataCopyExtParams& params, const Nd2NzParams& layout) {
  uncanny::basic::move_packed_to_nz(dst, src, params, layout);
}

template <typename T>
UNCANNY_NOT_ON_310P UNCANNY_INLINE void DataCopyPad(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                    const DataCopyParams& params, const Nd2NzParams& layout) {
  uncanny::basic::move_packed_to_nz(dst, src, params, layout);
}

template <typename T>
UNCANNY_INLINE void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params) {
  using uncanny::basic::kMaxBursts;
  constexpr uint32_t strip = BLOCK_CUBE;
  for (uint32_t matrix = 0; matrix < params.ndNum; ++matrix) {
    for (uint32_t column = 0; column < params.dValue; column += strip) {
      const uint32_t bytes = (params.dValue - column < strip ? params.dValue - column : strip) * sizeof(T);
      for (uint32_t row = 0; row < params.nValue; row += kMaxBursts) {
        uncanny::basic::move(
            dst[uint64_t{matrix} * params.dstNdMatrixStride + uint64_t{row} * params.dstDStride + column],
            params.dstDStride * sizeof(T),
            src[(matrix * params.srcNdMatrixStride * strip + row) * strip + column * params.srcNStride],
            strip * sizeof(T), params.nValue - row < kMaxBursts ? params.nValue - row : kMaxBursts, bytes);
      }
    }
  }
}

// Borrows the part of UB that InitBuffer has not handed out.
template <typename T>
UNCANNY_INLINE void Fill(const GlobalTensor<T>& dst, uint64_t count, const T value) {
  using uncanny::isa::Pipe;
  LocalTensor<T> values;
  if (!PopStackBuffer<T, TPosition::LCM>(values)) {
    uncanny_core_fault(uncanny::isa::Fault::exception,
                       "filling global memory needs spare UB; call it before InitBuffer");
  }
  constexpr uint32_t enough = 16 * 1024 / sizeof(T);
  uint64_t step = values.GetSize() < enough ? values.GetSize() : enough;
  if (count < step) step = count;
  Duplicate(values, value, static_cast<int32_t>(step));
  uncanny::isa::hand_over(Pipe::v, Pipe::mte3);
  for (uint64_t done = 0; done < count; done += step) {
    const uint64_t length = count - done < step ? count - done : step;
    uncanny::basic::move(dst[done], 0, values, 0, 1, static_cast<uint32_t>(length * sizeof(T)));
  }
  uncanny::isa::hand_over(Pipe::mte3, Pipe::s);
}

template <typename T>
UNCANNY_INLINE void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, const T value) {
  Fill(dst, count, value);
}

template <typename T>
UNCANNY_INLINE void InitOutput(const GlobalTensor<T>& dst, uint32_t count, T value = T{}) {
  Fill(dst, count, value);
}

}  // namespace AscendC

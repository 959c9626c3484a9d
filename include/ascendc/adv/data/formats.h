// TransData, between NCDHW and the forms that keep sixteen channels in each block.
#pragma once

#include "ascendc/adv/data/arguments.h"
#include "ascendc/std/tuple.h"

namespace AscendC {

template <typename SrcLayout, typename DstLayout>
struct TransDataParams {
  SrcLayout srcLayout;
  DstLayout dstLayout;
};

}  // namespace AscendC

namespace uncanny::adv {

template <typename Shape, size_t... axes>
UNCANNY_INLINE uint64_t elements_of(const Shape& shape, AscendC::Std::index_sequence<axes...> /*all*/) {
  return (static_cast<uint64_t>(AscendC::Std::get<axes>(shape)) * ...);
}

template <bool to_blocks, bool is_fractal, typename Planar, typename Blocked>
UNCANNY_INLINE void block_channels(isa::Local dst, isa::Local src, isa::Local scratch, const Planar& planar,
                                   const Blocked& blocked) {
  namespace Std = AscendC::Std;
  constexpr size_t kBlockedRank = is_fractal ? 7 : 6;
  static_assert(Std::tuple_size_v<Planar> == 5 && Std::tuple_size_v<Blocked> == kBlockedRank,
                "a shape has 5 dimensions in NCDHW, 6 in NDC1HWC0 and 7 in FRACTAL_Z_3D");
  const isa::BlockChannels move{{"TransData", scratch},
                                to_blocks,
                                is_fractal,
                                dst,
                                src,
                                static_cast<uint32_t>(Std::get<0>(planar)),
                                static_cast<uint32_t>(Std::get<1>(planar)),
                                static_cast<uint32_t>(Std::get<2>(planar)),
                                static_cast<uint32_t>(Std::get<3>(planar)),
                                static_cast<uint32_t>(Std::get<4>(planar))};
  const uint64_t given = elements_of(blocked, Std::make_index_sequence<kBlockedRank>());
  const uint64_t needed = uint64_t{is_fractal ? padded_count<half>(move.batches) : move.batches} *
                          padded_count<half>(move.channels) * move.depth * move.height * move.width;
  require_argument(given == needed, "TransData's blocked shape has {} elements, but its NCDHW shape makes {}",
                   static_cast<int64_t>(given), static_cast<int64_t>(needed));
  uncanny_aiv_block_channels(&move);
}

}  // namespace uncanny::adv

namespace AscendC {

// Only the shapes of the layouts count, not their strides.
template <const TransDataConfig& config, typename T, typename U, typename S>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void TransData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                  const LocalTensor<uint8_t>& scratch,
                                                  const TransDataParams<U, S>& params) {
  UNCANNY_TAKES(TransData, T, half, bfloat16_t, int16_t, uint16_t);
  static_assert(uncanny::tiling::is_known_conversion(config),
                "TransData converts between NCDHW and either NDC1HWC0 or FRACTAL_Z_3D");
  constexpr bool is_fractal =
      config.srcFormat == DataFormat::FRACTAL_Z_3D || config.dstFormat == DataFormat::FRACTAL_Z_3D;
  const auto from = params.srcLayout.GetShape();
  const auto to = params.dstLayout.GetShape();
  if constexpr (config.srcFormat == DataFormat::NCDHW) {
    uncanny::adv::block_channels<true, is_fractal>(dst.operand(), src.operand(), scratch.operand(), from, to);
  } else {
    uncanny::adv::block_channels<false, is_fractal>(dst.operand(), src.operand(), scratch.operand(), to, from);
  }
}

template <const TransDataConfig& config, typename T, typename U, typename S>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void TransData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                  const TransDataParams<U, S>& params) {
  TransData<config>(dst, src, {}, params);
}

}  // namespace AscendC

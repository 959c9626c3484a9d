// The three-dimensional forms of LoadData, which turn a feature map into its im2col matrix.
#pragma once

#include "ascendc/basic/load.h"

namespace AscendC {

inline constexpr int32_t PAD_SIZE = 4;  // left, right, top, bottom

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

// Whether a load sets the feature map's and the padding's registers from its parameters.
struct IsResetLoad3dConfig {
  bool isSetFMatrix = true;
  bool isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

// Each repeat loads one fractal: the next across the matrix in mode 0, and the next down in mode 1.
template <typename T>
struct LoadData3DParamsV1 {
  constexpr LoadData3DParamsV1() = default;
  constexpr LoadData3DParamsV1(const uint8_t (&pads)[PAD_SIZE], uint16_t height, uint16_t width, uint16_t plane,
                               uint8_t filter_column, uint8_t filter_row, int16_t left, int16_t top, uint8_t stride_w,
                               uint8_t stride_h, uint8_t filter_w, uint8_t filter_h, uint8_t dilation_w,
                               uint8_t dilation_h, uint8_t dst_stride, uint8_t mode, uint8_t repeats,
                               uint8_t four_channels, T padding)
      : padList{pads[0], pads[1], pads[2], pads[3]},
        strideW(stride_w),
        strideH(stride_h),
        filterW(filter_w),
        filterH(filter_h),
        dilationFilterW(dilation_w),
        dilationFilterH(dilation_h),
        jumpStride(dst_stride),
        repeatMode(mode),
        repeatTime(repeats),
        cSize(four_channels),
        padValue(padding),
        fetchFilterW(filter_column),
        fetchFilterH(filter_row),
        l1H(height),
        l1W(width),
        c1Index(plane),
        leftTopW(left),
        leftTopH(top) {}

  uint8_t padList[PAD_SIZE] = {};
  uint8_t strideW = 0;
  uint8_t strideH = 0;
  uint8_t filterW = 0;
  uint8_t filterH = 0;
  uint8_t dilationFilterW = 0;
  uint8_t dilationFilterH = 0;
  uint8_t jumpStride = 0;
  uint8_t repeatMode = 0;
  uint8_t repeatTime = 0;
  uint8_t cSize = 0;
  T padValue = {};
  uint8_t fetchFilterW = 0;
  uint8_t fetchFilterH = 0;
  uint16_t l1H = 0;
  uint16_t l1W = 0;
  uint16_t c1Index = 0;
  int16_t leftTopW = 0;
  int16_t leftTopH = 0;
};

// M runs down the matrix and K across it. `filterSizeW` and `filterSizeH` add 256 to the filter's size.
template <typename T>
struct LoadData3DParamsV2 {
  constexpr LoadData3DParamsV2() = default;
  constexpr LoadData3DParamsV2(const uint8_t (&pads)[PAD_SIZE], uint16_t height, uint16_t width, uint16_t channels,
                               uint16_t columns, uint16_t rows, uint16_t first_column, uint16_t first_row,
                               uint8_t stride_w, uint8_t stride_h, uint8_t filter_w, uint8_t filter_h,
                               uint8_t dilation_w, uint8_t dilation_h, bool transposes, bool small_k, T padding,
                               bool wide_filter = false, bool tall_filter = false, bool right_map = false)
      : padList{pads[0], pads[1], pads[2], pads[3]},
        l1H(height),
        l1W(width),
        channelSize(channels),
        kExtension(columns),
        mExtension(rows),
        kStartPt(first_column),
        mStartPt(first_row),
        strideW(stride_w),
        strideH(stride_h),
        filterW(filter_w),
        filterH(filter_h),
        dilationFilterW(dilation_w),
        dilationFilterH(dilation_h),
        enTranspose(transposes),
        enSmallK(small_k),
        padValue(padding),
        filterSizeW(wide_filter),
        filterSizeH(tall_filter),
        fMatrixCtrl(right_map) {}

  uint8_t padList[PAD_SIZE] = {};
  uint16_t l1H = 0;
  uint16_t l1W = 0;
  uint16_t channelSize = 0;
  uint16_t kExtension = 0;
  uint16_t mExtension = 0;
  uint16_t kStartPt = 0;
  uint16_t mStartPt = 0;
  uint8_t strideW = 1;
  uint8_t strideH = 1;
  uint8_t filterW = 1;
  uint8_t filterH = 1;
  uint8_t dilationFilterW = 1;
  uint8_t dilationFilterH = 1;
  bool enTranspose = false;
  bool enSmallK = false;
  T padValue = {};
  bool filterSizeW = false;
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
};

// The same fields, packed from the low end in the same order. The registers give the rest.
struct LoadData3DParamsV2Pro {
  constexpr LoadData3DParamsV2Pro() = default;
  constexpr LoadData3DParamsV2Pro(uint16_t channels, bool transposes, bool small_k, bool wide_filter, bool tall_filter,
                                  bool right_map, uint64_t extent, uint64_t filter)
      : channelSize(channels),
        enTranspose(transposes),
        enSmallK(small_k),
        filterSizeW(wide_filter),
        filterSizeH(tall_filter),
        fMatrixCtrl(right_map),
        extConfig(extent),
        filterConfig(filter) {}

  uint16_t channelSize = 0;
  bool enTranspose = false;
  bool enSmallK = false;
  bool filterSizeW = false;
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
  uint64_t extConfig = 0;                  // kExtension to mStartPt
  uint64_t filterConfig = 0x010101010101;  // strideW to dilationFilterH
};

// The stride counts fractals: down the matrix in mode 0, and across it in mode 1.
struct LoadDataRepeatParam {
  constexpr LoadDataRepeatParam() = default;
  constexpr LoadDataRepeatParam(uint16_t stride, uint8_t repeats, uint8_t mode)
      : repeatStride(stride), repeatTime(repeats), repeatMode(mode) {}

  uint16_t repeatStride = 0;
  uint8_t repeatTime = 1;
  uint8_t repeatMode = 0;
};

UNCANNY_INLINE void SetFmatrix(uint16_t height, uint16_t width, const uint8_t pads[PAD_SIZE], const FmatrixMode& mode) {
  uncanny::isa::registers().cube.maps[mode == FmatrixMode::FMATRIX_RIGHT ? 1 : 0] = {height,  width,   pads[0],
                                                                                     pads[1], pads[2], pads[3]};
}

template <typename T>
UNCANNY_INLINE void SetLoadDataPaddingValue(const T value) {
  uncanny::isa::registers().cube.padding = uncanny::basic::pattern_of(value);
}

UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetLoadDataBoundary(uint32_t boundary) {
  uncanny::isa::registers().cube.l1_boundary = boundary;
}

UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetLoadDataRepeat(const LoadDataRepeatParam& repeat) {
  uncanny::isa::CubeRegisters& registers = uncanny::isa::registers().cube;
  registers.repeat_stride = repeat.repeatStride;
  registers.repeats = repeat.repeatTime;
  registers.repeats_across = repeat.repeatMode != 0;
}

}  // namespace AscendC

namespace uncanny::basic {

template <const AscendC::IsResetLoad3dConfig& config, typename Params>
UNCANNY_INLINE void set_patch_registers(const Params& params, bool right_map) {
  using AscendC::FmatrixMode;
  const FmatrixMode mode = right_map ? FmatrixMode::FMATRIX_RIGHT : FmatrixMode::FMATRIX_LEFT;
  if constexpr (config.isSetFMatrix) AscendC::SetFmatrix(params.l1H, params.l1W, params.padList, mode);
  if constexpr (config.isSetPadding) AscendC::SetLoadDataPaddingValue(params.padValue);
}

// What all forms share. A load to L0B always transposes.
template <typename Params>
UNCANNY_INLINE isa::LoadPatches patches_of(const isa::Move::Side& dst, const isa::Move::Side& src,
                                           uint32_t element_bits, const Params& params, bool right_map) {
  const isa::CubeRegisters& registers = isa::registers().cube;
  isa::LoadPatches load{};
  load.memory = dst.memory;
  load.dst = {static_cast<uint32_t>(dst.address), static_cast<int32_t>(dst.extent)};
  load.src = local_in(isa::Memory::l1, src, "a feature map must be in A1 or B1");
  load.element_bits = element_bits;
  load.map = registers.maps[right_map ? 1 : 0];
  load.down = {params.filterH, params.strideH, params.dilationFilterH};
  load.across = {params.filterW, params.strideW, params.dilationFilterW};
  load.padding = registers.padding;
  load.boundary = registers.l1_boundary;
  load.transposes = dst.memory == isa::Memory::l0b;
  return load;
}

template <typename T>
UNCANNY_INLINE void load_patches(const isa::Move::Side& dst, const isa::Move::Side& src, uint32_t element_bits,
                                 const AscendC::LoadData3DParamsV1<T>& params) {
  isa::LoadPatches load = patches_of(dst, src, element_bits, params, false);
  isa::require_field(params.strideH, 1, 63, "strideH is {}; it must be 1 to 63");
  isa::require_field(params.strideW, 1, 63, "strideW is {}; it must be 1 to 63");
  const uint32_t block = 8 * isa::kBlockBytes / element_bits;
  const uint32_t taps = params.filterH * params.filterW;
  const uint32_t channels = params.cSize != 0 ? 4 : block;
  const int32_t reach = params.dilationFilterW * (params.filterW - 1) + 1;
  const int32_t positions_across = (load.map.width + load.map.left + load.map.right - reach) / params.strideW + 1;
  const bool descends = params.repeatMode != 0;
  load.first_row = static_cast<uint32_t>((params.leftTopH + load.map.top) / params.strideH * positions_across +
                                         (params.leftTopW + load.map.left) / params.strideW);
  load.first_column = (params.c1Index * taps + params.fetchFilterH * params.filterW + params.fetchFilterW) * channels;
  load.rows = isa::kFractalRows * (descends ? params.repeatTime : 1);
  load.columns = block * (descends ? 1 : params.repeatTime);
  // The form states no number of planes, so the map has as many as it reaches.
  const uint32_t plane_columns = taps == 0 ? 1 : taps * block;
  load.channels =
      params.cSize != 0 ? 4 : (load.first_column + load.columns + plane_columns - 1) / plane_columns * block;
  load.dst_row_pitch = load.dst_column_pitch = params.jumpStride * isa::kFractalBytes;
  uncanny_aic_load_patches(&load);
}

template <typename T>
UNCANNY_INLINE void load_patches(const isa::Move::Side& dst, const isa::Move::Side& src, uint32_t element_bits,
                                 const AscendC::LoadData3DParamsV2<T>& params) {
  const isa::CubeRegisters& registers = isa::registers().cube;
  isa::LoadPatches load = patches_of(dst, src, element_bits, params, params.fMatrixCtrl);
  load.channels = params.channelSize;
  load.down.filter += params.filterSizeH ? 256 : 0;
  load.across.filter += params.filterSizeW ? 256 : 0;
  load.first_row = params.mStartPt;
  load.rows = params.mExtension;
  load.first_column = params.kStartPt;
  load.columns = params.kExtension;
  load.transposes |= params.enTranspose;

  const uint32_t block = 8 * isa::kBlockBytes / element_bits;
  const bool columns_lead = load.transposes && dst.memory == isa::Memory::l0a;
  // Floats are transposed in squares, of which L0A takes both halves.
  if (columns_lead) load.rows = isa::fractals_for(load.rows) * isa::kFractalRows;
  const uint32_t down = load.transposes ? (load.rows + block - 1) / block : isa::fractals_for(load.rows);
  const uint32_t across = load.transposes ? isa::fractals_for(load.columns) : (load.columns + block - 1) / block;
  load.dst_row_pitch = (columns_lead ? 1 : across) * isa::kFractalBytes;
  load.dst_column_pitch = (columns_lead ? down : 1) * isa::kFractalBytes;
  uint32_t repeat = 0;
  do {
    uncanny_aic_load_patches(&load);
    load.dst.offset += down * across * isa::kFractalBytes;
    load.dst.extent -= static_cast<int32_t>(down * across * isa::kFractalBytes);
    (registers.repeats_across ? load.first_column : load.first_row) +=
        registers.repeat_stride * (registers.repeats_across ? block : isa::kFractalRows);
  } while (++repeat < registers.repeats);
}

UNCANNY_INLINE void load_patches(const isa::Move::Side& dst, const isa::Move::Side& src, uint32_t element_bits,
                                 const AscendC::LoadData3DParamsV2Pro& params) {
  const auto extent = [&](int field) { return static_cast<uint16_t>(params.extConfig >> 16 * field); };
  const auto filter = [&](int field) { return static_cast<uint8_t>(params.filterConfig >> 8 * field); };
  const uint8_t no_pads[AscendC::PAD_SIZE] = {};
  load_patches(dst, src, element_bits,
               AscendC::LoadData3DParamsV2<uint8_t>(no_pads, 0, 0, params.channelSize, extent(0), extent(1), extent(2),
                                                    extent(3), filter(0), filter(1), filter(2), filter(3), filter(4),
                                                    filter(5), params.enTranspose, params.enSmallK, 0,
                                                    params.filterSizeW, params.filterSizeH, params.fMatrixCtrl));
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T>
UNCANNY_ONLY_ON_310P UNCANNY_INLINE void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                  const LoadData3DParamsV1<U>& params) {
  using namespace uncanny;
  UNCANNY_TAKES(LoadData with LoadData3DParamsV1, T, int8_t, uint8_t, half);
  basic::set_patch_registers<config>(params, false);
  basic::load_patches(basic::side(dst), basic::side(src), isa::element_bits<T>, params);
}

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T>
UNCANNY_INLINE void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                             const LoadData3DParamsV2<U>& params) {
  using namespace uncanny;
  static_assert(!isa::kIs310P || basic::is_one_of<T, int4b_t, int8_t, uint8_t, half>,
                "on this chip a 3D LoadData takes only int4b_t, int8_t, uint8_t and half");
  basic::set_patch_registers<config>(params, params.fMatrixCtrl);
  basic::load_patches(basic::side(dst), basic::side(src), isa::element_bits<T>, params);
}

template <typename T>
UNCANNY_INLINE void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                             const LoadData3DParamsV2Pro& params) {
  using namespace uncanny;
  basic::load_patches(basic::side(dst), basic::side(src), isa::element_bits<T>, params);
}

}  // namespace AscendC

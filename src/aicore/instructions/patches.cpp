// Loads a feature map's im2col matrix.
#include <cstring>

#include "aicore/instructions/cube.h"

namespace uncanny::aicore {
namespace {

using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::kFractalRows;
using isa::LoadPatches;
using simd::Byte;

// Where the matrix's elements lie in the map. Columns count in bytes.
class Patches {
 public:
  explicit Patches(const LoadPatches& load)
      : load_(load),
        taps_(load.down.filter * load.across.filter),
        planes_(load.channels * load.element_bits / 8 / kBlockBytes),
        narrow_bytes_(load.channels * load.element_bits / 8 % kBlockBytes),
        pixels_(uint64_t{load.map.height} * load.map.width),
        down_(positions(load.map.top + load.map.height + load.map.bottom, load.down)),
        across_(positions(load.map.left + load.map.width + load.map.right, load.across)) {}

  uint64_t rows() const { return down_ * across_; }
  uint64_t row_bytes() const { return taps_ * (planes_ * kBlockBytes + narrow_bytes_); }

  // The part of L1 that the load reads: in each whole plane, and in the narrow one.
  std::array<Operand, 2> sources() const {
    if (load_.boundary != 0)
      return {rows_at("src", Use::lookup, side_in(isa::Memory::l1, {0, load_.src.extent}), 1, load_.boundary)};
    const uint64_t first_row = load_.first_row;
    const uint64_t end_row = std::min(rows(), first_row + load_.rows);
    const uint64_t first_byte = uint64_t{load_.first_column} * load_.element_bits / 8;
    const uint64_t end_byte = std::min(row_bytes(), first_byte + (load_.columns * load_.element_bits + 7) / 8);
    if (first_row >= end_row || first_byte >= end_byte) return {};
    const bool one_line = first_row / across_ == (end_row - 1) / across_;
    const uint64_t first_pixel = nearest_pixel(one_line ? first_row : first_row / across_ * across_, 0);
    const uint64_t last_pixel =
        nearest_pixel(one_line ? end_row - 1 : ((end_row - 1) / across_ + 1) * across_ - 1, taps_ - 1);
    const auto part = [&](uint64_t plane, uint64_t count, uint64_t pixel_bytes) {
      const auto start = static_cast<int64_t>(plane * pixels_ * kBlockBytes + first_pixel * pixel_bytes);
      Operand operand = rows_at("src", Use::read,
                                {isa::Memory::l1, load_.src.offset + static_cast<uint64_t>(start),
                                 load_.src.extent - start, pixels_ * kBlockBytes},
                                count, (last_pixel + 1 - first_pixel) * pixel_bytes);
      operand.alignment = pixel_bytes == kBlockBytes ? kBlockBytes : 1;
      return operand;
    };
    const uint64_t first_plane = first_byte / (taps_ * kBlockBytes);
    const uint64_t end_plane = (end_byte - 1) / (taps_ * kBlockBytes) + 1;
    return {part(first_plane, std::min(end_plane, planes_) - first_plane, kBlockBytes),
            part(planes_, end_plane > planes_ ? 1 : 0, narrow_bytes_)};
  }

  // The fractal that starts at this row and byte of the matrix, in `spare` unless it lies in L1 as it is. What is
  // outside the load is zero.
  const Byte* fractal(const Byte* l1, uint64_t row, uint64_t byte, Byte* spare) const {
    const uint64_t end_row = std::min<uint64_t>(rows(), load_.first_row + load_.rows);
    const uint64_t count = std::min<uint64_t>(kFractalRows, end_row - std::min(row, end_row));
    const uint64_t end_byte =
        std::min(row_bytes(), ((uint64_t{load_.first_column} + load_.columns) * load_.element_bits + 7) / 8);
    const uint64_t plane = byte / (taps_ * kBlockBytes);
    const uint64_t plane_start = load_.src.offset + plane * pixels_ * kBlockBytes;
    const bool is_whole = count == kFractalRows && plane < planes_ && byte < end_byte;
    if (is_whole && is_plain_matrix()) return l1 + plane_start + row * kBlockBytes;
    if (!is_whole) simd::fill_pattern(spare, 0, kFractalRows);
    const uint64_t pixel_bytes = plane < planes_ ? kBlockBytes : narrow_bytes_;
    const std::array<uint32_t, 8> padding{load_.padding, load_.padding, load_.padding, load_.padding,
                                          load_.padding, load_.padding, load_.padding, load_.padding};
    for (uint64_t done = 0; done < kBlockBytes && byte + done < end_byte; done += pixel_bytes) {
      const uint64_t tap = (byte + done - plane * taps_ * kBlockBytes) / pixel_bytes;
      auto [y, x] = pixel_of(row, tap);
      for (uint64_t i = 0, left_in_line = across_ - row % across_; i < count; ++i, x += load_.across.stride) {
        if (left_in_line-- == 0) {
          std::tie(y, x) = pixel_of(row + i, tap);
          left_in_line = across_ - 1;
        }
        const bool inside = y >= 0 && y < load_.map.height && x >= 0 && x < load_.map.width;
        const uint64_t address = plane_start + static_cast<uint64_t>(y * load_.map.width + x) * pixel_bytes;
        const void* from = inside ? l1 + wrapped(address) : static_cast<const void*>(padding.data());
        pixel_bytes == kBlockBytes ? std::memcpy(spare + i * kBlockBytes, from, kBlockBytes)
                                   : std::memcpy(spare + i * kBlockBytes + done, from, pixel_bytes);
      }
    }
    return spare;
  }

 private:
  static uint64_t positions(uint64_t padded, const LoadPatches::Axis& axis) {
    const uint64_t reach = uint64_t{axis.dilation} * (axis.filter - 1) + 1;
    return padded < reach ? 0 : (padded - reach) / axis.stride + 1;
  }

  bool is_plain_matrix() const {
    const isa::FeatureMap& map = load_.map;
    return taps_ == 1 && load_.down.stride * load_.across.stride == 1 && load_.boundary == 0 &&
           map.left + map.right + map.top + map.bottom == 0;
  }

  uint64_t wrapped(uint64_t address) const { return load_.boundary != 0 ? address % load_.boundary : address; }

  std::pair<int64_t, int64_t> pixel_of(uint64_t row, uint64_t tap) const {
    const uint64_t y = row / across_ * load_.down.stride + tap / load_.across.filter * load_.down.dilation;
    const uint64_t x = row % across_ * load_.across.stride + tap % load_.across.filter * load_.across.dilation;
    return {static_cast<int64_t>(y) - load_.map.top, static_cast<int64_t>(x) - load_.map.left};
  }

  uint64_t nearest_pixel(uint64_t row, uint64_t tap) const {
    const auto [y, x] = pixel_of(row, tap);
    return std::clamp<int64_t>(y, 0, load_.map.height - 1) * load_.map.width +
           std::clamp<int64_t>(x, 0, load_.map.width - 1);
  }

  const LoadPatches& load_;
  uint64_t taps_, planes_, narrow_bytes_, pixels_, down_, across_;
};

// How many of the destination's fractals lie down and across the untransposed matrix.
std::pair<uint32_t, uint32_t> fractals_of(const LoadPatches& load) {
  const uint32_t block = 8 * kBlockBytes / load.element_bits;
  if (load.transposes) return {(load.rows + block - 1) / block, isa::fractals_for(load.columns)};
  return {isa::fractals_for(load.rows), (load.columns + block - 1) / block};
}

struct LoadPatchesKind {
  static void validate(Core& core, const LoadPatches& load) {
    if (load.memory != isa::Memory::l0a && load.memory != isa::Memory::l0b) {
      refuse_path(core, "a 3D LoadData", isa::Memory::l1, load.memory);
    }
    require_range(core, "l1H", load.map.height, 1, 32767);
    require_range(core, "l1W", load.map.width, 1, 32767);
    require_range(core, "channelSize", load.channels, 1, 65535);
    for (const LoadPatches::Axis& axis : {load.down, load.across}) {
      require_range(core, "a filter's size", axis.filter, 1, 511);
      require_range(core, "a filter's stride", axis.stride, 1, 63);
      require_range(core, "a filter's dilation", axis.dilation, 1, 255);
    }
    const uint32_t block = 8 * kBlockBytes / load.element_bits;
    const uint32_t narrow = load.channels % block;
    core.require(narrow == 0 || (std::has_single_bit(narrow) && narrow * load.element_bits >= 32 && narrow >= 4),
                 "channelSize is {}, which leaves {} channels beyond whole blocks; that must be 4, 8, 16 or 32",
                 load.channels, narrow);
    core.require(load.first_column % block == 0, "kStartPt is {}; it must be a multiple of {}", load.first_column,
                 block);
    core.require(!load.transposes || load.element_bits >= 16, "a 3D LoadData cannot transpose elements of {} bits",
                 load.element_bits);
    core.require(load.src.offset % kBlockBytes == 0 && load.boundary % kBlockBytes == 0,
                 "a 3D LoadData's source at offset {} of L1, or its boundary, is not aligned to 32 bytes",
                 load.src.offset);
    core.require(Patches(load).rows() != 0, "a 3D LoadData's filter is larger than the padded feature map");
  }

  static Statement<3> describe(const LoadPatches& load) {
    const auto [down, across] = fractals_of(load);
    const Operand dst = rows_at("dst", Use::write, side_in(load.memory, load.dst, load.dst_row_pitch), down,
                                uint64_t{across} * kFractalBytes);
    const auto [planes, narrow_plane] = Patches(load).sources();
    return {
        "a 3D LoadData", isa::Pipe::mte1, {in_pieces(dst, kFractalBytes, load.dst_column_pitch), planes, narrow_plane}};
  }

  // A square of floats is two fractals across before it is transposed, and two down after.
  static void execute(Core& core, const LoadPatches& load, const Statement<3>& statement) {
    const Patches patches(load);
    const auto [down, across] = fractals_of(load);
    const uint32_t square = load.transposes ? load.element_bits / 16 : 1;
    const uint64_t first_byte = uint64_t{load.first_column} * load.element_bits / 8;
    const Byte* l1 = core.memory(isa::Memory::l1);
    alignas(64) Byte spare[4 * kFractalBytes];
    for (uint64_t i = 0; i < down; i += square) {
      for (uint64_t j = 0; j < across; ++j) {
        const uint64_t row = load.first_row + i / square * kFractalRows;
        const Byte* src = nullptr;
        for (uint64_t part = 0; part < square; ++part) {
          Byte* place = spare + part * kFractalBytes;
          src = patches.fractal(l1, row, first_byte + (j * square + part) * kBlockBytes, place);
          if (square > 1 && src != place) std::memcpy(place, src, kFractalBytes);
        }
        Byte* dst = core.locate(statement.operands[0]) + i * load.dst_row_pitch + j * load.dst_column_pitch;
        const bool overhangs = i + square > down;
        Byte* to = overhangs ? spare + 2 * kFractalBytes : dst;
        simd::copy_fractals({to, 0, overhangs ? kFractalBytes : load.dst_row_pitch, square > 1 ? spare : src, 0, 1,
                             load.transposes ? load.element_bits : 0, load.memory == isa::Memory::l0b});
        if (overhangs) std::memcpy(dst, to, kFractalBytes);
      }
    }
  }
};

}  // namespace
}  // namespace uncanny::aicore

void uncanny_aic_load_patches(const uncanny::isa::LoadPatches* load) {
  using namespace uncanny::aicore;
  issue_on_cube<LoadPatchesKind>(current_core(UNCANNY_SITE), *load);
}

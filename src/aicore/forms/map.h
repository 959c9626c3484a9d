// Lanewise arithmetic and casts.
#pragma once

#include <tuple>

#include "aicore/forms/form.h"

namespace uncanny::aicore {

struct MapForm {
  static void validate(auto& core, const isa::Map& map) { require_repeats(core, map.lanes); }

  [[gnu::always_inline]] static Statement<3> describe(const isa::Map& map) {
    const isa::Op op = map.code.op();
    const Selection lanes = Selection::of(map.lanes, isa::kRepeatBytes >> map.code.lane_shift);
    const uint32_t src_bits = isa::bits_of(map.code.src());
    return {name_of(op),
            isa::Pipe::v,
            {Operand::strided("dst", isa::reads_dst(op) ? Use::update : Use::write, map.dst,
                              isa::bits_of(map.code.dst()), lanes),
             Operand::strided("src0", Use::read, map.a, src_bits, isa::sources_of(op) >= 1 ? lanes : Selection{}),
             Operand::strided("src1", Use::read, map.b, src_bits, isa::sources_of(op) == 2 ? lanes : Selection{})}};
  }
};

struct DequantizeForm {
  static constexpr uint32_t kWords = 16;

  // A parameter word's scale and offset, and the lowest and highest result.
  static std::tuple<float, float, float, float> read_word(uint64_t word) {
    const bool is_signed = (word >> 46 & 1) != 0;
    return {isa::from_scalar_bits<float>(word & 0xffffe000),
            static_cast<float>((static_cast<int32_t>(word >> 37 & 0x1ff) ^ 0x100) - 0x100), is_signed ? INT8_MIN : 0,
            is_signed ? INT8_MAX : UINT8_MAX};
  }

  static void validate(auto& core, const isa::Dequantize& cast) { require_repeats(core, cast.lanes); }

  static Statement<3> describe(const isa::Dequantize& cast) {
    const Selection lanes = Selection::of(cast.lanes, width_of(sizeof(int16_t)));
    Operand dst = Operand::strided("dst", Use::write, cast.dst, 8, lanes);
    dst.block_bytes = isa::kBlockBytes / 2;
    if (cast.second_half && dst.address % dst.alignment == 0) {
      dst.alignment = dst.block_bytes;
      dst.address += dst.block_bytes;
      dst.extent -= dst.block_bytes;
    }
    const isa::Local words{static_cast<uint32_t>(cast.parameters), isa::kUnknownLocalExtent};
    return {"CastDeq",
            isa::Pipe::v,
            {dst, Operand::strided("src", Use::read, cast.src, 16, lanes),
             Operand::packed("the scales", Use::read, words, 64, Selection::rows(cast.per_lane ? 1 : 0, kWords))}};
  }
};

}  // namespace uncanny::aicore

// Picking and placing elements, by offset or by bits, and spreading them over blocks.
#pragma once

#include "aicore/forms/form.h"

namespace uncanny::aicore {

struct GatherForm {
  static constexpr uint32_t kMostStride = 4095;

  static void validate(auto& core, const isa::Gather& gather) {
    require_repeats(core, gather.lanes);
    require_stride(core, gather.dst.repeat_stride, kMostStride);
  }

  static Statement<3> describe(const isa::Gather& gather) {
    const uint32_t bits = gather.element_bytes * 8;
    const Selection lanes = Selection::of(gather.lanes, width_of(gather.element_bytes));
    return {gather.element_bytes == isa::kBlockBytes ? "Gatherb" : "Gather",
            isa::Pipe::v,
            {Operand::strided("dst", Use::write, gather.dst, bits, lanes),
             Operand::packed("src", Use::lookup, gather.table, bits, Selection::rows(lanes.repeats != 0 ? 1 : 0, 1),
                             gather.element_bytes),
             Operand::packed("the offsets", Use::steer, gather.offsets, 32, lanes)}};
  }
};

struct CompressForm {
  static constexpr uint8_t kKeepsAll = 7;

  // A fixed pattern keeps one element in every `step`.
  struct Period {
    uint64_t step;
    uint64_t phase;

    explicit Period(uint8_t pattern)
        : step(pattern == kKeepsAll ? 1
               : pattern <= 2       ? 2
                                    : 4),
          phase(pattern == kKeepsAll ? 0 : pattern - (step - 1)) {}
    uint64_t kept_of(uint64_t lanes) const { return (lanes + step - 1 - phase) / step; }
  };

  static void validate(auto& /*core*/, const isa::Compress& /*compress*/) {}

  // With bits of the kernel's own, the data decide how much is written: `execute` checks that.
  static Statement<3> describe(const isa::Compress& compress) {
    const uint32_t bits = compress.element_bytes * 8;
    const Selection lanes = Selection::rows(compress.repeats, compress.repeat_lanes);
    const bool fixed = compress.fixed_pattern != 0;
    const Selection kept = fixed ? Selection::rows(lanes.repeats, Period(compress.fixed_pattern).kept_of(lanes.width))
                                 : Selection::rows(lanes.repeats != 0 ? 1 : 0, 1);
    return {"GatherMask",
            isa::Pipe::v,
            {Operand::packed("dst", fixed ? Use::write : Use::placed, compress.dst, bits, kept),
             Operand::strided("src0", Use::read, compress.src, bits, lanes),
             Operand::strided("src1Pattern", Use::steer, compress.pattern, 1, fixed ? Selection{} : lanes)}};
  }
};

struct SpreadForm {
  static void validate(auto& core, const isa::Spread& spread) {
    require_repeats(core, spread.repeats);
    require_stride(core, spread.dst.repeat_stride, GatherForm::kMostStride);
  }

  static Statement<2> describe(const isa::Spread& spread) {
    const Selection lanes = Selection::rows(spread.repeats, isa::kRepeatBlocks);
    return {"Brcb",
            isa::Pipe::v,
            {Operand::strided("dst", Use::write, spread.dst, isa::kBlockBytes * 8, lanes),
             Operand::packed("src", Use::read, spread.src, spread.element_bytes * 8, lanes)}};
  }
};

}  // namespace uncanny::aicore

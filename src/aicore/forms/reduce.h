// Reductions.
#pragma once

#include "aicore/forms/form.h"

namespace uncanny::aicore {

struct ReduceForm {
  using Group = isa::Reduce::Group;
  using Output = isa::Reduce::Output;
  static constexpr uint32_t kMostStride = 65535;

  static void validate(auto& core, const isa::Reduce& reduce) {
    require_repeats(core, reduce.lanes);
    core.require(reduce.output <= Output::index, "there is no such ReduceOrder");
    for (const uint32_t stride : {reduce.dst_repeat_stride, reduce.src.block_stride, reduce.src.repeat_stride}) {
      require_stride(core, stride, kMostStride);
    }
  }

  [[gnu::always_inline]] static Statement<2> describe(const isa::Reduce& reduce) {
    constexpr std::array<std::array<const char*, 3>, 3> kNames = {
        {{"PairReduceSum"},
         {"BlockReduceSum", "BlockReduceMax", "BlockReduceMin"},
         {"WholeReduceSum", "WholeReduceMax", "WholeReduceMin"}}};
    const uint32_t bits = isa::bits_of(reduce.type);
    const uint32_t width = width_of(bits / 8);
    const Selection lanes = Selection::of(reduce.lanes, width);
    const uint32_t group = reduce.group == Group::pair ? 2 : reduce.group == Group::block ? width / 8 : width;
    const uint32_t result_bits = reduce.output == Output::value ? bits : reduce.output == Output::index ? 32 : 2 * bits;
    const uint32_t repeat_bytes = (width >> std::countr_zero(group)) * result_bits / 8;
    return {kNames[static_cast<size_t>(reduce.group)][static_cast<size_t>(reduce.fold)],
            isa::Pipe::v,
            {Operand::rows("dst", Use::write, reduce.dst, result_bits, lanes.grouped(group),
                           uint64_t{reduce.dst_repeat_stride} * repeat_bytes, std::min(repeat_bytes, isa::kBlockBytes)),
             Operand::strided("src", Use::read, reduce.src, bits, lanes)}};
  }
};

struct ReduceAllForm {
  static void validate(auto& core, const isa::ReduceAll& reduce) {
    require_stride(core, reduce.src.repeat_stride, ReduceForm::kMostStride);
  }

  static Statement<3> describe(const isa::ReduceAll& reduce) {
    constexpr std::array kNames = {"ReduceSum", "ReduceMax", "ReduceMin"};
    const uint32_t bits = isa::bits_of(reduce.type);
    const Selection lanes = Selection::of(reduce.lanes, width_of(bits / 8));
    const uint32_t results = reduce.with_index ? 2 : 1;
    const bool accumulates = reduce.fold == isa::Fold::sum && reduce.lanes.counted;
    const uint64_t partials = reduce.to_register ? 0
                              : accumulates      ? std::min<uint64_t>(lanes.repeats, 1)
                                                 : lanes.repeats;
    return {kNames[static_cast<size_t>(reduce.fold)],
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, reduce.dst, bits, Selection::rows(partials != 0 ? 1 : 0, results),
                             bits / 8),
             Operand::strided("src", Use::read, reduce.src, bits, lanes),
             Operand::packed("the work tensor", Use::scratch, reduce.work, bits, Selection::rows(1, partials * results),
                             bits / 8)}};
  }
};

}  // namespace uncanny::aicore

// Picking elements, by offset or by bits, and spreading them over blocks.
#include "aicore/instructions/lanewise.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

constexpr uint32_t kMostStride = 4095;

struct GatherKind {
  static void validate(Core& core, const isa::Gather& gather) {
    require_repeats(core, gather.lanes);
    require_stride(core, gather.dst.repeat_stride, kMostStride);
  }

  static Statement<3> describe(const isa::Gather& gather) {
    const uint32_t bits = gather.element_bytes * 8;
    const Selection lanes = Selection::of(gather.lanes, width_of(gather.element_bytes));
    return {gather.element_bytes == isa::kBlockBytes ? "Gatherb" : "Gather",
            isa::Pipe::v,
            Flow::rearranged,
            {Operand::strided("dst", Use::write, gather.dst, bits, lanes),
             Operand::packed("src", Use::lookup, gather.table, bits, Selection::rows(lanes.repeats != 0 ? 1 : 0, 1),
                             gather.element_bytes),
             Operand::packed("the offsets", Use::read, gather.offsets, 32, lanes)}};
  }

  static void execute(Core& core, const isa::Gather& gather, const Statement<3>& statement) {
    const auto& [dst, table, offsets] = statement.operands;
    const uint32_t bytes = gather.element_bytes;
    const uint32_t capacity = core.capacity[static_cast<size_t>(isa::Memory::ub)];
    const auto limit = static_cast<uint32_t>(capacity - table.address - bytes);
    const auto pick = [&](Byte* out, const Byte* from, uint64_t first, uint64_t count) {
      const auto* list = reinterpret_cast<const uint32_t*>(from);
      if (const size_t bad = simd::kernels.first_bad_offset(list, count, limit, bytes); bad != count) {
        core.require(list[bad] <= limit, "{}'s offset number {} is {}; from {} that passes the {} bytes of UB",
                     statement.name, first + bad, list[bad], table.address, capacity);
        core.fault(isa::Fault::exception, "{}'s offset number {} is {}, which is not a multiple of {} bytes",
                   statement.name, first + bad, list[bad], bytes);
      }
      simd::kernels.gather[size_index(bytes)](out, core.locate(table), list, count);
    };
    // The device reads a whole repeat before it writes, so one repeat can shuffle a tensor in place.
    if (dst.address == table.address && dst.selection.repeats == 1) [[unlikely]] {
      Stage stage;
      dst.for_each_run([&](uint64_t /*repeat*/, uint64_t lane, uint64_t count, uint64_t /*address*/) {
        pick(stage.bytes + lane * bytes, core.locate(offsets) + lane * sizeof(uint32_t), lane, count);
      });
      store_runs(core, dst, 0, stage.bytes);
      return;
    }
    if (dst.selection.is_prefix() && dst.is_dense()) {
      pick(core.locate(dst), core.locate(offsets), 0, dst.selection.total());
      return;
    }
    // By runs, since the offset of a lane that is masked off may be anything.
    dst.for_each_run([&](uint64_t repeat, uint64_t lane, uint64_t count, uint64_t address) {
      const uint64_t first = repeat * dst.selection.width + lane;
      pick(core.ub + address, core.locate(offsets) + first * sizeof(uint32_t), first, count);
    });
  }
};

struct CompressKind {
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

  static void validate(Core& /*core*/, const isa::Compress& /*compress*/) {}

  // With bits of the kernel's own, the data decide how much is written: `execute` checks that.
  static Statement<3> describe(const isa::Compress& compress) {
    const uint32_t bits = compress.element_bytes * 8;
    const Selection lanes = Selection::rows(compress.repeats, compress.repeat_lanes);
    const bool fixed = compress.fixed_pattern != 0;
    const Selection kept = fixed ? Selection::rows(lanes.repeats, Period(compress.fixed_pattern).kept_of(lanes.width))
                                 : Selection::rows(lanes.repeats != 0 ? 1 : 0, 1);
    return {"GatherMask",
            isa::Pipe::v,
            Flow::rearranged,
            {Operand::packed("dst", Use::write, compress.dst, bits, kept),
             Operand::strided("src0", Use::read, compress.src, bits, lanes),
             Operand::strided("src1Pattern", Use::read, compress.pattern, 1, fixed ? Selection{} : lanes)}};
  }

  static void execute(Core& core, const isa::Compress& compress, const Statement<3>& statement) {
    const auto& [dst, src, pattern] = statement.operands;
    const uint32_t bytes = compress.element_bytes;
    const uint64_t width = width_of(bytes);
    uint64_t kept = 0;
    const auto pack = [&](const Byte* from, const Byte* bits, uint64_t count) {
      Byte* out = core.locate(dst) + kept * bytes;
      if (compress.fixed_pattern == 0) {
        kept += simd::kernels.compress[size_index(bytes)](out, from, bits, count);
        const uint32_t capacity = core.capacity[static_cast<size_t>(isa::Memory::ub)];
        core.require(dst.address + kept * bytes <= capacity,
                     "GatherMask writes dst from offset {} past the {} bytes of UB", dst.address, capacity);
      } else if (const Period period(compress.fixed_pattern); period.step == 1) {
        std::memmove(out, from, count * bytes);
        kept += count;
      } else {
        simd::kernels.pick[size_index(bytes)](out, from, period.step, period.phase, period.kept_of(count));
        kept += period.kept_of(count);
      }
    };

    const Selection& lanes = src.selection;
    if (compress.fixed_pattern != 0 && src.is_dense() && (lanes.repeats == 1 || lanes.width % 4 == 0)) {
      pack(core.locate(src), nullptr, lanes.total());
    } else {
      // 256 bytes at a time, so that a write past UB stays within its slack until it is noticed.
      Stage stage;
      for (uint64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        for (uint64_t lane = 0; lane < lanes.width; lane += width) {
          const uint64_t count = std::min(width, lanes.width - lane);
          const Byte* from = core.locate(src) + repeat * src.repeat_stride + src.blocks_of(lane) * src.block_stride;
          if (!src.has_dense_repeats()) {
            simd::kernels.gather_blocks(stage.bytes, from, src.block_stride, src.blocks_of(count));
            from = stage.bytes;
          }
          pack(from, core.locate(pattern) + repeat * pattern.repeat_stride + lane / 8, count);
        }
      }
    }
    core.result(isa::Result::kept_count) = kept;
  }
};

struct SpreadKind {
  static void validate(Core& core, const isa::Spread& spread) {
    require_repeats(core, spread.repeats);
    require_stride(core, spread.dst.repeat_stride, kMostStride);
  }

  static Statement<2> describe(const isa::Spread& spread) {
    const Selection lanes = Selection::rows(spread.repeats, isa::kRepeatBlocks);
    return {"Brcb",
            isa::Pipe::v,
            Flow::lanewise,
            {Operand::strided("dst", Use::write, spread.dst, isa::kBlockBytes * 8, lanes),
             Operand::packed("src", Use::read, spread.src, spread.element_bytes * 8, lanes)}};
  }

  static void execute(Core& core, const isa::Spread& spread, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    simd::kernels.spread[size_index(spread.element_bytes)](core.locate(dst), dst.block_stride, dst.repeat_stride,
                                                           core.locate(src), spread.repeats);
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_gather(const isa::Gather* gather) { issue<GatherKind>(current_core(UNCANNY_SITE), *gather); }

void uncanny_aiv_compress(const isa::Compress* compress) { issue<CompressKind>(current_core(UNCANNY_SITE), *compress); }

void uncanny_aiv_spread(const isa::Spread* spread) { issue<SpreadKind>(current_core(UNCANNY_SITE), *spread); }

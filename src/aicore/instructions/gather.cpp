// Picking and placing elements, by offset or by bits, and spreading them over blocks.
#include "aicore/forms/gather.h"
#include "aicore/instructions/lanewise.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

struct GatherKind : GatherForm {
  static void choose(const Core& core, const Statement<3>& statement, std::vector<Piece>& pieces) {
    choose_by_offsets(core, statement.operands[1], statement.operands[2], pieces);
  }

  static void execute(Core& core, const isa::Gather& gather, const Statement<3>& statement) {
    const auto& [dst, table, offsets] = statement.operands;
    const uint32_t bytes = gather.element_bytes;
    const auto pick = [&](Byte* out, const Byte* from, uint64_t first, uint64_t count) {
      const uint32_t* list = checked_offsets(core, statement.name, table, from, first, count);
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

struct ScatterKind {
  static void validate(Core& core, const isa::Scatter& scatter) { require_repeats(core, scatter.lanes); }

  // The offsets decide what is written: `execute` checks that.
  static Statement<3> describe(const isa::Scatter& scatter) {
    const uint32_t bits = scatter.element_bytes * 8;
    const Selection lanes = Selection::of(scatter.lanes, width_of(scatter.element_bytes));
    return {"Scatter",
            isa::Pipe::v,
            {Operand::packed("dst", Use::placed, scatter.table, bits, Selection::rows(lanes.repeats != 0 ? 1 : 0, 1),
                             scatter.element_bytes),
             Operand::strided("src", Use::read, scatter.src, bits, lanes),
             Operand::packed("the offsets", Use::steer, scatter.offsets, 32, lanes)}};
  }

  static void choose(const Core& core, const Statement<3>& statement, std::vector<Piece>& pieces) {
    choose_by_offsets(core, statement.operands[0], statement.operands[2], pieces);
  }

  // Each repeat's operands are copied first, so that it cannot overwrite offsets that have been checked.
  static void execute(Core& core, const isa::Scatter& scatter, const Statement<3>& statement) {
    const auto& [table, src, offsets] = statement.operands;
    Stage values;
    Stage places;
    uint64_t staged = UINT64_MAX;
    src.for_each_run([&](uint64_t repeat, uint64_t lane, uint64_t count, uint64_t /*address*/) {
      if (std::exchange(staged, repeat) != repeat) {
        const uint64_t lanes = src.selection.lanes_in(repeat);
        std::memcpy(values.bytes, core.locate(src) + repeat * src.repeat_stride, src.bytes_of(lanes));
        std::memcpy(places.bytes, core.locate(offsets) + repeat * offsets.repeat_stride, offsets.bytes_of(lanes));
      }
      const uint32_t* list = checked_offsets(core, statement.name, table, places.bytes + offsets.bytes_of(lane),
                                             repeat * src.selection.width + lane, count);
      simd::kernels.scatter[size_index(scatter.element_bytes)](core.locate(table), values.bytes + src.bytes_of(lane),
                                                               list, count);
    });
  }
};

struct CompressKind : CompressForm {
  static void choose(const Core& core, const Statement<3>& statement, std::vector<Piece>& pieces) {
    const auto& [dst, src, pattern] = statement.operands;
    uint64_t kept = 0;
    for (uint64_t repeat = 0; repeat < pattern.selection.repeats; ++repeat) {
      const Byte* bits = core.locate(pattern) + repeat * pattern.repeat_stride;
      for (uint64_t left = pattern.selection.width; left != 0; left -= std::min<uint64_t>(left, 8)) {
        kept += std::popcount(*bits++ & ((1U << std::min<uint64_t>(left, 8)) - 1));
      }
    }
    pieces.push_back({dst.address, dst.bytes_of(kept)});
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

struct SpreadKind : SpreadForm {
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

void uncanny_aiv_scatter(const isa::Scatter* scatter) { issue<ScatterKind>(current_core(UNCANNY_SITE), *scatter); }

void uncanny_aiv_compress(const isa::Compress* compress) { issue<CompressKind>(current_core(UNCANNY_SITE), *compress); }

void uncanny_aiv_spread(const isa::Spread* spread) { issue<SpreadKind>(current_core(UNCANNY_SITE), *spread); }

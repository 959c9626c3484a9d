// Instructions for images whose pixels are blocks: interpolating between them, and padding them.
#include "aicore/instructions/lanewise.h"

namespace uncanny::aicore {
namespace {

struct InterpolateKind {
  static constexpr uint32_t kWidth = width_of(sizeof(half));
  static constexpr uint32_t kBlockLanes = kWidth / isa::kRepeatBlocks;

  static void validate(Core& core, const isa::Interpolate& blend) {
    core.require(!blend.lanes.counted, "BilinearInterpolation takes no mask in counter mode");
    core.require(blend.terms != 0, "BilinearInterpolation's hRepeat is 0; it must be 1 to 255");
    core.require(blend.dst_repeat_elements >= kWidth && blend.dst_repeat_elements % kBlockLanes == 0,
                 "BilinearInterpolation's vROffset is {}; it must be a multiple of {} and at least {}",
                 blend.dst_repeat_elements, kBlockLanes, kWidth);
  }

  static Statement<4> describe(const isa::Interpolate& blend) {
    const Selection lanes = Selection::of(blend.lanes, kWidth);
    const isa::Strided dst{blend.dst, blend.dst_block_stride, blend.dst_repeat_elements / kBlockLanes};
    const uint64_t terms = lanes.repeats * blend.terms;
    return {"BilinearInterpolation",
            isa::Pipe::v,
            {Operand::strided("dst", Use::write, dst, 16, lanes),
             Operand::packed("src0", Use::lookup, blend.table, isa::kBlockBytes * 8,
                             Selection::rows(terms != 0 ? 1 : 0, 1)),
             Operand::packed("the offsets", Use::steer, blend.offsets, 32, Selection::rows(terms, isa::kRepeatBlocks)),
             Operand::packed("src1", Use::read, blend.weights, 16,
                             Selection::rows(terms, blend.weight_per_block ? isa::kRepeatBlocks : 1))}};
  }

  static void choose(const Core& core, const Statement<4>& statement, std::vector<Piece>& pieces) {
    choose_by_offsets(core, statement.operands[1], statement.operands[2], pieces);
  }

  static void execute(Core& core, const isa::Interpolate& blend, const Statement<4>& statement) {
    const auto& [dst, table, offsets, weights] = statement.operands;
    const auto apply = [&](isa::Op op, Stage& out, const Stage& a, const Stage& b, uint64_t scalar = 0) {
      core.maps[isa::Opcode::of(op, isa::Type::f16, isa::Type::f16).index](out.bytes, a.bytes, b.bytes, scalar, kWidth);
    };
    Stage sum;
    Stage product;
    Stage factors;
    for (uint64_t term = 0; term < offsets.selection.repeats; ++term) {
      const uint32_t* list =
          checked_offsets(core, statement.name, table, core.locate(offsets) + term * offsets.repeat_stride,
                          term * isa::kRepeatBlocks, isa::kRepeatBlocks);
      simd::kernels.gather[size_index(isa::kBlockBytes)](product.bytes, core.locate(table), list, isa::kRepeatBlocks);
      const simd::Byte* weight = core.locate(weights) + term * weights.repeat_stride;
      if (blend.weight_per_block) {
        simd::kernels.spread[size_index(sizeof(half))](factors.bytes, isa::kBlockBytes, 0, weight, 1);
      } else {
        apply(isa::Op::fill, factors, factors, factors, *reinterpret_cast<const uint16_t*>(weight));
      }
      const bool is_first = term % blend.terms == 0;
      apply(isa::Op::mul, is_first ? sum : product, product, factors);
      if (!is_first) apply(isa::Op::add, sum, sum, product);
      if ((term + 1) % blend.terms == 0) store_repeat(core, dst, term / blend.terms, sum);
    }
  }
};

struct PadBlocksKind {
  using Mode = isa::PadBlocks::Mode;

  static void validate(Core& core, const isa::PadBlocks& pad) {
    require_repeats(core, pad.lanes);
    core.require(pad.mode <= Mode::mirror_without_edge, "padMode is {}; it must be 0 to 2", static_cast<int>(pad.mode));
  }

  static Statement<2> describe(const isa::PadBlocks& pad) {
    const Selection lanes = Selection::of(pad.lanes, width_of(pad.element_bytes));
    return {"VectorPadding",
            isa::Pipe::v,
            {Operand::strided("dst", Use::write, pad.dst, pad.element_bytes * 8, lanes),
             Operand::strided("src", Use::read, pad.src, isa::kBlockBytes * 8,
                              lanes.grouped(isa::kBlockBytes / pad.element_bytes))}};
  }

  // The element of a block that `lane` takes. One outside the block stands for 0.
  static uint32_t source_of(const isa::PadBlocks& pad, uint32_t lane, uint32_t last) {
    if (pad.mode == Mode::repeat_edge) return pad.to_the_right ? last : 0;
    if (pad.mode == Mode::mirror) return last - lane;
    return pad.to_the_right ? last - lane - 1 : last - lane + 1;
  }

  static void execute(Core& core, const isa::PadBlocks& pad, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    const uint32_t bytes = pad.element_bytes;
    const uint32_t block_lanes = isa::kBlockBytes / bytes;
    constexpr uint32_t kZeroOffset = 2 * isa::kRepeatBytes;
    uint32_t offsets[width_of(sizeof(half))];
    for (uint32_t lane = 0; lane < width_of(bytes); ++lane) {
      const uint32_t source = source_of(pad, lane % block_lanes, block_lanes - 1);
      offsets[lane] = source < block_lanes ? lane / block_lanes * isa::kBlockBytes + source * bytes : kZeroOffset;
    }
    Stage in = {};
    Stage out;
    for (uint64_t repeat = 0; repeat < dst.selection.repeats; ++repeat) {
      simd::kernels.gather_blocks(in.bytes, core.locate(src) + repeat * src.repeat_stride, src.block_stride,
                                  src.selection.lanes_in(repeat));
      simd::kernels.gather[size_index(bytes)](out.bytes, in.bytes, offsets, width_of(bytes));
      store_repeat(core, dst, repeat, out);
    }
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_interpolate(const isa::Interpolate* interpolate) {
  issue<InterpolateKind>(current_core(UNCANNY_SITE), *interpolate);
}

void uncanny_aiv_pad_blocks(const isa::PadBlocks* pad) { issue<PadBlocksKind>(current_core(UNCANNY_SITE), *pad); }

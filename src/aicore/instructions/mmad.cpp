// The matrix product.
#include "aicore/instructions/cube.h"
#include "aicore/instructions/saturate.h"
#include "runtime/per_thread.h"

namespace uncanny::aicore {
namespace {

using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::kFractalRows;
using isa::Memory;
using isa::Mmad;
using isa::Type;

uint64_t blocks_along_k(const Mmad& mmad) {
  return isa::whole_blocks((uint64_t{mmad.k} * isa::bits_of(mmad.a_type) + 7) / 8) / kBlockBytes;
}

// The 310P can keep sums as halves. They are rounded once for each instruction.
void multiply_into_halves(simd::Product product) {
  const size_t count = product.c_strip_pitch / 4 * isa::fractals_for(product.n);
  std::vector<float> wide(count + simd::kSlackBytes);
  auto* sums = reinterpret_cast<simd::Byte*>(wide.data());
  if (product.initial != nullptr) {
    constexpr isa::Opcode widen = isa::Opcode::of(isa::Op::cast_rint, Type::f32, Type::f16);
    simd::kernels.map[widen.index](sums, product.initial, product.initial, 0, count);
    product.initial = sums;
  }
  simd::Byte* const halves = std::exchange(product.c, sums);
  simd::multiply(product);
  simd::drain({.dst_type = Type::f16,
               .src_type = Type::f32,
               .dst = halves,
               .dst_pitch = 2 * kFractalRows,
               .dst_strip_pitch = 0,
               .dst_strip_columns = 0,
               .src = sums,
               .src_strip_pitch = 0,
               .rows = count / kFractalRows,
               .columns = kFractalRows,
               .scales = nullptr,
               .offsets = nullptr,
               .relu = false,
               .saturates = true});
}

struct MmadKind {
  static void validate(Core& core, const Mmad& mmad) {
    require_range(core, "Mmad's m", mmad.m, 0, 4095);
    require_range(core, "Mmad's k", mmad.k, 0, 4095);
    require_range(core, "Mmad's n", mmad.n, 0, 4095);
    core.require(mmad.unit_flag != 1 && mmad.unit_flag <= 3, "Mmad's unitFlag is {}; it must be 0, 2 or 3",
                 mmad.unit_flag);
  }

  static Statement<4> describe(const Mmad& mmad) {
    if (mmad.m == 0 || mmad.k == 0 || mmad.n == 0) return {"Mmad", isa::Pipe::m, {}};
    const uint64_t down = isa::fractals_for(mmad.m);
    const uint64_t across = isa::fractals_for(mmad.n);
    const uint64_t blocks = blocks_along_k(mmad);
    const uint64_t strip_bytes = down * kFractalRows * kFractalRows * isa::bits_of(mmad.dst_type) / 8;
    const bool in_place = mmad.start == Mmad::Start::l0c && mmad.initial.offset == mmad.dst.offset;
    Operand dst = rows_at("the result", in_place ? Use::update : Use::write,
                          side_in(Memory::l0c, mmad.dst, strip_bytes), across, down * kFractalRows * kFractalRows);
    dst.lane_bits = isa::bits_of(mmad.dst_type);
    const uint64_t a_pitch = (blocks + (mmad.pairs_k_fractals ? blocks % 2 : 0)) * kFractalBytes;
    Operand a = rows_at("the left matrix", Use::read, side_in(Memory::l0a, mmad.a, a_pitch), down,
                        blocks * (mmad.m == 1 ? kBlockBytes : kFractalBytes) * 8 / isa::bits_of(mmad.a_type));
    a.lane_bits = isa::bits_of(mmad.a_type);
    const Operand b = rows_at("the right matrix", Use::read, side_in(Memory::l0b, mmad.b, across * kFractalBytes),
                              blocks, across * kFractalBytes);
    Operand initial;
    if (mmad.start == Mmad::Start::bias_table) {
      initial = rows_at("the bias", Use::read, side_in(Memory::bias_table, mmad.initial, 64), across, 64);
    } else if (mmad.start == Mmad::Start::l0c && !in_place) {
      initial = rows_at("the bias", Use::read, side_in(Memory::l0c, mmad.initial, strip_bytes), across, strip_bytes);
    }
    // Only a small product can begin on sums that the one before it has yet to finish.
    constexpr uint64_t kFewFractals = 10;
    const uint32_t interlocks =
        (down * across >= kFewFractals ? bit_of(isa::Pipe::m) : 0) | (mmad.unit_flag != 0 ? bit_of(isa::Pipe::fix) : 0);
    const bool rounds = mmad.hf32 != isa::Hf32::off && mmad.a_type == Type::f32;
    return {rounds ? "Mmad in HF32" : "Mmad", isa::Pipe::m, {dst, a, b, initial}, interlocks};
  }

  static void execute(Core& core, const Mmad& mmad, const Statement<4>& statement) {
    const auto& [dst, a, b, initial] = statement.operands;
    if (dst.is_empty()) return;
    const bool has_bias = mmad.start == Mmad::Start::bias_table;
    const size_t strip_pitch = size_t{isa::fractals_for(mmad.m)} * kFractalRows * simd::kLineBytes;
    const simd::Product product{
        .a_type = mmad.a_type,
        .b_type = mmad.b_type,
        .hf32 = mmad.hf32,
        .m = mmad.m,
        .k = mmad.k,
        .n = mmad.n,
        .c = core.locate(dst),
        .c_strip_pitch = strip_pitch,
        .initial = mmad.start == Mmad::Start::zero ? nullptr : core.locate(initial.is_empty() ? dst : initial),
        .initial_row_pitch = has_bias ? 0 : simd::kLineBytes,
        .initial_strip_pitch = has_bias ? simd::kLineBytes : strip_pitch,
        .a = core.locate(a),
        .a_down_pitch = a.repeat_stride,
        .a_across_pitch = mmad.m == 1 ? kBlockBytes : kFractalBytes,
        .b = core.locate(b),
        .workspace = cube_workspace()};
    if (mmad.dst_type == Type::f16) return multiply_into_halves(product);
    simd::multiply(product);
    saturate_results(core, mmad.dst_type, product.c, dst.span() / 4);
  }
};

}  // namespace

simd::Byte* cube_workspace() {
  struct Workspace {
    Pages pages{simd::kCubeWorkspaceBytes};
  };
  return runtime::per_thread<Workspace>().pages.begin();
}

}  // namespace uncanny::aicore

void uncanny_aic_mmad(const uncanny::isa::Mmad* mmad) {
  using namespace uncanny::aicore;
  issue_on_cube<MmadKind>(current_core(UNCANNY_SITE), *mmad);
}

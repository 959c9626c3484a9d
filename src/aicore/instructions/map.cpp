// Lanewise arithmetic and casts.
#include <fmt/ranges.h>

#include "aicore/forms/map.h"
#include "aicore/instructions/lanewise.h"
#include "aicore/names.h"
#include "ascendc/isa/fusion.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

[[gnu::noinline]] void map_while_prefetching(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar,
                                             isa::Counted operation, Core& core) {
  const auto [count, code] = operation;
  const simd::MapBody body = core.maps[code.index];
  if (code.op() == isa::Op::iota) return body(dst, a, b, scalar, count);
  const uint32_t dst_bits = isa::bits_of(code.dst());
  const uint32_t src_bits = isa::bits_of(code.src());
  core.prefetcher.interleave(uint64_t{count} << code.lane_shift, cost_of(code.op()),
                             [&](uint64_t offset, uint64_t bytes) {
                               const uint64_t done = offset >> code.lane_shift;
                               body(dst + done * dst_bits / 8, a + done * src_bits / 8, b + done * src_bits / 8, scalar,
                                    bytes >> code.lane_shift);
                             });
}

[[gnu::always_inline]] inline void map_consecutive(Core& core, isa::Opcode code, Byte* dst, const Byte* a,
                                                   const Byte* b, uint64_t scalar, uint32_t count) {
  if (!core.prefetcher.is_idle()) return map_while_prefetching(dst, a, b, scalar, {count, code}, core);
  core.prefetcher.advance((uint64_t{count} << code.lane_shift) * cost_of(code.op()));
  core.maps[code.index](dst, a, b, scalar, count);
}

struct MapKind : MapForm {
  static void validate(Core& core, const isa::Map& map) {
    MapForm::validate(core, map);
    if (simd::kernels.map[map.code.index] == nullptr) [[unlikely]] {
      core.fault(isa::Fault::exception, "this chip has no {} from {} to {}", name_of(map.code.op()),
                 name_of(map.code.src()), name_of(map.code.dst()));
    }
  }

  [[gnu::always_inline]] static void execute(Core& core, const isa::Map& map, const Statement<3>& statement) {
    const auto& [dst, a, b] = statement.operands;
    run_lanewise(core, dst, a, b, false, [&](Byte* out, const Byte* x, const Byte* y, uint64_t first, uint64_t count) {
      const uint64_t scalar = map.code.op() == isa::Op::iota ? map.scalar | first << 32 : map.scalar;
      map_consecutive(core, map.code, out, x, y, scalar, count);
    });
  }
};

struct DequantizeKind : DequantizeForm {
  static void execute(Core& core, const isa::Dequantize& cast, const Statement<3>& statement) {
    const auto& [dst, src, words] = statement.operands;
    simd::DequantTable table;
    for (uint32_t lane = 0; lane < kWords; ++lane) {
      uint64_t word = cast.parameters;
      if (cast.per_lane) std::memcpy(&word, core.locate(words) + lane * sizeof word, sizeof word);
      std::tie(table.scale[lane], table.offset[lane], table.lowest[lane], table.highest[lane]) = read_word(word);
    }
    Stage in;
    Stage out;
    for (uint64_t repeat = 0; repeat < src.selection.repeats; ++repeat) {
      simd::kernels.dequantize(out.bytes, repeat_of(core, src, repeat, in), table, src.selection.width);
      store_runs(core, dst, repeat, out.bytes);
    }
  }
};

[[gnu::noinline]] void issue_map(Core& core, const isa::Map& map) { issue<MapKind>(core, map); }

[[gnu::noinline]] void state_map_count(isa::Local dst, isa::Local a, isa::Local b, uint64_t scalar,
                                       isa::Counted operation, Core& core) {
  const auto [count, code] = operation;
  const auto dense = [&](isa::Local at, isa::Type type) {
    return isa::Strided{at, 1, isa::bits_of(type) >> code.lane_shift};
  };
  issue_map(core, {code, dense(dst, code.dst()), dense(a, code.src()), dense(b, code.src()), scalar,
                   isa::Lanes::first(count)});
}

[[gnu::noinline]] void map_count(isa::Local dst, isa::Local a, isa::Local b, uint64_t scalar, isa::Counted operation,
                                 Core& core) {
  const auto [count, code] = operation;
  // Measures every operand by the widest; the statement is exact.
  const uint64_t end = std::max({dst.offset, a.offset, b.offset}) + (uint64_t{count} << code.lane_shift);
  if (rarely((dst.offset | a.offset | b.offset | core.detour) % isa::kBlockBytes != 0) ||
      rarely(end > core.direct_ub_bytes)) {
    const auto bytes_of = [&](isa::Type type) { return (uint64_t{count} * isa::bits_of(type) + 7) / 8; };
    const uint32_t sources = isa::sources_of(code.op());
    const VectorBytes bytes{bytes_of(code.dst()), sources >= 1 ? bytes_of(code.src()) : 0,
                            sources == 2 ? bytes_of(code.src()) : 0, isa::reads_dst(code.op()), 0};
    if (count == 0 || !may_pass_quickly(core, dst.offset | a.offset | b.offset, end) ||
        !core.quick_observer->passes_vector(core.origin(), dst, a, b, bytes, code.index)) {
      return state_map_count(dst, a, b, scalar, operation, core);
    }
  }
  map_consecutive(core, code, core.ub + dst.offset, core.ub + a.offset, core.ub + b.offset, scalar, count);
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_map(const isa::Map* map) { issue_map(current_core(UNCANNY_SITE), *map); }

// The time of a short call is mostly its number of machine instructions.
void uncanny_aiv_map_count(isa::Local dst, isa::Local a, isa::Local b, uint64_t scalar, isa::Counted operation,
                           isa::CoreState* core) {
  core->registers.mask.custom = false;
  core->registers.mask.counted = false;
  if (!are_low_and_aligned(*core, dst.offset | a.offset | b.offset) || rarely(operation.count > kShortBytes / 4)) {
    static_cast<Core*>(core)->site = UNCANNY_SITE;
    return map_count(dst, a, b, scalar, operation, *static_cast<Core*>(core));
  }
  Byte* ub = core->ub;
  static_cast<Core*>(core)->maps[operation.code.index](ub + dst.offset, ub + a.offset, ub + b.offset, scalar,
                                                       operation.count);
}

void uncanny_aiv_dequantize(const isa::Dequantize* dequantize) {
  issue<DequantizeKind>(current_core(UNCANNY_SITE), *dequantize);
}

void uncanny_core_refuse_cast(isa::Type to, isa::Type from, uint32_t mode, uint32_t modes) {
  constexpr std::array kModes = {"CAST_NONE",  "CAST_RINT",  "CAST_FLOOR", "CAST_CEIL",
                                 "CAST_ROUND", "CAST_TRUNC", "CAST_ODD"};
  Core& core = current_core(UNCANNY_SITE);
  core.require(modes != 0, "this chip has no Cast from {} to {}", name_of(from), name_of(to));
  fmt::basic_memory_buffer<const char*, kModes.size()> allowed;
  for (size_t i = 0; i < kModes.size(); ++i) {
    if ((modes >> i & 1) != 0) allowed.push_back(kModes[i]);
  }
  core.fault(isa::Fault::exception, "Cast from {} to {} does not take {}, only {}", name_of(from), name_of(to),
             mode < kModes.size() ? kModes[mode] : "that mode", fmt::format("{}", fmt::join(allowed, ", ")));
}

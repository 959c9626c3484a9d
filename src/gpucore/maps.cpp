// Lanewise arithmetic, casts and formulas. The lanes themselves are src/simd's.
#include "aicore/forms/formula.h"
#include "aicore/forms/map.h"
#include "gpucore/run.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

struct Operands {
  UNCANNY_INLINE Operands(const Operation& operation, uint32_t dst_at, uint32_t a_at, uint32_t b_at) {
    if (operation.reads_dst) dst = Quad::load(dst_at, operation.dst_bits);
    if (operation.sources >= 1) a = Quad::load(a_at, operation.src_bits);
    if (operation.sources == 2) b = Quad::load(b_at, operation.src_bits);
  }

  UNCANNY_INLINE Quad compute(const Operation& operation, Piece piece, uint64_t scalar, uint32_t first_lane) {
    piece(dst.bytes(), a.bytes(), b.bytes(), operation.counts_lanes ? scalar | uint64_t{first_lane} << 32 : scalar,
          kQuadLanes);
    return dst;
  }

  Quad dst, a, b;
};

struct Consecutive {
  uint32_t dst, a, b, count;
  uint64_t scalar;
  uint32_t fenced_quads;  // how many at a time, if the operands overlap
};

UNCANNY_INLINE void map_consecutive(const Consecutive& fields, uint32_t key, Piece piece) {
  const Operation operation(key);
  const auto [dst, a, b, count, scalar, fenced_quads] = fields;
  const auto dst_at = [&](uint32_t quad) { return dst + quad * (operation.dst_bits / 2); };
  const auto load = [&](uint32_t quad) {
    return Operands(operation, dst_at(quad), a + quad * (operation.src_bits / 2), b + quad * (operation.src_bits / 2));
  };
  uint32_t first = 0;
  // Two quads at a time, so that one's loads hide behind the other's arithmetic.
#pragma nounroll
  for (; fenced_quads == 0 && first + 2 * kWorkers <= count / kQuadLanes; first += 2 * kWorkers) {
    const uint32_t low = first + worker();
    const uint32_t high = low + kWorkers;
    Operands operands[] = {load(low), load(high)};
    operands[0].compute(operation, piece, scalar, low * kQuadLanes).store(dst_at(low), operation.dst_bits);
    operands[1].compute(operation, piece, scalar, high * kQuadLanes).store(dst_at(high), operation.dst_bits);
  }
  const uint32_t at_once = fenced_quads != 0 ? fenced_quads : kWorkers;
#pragma nounroll
  for (; first * kQuadLanes < count; first += at_once) {
    const uint32_t quad = first + worker();
    const uint32_t lanes = worker() < at_once ? leading(count, quad) : 0;
    Quad value;
    if (lanes != 0) value = load(quad).compute(operation, piece, scalar, quad * kQuadLanes);
    if (fenced_quads != 0) sync_workers();
    if (lanes != 0) value.store(dst_at(quad), operation.dst_bits, lanes);
    if (fenced_quads != 0) sync_workers();
  }
}

[[noreturn, gnu::noinline]] UNCANNY_SELDOM void refuse_consecutive(uint32_t site, const char* name, uint32_t dst,
                                                                   uint32_t a, uint32_t b, uint32_t count,
                                                                   uint32_t dst_bits, uint32_t src_bits) {
  const auto bytes = [&](uint64_t bits) { return (count * bits + 7) / 8; };
  check_in_ub({site}, name, "dst", Use::write, dst, bytes(dst_bits));
  check_in_ub({site}, name, "src0", Use::read, a, bytes(src_bits));
  refuse_operand(site, name, "src1", Use::read, isa::kBlockBytes, b, bytes(src_bits));
}

// The operands are in bounds.
UNCANNY_INLINE void post_consecutive(uint32_t key, uint32_t dst, uint32_t a, uint32_t b, uint64_t scalar,
                                     uint32_t count) {
  const Operation operation(key);
  const uint32_t dst_bytes = (count * operation.dst_bits + 7) / 8;
  const uint32_t src_bytes = (count * operation.src_bits + 7) / 8;
  const auto collides = [&](uint32_t number, uint32_t source) {
    const bool is_same = source == dst && operation.dst_bits == operation.src_bits;
    return operation.sources >= number && !is_same && dst - source + dst_bytes - 1 < dst_bytes + src_bytes - 1;
  };
  uint32_t fenced_quads = 0;
  if (rarely(collides(1, a) || collides(2, b))) {
    const bool trails =
        operation.dst_bits <= operation.src_bits && !(collides(1, a) && a < dst) && !(collides(2, b) && b < dst);
    fenced_quads = trails ? kWorkers : operation.width() / kQuadLanes;
  }
  post<map_consecutive>(Consecutive{dst, a, b, count, scalar, fenced_quads}, key);
}

struct Strided {
  Layout dst, a, b;
  Order order;
  Active active;
  uint64_t scalar;
};

UNCANNY_INLINE void map_strided(const Strided& fields, uint32_t key, Piece piece) {
  const Operation operation(key);
  const Layout dst = fields.dst;
  const Layout a = fields.a;
  const Layout b = fields.b;
  const uint64_t scalar = fields.scalar;
  sweep_into(dst, operation.dst_bits, fields.active, operation.width(), fields.order,
             [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/) {
               return Operands(operation, dst.at(repeat, quad, operation.dst_bits),
                               a.at(repeat, quad, operation.src_bits), b.at(repeat, quad, operation.src_bits))
                   .compute(operation, piece, scalar, repeat * operation.width() + quad * kQuadLanes);
             });
}

struct Scaled {
  Layout dst, src;
  Order order;
  Active active;
  uint64_t parameters;
  bool per_lane;
};

// Each sixteen results fill half a block.
UNCANNY_INLINE void dequantize(const Scaled& fields, uint32_t /*key*/) {
  constexpr uint32_t kWords = aicore::DequantizeForm::kWords;
  sweep_into(
      fields.dst, 8, fields.active, aicore::width_of(sizeof(int16_t)), fields.order,
      [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/) {
        Quad source = fields.src.load(repeat, quad, 16);
        Quad value;
#pragma unroll
        for (uint32_t lane = 0; lane < kQuadLanes; ++lane) {
          const uint32_t word = (quad * kQuadLanes + lane) % kWords * sizeof(uint64_t);
          const auto [scale, offset, lowest, highest] = aicore::DequantizeForm::read_word(
              fields.per_lane ? in_ub<uint64_t>(fields.parameters + word) : fields.parameters);
          const float scaled = __builtin_roundevenf(static_cast<float>(source.as<int16_t>(lane)) * scale);
          const float moved = __builtin_fminf(__builtin_fmaxf(scaled, -256), 255) + offset;
          value.as<uint8_t>(lane) = static_cast<int32_t>(std::clamp(moved, lowest, highest));
        }
        return value;
      },
      kWords);
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_aiv_map_count(isa::Local dst, isa::Local a, isa::Local b, uint64_t scalar, isa::Counted counted,
                           isa::CoreState* /*state*/) {
  reset_mask();
  uncanny_gpu_map(counted.code.index, dst.offset, a.offset, b.offset, scalar, counted.count, uncanny_gpu_site());
}

[[gnu::noinline]] void uncanny_gpu_map(uint32_t key, uint32_t dst, uint32_t a, uint32_t b, uint64_t scalar,
                                       uint32_t count, uint32_t site) {
  const Operation operation(key);
  if (count == 0) return;
  bool is_wrong = is_amiss(dst, count, operation.dst_bits);
  if (operation.sources >= 1) is_wrong |= is_amiss(a, count, operation.src_bits);
  if (operation.sources == 2) is_wrong |= is_amiss(b, count, operation.src_bits);
  if (rarely(is_wrong)) {
    refuse_consecutive(site, aicore::name_of(isa::Opcode{static_cast<uint16_t>(key), 0}.op()), dst, a, b, count,
                       operation.dst_bits, operation.src_bits);
  }
  post_consecutive(key, dst, a, b, scalar, count);
}

Run* uncanny_gpu_begin_run(uint32_t key) { return open_slot<Run>(after_loads(job_of<map_run, Run>(key))); }

void uncanny_gpu_end_run() { close_slot(); }

void uncanny_aiv_map(const isa::Map* map) {
  const auto [dst, a, b] = checked_operands<aicore::MapForm>(Core(), *map);
  if (dst.is_empty()) return;
  post<map_strided>(Strided{Layout::of(dst), Layout::of(a), Layout::of(b), Order::of(dst, a, b),
                            Active::of(dst.selection), map->scalar},
                    map->code.index);
}

void uncanny_aiv_dequantize(const isa::Dequantize* cast) {
  const auto [dst, src, words] = checked_operands<aicore::DequantizeForm>(Core(), *cast);
  if (dst.is_empty()) return;
  post<dequantize>(Scaled{Layout::of(dst), Layout::of(src), Order::of(dst, src), Active::of(src.selection),
                          cast->parameters, cast->per_lane});
}

void uncanny_aiv_formula(const isa::Formula* formula) {
  const Core core;
  reset_mask();
  const auto statement = aicore::FormulaForm::describe(*formula);
#pragma unroll
  for (const Operand& operand : statement.operands) check_in_ub(core, statement.name, operand);
  if (formula->count == 0) return;
  post_consecutive(simd::key_of(formula->function, formula->type), formula->dst.offset, formula->a.offset,
                   formula->b.offset, formula->scalar, formula->count);
}

void uncanny_core_refuse_cast(isa::Type to, isa::Type from, uint32_t /*mode*/, uint32_t modes) {
  const Core core;
  core.require(modes != 0, "this chip has no Cast from {} to {}", aicore::name_of(from), aicore::name_of(to));
  core.fault(isa::Fault::exception, "Cast from {} to {} does not take that mode", aicore::name_of(from),
             aicore::name_of(to));
}

#include "profile/pricing.h"

#include <cmath>

#include "ascendc/isa/cube.h"
#include "profile/banks.h"

namespace uncanny::profile {
namespace {

using aicore::bit_of;
using aicore::Operand;
using aicore::StatementView;
using aicore::Use;
using isa::Memory;

uint64_t bytes_of(const Operand& operand) { return operand.bytes_of(operand.selection.total()); }
uint32_t whole(double cycles) { return static_cast<uint32_t>(std::ceil(cycles)); }

// The first that is written, and the first two that are read.
void note_extents(Step& step, const StatementView& statement) {
  for (const Operand& operand : statement.operands) {
    if (operand.is_empty() || operand.memory == Memory::global || operand.use == Use::scratch) continue;
    Extent& place = aicore::writes(operand.use) ? step.written : step.read[step.read[0].is_empty() ? 0 : 1];
    if (place.is_empty()) place = Extent::of(operand.memory, operand.address, operand.span());
  }
}

Rows rows_of(const Operand& operand) {
  const aicore::Selection& lanes = operand.selection;
  uint64_t count = lanes.repeats, bytes = operand.bytes_of(lanes.lanes), pitch = operand.repeat_stride;
  if (!operand.has_dense_repeats()) {
    count = operand.blocks_of(lanes.lanes);
    bytes = lanes.repeats * operand.block_bytes;
    pitch = operand.block_stride;
  }
  if (pitch == bytes) bytes *= std::exchange(count, 1);
  return {static_cast<uint32_t>(count), static_cast<uint32_t>(bytes), pitch};
}

void price_copy(Step& step, const Costs& costs, const StatementView& statement) {
  const Operand& dst = statement.operands[0];
  const Operand& src = statement.operands[statement.operands.size() > 1 ? 1 : 0];
  const bool reorders = src.memory == Memory::l0c ? dst.has_dense_repeats() : !dst.has_dense_repeats();
  const Path path = costs.path(src.memory, dst.memory, reorders);
  step.cycles = step.overhead = path.setup;
  if (src.memory != Memory::global && dst.memory != Memory::global) {
    step.bytes = bytes_of(dst);
    step.cycles += whole(static_cast<double>(step.bytes) / path.bytes_per_cycle);
    return;
  }
  const Operand& global = src.memory == Memory::global ? src : dst;
  step.kind = &global == &src ? Step::Kind::load : Step::Kind::store;
  step.rows = rows_of(global);
  step.bytes = bytes_of(global);
  step.cycles_per_byte = 1 / path.bytes_per_cycle;
}

// The unit multiplies two fractals in a cycle.
void price_product(Step& step, const Costs& costs, const StatementView& statement) {
  const auto& [sums, left, right] = std::tie(statement.operands[0], statement.operands[1], statement.operands[2]);
  const uint64_t pairs = left.selection.repeats * right.selection.repeats * sums.selection.repeats;
  const bool is_exact_float = left.lane_bits == 32 && std::string_view(statement.name) == "Mmad";
  step.overhead = costs.mmad_setup;
  step.cycles = step.overhead + pairs * (is_exact_float ? costs.float_steps : 1);
  step.operations = 2 * pairs * isa::kFractalRows * (isa::kFractalBytes * 8 / left.lane_bits);
  step.interlocks &= ~bit_of(Pipe::m);
}

// The vector unit's repeats that the operand fills.
uint64_t beats_of(const Operand& operand) {
  if (operand.is_empty() || operand.use == Use::scratch) return 0;
  return operand.selection.repeats *
         ((operand.bytes_of(operand.selection.lanes) + isa::kRepeatBytes - 1) / isa::kRepeatBytes);
}

void price_vector(Step& step, const Costs& costs, const StatementView& statement) {
  const Operand& widest = *std::ranges::max_element(statement.operands, {}, [](const Operand& operand) {
    return std::pair(beats_of(operand), operand.use == Use::scratch ? 0 : bytes_of(operand));
  });
  const Rate rate = costs.rate(statement.name);
  // A gather's widest operand may be its offsets.
  const Operand& data = widest.use == Use::steer ? statement.operands[0] : widest;
  const auto beats = static_cast<double>(beats_of(data));
  const float per_beat = data.lane_bits <= 16 ? rate.narrow : rate.wide;
  const BankUse banks = rate.is_assumed ? BankUse{} : bank_use(costs, statement.operands);
  const uint32_t unhindered = std::max(whole(beats * per_beat), costs.shortest_vector);
  step.cycles = std::max(whole(beats * banks.cycles), unhindered);
  step.conflict_cycles = step.cycles - unhindered;
  step.conflicts = step.conflict_cycles != 0 ? banks.conflicts : 0;
  step.latency = step.overhead = costs.vector_latency;
  step.is_assumed = rate.is_assumed;
  step.bytes = bytes_of(data);
  step.operations = data.selection.total() * (rate.is_assumed ? whole(rate.wide) : 1);
}

void price_scalar(Step& step, const Costs& costs, const Operand& operand) {
  step.kind = operand.memory == Memory::global ? Step::Kind::scalar_global : Step::Kind::scalar_local;
  step.cycles = costs.scalar_access;
  step.bytes = bytes_of(operand);
}

}  // namespace

Step price(const Costs& costs, const StatementView& statement, bool auto_sync) {
  Step step{.pipe = statement.pipe, .interlocks = static_cast<uint8_t>(statement.interlocks), .name = statement.name};
  if (std::ranges::all_of(statement.operands, &Operand::is_empty)) return step;
  note_extents(step, statement);
  const auto is_beyond_ub = [](const Operand& operand) { return !operand.is_empty() && operand.memory != Memory::ub; };
  if (step.pipe == Pipe::s) {
    price_scalar(step, costs, statement.operands[0]);
    if (auto_sync) step.interlocks |= bit_of(Pipe::v) | bit_of(Pipe::mte2) | bit_of(Pipe::mte3);
  } else if (step.pipe == Pipe::m) {
    price_product(step, costs, statement);
  } else if (step.pipe == Pipe::v && std::ranges::none_of(statement.operands, is_beyond_ub)) {
    price_vector(step, costs, statement);
    if (auto_sync) step.interlocks |= bit_of(Pipe::v);
  } else {
    price_copy(step, costs, statement);
  }
  return step;
}

}  // namespace uncanny::profile

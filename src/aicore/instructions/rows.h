// What the instructions that work on whole rows share.
#pragma once

#include "aicore/instructions/issue.h"
#include "aicore/instructions/saturate.h"
#include "aicore/names.h"
#include "simd/rows.h"

namespace uncanny::aicore::rowwise {

constexpr uint32_t bytes_of(isa::Type type) { return isa::bits_of(type) / 8; }

inline void require_real(Core& core, const char* name, isa::Type type) {
  core.require(type == isa::Type::f16 || type == isa::Type::bf16 || type == isa::Type::f32, "{} does not take {}", name,
               name_of(type));
}

inline void require_tile(Core& core, const char* name, const isa::Tile& tile) {
  // No UB holds more, and sizes within this cannot overflow.
  constexpr uint32_t kMost = 1 << 20;
  require_real(core, name, tile.type);
  core.require(tile.padded_rows <= kMost && tile.padded_length <= kMost && tile.padded_length != 0,
               "{} cannot work on {} rows of {} elements", name, tile.padded_rows, tile.padded_length);
  core.require(tile.rows <= tile.padded_rows && tile.length <= tile.padded_length,
               "the original shape of {}, {} by {}, exceeds its padded shape, {} by {}", name, tile.rows, tile.length,
               tile.padded_rows, tile.padded_length);
  core.require(tile.length != 0, "the rows of {} have an original length of 0", name);
  const uint32_t unit = tile.nz ? isa::kRunElements : isa::kBlockBytes / bytes_of(tile.type);
  core.require(tile.padded_length % unit == 0, "the padded rows of {} have {} elements; it must be a multiple of {}",
               name, tile.padded_length, unit);
}

inline Operand matrix(const char* name, Use use, isa::Local place, const isa::Tile& tile, bool is_present = true) {
  if (!is_present) return {};
  const uint32_t bytes = bytes_of(tile.type);
  Operand operand = Operand::rows(name, use, place, 8 * bytes, Selection::rows(tile.rows, tile.length),
                                  uint64_t{tile.padded_length} * bytes);
  if (tile.nz) {
    operand.repeat_stride = operand.block_bytes = isa::kRunElements * bytes;
    operand.block_stride = uint64_t{operand.block_bytes} * tile.padded_rows;
  }
  return operand;
}

inline Operand numbers(const char* name, Use use, const isa::Numbers& numbers, uint64_t count) {
  if (!numbers.is_present()) return {};
  const Selection lanes =
      numbers.spread ? Selection::rows(count, isa::kBlockBytes / bytes_of(numbers.type)) : Selection::rows(1, count);
  return Operand::packed(name, use, numbers.at, isa::bits_of(numbers.type), lanes);
}

// The model needs no temporary space. It claims what the host's functions call the minimum, a row of floats.
inline Operand scratch(isa::Local place, uint64_t elements) {
  const uint64_t bytes = std::min<uint64_t>(std::max(place.extent, 0), elements * sizeof(float));
  return Operand::packed("its temporary space", Use::scratch, place, 8, Selection::rows(1, bytes));
}

inline simd::Matrix locate_matrix(const Core& core, const Operand& operand) {
  if (operand.is_empty()) return {};
  return {core.locate(operand), operand.repeat_stride,
          operand.block_stride == operand.block_bytes ? 0 : operand.block_stride};
}

inline simd::Statistic locate(const Core& core, const isa::Numbers& numbers) {
  return {numbers.is_present() ? core.ub + numbers.at.offset : nullptr, numbers.type, numbers.spread};
}

// Runs a routine, and fetches the kernel's next tiles meanwhile.
template <typename Job>
void run_paced(Core& core, void (*routine)(const Job&, simd::Pacer&), const Job& job) {
  simd::Pacer pacer{
      .report = [](void* prefetcher, uint64_t work) { static_cast<Prefetcher*>(prefetcher)->advance(work); },
      .context = &core.prefetcher};
  if (!core.prefetcher.is_idle()) pacer.step = 2048;
  routine(job, pacer);
  core.prefetcher.advance(pacer.work);
}

// Each result is in float or in the data's type.
inline void saturate_all(const Core& core, isa::Type type, const StatementView& statement) {
  if (core.saturation == isa::Saturation::none) return;
  for (const Operand& operand : statement.operands) {
    if (operand.use == Use::write) saturate_results(core, operand.lane_bits == 32 ? isa::Type::f32 : type, operand);
  }
}

template <typename Kind, typename Instruction>
void issue_rows(Core& core, const Instruction& instruction) {
  if (core.is_cube) return;
  core.registers.mask = {};
  issue<Kind>(core, instruction);
}

}  // namespace uncanny::aicore::rowwise

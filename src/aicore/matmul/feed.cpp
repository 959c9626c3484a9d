#include "aicore/matmul/feed.h"

#include "aicore/matmul/moves.h"
#include "aicore/matmul/widen.h"
#include "ascendc/basic/load.h"

namespace uncanny::aicore::matmul {

void Feed::begin(const Plan& plan, uint32_t l1_offset) {
  plan_ = plan;
  l1_offset_ = l1_offset;
  slots_.assign(plan.slots, {});
  reads_ = reads_awaited_ = 0;
}

View Feed::fetch(const Part& part) {
  const auto stored_at = [&](const View& view, uint32_t outer, uint32_t k) {
    return plan_.k_is_inner() ? view.at(outer, k) : view.at(k, outer);
  };
  if (plan_.is_resident()) return stored_at(plan_.source, part.outer, part.k);

  // Chunks take the slots in turn, so a row of them that fits stays while the other matrix moves on.
  const uint32_t first_k = part.k / plan_.chunk_k * plan_.chunk_k;
  const Part chunk{part.outer, part.outers, first_k, std::min(plan_.chunk_k, plan_.k - first_k)};
  const uint64_t number = part.outer / plan_.base_outer * divide_up(plan_.k, plan_.chunk_k) + first_k / plan_.chunk_k;
  const uint64_t index = number % slots_.size();
  const uint64_t slot_bytes = plan_.bytes(plan_.chunk_k);
  const uint64_t rows = plan_.k_is_inner() ? plan_.padded_outer(chunk.outers) : plan_.padded_k(chunk.depth);
  const View view{with_pitch(on_chip(Memory::l1, l1_offset_ + index * slot_bytes, slot_bytes), rows * kBlockBytes),
                  plan_.bits(), plan_.strip()};
  Slot& slot = slots_[index];
  if (std::exchange(slot.chunk, number) != number) {
    if (slot.last_read > reads_awaited_) isa::hand_over(Pipe::mte1, Pipe::mte2);
    copy_in(view, chunk);
    // Waiting now, for earlier chunks only, lets the next copy run while this one is read.
    isa::hand_over(Pipe::mte1, Pipe::mte2);
    reads_awaited_ = reads_;
    isa::hand_over(Pipe::mte2, Pipe::mte1);
  }
  slot.last_read = ++reads_;
  return stored_at(view, 0, part.k - first_k);
}

void Feed::copy_in(const View& slot, const Part& chunk) const {
  const Job::Matrix& matrix = plan_.matrix();
  if (plan_.callback != nullptr) {
    const AscendC::LocalTensor<int8_t> l1(plan_.is_a ? AscendC::TPosition::A1 : AscendC::TPosition::B1,
                                          slot.origin.address, slot.origin.extent);
    const auto call = [&](uint32_t row, uint32_t column, uint32_t rows, uint32_t columns) {
      plan_.callback(l1, reinterpret_cast<const void*>(plan_.source.origin.address), row, column, rows, columns,
                     plan_.job->callback_tiling, plan_.job->callback_data);
    };
    const uint32_t outer = chunk.outer / plan_.base_outer;
    const uint32_t step = chunk.k / plan_.base_k;
    return plan_.is_a ? call(outer, step, chunk.outers, chunk.depth) : call(step, outer, chunk.depth, chunk.outers);
  }
  if (matrix.format == CubeFormat::SCALAR) {
    return basic::fill_bursts(slot.origin, 1, slot.origin.extent / kBlockBytes, 0, matrix.place.address);
  }
  const bool inner = plan_.k_is_inner();
  const View source = inner ? plan_.source.at(chunk.outer, chunk.k) : plan_.source.at(chunk.k, chunk.outer);
  const Shape shape = inner ? Shape{chunk.outers, chunk.depth} : Shape{chunk.depth, chunk.outers};
  if (source.bits != slot.bits) return widen(*plan_.job, slot, source, shape, chunk.outer);
  if (!source.is_nz()) return cut_into_strips(slot, source, shape);
  copy(slot.origin, source.origin, divide_up(shape.columns, source.strip_columns), shape.rows * kBlockBytes);
}

void Feed::load(const Side& l0, const View& l1, const Part& part) const {
  if (plan_.is_vector()) {
    const isa::LoadFractals load{with_pitch(l0, kFractalBytes), with_pitch(l1.origin, kFractalBytes),
                                 static_cast<uint32_t>(divide_up(l1.bytes(part.depth), kFractalBytes))};
    return uncanny_aic_load_fractals(&load);
  }
  const uint32_t outer_fractals = plan_.padded_outer(part.outers) / kFractalRows;
  const uint32_t k_fractals = plan_.padded_k(part.depth) / l1.strip_columns;
  const uint32_t outer_pitch = (plan_.is_a ? k_fractals : 1) * kFractalBytes;
  const uint32_t k_pitch = (plan_.is_a ? 1 : outer_fractals) * kFractalBytes;
  const bool transposes = !plan_.k_is_inner();
  if (transposes && l1.bits == 32) return load_transposed_floats(l0, l1, part, outer_pitch, k_pitch);

  // The longer of the two axes is the one that an instruction repeats along.
  struct Axis {
    uint32_t steps;
    uint64_t dst_pitch, src_pitch;
  };
  const uint32_t fractals = transposes ? plan_.square() / kFractalRows : 1;
  Axis repeated{outer_fractals / fractals, fractals * outer_pitch, transposes ? l1.origin.pitch : kFractalBytes};
  Axis looped{k_fractals, k_pitch, transposes ? fractals * kFractalBytes : l1.origin.pitch};
  if (looped.steps > repeated.steps) std::swap(looped, repeated);
  for (uint32_t step = 0; step < looped.steps; ++step) {
    const isa::LoadFractals load{with_pitch(advanced(l0, step * looped.dst_pitch), repeated.dst_pitch),
                                 with_pitch(advanced(l1.origin, step * looped.src_pitch), repeated.src_pitch),
                                 repeated.steps, transposes ? l1.bits : 0, transposes ? outer_pitch : kFractalBytes};
    uncanny_aic_load_fractals(&load);
  }
}

// A square of floats spans two strips, which only the three-dimensional load can join: the matrix is its feature map.
void Feed::load_transposed_floats(const Side& l0, const View& l1, const Part& part, uint32_t outer_pitch,
                                  uint32_t k_pitch) const {
  isa::LoadPatches load{};
  load.memory = l0.memory;
  load.dst = local(l0);
  load.src = local(l1.origin);
  load.element_bits = l1.bits;
  load.map = {1, static_cast<uint16_t>(l1.origin.pitch / kBlockBytes), 0, 0, 0, 0};
  load.channels = load.columns = round_up(part.outers, l1.strip_columns);
  load.down = load.across = {1, 1, 1};
  load.rows = plan_.padded_k(part.depth);
  load.transposes = true;
  load.dst_row_pitch = k_pitch;
  load.dst_column_pitch = outer_pitch;
  uncanny_aic_load_patches(&load);
}

}  // namespace uncanny::aicore::matmul

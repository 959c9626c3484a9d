#include "aicore/matmul/moves.h"

#include "ascendc/frame/pipe.h"

namespace uncanny::aicore::matmul {

void copy(const Side& dst, const Side& src, uint64_t bursts, uint64_t bytes, isa::Atomic atomic,
          isa::Type atomic_type) {
  constexpr uint64_t kMostBursts = 4095;
  constexpr uint64_t kLongestGap = 65535 * kBlockBytes;
  const uint64_t step = std::max(dst.pitch, src.pitch) > bytes + kLongestGap ? 1 : kMostBursts;
  const auto padding = static_cast<uint32_t>(dst.memory == Memory::global ? 0 : isa::whole_blocks(bytes) - bytes);
  for (uint64_t done = 0; done < bursts; done += step) {
    const auto count = static_cast<uint32_t>(std::min(step, bursts - done));
    const auto from = [&](const Side& side) {
      return with_pitch(advanced(side, static_cast<int64_t>(done * side.pitch)), count > 1 ? side.pitch : 0);
    };
    const isa::Move move{from(dst),          from(src), count,      static_cast<uint32_t>(bytes),
                         {1, 0, padding, 0}, atomic,    atomic_type};
    uncanny_core_move(&move);
  }
}

void cut_into_strips(const View& dst, const View& src, Shape shape) {
  constexpr uint64_t kLongestRowPitch = 65535;
  const uint64_t step = src.origin.pitch * 8 / std::max(src.bits, 8U) > kLongestRowPitch ? 1 : shape.rows;
  for (uint64_t row = 0; row < shape.rows; row += step) {
    const isa::MoveStrips move{
        with_pitch(dst.at(row, 0).origin, kBlockBytes),
        with_pitch(src.at(row, 0).origin, step > 1 ? src.origin.pitch : src.bytes(shape.columns)),
        static_cast<uint32_t>(dst.origin.pitch), static_cast<uint32_t>(step),
        static_cast<uint32_t>(src.bytes(shape.columns))};
    uncanny_core_move_strips(&move);
  }
}

Side borrow_ub(const Job& job, uint64_t least_bytes) {
  isa::Local room = job.scratch;
  if (AscendC::LocalTensor<uint8_t> spare; room.extent == 0) {
    AscendC::PopStackBuffer<uint8_t, AscendC::TPosition::LCM>(spare);
    room = spare.operand();
  }
  current_core().require(room.extent >= static_cast<int64_t>(least_bytes),
                         "Matmul needs {} bytes of UB, from SetLocalWorkspace or left by InitBuffer, and has {}",
                         least_bytes, room.extent);
  return on_chip(Memory::ub, room.offset, room.extent);
}

}  // namespace uncanny::aicore::matmul

// Logical positions, and the memories and pipes that they stand for.
#pragma once

#include "ascendc/isa/sync.h"

namespace AscendC {

enum class TPosition : uint8_t {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  SPM,
  SHM = SPM,
  TSCM,
  C2PIPE2GM,
  C2PIPE2LOCAL,
  MAX,
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

constexpr Hardware GetPhyType(TPosition position) {
  if (uncanny::isa::kIs310P) {
    // It has no bias table or fixpipe: biases and results pass through UB.
    if (position == TPosition::C1 || position == TPosition::CO2) return Hardware::UB;
    if (position == TPosition::C2) return Hardware::L0C;
    if (position == TPosition::SPM) return Hardware::L1;
  }
  switch (position) {
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::TSCM:
      return Hardware::L1;
    case TPosition::A2:
      return Hardware::L0A;
    case TPosition::B2:
      return Hardware::L0B;
    case TPosition::C2:
      return Hardware::BIAS;
    case TPosition::CO1:
      return Hardware::L0C;
    case TPosition::C2PIPE2GM:
    case TPosition::C2PIPE2LOCAL:
      return Hardware::FIXBUF;
    case TPosition::VECIN:
    case TPosition::VECOUT:
    case TPosition::VECCALC:
      return Hardware::UB;
    default:
      return Hardware::GM;
  }
}

}  // namespace AscendC

namespace uncanny::frame {

// A local tensor whose position is not on chip, or was never set, behaves on the device as one in UB.
constexpr isa::Memory memory_of(AscendC::TPosition position) {
  const AscendC::Hardware hardware = AscendC::GetPhyType(position);
  return hardware == AscendC::Hardware::GM ? isa::Memory::ub : static_cast<isa::Memory>(static_cast<int>(hardware) - 1);
}

// The pipe that fills a queue's buffers and the one that drains them.
struct Route {
  isa::Pipe producer;
  isa::Pipe consumer;
};

constexpr Route route_of(AscendC::TPosition from, AscendC::TPosition to) {
  using AscendC::Hardware;
  using isa::Pipe;
  const Hardware source = AscendC::GetPhyType(from);
  const Hardware target = AscendC::GetPhyType(to);
  if (from == AscendC::TPosition::VECIN && to == AscendC::TPosition::VECOUT) return {Pipe::mte2, Pipe::mte3};
  if (source == Hardware::L0C) return {Pipe::m, isa::kIs310P ? Pipe::v : Pipe::fix};
  if (source == Hardware::UB && target == Hardware::L0C) return {Pipe::v, Pipe::m};
  if (source == Hardware::UB && target == Hardware::L1) return {Pipe::mte3, Pipe::mte1};
  if (source == Hardware::UB) return {Pipe::v, target == Hardware::GM ? Pipe::mte3 : Pipe::v};
  if (source == Hardware::L1 && target == Hardware::GM) return {Pipe::mte2, Pipe::mte3};
  if (target == Hardware::FIXBUF) return {Pipe::fix, Pipe::fix};
  if (source == Hardware::L1) return {Pipe::mte1, Pipe::m};
  if (target == Hardware::UB) return {Pipe::mte2, Pipe::v};
  return {Pipe::mte2, target == Hardware::L1 ? Pipe::mte1 : Pipe::m};
}

// Where the buffers of a queue from one position to another lie.
constexpr AscendC::TPosition buffer_position(AscendC::TPosition from, AscendC::TPosition to) {
  return AscendC::GetPhyType(to) == AscendC::Hardware::GM ? from : to;
}

// TQue<position> is the queue from the first of these to the second.
constexpr AscendC::TPosition queue_source(AscendC::TPosition position) {
  using AscendC::TPosition;
  switch (position) {
    case TPosition::A2:
      return TPosition::A1;
    case TPosition::B2:
      return TPosition::B1;
    case TPosition::C2:
    case TPosition::C2PIPE2GM:
      return TPosition::C1;
    case TPosition::CO2:
      return isa::kIs310P ? position : TPosition::GM;
    case TPosition::CO1:
    case TPosition::VECOUT:
    case TPosition::VECCALC:
      return position;
    default:
      return TPosition::GM;
  }
}

constexpr AscendC::TPosition queue_target(AscendC::TPosition position) {
  using AscendC::TPosition;
  const bool holds_results = position == TPosition::VECOUT || position == TPosition::CO1 || position == TPosition::CO2;
  return holds_results ? TPosition::GM : position;
}

}  // namespace uncanny::frame

// What each round of a kernel's collective moves.
#pragma once

#include <optional>
#include <vector>

#include "ascendc/isa/hccl.h"
#include "collectives/communicator.h"

namespace uncanny::mc2 {

using collectives::Bytes;

struct Copy {
  Bytes from, to;
};

struct Round {
  std::vector<Bytes> read() const;
  std::vector<Bytes> written() const;

  std::optional<collectives::Call> call;
  // A BatchWrite has these instead. The copies are known once it is committed.
  Bytes items = {};
  std::vector<Copy> copies = {};
};

const char* name_of(isa::Collective::Kind kind);

// Both throw for bytes that are not in one allocation of device memory.
std::vector<Round> rounds_of(const isa::Collective& collective, const collectives::Caller& caller);
std::vector<Copy> copies_of(Bytes items, const collectives::Windows& windows);

}  // namespace uncanny::mc2

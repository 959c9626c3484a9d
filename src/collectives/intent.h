#pragma once

#include "collectives/call.h"

namespace uncanny::collectives {

// What a rank tells a peer before any data move, so that calls that do not match are an error and not a hang.
struct Intent {
  bool has_come = false;
  Kind kind{};
  Dtype dtype{};
  Reduction reduction{};
  uint32_t root = 0;
  uint64_t sends = 0, expects = 0;  // bytes, to and from that peer
  bool may_receive_less = false;
};

inline Bytes bytes_in(Intent& intent) { return std::as_writable_bytes(std::span(&intent, 1)); }

void require_match(uint32_t rank, const Intent& own, uint32_t peer, const Intent& theirs);

}  // namespace uncanny::collectives

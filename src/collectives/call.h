// One rank's part in a collective: the bytes that it sends to each rank, and where it puts those that it receives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "primitives/dtype.h"

namespace uncanny::collectives {

enum class Reduction : uint8_t { sum, product, maximum, minimum, none };

enum class Kind : uint8_t {
  all_reduce,
  reduce,
  reduce_scatter,
  all_gather,
  broadcast,
  scatter,
  all_to_all,
  barrier,
  send,
  receive,
};

std::string_view format_as(Reduction reduction);
std::string_view format_as(Kind kind);

using Bytes = std::span<std::byte>;

// In elements, from the start of a buffer.
struct Part {
  uint64_t offset, count;
};
using Parts = std::vector<Part>;

// A part for each rank. They begin `stride` elements apart.
Parts equal_parts(uint32_t ranks, uint64_t count, uint64_t stride);
inline Parts equal_parts(uint32_t ranks, uint64_t count) { return equal_parts(ranks, count, count); }

struct Call {
  struct Move {
    uint32_t peer;
    Bytes bytes;
  };

  Kind kind;
  Dtype dtype = Dtype::u8;
  Reduction reduction = Reduction::none;
  uint32_t root = 0;
  // The moves that name one peer are one message, in their order. A rank may name itself. Sent bytes may overlap
  // received ones in any way.
  std::vector<Move> sends = {}, receives = {};
  // With a reduction there are no receives: what all ranks send here is combined into this, in the order of the ranks.
  Bytes result = {};
  // Whether a receive may be longer than what comes. A card lets HcclAlltoAllV's be, and public programs count on that.
  bool may_receive_less = false;
};

// Makes the usual calls. Counts are in elements, and a list of parts has one for each rank.
struct Caller {
  Call all_reduce(const void* from, void* to, uint64_t count, Dtype dtype, Reduction reduction) const;
  Call reduce(const void* from, void* to, uint64_t count, Dtype dtype, Reduction reduction, uint32_t root) const;
  Call reduce_scatter(const void* from, const Parts& parts, void* to, Dtype dtype, Reduction reduction) const;
  Call all_gather(const void* from, void* to, const Parts& parts, Dtype dtype) const;
  Call broadcast(void* data, uint64_t count, Dtype dtype, uint32_t root) const;
  Call scatter(const void* from, void* to, uint64_t count, Dtype dtype, uint32_t root) const;
  Call all_to_all(const void* from, const Parts& sent, void* to, const Parts& received, Dtype dtype) const;

  uint32_t rank, ranks;
};

// A send or a receive, in which only two ranks take part.
struct Message {
  Kind kind;
  uint32_t peer;
  Dtype dtype;
  Bytes bytes;
};
Message message_of(Kind kind, uint32_t peer, const void* data, uint64_t count, Dtype dtype);

}  // namespace uncanny::collectives

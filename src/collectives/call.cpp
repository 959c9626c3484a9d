#include "collectives/call.h"

#include "base/error.h"

namespace uncanny::collectives {
namespace {

constexpr uint64_t kMostElements = uint64_t{1} << 48;

Bytes bytes_at(const void* buffer, const Part& part, Dtype dtype) {
  require(part.offset <= kMostElements && part.count <= kMostElements, Status::invalid_parameter,
          "{} elements at an offset of {} are too many", part.count, part.offset);
  if (part.count == 0) return {};
  require(buffer != nullptr, Status::op_null_parameter, "a buffer of {} elements is null", part.count);
  const auto size = static_cast<uint64_t>(bytes_of(dtype));
  return {static_cast<std::byte*>(const_cast<void*>(buffer)) + part.offset * size, part.count * size};
}

std::vector<Call::Move> moves_of(const void* buffer, const Parts& parts, Dtype dtype) {
  std::vector<Call::Move> moves;
  moves.reserve(parts.size());
  for (uint32_t peer = 0; peer < parts.size(); ++peer) moves.push_back({peer, bytes_at(buffer, parts[peer], dtype)});
  return moves;
}

Call rooted(Kind kind, Dtype dtype, uint32_t root, uint32_t ranks) {
  require(root < ranks, Status::invalid_parameter, "the root is {}, of {} ranks", root, ranks);
  return {.kind = kind, .dtype = dtype, .root = root};
}

}  // namespace

std::string_view format_as(Reduction reduction) {
  constexpr std::string_view kNames[] = {"sum", "product", "maximum", "minimum", "none"};
  return kNames[static_cast<size_t>(reduction) % std::size(kNames)];
}

std::string_view format_as(Kind kind) {
  constexpr std::string_view kNames[] = {"AllReduce", "Reduce",   "ReduceScatter", "AllGather", "Broadcast",
                                         "Scatter",   "AlltoAll", "Barrier",       "Send",      "Recv"};
  return kNames[static_cast<size_t>(kind) % std::size(kNames)];
}

Parts equal_parts(uint32_t ranks, uint64_t count, uint64_t stride) {
  Parts parts(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank) parts[rank] = {rank * stride, count};
  return parts;
}

Message message_of(Kind kind, uint32_t peer, const void* data, uint64_t count, Dtype dtype) {
  return {kind, peer, dtype, bytes_at(data, {0, count}, dtype)};
}

Call Caller::all_reduce(const void* from, void* to, uint64_t count, Dtype dtype, Reduction reduction) const {
  Call call = reduce_scatter(from, equal_parts(ranks, count, 0), to, dtype, reduction);
  call.kind = Kind::all_reduce;
  return call;
}

Call Caller::reduce(const void* from, void* to, uint64_t count, Dtype dtype, Reduction reduction, uint32_t root) const {
  Call call = rooted(Kind::reduce, dtype, root, ranks);
  call.reduction = reduction;
  call.sends = {{root, bytes_at(from, {0, count}, dtype)}};
  if (rank == root) call.result = bytes_at(to, {0, count}, dtype);
  return call;
}

Call Caller::reduce_scatter(const void* from, const Parts& parts, void* to, Dtype dtype, Reduction reduction) const {
  return {.kind = Kind::reduce_scatter,
          .dtype = dtype,
          .reduction = reduction,
          .sends = moves_of(from, parts, dtype),
          .result = bytes_at(to, {0, parts[rank].count}, dtype)};
}

Call Caller::all_gather(const void* from, void* to, const Parts& parts, Dtype dtype) const {
  Call call = all_to_all(from, equal_parts(ranks, parts[rank].count, 0), to, parts, dtype);
  call.kind = Kind::all_gather;
  return call;
}

Call Caller::broadcast(void* data, uint64_t count, Dtype dtype, uint32_t root) const {
  Call call = rooted(Kind::broadcast, dtype, root, ranks);
  if (rank == root) call.sends = moves_of(data, equal_parts(ranks, count, 0), dtype);
  call.receives = {{root, bytes_at(data, {0, count}, dtype)}};
  return call;
}

Call Caller::scatter(const void* from, void* to, uint64_t count, Dtype dtype, uint32_t root) const {
  Call call = rooted(Kind::scatter, dtype, root, ranks);
  if (rank == root) call.sends = moves_of(from, equal_parts(ranks, count), dtype);
  call.receives = {{root, bytes_at(to, {0, count}, dtype)}};
  return call;
}

Call Caller::all_to_all(const void* from, const Parts& sent, void* to, const Parts& received, Dtype dtype) const {
  require(sent.size() == ranks && received.size() == ranks, Status::invalid_parameter,
          "there are {} parts to send and {} to receive, for {} ranks", sent.size(), received.size(), ranks);
  return {.kind = Kind::all_to_all,
          .dtype = dtype,
          .sends = moves_of(from, sent, dtype),
          .receives = moves_of(to, received, dtype)};
}

}  // namespace uncanny::collectives

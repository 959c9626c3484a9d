// Moves the data of a call among ranks that share a host, through a ring of pieces in shared memory for each two of
// them. Pieces are reduced where they lie, which makes large calls about four times as fast as through UCX.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "collectives/call.h"
#include "collectives/group.h"
#include "runtime/memory_file.h"

namespace uncanny::collectives {

class Board {
 public:
  // Called over and over while that peer is waited for. It throws to give up.
  using Pause = std::function<void(uint32_t peer)>;

  // All ranks call this. Null for all if any of them declines, or cannot reach another's memory.
  static std::unique_ptr<Board> of(Group& group, bool is_wanted);

  // Each list has a span for each rank. The caller's own are left alone.
  void transfer(std::span<const Bytes> sends, std::span<const Bytes> receives, const Pause& pause);
  // A piece of the result is written when the same piece of every send has gone.
  void reduce(const Call& call, std::span<const Bytes> sends, Bytes result, const Pause& pause);
  void all_reduce(const Call& call, Bytes from, Bytes to, const Pause& pause);

 private:
  // In the sender's memory, where its pieces follow.
  struct Ring {
    alignas(128) std::atomic<uint64_t> written;
    alignas(128) std::atomic<uint64_t> read;
  };

  explicit Board(const Group& group);
  size_t ring_bytes() const;
  bool map(uint32_t rank, const runtime::MemoryFile& file);
  Ring& ring(uint32_t from, uint32_t to) const;
  std::byte* piece(Ring& ring, uint64_t number) const;

  // These do nothing for the caller's own rank, or for no bytes.
  void send(uint32_t peer, Bytes bytes, const Pause& pause);
  void receive(uint32_t peer, Bytes bytes, const Pause& pause);
  void receive_and_combine(const Call& call, Bytes own, Bytes result, const Pause& pause);
  const std::byte* next_from(uint32_t peer, const Pause& pause);

  const uint32_t rank_, ranks_;
  const size_t piece_bytes_;
  std::vector<std::shared_ptr<std::byte>> memories_;
  std::vector<const std::byte*> operands_;
};

}  // namespace uncanny::collectives

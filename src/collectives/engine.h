// Carries out calls. UCC moves the bytes, but for those that a Board can. Reductions are done here, since UCC's lack
// FLOAT16, round at each step, and take an order that depends on the size.
#pragma once

#include "collectives/board.h"
#include "collectives/group.h"
#include "collectives/intent.h"
#include "collectives/transport.h"

namespace uncanny::collectives {

// One thread at a time may use it, and none after it has thrown.
class Engine {
 public:
  explicit Engine(Group& group);
  ~Engine();

  void run(const Call& call);
  void run(std::span<const Message> messages);

  // Bytes that count as sent may still be in this process.
  void flush();

 private:
  void agree(const Call& call);
  Board::Pause pause_for(Kind kind, size_t bytes);
  void transfer(Kind kind);
  void reduce(const Call& call, Bytes result);
  void all_reduce(const Call& call, Bytes from, Bytes to);
  // Receives a piece from each rank, and combines them. `pending` is waited for too.
  void reduce_piece(const Call& call, std::vector<Bytes>& sends, Bytes result, Transport::Request* pending = nullptr);
  void await(Kind kind, size_t bytes, std::initializer_list<Transport::Request*> requests);

  Group& group_;
  const uint32_t rank_, ranks_;
  const std::chrono::seconds timeout_ = execution_timeout();
  std::unique_ptr<Transport> transport_;  // null for a group of one
  std::unique_ptr<Board> board_;

  // Each has an entry for each rank, and is kept to spare allocations.
  std::vector<std::vector<Bytes>> parts_;
  std::vector<Bytes> sends_, receives_, outgoing_, incoming_;
  std::vector<Intent> own_intents_, their_intents_;
  std::vector<const std::byte*> operands_;
  std::vector<std::byte> pieces_;
};

}  // namespace uncanny::collectives

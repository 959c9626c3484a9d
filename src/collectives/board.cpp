#include "collectives/board.h"

#include <sys/mman.h>

#include <cstring>

#include "collectives/combine.h"
#include "collectives/pieces.h"

namespace uncanny::collectives {
namespace {

// An all-reduce writes two pieces in each step, and reads those of the step before.
constexpr uint64_t kPiecesInRing = 4;
// Memory and mappings grow with the square of the ranks.
constexpr uint32_t kMostRanksOfBoard = 64;

size_t longest_of(std::span<const Bytes> parts) { return std::ranges::max(parts, {}, &Bytes::size).size(); }

template <typename T>
std::vector<T> gathered(Group& group, const T& own) {
  std::vector<T> all(group.ranks());
  group.all_gather(&own, all.data(), sizeof own);
  return all;
}

}  // namespace

Board::Board(const Group& group)
    : rank_(group.rank()),
      ranks_(group.ranks()),
      piece_bytes_(piece_bytes(ranks_)),
      memories_(ranks_),
      operands_(ranks_) {}

std::unique_ptr<Board> Board::of(Group& group, bool is_wanted) {
  if (group.ranks() == 1 || group.ranks() > kMostRanksOfBoard || !group.is_on_one_host()) return nullptr;
  std::unique_ptr<Board> board(new Board(group));
  std::optional<runtime::MemoryFile> own;
  if (is_wanted) own.emplace(board->ring_bytes() * group.ranks());
  const auto addresses = gathered(group, own ? own->address() : runtime::MemoryFile::Address{});
  uint8_t reaches_all = own.has_value();
  for (uint32_t rank = 0; rank < group.ranks() && reaches_all != 0; ++rank) {
    const std::optional<runtime::MemoryFile> file = runtime::MemoryFile::open(addresses[rank]);
    reaches_all = file && board->map(rank, *file);
  }
  // This also keeps each file open until all have mapped it.
  return std::ranges::min(gathered(group, reaches_all)) != 0 ? std::move(board) : nullptr;
}

size_t Board::ring_bytes() const { return sizeof(Ring) + kPiecesInRing * piece_bytes_; }

bool Board::map(uint32_t rank, const runtime::MemoryFile& file) {
  const size_t bytes = ring_bytes() * ranks_;
  if (file.bytes() != bytes) return false;
  void* begin = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (begin == MAP_FAILED) return false;
  memories_[rank] = {static_cast<std::byte*>(begin), [bytes](std::byte* mapped) { munmap(mapped, bytes); }};
  return true;
}

Board::Ring& Board::ring(uint32_t from, uint32_t to) const {
  return *reinterpret_cast<Ring*>(memories_[from].get() + to * ring_bytes());
}

std::byte* Board::piece(Ring& ring, uint64_t number) const {
  return reinterpret_cast<std::byte*>(&ring + 1) + number % kPiecesInRing * piece_bytes_;
}

void Board::send(uint32_t peer, Bytes bytes, const Pause& pause) {
  if (peer == rank_ || bytes.empty()) return;
  Ring& own = ring(rank_, peer);
  const uint64_t number = own.written;
  while (number - own.read >= kPiecesInRing) pause(peer);
  std::memcpy(piece(own, number), bytes.data(), bytes.size());
  own.written = number + 1;
}

const std::byte* Board::next_from(uint32_t peer, const Pause& pause) {
  Ring& theirs = ring(peer, rank_);
  while (theirs.written == theirs.read) pause(peer);
  return piece(theirs, theirs.read);
}

void Board::receive(uint32_t peer, Bytes bytes, const Pause& pause) {
  if (peer == rank_ || bytes.empty()) return;
  std::memcpy(bytes.data(), next_from(peer, pause), bytes.size());
  ++ring(peer, rank_).read;
}

void Board::receive_and_combine(const Call& call, Bytes own, Bytes result, const Pause& pause) {
  if (result.empty()) return;
  for (uint32_t peer = 0; peer < ranks_; ++peer) operands_[peer] = peer == rank_ ? own.data() : next_from(peer, pause);
  combine(operands_, result, call.dtype, call.reduction);
  for (uint32_t peer = 0; peer < ranks_; ++peer) ring(peer, rank_).read += peer != rank_;
}

void Board::transfer(std::span<const Bytes> sends, std::span<const Bytes> receives, const Pause& pause) {
  for (size_t start = 0, end = std::max(longest_of(sends), longest_of(receives)); start < end; start += piece_bytes_) {
    for (uint32_t peer = 0; peer < ranks_; ++peer) send(peer, piece_of(sends[peer], start, piece_bytes_), pause);
    for (uint32_t peer = 0; peer < ranks_; ++peer) receive(peer, piece_of(receives[peer], start, piece_bytes_), pause);
  }
}

void Board::reduce(const Call& call, std::span<const Bytes> sends, Bytes result, const Pause& pause) {
  for (size_t start = 0, end = longest_of(sends); start < end; start += piece_bytes_) {
    for (uint32_t peer = 0; peer < ranks_; ++peer) send(peer, piece_of(sends[peer], start, piece_bytes_), pause);
    receive_and_combine(call, piece_of(sends[rank_], start, piece_bytes_), piece_of(result, start, piece_bytes_),
                        pause);
  }
}

// Each rank sends out the shares of one step, reduces its own of the step before, and collects the step before that.
void Board::all_reduce(const Call& call, Bytes from, Bytes to, const Pause& pause) {
  const size_t step = piece_bytes_ * ranks_;
  for (size_t start = 0; start < to.size() + 2 * step; start += step) {
    const auto share = [&](Bytes whole, size_t back, uint32_t rank) {
      return start < back * step ? Bytes() : share_of(piece_of(whole, start - back * step, step), rank, ranks_);
    };
    for (uint32_t peer = 0; peer < ranks_; ++peer) send(peer, share(from, 0, peer), pause);
    receive_and_combine(call, share(from, 1, rank_), share(to, 1, rank_), pause);
    for (uint32_t peer = 0; peer < ranks_; ++peer) send(peer, share(to, 1, rank_), pause);
    for (uint32_t peer = 0; peer < ranks_; ++peer) receive(peer, share(to, 2, peer), pause);
  }
}

}  // namespace uncanny::collectives

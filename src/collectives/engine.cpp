#include "collectives/engine.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "collectives/combine.h"
#include "collectives/patience.h"
#include "collectives/pieces.h"
#include "collectives/staging.h"
#include "runtime/library.h"

namespace uncanny::collectives {
namespace {

// Up to this, each rank reduces everything itself, which takes one exchange and not two.
constexpr size_t kMostBytesForOneExchange = 16 << 10;

void sort_by_peer(std::span<const Call::Move> moves, std::vector<std::vector<Bytes>>& parts) {
  for (std::vector<Bytes>& list : parts) list.clear();
  for (const auto& [peer, bytes] : moves) {
    if (bytes.empty()) continue;
    std::vector<Bytes>& list = parts.at(peer);
    const bool continues = !list.empty() && list.back().data() + list.back().size() == bytes.data();
    continues ? void(list.back() = {list.back().data(), list.back().size() + bytes.size()}) : list.push_back(bytes);
  }
}

Ranks all_but(uint32_t rank, uint32_t ranks) {
  Ranks others;
  for (uint32_t other = 0; other < ranks; ++other) {
    if (other != rank) others.push_back(other);
  }
  return others;
}

std::unique_ptr<Transport> make_transport(Group& group) {
  if (group.ranks() == 1) return nullptr;
  static const auto make = reinterpret_cast<decltype(&uncanny_make_transport)>(
      dlsym(runtime::load_library(runtime::library_path("ucc")), "uncanny_make_transport"));
  Patience patience = Patience::for_ranks(group, Kind::barrier, connect_timeout());
  return std::unique_ptr<Transport>(
      make({.rank = group.rank(),
            .ranks = group.ranks(),
            .interface = interface_of(group.address()),
            .all_gather = [&group](const void* own, void* all, size_t bytes) { group.all_gather(own, all, bytes); },
            .pause = [&] { patience.pause([&] { return all_but(group.rank(), group.ranks()); }); }}));
}

}  // namespace

Engine::Engine(Group& group)
    : group_(group),
      rank_(group.rank()),
      ranks_(group.ranks()),
      transport_(make_transport(group)),
      board_(Board::of(group, !uses_network_within_host())),
      parts_(ranks_),
      sends_(ranks_),
      receives_(ranks_),
      outgoing_(ranks_),
      incoming_(ranks_),
      own_intents_(ranks_),
      their_intents_(ranks_),
      operands_(ranks_) {}

// After a failure UCC still holds requests, which closing it would go on with.
Engine::~Engine() {
  if (group_.failure()) std::ignore = transport_.release();
}

void Engine::flush() {
  if (transport_) transport_->progress();
}

void Engine::run(const Call& call) {
  const bool reduces = call.reduction != Reduction::none;
  if (reduces) require_reducible(call.dtype, call.reduction);
  Staging staging;
  sort_by_peer(call.sends, parts_);
  for (uint32_t peer = 0; peer < ranks_; ++peer) sends_[peer] = staging.to_send(parts_[peer]);
  sort_by_peer(call.receives, parts_);
  for (uint32_t peer = 0; peer < ranks_; ++peer) {
    // A rank's own part is moved last.
    const bool is_still_read = peer != rank_ && parts_[peer].size() == 1 &&
                               std::ranges::any_of(sends_, [&](Bytes sent) { return overlap(sent, parts_[peer][0]); });
    receives_[peer] = staging.to_receive(parts_[peer], is_still_read);
  }
  // A piece of a result is written when the same piece of every send has gone.
  const auto lags = [&](Bytes sent) { return overlap(sent, call.result) && sent.data() != call.result.data(); };
  const Bytes result =
      call.result.empty() ? Bytes() : staging.to_receive({&call.result, 1}, std::ranges::any_of(sends_, lags));
  if (reduces) std::ranges::fill(receives_, result);
  staging.await_copies();

  agree(call);
  for (uint32_t peer = 0; call.may_receive_less && peer < ranks_; ++peer) {
    receives_[peer] = staging.shortened(receives_[peer], their_intents_[peer].sends);
  }
  if (call.kind == Kind::all_reduce && result.size() > kMostBytesForOneExchange) {
    all_reduce(call, sends_[rank_], result);
  } else if (reduces) {
    reduce(call, result);
  } else if (call.kind != Kind::barrier) {
    transfer(call.kind);
  }
  staging.deliver();
}

void Engine::agree(const Call& call) {
  for (uint32_t peer = 0; peer < ranks_; ++peer) {
    own_intents_[peer] = {true,
                          call.kind,
                          call.dtype,
                          call.reduction,
                          call.root,
                          sends_[peer].size(),
                          receives_[peer].size(),
                          call.may_receive_less};
    their_intents_[peer] = peer == rank_ ? own_intents_[peer] : Intent();
    outgoing_[peer] = peer == rank_ ? Bytes() : bytes_in(own_intents_[peer]);
    incoming_[peer] = peer == rank_ ? Bytes() : bytes_in(their_intents_[peer]);
  }
  const auto missing = [this] {
    Ranks others = all_but(rank_, ranks_), late = others;
    std::erase_if(late, [this](uint32_t peer) { return their_intents_[peer].has_come; });
    return late.empty() ? others : late;
  };
  if (transport_) {
    Patience patience = Patience::for_ranks(group_, call.kind, timeout_);
    Transport::Request* request = transport_->exchange(outgoing_, incoming_);
    for (; transport_->progress(), !transport_->has_finished(request);) patience.pause(missing);
  }
  for (uint32_t peer = 0; peer < ranks_; ++peer) require_match(rank_, own_intents_[peer], peer, their_intents_[peer]);
}

void Engine::await(Kind kind, size_t bytes, std::initializer_list<Transport::Request*> requests) {
  Patience patience = Patience::for_data(group_, kind, timeout_, bytes);
  for (Transport::Request* request : requests) {
    while (request != nullptr && (transport_->progress(), !transport_->has_finished(request))) {
      patience.pause([this] { return all_but(rank_, ranks_); });
    }
  }
}

// Its waits are short, so each call to the board counts as one. UCC may still hold what this rank agreed to.
Board::Pause Engine::pause_for(Kind kind, size_t bytes) {
  return [this, patience = Patience::for_data(group_, kind, timeout_, bytes)](uint32_t peer) mutable {
    transport_->progress();
    patience.pause([peer] { return Ranks{peer}; });
  };
}

void Engine::transfer(Kind kind) {
  const Bytes from = std::exchange(sends_[rank_], {}), to = std::exchange(receives_[rank_], {});
  size_t bytes = 0;
  for (uint32_t peer = 0; peer < ranks_; ++peer) bytes += sends_[peer].size() + receives_[peer].size();
  if (board_) {
    board_->transfer(sends_, receives_, pause_for(kind, bytes * ranks_));
  } else if (transport_) {
    await(kind, bytes * ranks_, {transport_->exchange(sends_, receives_)});
  }
  if (!to.empty() && to.data() != from.data()) std::memmove(to.data(), from.data(), to.size());
}

void Engine::reduce_piece(const Call& call, std::vector<Bytes>& sends, Bytes result, Transport::Request* pending) {
  const size_t pitch = piece_bytes(ranks_);
  pieces_.resize(pitch * ranks_ + kLine);
  std::byte* const first = pieces_.data() + (-reinterpret_cast<uintptr_t>(pieces_.data()) & (kLine - 1));
  for (uint32_t peer = 0; peer < ranks_; ++peer) {
    incoming_[peer] = {first + peer * pitch, peer == rank_ ? 0 : result.size()};
    operands_[peer] = incoming_[peer].data();
  }
  operands_[rank_] = std::exchange(sends[rank_], {}).data();
  if (transport_) await(call.kind, pitch * ranks_, {transport_->exchange(sends, incoming_), pending});
  combine(operands_, result, call.dtype, call.reduction);
}

void Engine::reduce(const Call& call, Bytes result) {
  const size_t piece = piece_bytes(ranks_), longest = std::ranges::max(sends_, {}, &Bytes::size).size();
  if (board_) return board_->reduce(call, sends_, result, pause_for(call.kind, longest * ranks_ * ranks_));
  for (size_t start = 0; start < longest; start += piece) {
    for (uint32_t peer = 0; peer < ranks_; ++peer) outgoing_[peer] = piece_of(sends_[peer], start, piece);
    reduce_piece(call, outgoing_, piece_of(result, start, piece));
  }
}

// Each rank reduces a share of a step and hands it to the others, while the next step's shares are on their way.
void Engine::all_reduce(const Call& call, Bytes from, Bytes to) {
  if (board_) return board_->all_reduce(call, from, to, pause_for(call.kind, to.size() * ranks_));
  const size_t step = piece_bytes(ranks_) * ranks_;
  Transport::Request* handing_out = nullptr;
  for (size_t start = 0; start < to.size(); start += step) {
    const Bytes source = piece_of(from, start, step), target = piece_of(to, start, step);
    const Bytes own = share_of(target, rank_, ranks_);
    for (uint32_t peer = 0; peer < ranks_; ++peer) outgoing_[peer] = share_of(source, peer, ranks_);
    reduce_piece(call, outgoing_, own, handing_out);
    for (uint32_t peer = 0; peer < ranks_; ++peer) {
      outgoing_[peer] = peer == rank_ ? Bytes() : own;
      incoming_[peer] = peer == rank_ ? Bytes() : share_of(target, peer, ranks_);
    }
    if (transport_) handing_out = transport_->exchange(outgoing_, incoming_);
  }
  await(call.kind, step, {handing_out});
}

}  // namespace uncanny::collectives

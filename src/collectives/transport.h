// Moves bytes among the ranks of a group. It is a library of its own, so that only programs that communicate load UCC.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "collectives/call.h"

namespace uncanny::collectives {

// One thread at a time may use it. Nothing can be cancelled, but bytes move only inside its methods.
class Transport {
 public:
  struct Setup {
    uint32_t rank, ranks;
    std::string interface;  // for ranks that share no memory
    std::function<void(const void* own, void* all, size_t bytes)> all_gather;
    std::function<void()> pause;  // throws to give up
  };
  struct Request;

  // Waits for the other ranks, if any of them has yet to read what this one has sent.
  virtual ~Transport() = default;

  // All ranks make these in the same order. Each list has a span for each rank, and the caller's own are empty.
  virtual Request* exchange(std::span<const Bytes> sends, std::span<const Bytes> receives) = 0;
  // Only two ranks make this. Those with the same ranks and tag pair in their order.
  virtual Request* pass(uint32_t from, uint32_t to, uint16_t tag, Bytes bytes) = 0;

  virtual void progress() = 0;
  // Makes a finished request null, and takes a null one for finished.
  virtual bool has_finished(Request*& request) = 0;
};

}  // namespace uncanny::collectives

extern "C" [[gnu::visibility("default")]] uncanny::collectives::Transport* uncanny_make_transport(
    const uncanny::collectives::Transport::Setup& setup);

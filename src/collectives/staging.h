#pragma once

#include <memory>
#include <vector>

#include "collectives/call.h"

namespace uncanny::collectives {

inline bool overlap(Bytes a, Bytes b) { return a.data() < b.data() + b.size() && b.data() < a.data() + a.size(); }

// Gives the transport what it needs: for each message, one run of the host's memory. Bytes go by way of a copy if they
// are in parts or in an accelerator's memory, or if they would be overwritten before they are sent.
class Staging {
 public:
  Bytes to_send(std::span<const Bytes> parts);
  Bytes to_receive(std::span<const Bytes> parts, bool is_still_read = false);
  // For a result of `to_receive` of which only so many bytes will come.
  Bytes shortened(Bytes received, size_t bytes);

  // Before the transfer, and after it.
  void await_copies();
  void deliver();

 private:
  Bytes allocate(std::span<const Bytes> parts);

  struct Delivery {
    const std::byte* from;
    Bytes to;
  };
  std::vector<std::unique_ptr<std::byte[]>> copies_;
  std::vector<Delivery> deliveries_;
  Bytes last_original_, last_copy_;
};

}  // namespace uncanny::collectives

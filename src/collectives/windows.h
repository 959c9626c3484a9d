// Device memory that each rank lends to the kernels of all ranks: a window for input and one for output.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collectives/communicator.h"

namespace uncanny::collectives {

class Windows {
 public:
  // Returns once all ranks have come this far. The windows start as zeros.
  explicit Windows(Communicator& communicator);
  Windows(const Windows&) = delete;
  Windows& operator=(const Windows&) = delete;

  // Throws if the rank's memory is out of this process's reach.
  Bytes of(uint32_t rank, bool is_out) const;

 private:
  struct Pair {
    std::shared_ptr<std::byte> memory;  // a peer in this process may leave first
    size_t bytes = 0;                   // of each window
    std::string refusal;
  };

  void share_among_processes(Communicator& communicator);

  std::vector<Pair> pairs_;
};

}  // namespace uncanny::collectives

#include "runtime/peers.h"

#include <atomic>

#include "base/chip.h"
#include "base/error.h"

namespace uncanny::runtime {
namespace {

std::atomic<bool> has_access[kMaxDevices][kMaxDevices];

}  // namespace

void set_peer_access(int device, int peer, bool enabled) { has_access[device][peer] = enabled; }

bool are_peers(int first, int second) {
  return first == second || has_access[first][second] || has_access[second][first];
}

void check_peer_access(int first, int second) {
  require(are_peers(first, second), Status::rt_invalid_parameter,
          "a copy between devices {} and {} needs aclrtDeviceEnablePeerAccess", first, second);
}

}  // namespace uncanny::runtime

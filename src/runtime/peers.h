// Which devices may reach each other's memory.
#pragma once

namespace uncanny::runtime {

void set_peer_access(int device, int peer, bool enabled);

// Whether the two are one device, or one has been given access to the other. The second throws if not.
bool are_peers(int first, int second);
void check_peer_access(int first, int second);

}  // namespace uncanny::runtime

// HCCL's environment variables.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace uncanny::collectives {

using Clock = std::chrono::steady_clock;

// Empty if it is not set.
std::string_view text_setting(const char* name);
uint64_t number_setting(const char* name, uint64_t usual, uint64_t least, uint64_t most);

std::chrono::seconds connect_timeout();
std::chrono::seconds execution_timeout();
// Whether ranks on one host are to move all their data through UCC, as those on two hosts do.
bool uses_network_within_host();

}  // namespace uncanny::collectives

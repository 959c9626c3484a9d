// Where a rank listens.
#pragma once

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace uncanny::collectives {

// It travels as its bytes.
struct Address {
  // Nothing unless the text is an IPv4 or IPv6 address.
  static std::optional<Address> parse(const std::string& text, uint16_t port = 0);
  static Address of(const sockaddr* socket_address);
  static Address loopback(uint16_t port = 0);

  socklen_t to_socket(sockaddr_storage& storage) const;
  Address with_port(uint16_t other) const { return {host, family, other}; }
  bool is_loopback() const;
  auto operator<=>(const Address&) const = default;

  std::array<uint8_t, 16> host;
  uint16_t family, port;
};

std::string format_as(const Address& address);

// For the process that makes root info: what HCCL_IF_IP or HCCL_SOCKET_IFNAME names. Otherwise loopback, unless
// torchrun's variables say that the job spans hosts.
Address host_of_root();

// For a rank that joins a root: loopback if the root is there, and otherwise the named one or the way to the root.
Address host_towards(const Address& root);

std::string interface_of(const Address& host);

}  // namespace uncanny::collectives

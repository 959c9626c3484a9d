#include "collectives/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "collectives/settings.h"

namespace uncanny::collectives {
namespace {

struct Interface {
  std::string name;
  Address host;
};

// Those that are up, with the family that HCCL_SOCKET_FAMILY prefers first.
std::vector<Interface> interfaces() {
  ifaddrs* first = nullptr;
  require(getifaddrs(&first) == 0, Status::internal, "cannot list the network interfaces: {}", std::strerror(errno));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  const int preferred = text_setting("HCCL_SOCKET_FAMILY") == "AF_INET6" ? AF_INET6 : AF_INET;
  std::vector<Interface> found;
  for (const int family : {preferred, AF_INET + AF_INET6 - preferred}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family || (each->ifa_flags & IFF_UP) == 0) continue;
      const Address host = Address::of(each->ifa_addr);
      const bool is_link_local = family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(host.host.data());
      if (!is_link_local) found.push_back({each->ifa_name, host});
    }
  }
  return found;
}

// The pattern lists prefixes. "=" before it makes them whole names, and "^" before that excludes them.
std::optional<Address> host_matching(std::string_view pattern) {
  const bool excludes = pattern.starts_with('^');
  pattern.remove_prefix(excludes ? 1 : 0);
  const bool is_exact = pattern.starts_with('=');
  pattern.remove_prefix(is_exact ? 1 : 0);
  for (const auto& [name, host] : interfaces()) {
    const bool is_listed = std::ranges::any_of(std::views::split(pattern, ','), [&](const auto& part) {
      const std::string_view listed(part.begin(), part.end());
      return is_exact ? name == listed : !listed.empty() && name.starts_with(listed);
    });
    if (excludes ? !is_listed && !host.is_loopback() : is_listed) return host;
  }
  return std::nullopt;
}

std::optional<Address> named_host() {
  if (const std::string text(text_setting("HCCL_IF_IP")); !text.empty()) {
    const std::optional<Address> host = Address::parse(text);
    require(host.has_value(), Status::invalid_parameter, "HCCL_IF_IP is \"{}\", which is no IP address", text);
    interface_of(*host);
    return host;
  }
  const std::string_view pattern = text_setting("HCCL_SOCKET_IFNAME");
  if (pattern.empty()) return std::nullopt;
  const std::optional<Address> host = host_matching(pattern);
  require(host.has_value(), Status::invalid_parameter,
          "HCCL_SOCKET_IFNAME is \"{}\", which names no interface that is up and has an address", pattern);
  return host;
}

// Connecting a datagram socket looks up the route, and sends nothing.
std::optional<Address> source_for(const Address& destination) {
  sockaddr_storage storage{};
  socklen_t size = destination.with_port(1).to_socket(storage);
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  const int probe = socket(destination.family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool is_found = connect(probe, address, size) == 0 && getsockname(probe, address, &size) == 0;
  close(probe);
  return is_found ? std::optional(Address::of(address).with_port(0)) : std::nullopt;
}

std::optional<Address> look_up(const std::string& name) {
  addrinfo* first = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, nullptr, &first) != 0) return std::nullopt;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  return Address::of(first->ai_addr);
}

}  // namespace

std::optional<Address> Address::parse(const std::string& text, uint16_t port) {
  for (const uint16_t family : {AF_INET, AF_INET6}) {
    Address address{.host = {}, .family = family, .port = port};
    if (inet_pton(family, text.c_str(), address.host.data()) == 1) return address;
  }
  return std::nullopt;
}

Address Address::of(const sockaddr* socket_address) {
  Address address{.host = {}, .family = socket_address->sa_family, .port = 0};
  const auto take = [&](const auto& host, uint16_t port) {
    std::memcpy(address.host.data(), &host, sizeof host);
    address.port = ntohs(port);
  };
  const auto* four = reinterpret_cast<const sockaddr_in*>(socket_address);
  const auto* six = reinterpret_cast<const sockaddr_in6*>(socket_address);
  address.family == AF_INET ? take(four->sin_addr, four->sin_port) : take(six->sin6_addr, six->sin6_port);
  return address;
}

Address Address::loopback(uint16_t port) { return {.host = {127, 0, 0, 1}, .family = AF_INET, .port = port}; }

socklen_t Address::to_socket(sockaddr_storage& storage) const {
  storage = {};
  storage.ss_family = family;
  const auto give = [&](auto& to_host, uint16_t& to_port) {
    std::memcpy(&to_host, host.data(), sizeof to_host);
    to_port = htons(port);
  };
  auto& four = reinterpret_cast<sockaddr_in&>(storage);
  auto& six = reinterpret_cast<sockaddr_in6&>(storage);
  family == AF_INET ? give(four.sin_addr, four.sin_port) : give(six.sin6_addr, six.sin6_port);
  return family == AF_INET ? sizeof four : sizeof six;
}

bool Address::is_loopback() const {
  return family == AF_INET ? host[0] == IN_LOOPBACKNET : std::memcmp(host.data(), &in6addr_loopback, host.size()) == 0;
}

std::string format_as(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(address.family, address.host.data(), host.data(), host.size());
  return address.port == 0 ? host.data() : fmt::format("{} port {}", host.data(), address.port);
}

Address host_of_root() {
  if (const std::optional<Address> host = named_host()) return *host;
  const std::string_view here = text_setting("LOCAL_WORLD_SIZE"), everywhere = text_setting("WORLD_SIZE");
  if (here.empty() || everywhere.empty() || here == everywhere) return Address::loopback();
  const std::optional<Address> master = look_up(std::string(text_setting("MASTER_ADDR")));
  std::optional<Address> host = master ? source_for(*master) : std::nullopt;
  // A host often knows its own name as a loopback address.
  if (!host || host->is_loopback()) host = host_matching("^docker");
  return host.value_or(Address::loopback());
}

Address host_towards(const Address& root) {
  if (root.is_loopback()) return root.with_port(0);
  if (const std::optional<Address> host = named_host()) return *host;
  const std::optional<Address> host = source_for(root);
  require(host.has_value(), Status::collective_exception, "there is no route to the root at {}", root);
  return *host;
}

std::string interface_of(const Address& host) {
  for (const Interface& interface : interfaces()) {
    if (interface.host == host.with_port(0) || (interface.host.is_loopback() && host.is_loopback())) {
      return interface.name;
    }
  }
  fail(Status::invalid_parameter, "no interface of this host has the address {}", host.with_port(0));
}

}  // namespace uncanny::collectives

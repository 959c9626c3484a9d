#include "collectives/rank_table.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

namespace uncanny::collectives {
namespace {

using Json = nlohmann::json;

// The manual writes numbers as strings. Tools also write them bare.
uint32_t number_in(const Json& object, const char* key, uint32_t most) {
  const Json& value = object.at(key);
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && *end == '\0' && number <= most, Status::invalid_parameter,
          "the rank table's {} is \"{}\"; it must be a number from 0 to {}", key, text, most);
  return number;
}

Address root_at(const Json& server, const Json& device, bool spans_hosts) {
  const uint16_t port = device.contains("host_port") ? number_in(device, "host_port", UINT16_MAX)
                                                     : number_setting("HCCL_IF_BASE_PORT", 60000, 1024, 65520) +
                                                           number_in(device, "device_id", 15);
  require(port != 0, Status::invalid_parameter, "the rank table's host_port of rank 0 is 0");
  if (!spans_hosts) return Address::loopback(port);
  for (const char* key : {"host_ip", "server_id"}) {
    if (const std::optional<Address> root = Address::parse(server.value(key, ""), port)) return *root;
  }
  fail(Status::invalid_parameter, "the rank table gives rank 0's server no IP address, in host_ip or server_id");
}

struct Table {
  Invitation invitation;
  uint32_t ranks;
};

Table read_table(std::string_view text) try {
  constexpr int kMostDepth = 16;
  const Json table = Json::parse(text, [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    require(depth <= kMostDepth, Status::invalid_parameter, "the rank table nests more than {} deep", kMostDepth);
    return true;
  });
  require(!table.contains("group_list"), Status::unsupported, "a rank table with a group_list is not implemented");
  require(table.value("status", "completed") == "completed", Status::invalid_parameter,
          "the rank table's status is not \"completed\"");
  const Json& servers = table.at("server_list");
  std::set<uint32_t> ranks;
  Address root{};
  for (const Json& server : servers) {
    for (const Json& device : server.at("device")) {
      const uint32_t rank = number_in(device, "rank_id", kMostRanks - 1);
      require(ranks.insert(rank).second, Status::invalid_parameter, "the rank table has rank_id {} twice", rank);
      if (rank == 0) root = root_at(server, device, servers.size() > 1);
    }
  }
  require(!ranks.empty() && *ranks.rbegin() == ranks.size() - 1, Status::invalid_parameter,
          "the rank table's {} rank_ids do not count from 0 without a gap", ranks.size());
  return {{root, std::hash<std::string>()(servers.dump())}, static_cast<uint32_t>(ranks.size())};
} catch (const Json::exception& error) {
  fail(Status::invalid_parameter, "the rank table is malformed: {}", error.what());
}

}  // namespace

std::unique_ptr<Group> meet_by_table(std::string_view json, uint32_t rank) {
  const Table table = read_table(json);
  std::shared_ptr<void> listening;
  if (rank == 0) {
    const Address root = Post::get().listen(table.invitation.root);
    listening = std::shared_ptr<void>(nullptr, [root](void*) { Post::get().stop_listening(root); });
  }
  return Group::meet(table.invitation, rank, table.ranks, /*root_may_be_late=*/true);
}

}  // namespace uncanny::collectives

#include "collectives/group.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

namespace uncanny::collectives {
namespace {

using namespace std::chrono_literals;

enum Topic : uint32_t { kArrival, kGathered, kFailure, kFarewell };

// A lost line wakes only those who are waiting just then.
constexpr auto kLookAgain = 50ms;

struct Arrival {
  Id box;
  Address address;
  uint32_t ranks;
};

Id random_id() {
  std::random_device source;
  return std::uniform_int_distribution<Id>()(source);
}

std::shared_ptr<Post::Line> reach(const Address& root, Clock::time_point give_up) {
  for (;; std::this_thread::sleep_for(kLookAgain)) {
    if (std::shared_ptr<Post::Line> line = Post::get().connect(root)) return line;
    require(Clock::now() < give_up, Status::collective_exception, "cannot reach the root at {}: {}{}", root,
            std::strerror(errno),
            root.is_loopback() ? ". If it is on another host, set HCCL_SOCKET_IFNAME or HCCL_IF_IP there" : "");
  }
}

std::vector<Arrival> await_arrivals(Post::Line& root, Id box, uint32_t rank, uint32_t ranks) {
  const Clock::time_point deadline = Clock::now() + connect_timeout();
  std::vector<Arrival> arrivals(ranks);
  Ranks missing(ranks);
  std::iota(missing.begin(), missing.end(), 0);
  while (!missing.empty()) {
    const bool is_root_lost = root.is_lost();
    for (const Letter& letter : Post::get().take(box, Clock::now() + kLookAgain)) {
      Arrival arrival{};
      std::memcpy(&arrival, letter.body.data(), std::min(letter.body.size(), sizeof arrival));
      require(arrival.ranks == ranks, Status::invalid_parameter, "rank {} counts {} ranks, but rank {} counts {}", rank,
              ranks, letter.sender, arrival.ranks);
      require(std::erase(missing, letter.sender) == 1, Status::invalid_parameter,
              "two callers say that they are rank {}", letter.sender);
      arrivals[letter.sender] = arrival;
    }
    if (missing.empty()) break;
    require(!is_root_lost, Status::collective_exception, "the root's process ended while {} had not joined",
            named(missing));
    require(Clock::now() < deadline, Status::collective_timeout,
            "{} of {} did not join within HCCL_CONNECT_TIMEOUT, {} s", named(missing), ranks,
            connect_timeout().count());
  }
  return arrivals;
}

}  // namespace

std::string named(const Ranks& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(ranks, ", "));
}

// The finaliser of SplitMix64.
Id derive(Id id, uint64_t number) {
  Id mixed = id + (number + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

Invitation Invitation::issue(const Address& host) { return {Post::get().listen(host), random_id()}; }

std::unique_ptr<Group> Group::meet(const Invitation& invitation, uint32_t rank, uint32_t ranks, bool root_may_be_late) {
  require(ranks >= 1 && ranks <= kMostRanks, Status::invalid_parameter, "there are {} ranks; 1 to {} may be", ranks,
          kMostRanks);
  require(rank < ranks, Status::invalid_parameter, "the rank is {}, of {} ranks", rank, ranks);
  Post& post = Post::get();
  const auto root = reach(invitation.root, Clock::now() + (root_may_be_late ? connect_timeout() : 0s));
  const Arrival own{random_id(), post.listen(host_towards(invitation.root)), ranks};
  post.open(own.box);
  const std::shared_ptr<void> closer(nullptr, [&](void*) { post.close(own.box); });
  post.attend(*root, invitation.meeting, ranks, own.box,
              {kArrival, rank, std::string(reinterpret_cast<const char*>(&own), sizeof own)});
  Id id = invitation.meeting;
  std::vector<Address> addresses;
  for (const Arrival& arrival : await_arrivals(*root, own.box, rank, ranks)) {
    id = derive(id, arrival.box);
    addresses.push_back(arrival.address);
  }
  return std::make_unique<Group>(id, rank, addresses);
}

std::unique_ptr<Group> Group::subgroup(const Ranks& members, uint64_t label) {
  Id id = derive(~id_, label);
  std::vector<Address> addresses;
  for (const uint32_t member : members) {
    require(member < ranks(), Status::invalid_parameter, "the members have rank {}, of {} ranks", member, ranks());
    require(std::ranges::count(members, member) == 1, Status::invalid_parameter, "the members have rank {} twice",
            member);
    id = derive(id, member);
    addresses.push_back(peers_[member].address);
  }
  const auto own = std::ranges::find(members, rank_);
  require(own != members.end(), Status::invalid_parameter, "the members do not have the caller, rank {}", rank_);
  {
    const std::scoped_lock lock(mutex_);
    id = derive(id, subgroups_made_[id]++);
  }
  return std::make_unique<Group>(id, own - members.begin(), addresses);
}

Group::Group(Id id, uint32_t rank, const std::vector<Address>& addresses) : id_(id), rank_(rank) {
  for (const Address& address : addresses) {
    std::shared_ptr<Post::Line> line = Post::get().connect(address);
    require(line != nullptr, Status::collective_exception, "cannot reach rank {} at {}: {}", peers_.size(), address,
            std::strerror(errno));
    peers_.push_back({address, std::move(line)});
  }
  Post::get().open(box_of(rank_));
}

Group::~Group() {
  tell_all({kFarewell, rank_, ""});
  Post::get().close(box_of(rank_));
}

Id Group::box_of(uint32_t rank) const { return derive(id_, rank); }

void Group::tell_all(const Letter& letter) {
  for (uint32_t peer = 0; peer < ranks(); ++peer) {
    if (peer != rank_) Post::get().send(*peers_[peer].line, box_of(peer), letter);
  }
}

void Group::read_letters(Clock::time_point until) {
  for (Letter& letter : Post::get().take(box_of(rank_), until)) {
    if (letter.sender >= ranks()) continue;
    if (letter.topic == kGathered) peers_[letter.sender].gathered.push_back(std::move(letter.body));
    if (letter.topic == kFarewell) peers_[letter.sender].has_left = true;
    if (letter.topic == kFailure && !failure_) {
      failure_.emplace(Status::collective_exception, fmt::format("rank {} has failed: {}", letter.sender, letter.body));
    }
  }
}

bool Group::is_on_one_host() const {
  return std::ranges::all_of(peers_, [this](const Peer& peer) { return peer.address.host == address().host; });
}

void Group::all_gather(const void* own, void* all, size_t bytes) {
  const Clock::time_point deadline = Clock::now() + connect_timeout();
  const Letter letter{kGathered, rank_, std::string(static_cast<const char*>(own), bytes)};
  tell_all(letter);
  const std::scoped_lock lock(mutex_);
  peers_[rank_].gathered.push_back(letter.body);
  for (;; read_letters(Clock::now() + kLookAgain)) {
    if (failure_) throw Error(*failure_);
    Ranks missing;
    for (uint32_t rank = 0; rank < ranks(); ++rank) {
      if (!peers_[rank].gathered.empty()) continue;
      require(!peers_[rank].has_left && !peers_[rank].line->is_lost(), Status::collective_exception,
              "rank {} went away while the communicator was being made", rank);
      missing.push_back(rank);
    }
    if (missing.empty()) break;
    require(Clock::now() < deadline, Status::collective_timeout,
            "{} of {} did not join within HCCL_CONNECT_TIMEOUT, {} s", named(missing), ranks(),
            connect_timeout().count());
  }
  for (uint32_t rank = 0; rank < ranks(); ++rank) {
    peers_[rank].gathered.front().copy(static_cast<char*>(all) + rank * bytes, bytes);
    peers_[rank].gathered.pop_front();
  }
}

Error Group::fail(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) {
    failure_ = error;
    tell_all({kFailure, rank_, error.what()});
  }
  return *failure_;
}

std::optional<Error> Group::failure() {
  const std::scoped_lock lock(mutex_);
  read_letters();
  return failure_;
}

std::optional<std::string> Group::departure_of(uint32_t rank) {
  const std::scoped_lock lock(mutex_);
  if (peers_[rank].has_left) return "has destroyed its communicator";
  if (!peers_[rank].line->is_lost()) return std::nullopt;
  return fmt::format("at {} is gone: its process has ended, or its host does not answer",
                     peers_[rank].address.with_port(0));
}

}  // namespace uncanny::collectives

// Who the ranks of a communicator are, and what has become of them.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "collectives/post.h"

namespace uncanny::collectives {

inline constexpr uint32_t kMostRanks = 4096;

using Ranks = std::vector<uint32_t>;

// "rank 3", or "ranks 1, 2"
std::string named(const Ranks& ranks);

// Where ranks meet. It travels as its bytes.
struct Invitation {
  // This process will introduce the ranks, and must live until they have met.
  static Invitation issue(const Address& host);

  Address root;
  Id meeting;
};

class Group {
 public:
  // Returns once all ranks have come. With `root_may_be_late`, a root that does not yet listen is waited for.
  static std::unique_ptr<Group> meet(const Invitation& invitation, uint32_t rank, uint32_t ranks,
                                     bool root_may_be_late = false);
  // Only its members need call this, each with the same ranks and label.
  std::unique_ptr<Group> subgroup(const Ranks& members, uint64_t label);

  Group(Id id, uint32_t rank, const std::vector<Address>& addresses);
  ~Group();

  Id id() const { return id_; }
  uint32_t rank() const { return rank_; }
  uint32_t ranks() const { return static_cast<uint32_t>(peers_.size()); }
  const Address& address() const { return peers_[rank_].address; }
  bool is_on_one_host() const;

  // Slow, and so only for setting up.
  void all_gather(const void* own, void* all, size_t bytes);

  // Keeps the first failure, and tells the other ranks of it. Returns the one that is kept.
  Error fail(const Error& error);
  // Its own, or one that another rank has told of.
  std::optional<Error> failure();
  // Completes "rank N ..." for one that will make no more calls.
  std::optional<std::string> departure_of(uint32_t rank);

 private:
  struct Peer {
    Address address;
    std::shared_ptr<Post::Line> line;
    std::deque<std::string> gathered = {};
    bool has_left = false;
  };

  Id box_of(uint32_t rank) const;
  void tell_all(const Letter& letter);
  void read_letters(Clock::time_point until = {});

  const Id id_;
  const uint32_t rank_;
  std::vector<Peer> peers_;
  std::mutex mutex_;
  std::optional<Error> failure_;
  std::map<Id, uint64_t> subgroups_made_;
};

// Mixes a number into an id.
Id derive(Id id, uint64_t number);

}  // namespace uncanny::collectives

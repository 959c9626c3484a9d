// The engine's sends and receives.
#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "collectives/engine.h"
#include "collectives/patience.h"
#include "collectives/staging.h"

namespace uncanny::collectives {
namespace {

enum Tag : uint16_t { kSendersIntent = 1, kReceiversIntent, kData };

// The messages to one peer, or those from it. They go one after another.
class Lane {
 public:
  Lane(Group& group, const Message& first, std::chrono::seconds timeout)
      : group_(group),
        peer_(first.peer),
        timeout_(timeout),
        patience_(Patience::for_ranks(group, first.kind, timeout)) {}

  void add(const Message& message) { messages_.push_back(message); }
  bool is_done() const { return messages_.empty(); }
  bool is_moving_data() const { return stage_ == Stage::moving; }
  void pause() {
    patience_.pause([this] { return Ranks{peer_}; });
  }

  void advance(Transport& transport) {
    while (!is_done() && transport.has_finished(requests_[0]) && transport.has_finished(requests_[1])) {
      const Message& message = messages_.front();
      const bool sends = message.kind == Kind::send;
      const uint32_t rank = group_.rank(), from = sends ? rank : peer_, to = sends ? peer_ : rank;
      if (stage_ == Stage::idle) {
        own_ = intent_of(message);
        requests_ = {transport.pass(from, to, kSendersIntent, bytes_in(sends ? own_ : theirs_)),
                     transport.pass(to, from, kReceiversIntent, bytes_in(sends ? theirs_ : own_))};
        patience_ = Patience::for_ranks(group_, message.kind, timeout_);
        stage_ = Stage::agreeing;
      } else if (stage_ == Stage::agreeing) {
        require_match(rank, own_, peer_, theirs_);
        if (!message.bytes.empty()) requests_[0] = transport.pass(from, to, kData, message.bytes);
        patience_ = Patience::for_data(group_, message.kind, timeout_, message.bytes.size());
        stage_ = Stage::moving;
      } else {
        messages_.pop_front();
        stage_ = Stage::idle;
      }
    }
  }

  static Intent intent_of(const Message& message) {
    const uint64_t bytes = message.bytes.size();
    const bool sends = message.kind == Kind::send;
    return {true, message.kind, message.dtype, Reduction::none, 0, sends ? bytes : 0, sends ? 0 : bytes};
  }

 private:
  enum class Stage : uint8_t { idle, agreeing, moving };

  Group& group_;
  const uint32_t peer_;
  const std::chrono::seconds timeout_;
  Patience patience_;
  std::deque<Message> messages_;
  Stage stage_ = Stage::idle;
  Intent own_, theirs_;
  std::array<Transport::Request*, 2> requests_ = {};
};

void pass_to_self(uint32_t rank, const std::vector<Message>& sends, const std::vector<Message>& receives) {
  require(sends.size() == receives.size(), Status::invalid_parameter,
          "rank {} sends itself {} messages and receives {} in one batch", rank, sends.size(), receives.size());
  for (size_t i = 0; i < sends.size(); ++i) {
    require_match(rank, Lane::intent_of(sends[i]), rank, Lane::intent_of(receives[i]));
    if (!sends[i].bytes.empty()) std::memmove(receives[i].bytes.data(), sends[i].bytes.data(), sends[i].bytes.size());
  }
}

}  // namespace

void Engine::run(std::span<const Message> messages) {
  Staging staging;
  std::map<std::pair<uint32_t, Kind>, Lane> lanes;
  std::vector<Message> to_self, from_self;
  for (Message message : messages) {
    const bool sends = message.kind == Kind::send;
    const auto is_read_by = [&](const Message& other) {
      return other.kind == Kind::send && overlap(other.bytes, message.bytes);
    };
    if (!message.bytes.empty()) {
      message.bytes = sends ? staging.to_send({&message.bytes, 1})
                            : staging.to_receive({&message.bytes, 1}, std::ranges::any_of(messages, is_read_by));
    }
    if (message.peer == rank_) {
      (sends ? to_self : from_self).push_back(message);
    } else {
      lanes.try_emplace({message.peer, message.kind}, group_, message, timeout_).first->second.add(message);
    }
  }
  staging.await_copies();
  pass_to_self(rank_, to_self, from_self);
  while (!lanes.empty()) {
    transport_->progress();
    for (auto& [key, lane] : lanes) lane.advance(*transport_);
    std::erase_if(lanes, [](const auto& entry) { return entry.second.is_done(); });
    // A nap for an absent peer would hold up data that are moving.
    const auto moving = std::ranges::find_if(lanes, [](const auto& entry) { return entry.second.is_moving_data(); });
    if (moving != lanes.end()) {
      moving->second.pause();
    } else {
      for (auto& [key, lane] : lanes) lane.pause();
    }
  }
  staging.deliver();
}

}  // namespace uncanny::collectives

// Small letters among processes, over TCP. Ranks find each other by them, and learn of each other's failures: UCC does
// neither. A process has one thread for it, and one connection to each peer, whatever the number of communicators.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "collectives/address.h"
#include "collectives/settings.h"

namespace uncanny::collectives {

// Names a letter box or a meeting.
using Id = uint64_t;

struct Letter {
  uint32_t topic, sender;
  std::string body;
};

class Post {
 public:
  class Line {
   public:
    bool is_lost() const { return is_lost_; }

   private:
    friend Post;
    int socket_ = -1;
    std::string received_, unsent_;
    std::atomic<bool> is_lost_ = false;
  };

  // Of this process.
  static Post& get();

  // With the port 0 it takes a free one, which then serves every later call for that host.
  Address listen(const Address& address);
  void stop_listening(const Address& address);

  // Null if nothing answers, and then errno says why.
  std::shared_ptr<Line> connect(const Address& address);

  void send(Line& line, Id box, const Letter& letter);
  // Has the far end put the letters of all who attend a meeting into `box`, this one too, as they come.
  void attend(Line& line, Id meeting, uint32_t attendance, Id box, const Letter& letter);

  // Letters wait in a box that is not yet open for as long as a communicator may take to form.
  void open(Id box);
  void close(Id box);
  // Waits until the box has letters, a line is lost or the time has come.
  std::vector<Letter> take(Id box, Clock::time_point until = {});

 private:
  struct Envelope;
  struct Box {
    std::vector<Letter> letters;
    Clock::time_point expiry;
  };
  struct Attendee {
    std::shared_ptr<Line> line;
    Id box;
    Letter letter;
  };
  struct Meeting {
    std::vector<Attendee> attendees;
    Clock::time_point expiry;
  };

  void start();
  void serve();
  std::shared_ptr<Line> add_line(int socket);
  void write(Line& line, Envelope envelope, const Letter& letter);
  void flush(Line& line);
  bool read(const std::shared_ptr<Line>& line);
  void introduce(const Attendee& newcomer, Id meeting, uint32_t attendance);
  void forget_expired();
  void close_in_child();

  std::mutex mutex_;
  std::condition_variable news_;
  int doorbell_ = -1;
  std::map<Address, int> listeners_;
  std::map<Address, Address> free_ports_;  // by host
  std::vector<std::shared_ptr<Line>> lines_;
  std::map<Address, std::weak_ptr<Line>> outgoing_;
  std::map<Id, Box> boxes_;
  std::map<Id, Meeting> meetings_;
};

}  // namespace uncanny::collectives

#include "collectives/post.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "runtime/per_process.h"

namespace uncanny::collectives {
namespace {

constexpr uint32_t kMagic = 0x31'4c'43'55;  // "UCL1"; the last character is the protocol's version
constexpr uint32_t kMostBodyBytes = 1 << 16;
// Bounds what a stray client can make this process keep.
constexpr size_t kMostBoxes = 1 << 14, kMostLetters = 1 << 14;

Clock::time_point expiry_from_now() { return Clock::now() + std::chrono::hours(2); }

void set_option(int socket, int level, int name, const auto& value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace

struct Post::Envelope {
  uint32_t magic = kMagic;
  uint32_t attendance = 0;  // of a meeting; 0 for a letter that goes straight to its box
  Id meeting = 0, box = 0;
  uint32_t topic = 0, sender = 0;
  uint64_t body_bytes = 0;
};

Post& Post::get() { return runtime::per_process<Post>(); }

void Post::start() {
  if (doorbell_ >= 0) return;
  doorbell_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  require(doorbell_ >= 0, Status::internal, "cannot make an eventfd: {}", std::strerror(errno));
  // A child that kept the sockets, as a data loader's would, would hide its parent's death.
  static Post* forking = nullptr;
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { (forking = &get())->mutex_.lock(); }, [] { forking->mutex_.unlock(); }, [] { forking->close_in_child(); });
  std::thread([this] { serve(); }).detach();
}

void Post::close_in_child() {
  for (const auto& [address, socket] : listeners_) ::close(socket);
  for (const std::shared_ptr<Line>& line : lines_) ::close(line->socket_);
}

Address Post::listen(const Address& address) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = free_ports_.find(address); found != free_ports_.end()) return found->second;
  start();
  sockaddr_storage storage{};
  socklen_t size = address.to_socket(storage);
  auto* name = reinterpret_cast<sockaddr*>(&storage);
  const int listener = socket(address.family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(listener, name, size) != 0 || ::listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, name, &size) != 0) {
    const int cause = errno;
    ::close(listener);
    fail(Status::internal, "cannot listen on {}: {}", address, std::strerror(cause));
  }
  const Address bound = Address::of(name);
  listeners_[bound] = listener;
  if (address.port == 0) free_ports_[address] = bound;
  eventfd_write(doorbell_, 1);
  return bound;
}

void Post::stop_listening(const Address& address) {
  const std::scoped_lock lock(mutex_);
  const int listener = listeners_.extract(address).mapped();
  shutdown(listener, SHUT_RDWR);  // frees the port, although the thread still polls the socket
  ::close(listener);
  eventfd_write(doorbell_, 1);
}

std::shared_ptr<Post::Line> Post::connect(const Address& address) {
  std::unique_lock lock(mutex_);
  start();
  if (std::shared_ptr<Line> line = outgoing_[address].lock(); line && !line->is_lost()) return line;
  lock.unlock();
  sockaddr_storage storage{};
  const socklen_t size = address.to_socket(storage);
  const timeval patience{.tv_sec = std::min<time_t>(connect_timeout().count(), 20), .tv_usec = 0};
  const int connection = socket(address.family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return nullptr;
  set_option(connection, SOL_SOCKET, SO_SNDTIMEO, patience);
  int result = 0;
  while ((result = ::connect(connection, reinterpret_cast<sockaddr*>(&storage), size)) != 0 && errno == EINTR) continue;
  if (result != 0) {
    const int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    ::close(connection);
    errno = cause;
    return nullptr;
  }
  lock.lock();
  std::shared_ptr<Line> line = add_line(connection);
  outgoing_[address] = line;
  return line;
}

std::shared_ptr<Post::Line> Post::add_line(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // A host that loses power closes nothing. These find that out in about a minute.
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  lines_.push_back(std::make_shared<Line>());
  lines_.back()->socket_ = socket;
  eventfd_write(doorbell_, 1);
  return lines_.back();
}

void Post::send(Line& line, Id box, const Letter& letter) {
  const std::scoped_lock lock(mutex_);
  write(line, {.box = box}, letter);
}

void Post::attend(Line& line, Id meeting, uint32_t attendance, Id box, const Letter& letter) {
  const std::scoped_lock lock(mutex_);
  write(line, {.attendance = attendance, .meeting = meeting, .box = box}, letter);
}

void Post::write(Line& line, Envelope envelope, const Letter& letter) {
  if (line.is_lost()) return;
  envelope.topic = letter.topic;
  envelope.sender = letter.sender;
  envelope.body_bytes = std::min<size_t>(letter.body.size(), kMostBodyBytes);
  line.unsent_.append(reinterpret_cast<const char*>(&envelope), sizeof envelope);
  line.unsent_.append(letter.body, 0, envelope.body_bytes);
  flush(line);
  if (!line.unsent_.empty()) eventfd_write(doorbell_, 1);
}

void Post::flush(Line& line) {  // NOLINT(readability-convert-member-functions-to-static)
  const ssize_t sent = ::send(line.socket_, line.unsent_.data(), line.unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent > 0) line.unsent_.erase(0, sent);
}

void Post::open(Id box) {
  const std::scoped_lock lock(mutex_);
  boxes_[box].expiry = Clock::time_point::max();
}

void Post::close(Id box) {
  const std::scoped_lock lock(mutex_);
  boxes_.erase(box);
}

std::vector<Letter> Post::take(Id box, Clock::time_point until) {
  std::unique_lock lock(mutex_);
  if (boxes_[box].letters.empty() && until != Clock::time_point{}) news_.wait_until(lock, until);
  return std::exchange(boxes_[box].letters, {});
}

void Post::introduce(const Attendee& newcomer, Id meeting, uint32_t attendance) {
  auto& [attendees, expiry] = meetings_[meeting];
  // Those of an earlier attempt may have given up.
  std::erase_if(attendees, [](const Attendee& attendee) { return attendee.line->is_lost(); });
  expiry = expiry_from_now();
  for (const Attendee& earlier : attendees) {
    write(*earlier.line, {.box = earlier.box}, newcomer.letter);
    write(*newcomer.line, {.box = newcomer.box}, earlier.letter);
  }
  write(*newcomer.line, {.box = newcomer.box}, newcomer.letter);
  attendees.push_back(newcomer);
  if (attendees.size() >= std::min<size_t>(attendance, kMostLetters)) meetings_.erase(meeting);
}

// False if the line has ended, or carries something else than letters.
bool Post::read(const std::shared_ptr<Line>& line) {
  std::array<char, 1 << 14> chunk{};
  const ssize_t got = recv(line->socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (got <= 0) return got < 0 && (errno == EAGAIN || errno == EINTR);
  std::string& received = line->received_.append(chunk.data(), got);
  for (Envelope envelope; received.size() >= sizeof envelope;) {
    std::memcpy(&envelope, received.data(), sizeof envelope);
    if (envelope.magic != kMagic || envelope.body_bytes > kMostBodyBytes || meetings_.size() > kMostBoxes) return false;
    if (received.size() < sizeof envelope + envelope.body_bytes) break;
    Letter letter{envelope.topic, envelope.sender, received.substr(sizeof envelope, envelope.body_bytes)};
    received.erase(0, sizeof envelope + envelope.body_bytes);
    if (envelope.attendance != 0) {
      introduce({line, envelope.box, std::move(letter)}, envelope.meeting, envelope.attendance);
      continue;
    }
    Box& box = boxes_.try_emplace(envelope.box, Box{{}, expiry_from_now()}).first->second;
    if (box.letters.size() == kMostLetters) return false;
    box.letters.push_back(std::move(letter));
  }
  return true;
}

// Farewells to closed boxes are most of them. When there are too many, the oldest goes early.
void Post::forget_expired() {
  const auto has_expired = [now = Clock::now()](const auto& entry) { return entry.second.expiry < now; };
  std::erase_if(meetings_, has_expired);
  std::erase_if(boxes_, has_expired);
  while (boxes_.size() > kMostBoxes) {
    const auto oldest = std::ranges::min_element(boxes_, {}, [](const auto& entry) { return entry.second.expiry; });
    if (oldest->second.expiry == Clock::time_point::max()) break;
    boxes_.erase(oldest);
  }
}

void Post::serve() {
  pthread_setname_np(pthread_self(), "uncanny-post");
  std::unique_lock lock(mutex_);
  for (std::vector<pollfd> watched;; watched.clear()) {
    const std::vector<std::shared_ptr<Line>> lines = lines_;
    for (const auto& line : lines) {
      watched.push_back({line->socket_, static_cast<int16_t>(line->unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0});
    }
    for (const auto& [address, socket] : listeners_) watched.push_back({socket, POLLIN, 0});
    watched.push_back({doorbell_, POLLIN, 0});
    lock.unlock();
    poll(watched.data(), watched.size(), -1);
    lock.lock();

    eventfd_t rings = 0;
    eventfd_read(doorbell_, &rings);
    for (size_t i = 0; i < lines.size(); ++i) {
      if ((watched[i].revents & POLLOUT) != 0) flush(*lines[i]);
      if (watched[i].revents == 0 || read(lines[i])) continue;
      lines[i]->is_lost_ = true;
      ::close(lines[i]->socket_);
      std::erase(lines_, lines[i]);
    }
    for (const auto& [address, socket] : listeners_) {
      if (const int accepted = accept4(socket, nullptr, nullptr, SOCK_CLOEXEC); accepted >= 0) add_line(accepted);
    }
    forget_expired();
    news_.notify_all();
  }
}

}  // namespace uncanny::collectives

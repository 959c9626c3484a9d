#include "process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

namespace uncanny::tool {
namespace {

std::atomic<int> stop_signal;
std::array<std::atomic<pid_t>, 8> children;

void on_stop_signal(int number, siginfo_t* origin, void* /*context*/) {
  stop_signal = number;
  if (origin->si_code == SI_KERNEL) return;  // the terminal has signalled the children too
  for (const pid_t child : children) {
    if (child != 0) kill(child, number);
  }
}

void replace_child(pid_t old_id, pid_t new_id) {
  for (std::atomic<pid_t>& child : children) {
    if (child != old_id) continue;
    child = new_id;
    return;
  }
}

int reap(pid_t id) {
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  replace_child(id, 0);
  return status;
}

}  // namespace

void defer_stop_signals() {
  struct sigaction deferring = {};
  deferring.sa_sigaction = on_stop_signal;
  deferring.sa_flags = SA_SIGINFO;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction old = {};
    sigaction(number, nullptr, &old);
    if (old.sa_handler != SIG_IGN) sigaction(number, &deferring, nullptr);
  }
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, exit statuses would be lost
}

bool stop_requested() { return stop_signal != 0; }

void obey_stop_signal() {
  if (!stop_requested()) return;
  std::signal(stop_signal, SIG_DFL);
  std::raise(stop_signal);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) stop("cannot make a pipe: {}", std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor create_file(const std::string& path) {
  const int number = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (number < 0) stop("cannot write {}: {}", path, std::strerror(errno));
  return Descriptor(number);
}

Process::Process(const Arguments& command, const std::vector<Redirection>& redirections) : name_(command.front()) {
  if (stop_requested()) stop("interrupted");
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto [ours, childs] : redirections) posix_spawn_file_actions_adddup2(&actions, ours, childs);
  const int error = posix_spawnp(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) stop("cannot run {}: {}", name_, std::strerror(error));
  replace_child(0, id_);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGTERM);
  reap(id_);
}

int Process::wait() {
  const int status = reap(std::exchange(id_, 0));
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const int number = WTERMSIG(status);
  if (!stop_requested() && number != SIGPIPE) fmt::println(stderr, "{}: {}", name_, strsignal(number));
  return 128 + number;
}

}  // namespace uncanny::tool

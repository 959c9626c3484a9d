// Child processes, and stopping cleanly with them.
#pragma once

#include <sys/types.h>

#include <utility>
#include <vector>

#include "commands.h"

namespace uncanny::tool {

// From now on SIGINT, SIGTERM and SIGHUP are passed to the children instead, so that temporary files get removed.
void defer_stop_signals();
bool stop_requested();
void obey_stop_signal();

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();
  int number() const { return number_; }

 private:
  int number_;
};

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

Pipe make_pipe();
Descriptor create_file(const std::string& path);

// One of our descriptors, and its number in the child.
struct Redirection {
  int ours;
  int childs;
};

class Process {
 public:
  explicit Process(const Arguments& command, const std::vector<Redirection>& redirections = {});
  Process(Process&& other) noexcept : id_(std::exchange(other.id_, 0)), name_(std::move(other.name_)) {}
  ~Process();  // ends a child that nobody waited for

  // The exit status, or 128 plus the signal that ended it.
  int wait();

 private:
  pid_t id_ = 0;
  std::string name_;
};

}  // namespace uncanny::tool

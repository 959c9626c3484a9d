#pragma once

#include <array>
#include <functional>
#include <list>
#include <optional>

#include "aicore/observer.h"

namespace uncanny::aicore {

class Core;

// A core runs its instructions in program order, which is one of the orders that its pipes could take. The exception
// is a wait that comes before its set: that pipe stalls, and holds its later instructions until the set arrives.
class Pipes {
 public:
  bool any_stalled() const { return held_ != 0; }
  bool is_stalled(isa::Pipe pipe) const { return !queues_[static_cast<size_t>(pipe)].empty(); }

  // Does the work now, or when the pipe gets to it.
  template <typename Work>
  void run(Core& core, isa::Pipe pipe, const Work& work) {
    if (is_stalled(pipe)) {
      hold(core, pipe, {work, {}, nullptr});
    } else {
      work();
    }
  }

  void set(Core& core, isa::Flag flag);
  void wait(Core& core, isa::Flag flag);

  // For what makes the scalar unit wait for a pipe, or for all: it could never issue the set that one is missing.
  void require_flowing(Core& core, isa::Pipe pipe = isa::Pipe::all) const;

  void clear();

 private:
  struct Held {
    std::function<void()> work;
    std::optional<isa::Flag> awaited;
    Site site;
  };

  void hold(Core& core, isa::Pipe pipe, Held held);
  void release(Core& core);

  std::array<std::list<Held>, isa::kPipes> queues_;
  uint32_t held_ = 0;
};

}  // namespace uncanny::aicore

#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "aicore/observer.h"

namespace uncanny::aicore {

class Core;

// What UNCANNY_DELAY_PIPE names, or Pipe::all for none. Throws if it is no pipe.
isa::Pipe delayed_pipe();

// A core runs its instructions in program order, which is one of the orders that its pipes could take. The exception
// is a wait that comes before its set: that pipe stalls, and holds its later instructions until the set arrives.
//
// A delayed pipe holds all of its instructions, and takes a step only when the core could not go on otherwise.
class Pipes {
 public:
  bool any_stalled() const { return held_ != 0 || delayed_ != isa::Pipe::all; }
  bool is_stalled(isa::Pipe pipe) const { return any_stalled() && (pipe == delayed_ || !queue_of(pipe).empty()); }

  // Does the work now, or when the pipe gets to it.
  template <typename Work>
  void run(Core& core, isa::Pipe pipe, const Work& work) {
    if (is_stalled(pipe)) [[unlikely]] {
      hold(core, pipe, work);
    } else {
      work();
    }
  }
  void hold(Core& core, isa::Pipe pipe, std::function<void()> work, std::span<const Operand> operands = {});

  // Makes the statement's pipe wait for the held work that the hardware interlocks it with.
  void interlock(Core& core, const StatementView& statement);

  void set(Core& core, isa::Flag flag);
  void wait(Core& core, isa::Flag flag);

  // For what makes the scalar unit wait for a pipe, or for all: it could never issue the set that one is missing.
  void require_flowing(Core& core, isa::Pipe pipe = isa::Pipe::all);

  // Before the core gives way to others, which may be waiting for what it has put off.
  void catch_up(Core& core);

  // Does what --cce-auto-sync adds before a scalar access.
  void order_scalar(Core& core, const Operand& operand);

  void clear();

 private:
  struct Held {
    std::function<void()> work = {};
    std::optional<isa::Flag> awaited = {}, set = {};
    std::shared_ptr<const bool> is_reached = {};  // in place of the awaited flag itself
    std::vector<Operand> operands = {};
    Site site = nullptr, caller = nullptr;
  };

  const std::list<Held>& queue_of(isa::Pipe pipe) const { return queues_[static_cast<size_t>(pipe)]; }
  void hold(Core& core, isa::Pipe pipe, Held held);
  size_t count_held(isa::Pipe pipe, std::optional<isa::Flag> Held::* role, isa::Flag flag) const;
  const Held& first_cause(isa::Pipe pipe) const;
  bool step(Core& core, isa::Pipe pipe);
  void release(Core& core);
  template <typename Condition>
  bool advance_until(Core& core, const Condition& holds);

  std::array<std::list<Held>, isa::kPipes> queues_;
  uint32_t held_ = 0;
  isa::Pipe delayed_ = delayed_pipe();
  bool is_stepping_ = false;
};

}  // namespace uncanny::aicore

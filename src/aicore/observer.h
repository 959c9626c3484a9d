// How checkers and profilers see what kernels do. No observer may throw.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "aicore/statement.h"
#include "ascendc/isa/kernel.h"
#include "ascendc/isa/sync.h"

namespace uncanny::aicore {

// The return address of the kernel's call to an instruction.
using Site = const void*;

// Bytes of UB.
struct Piece {
  uint64_t address, bytes;
};

// An instruction whose turn has come, and that has passed the device's own checks.
class Work {
 public:
  // It may end in a fault, or give way to other cores. With no operand in global memory it may be run more than once.
  virtual void run() const = 0;

  // Adds what the data choose of the operand whose use is `lookup` or `placed`. Pieces may lie outside UB.
  virtual void choose(std::vector<Piece>& pieces) const = 0;

  bool was_held = false;     // by a stalled pipe, while the kernel went on
  bool is_librarys = false;  // one of the steps of a Matmul

 protected:
  ~Work() = default;
};

// How many consecutive bytes of UB each operand has, in one register. They are in bounds.
struct VectorBytes {
  uint64_t dst : 20, a : 20, b : 20;
  uint64_t reads_dst : 1, b_is_scratch : 1;
};

// A round of a collective, which a server carries out while the cores go on. A group's rounds run in order, from 1.
struct Transfer {
  struct Id {
    uint32_t group, round;
  };

  Id id;
  std::vector<std::span<std::byte>> read, written;
  std::vector<Id> follows;
};

struct Failure {
  isa::Fault kind;
  std::string core, cause;
  Site site;
};

class LaunchObserver {
 public:
  virtual ~LaunchObserver() = default;

  // On the thread that began the launch, once no core runs. `failure` is null if no core has faulted.
  virtual void ends(const Failure* /*failure*/) {}
};

// Follows a core through block after block, on its thread. A pipe's events come in the order in which it performs them.
class CoreObserver {
 public:
  using Memories = std::span<uint8_t* const, isa::kOnChipMemories>;

  virtual ~CoreObserver() = default;

  virtual void begins(LaunchObserver& /*launch*/, const isa::CoreState& /*core*/, Memories /*memories*/) {}
  // It is not `finished` if the launch has failed first.
  virtual void ends(bool /*finished*/) {}

  // Must run the work.
  virtual void executes(Site /*site*/, const StatementView& /*statement*/, const Work& work) { work.run(); }
  // Short cuts for the commonest instructions, which cost less to run than to state. An observer that returns false is
  // then shown the instruction in full. A load that has passed is followed by `loaded`. `operation` only tells
  // operations and types apart.
  virtual bool passes_vector(Site /*site*/, isa::Local /*dst*/, isa::Local /*a*/, isa::Local /*b*/,
                             VectorBytes /*bytes*/, uint32_t /*operation*/) {
    return false;
  }
  virtual bool passes_load(Site /*site*/, isa::Local /*dst*/, isa::Global /*src*/, uint32_t /*bytes*/) { return false; }
  virtual bool passes_store(Site /*site*/, isa::Global /*dst*/, isa::Local /*src*/, uint32_t /*bytes*/) {
    return false;
  }
  virtual void loaded(isa::Local /*local*/, const void* /*global*/, uint32_t /*bytes*/) {}

  // Scalar code is about to use the operand, which lies at `place`. Returns that, or what it is to read instead. With
  // no bytes, the kernel takes a plain pointer.
  virtual void* touches(Site /*site*/, const Operand& /*operand*/, isa::Touch /*touch*/, void* place) { return place; }
  virtual void flushes_cache(Site /*site*/, const void* /*address*/) {}
  virtual void remarks(Site /*site*/, isa::Remark /*remark*/, uint64_t /*value*/) {}

  // It `is_doubled` if the kernel has issued no wait for the set before it.
  virtual void sets_flag(Site /*site*/, isa::Flag /*flag*/, bool /*is_doubled*/) {}
  virtual void awaited_flag(Site /*site*/, isa::Flag /*flag*/) {}
  virtual void barrier(Site /*site*/, isa::Pipe /*pipe*/) {}

  virtual void sets_cross_flag(Site /*site*/, isa::CrossCoreMode /*mode*/, isa::Pipe /*pipe*/, uint32_t /*id*/) {}
  virtual void begins_cross_wait(Site /*site*/, uint32_t /*id*/) {}
  virtual void awaited_cross_flag(Site /*site*/, uint32_t /*id*/) {}

  virtual void commits(Site /*site*/, const Transfer& /*transfer*/) {}
  virtual void awaited_transfer(Site /*site*/, Transfer::Id /*id*/) {}

  virtual void creates_buffer(Site /*site*/, const isa::Buffer& /*buffer*/) {}
  // The step's flag follows, unless the second, a short cut, returns true.
  virtual void steps_buffer(Site /*site*/, isa::BufferStep /*step*/, const isa::Buffer& /*buffer*/) {}
  virtual bool passes_step(Site /*site*/, isa::BufferStep /*step*/, const isa::Buffer& /*buffer*/, isa::Flag /*flag*/) {
    return false;
  }
  // All of them, or a pool's.
  virtual void releases_buffers(Site /*site*/, bool /*all*/) {}
};

class Observer {
 public:
  virtual std::unique_ptr<LaunchObserver> observe(const isa::Kernel& kernel, uint32_t blocks) = 0;
  virtual std::unique_ptr<CoreObserver> make_core_observer() = 0;

 protected:
  ~Observer() = default;
};

// Only while no kernel runs. Null is for none.
UNCANNY_EXPORT void set_observer(Observer* observer);
Observer* observer();
// Changes with the observer, so that cores know to drop what an earlier one made.
uint32_t observer_version();

}  // namespace uncanny::aicore

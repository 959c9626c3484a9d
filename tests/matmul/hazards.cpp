// Finds missing flags within a core, by a vector clock for each pipe.
#include <map>
#include <mutex>

#include "aicore/observer.h"
#include "matmul/matrices.h"

namespace model {
namespace {

using namespace uncanny;
using aicore::Actor;
using Clock = std::array<uint32_t, isa::kPipes>;

class Hazards : public aicore::Observer {
 public:
  void core_began(const isa::CoreState& core) override {
    const std::lock_guard lock(mutex_);
    cores_[&core] = {};
  }

  void executes(Actor actor, const aicore::StatementView& statement) override {
    Core& core = of(actor);
    const auto pipe = static_cast<size_t>(statement.pipe);
    Clock& now = core.clocks[pipe];
    join(now, core.clocks[kScalar]);
    ++now[pipe];
    for (const aicore::Operand& operand : statement.operands) {
      if (operand.is_empty() || operand.memory == isa::Memory::global) continue;
      const bool writes = operand.use != aicore::Use::read;
      auto& blocks = core.memories[static_cast<size_t>(operand.memory)];
      blocks.resize(actor.core.capacity[static_cast<size_t>(operand.memory)] / kBlock);
      operand.for_each_run([&](uint64_t, uint64_t, uint64_t lanes, uint64_t address) {
        Block* const end = &blocks[(address + operand.bytes_of(lanes) - 1) / kBlock] + 1;
        for (Block* block = &blocks[address / kBlock]; block != end; ++block) {
          const uint32_t* earlier = (writes ? block->touched : block->written).data();
          for (size_t other = 0; other < isa::kPipes; ++other) {
            if (earlier[other] > now.data()[other]) report(statement, operand, other);
          }
          block->touched[pipe] = now[pipe];
          if (writes) block->written[pipe] = now[pipe];
        }
      });
    }
  }

  void sets_flag(Actor actor, isa::Flag flag) override {
    Core& core = of(actor);
    core.flags[key(flag)] = core.clocks[static_cast<size_t>(flag.from)];
  }
  void awaited_flag(Actor actor, isa::Flag flag) override {
    Core& core = of(actor);
    join(core.clocks[static_cast<size_t>(flag.to)], core.flags[key(flag)]);
  }
  void barrier(Actor actor, isa::Pipe pipe) override {
    Core& core = of(actor);
    if (pipe != isa::Pipe::all) return;
    for (const Clock& clock : core.clocks) join(core.clocks[kScalar], clock);
  }

  std::string first;

 private:
  static constexpr size_t kScalar = 0;

  struct Block {
    Clock written, touched;
  };
  struct Core {
    std::array<Clock, isa::kPipes> clocks;
    std::map<int, Clock> flags;
    std::array<std::vector<Block>, isa::kOnChipMemories> memories;
  };

  static int key(isa::Flag flag) { return static_cast<int>(flag.from) << 8 | static_cast<int>(flag.to) << 4 | flag.id; }
  static void join(Clock& into, const Clock& other) {
    for (size_t i = 0; i < into.size(); ++i) into[i] = std::max(into[i], other[i]);
  }

  Core& of(Actor actor) {
    const std::lock_guard lock(mutex_);
    return cores_[&actor.core];
  }
  void report(const aicore::StatementView& statement, const aicore::Operand& operand, size_t pipe) {
    const std::lock_guard lock(mutex_);
    if (!first.empty()) return;
    first = std::string(statement.name) + " races with pipe " + std::to_string(pipe) + " for " + operand.name +
            " in memory " + std::to_string(static_cast<int>(operand.memory));
  }

  std::mutex mutex_;
  std::map<const isa::CoreState*, Core> cores_;
};

}  // namespace

std::string launch_watched(uint32_t blocks, const std::function<void()>& body, KernelMetaType type) {
  Hazards hazards;
  aicore::attach(hazards);
  const std::string fault = launch(blocks, body, type);
  aicore::detach(hazards);
  return fault + hazards.first;
}

namespace {

TEST(Hazards, AreFound) {
  const Buffer buffer(dtype<float>, 8);
  const auto racy = [&] {
    DataCopy(local<float>(0), buffer.tensor<float>(), 8);
    DataCopy(buffer.tensor<float>(), local<float>(0), 8);
  };
  EXPECT_THAT(launch_watched(1, racy), HasSubstr("races"));
}

}  // namespace
}  // namespace model

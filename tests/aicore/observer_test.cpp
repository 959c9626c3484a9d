#include "aicore/observer.h"

#include <sstream>

#include "aicore/fixture.h"
#include "aicore/names.h"

namespace {

namespace aicore = uncanny::aicore;
namespace isa = uncanny::isa;

// Writes down what one core does.
class Writer : public aicore::CoreObserver {
 public:
  explicit Writer(std::vector<std::string>& lines) : lines_(lines) {}

  void executes(aicore::Site /*site*/, const aicore::StatementView& statement, const aicore::Work& work) override {
    note(statement);
    work.run();
  }
  void* touches(aicore::Site /*site*/, const aicore::Operand& operand, isa::Touch /*touch*/, void* place) override {
    note(aicore::Statement<1>{"scalar code", isa::Pipe::s, {operand}});
    return place;
  }
  void sets_flag(aicore::Site /*site*/, isa::Flag flag, bool /*is_doubled*/) override { note("set", flag); }
  void awaited_flag(aicore::Site /*site*/, isa::Flag flag) override { note("wait", flag); }
  void barrier(aicore::Site /*site*/, isa::Pipe pipe) override {
    lines_.push_back(std::string("barrier ") + aicore::name_of(pipe));
  }

 private:
  void note(const aicore::StatementView& statement) {
    std::ostringstream line;
    line << aicore::name_of(statement.pipe) << ' ' << statement.name;
    for (const aicore::Operand& operand : statement.operands) {
      if (operand.memory == isa::Memory::global) {
        line << " GM+" << operand.span() << '/' << operand.extent;
        continue;
      }
      operand.for_each_run([&](uint64_t /*repeat*/, uint64_t /*lane*/, uint64_t lanes, uint64_t address) {
        line << (operand.use == aicore::Use::read ? " r" : " w") << address << '+' << operand.bytes_of(lanes);
      });
    }
    lines_.push_back(line.str());
  }
  void note(const std::string& verb, isa::Flag flag) {
    lines_.push_back(verb + ' ' + aicore::name_of(flag.from) + '_' + aicore::name_of(flag.to) +
                     std::to_string(flag.id));
  }

  std::vector<std::string>& lines_;
};

class Diary final : public aicore::Observer {
 public:
  Diary() { aicore::set_observer(this); }
  ~Diary() { aicore::set_observer(nullptr); }

  std::unique_ptr<aicore::LaunchObserver> observe(const isa::Kernel& /*kernel*/, uint32_t /*blocks*/) override {
    return std::make_unique<aicore::LaunchObserver>();
  }
  std::unique_ptr<aicore::CoreObserver> make_core_observer() override { return std::make_unique<Writer>(lines); }

  std::vector<std::string> lines;
};

}  // namespace

using Observers = OnCores;

TEST_F(Observers, SeeAQueueAsFlagsAndEveryInstructionsBytes) {
  const auto data = zeros<float>(32);
  const auto kernel = [&] {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(queue, 1, 256);
    for (int tile = 0; tile < 2; ++tile) {
      const LocalTensor<float> tensor = queue.AllocTensor<float>();
      DataCopy(tensor, data[16 * tile], 16);
      queue.EnQue(tensor);
      queue.DeQue<float>();
      const uint64_t mask[] = {0b1'0000'0110, 0};
      tile == 0 ? Adds(tensor, tensor[8], 1.0F, 3) : Duplicate(tensor, 7.0F, mask, 1, 2, 8);
      queue.FreeTensor(tensor);
    }
    PipeBarrier<PIPE_V>();
    data.SetValue(31, ub_at(0).GetValue(16));
  };
  Diary diary;
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(diary.lines,
              ElementsAre("barrier ALL", "MTE2 a copy w0+64 GM+64/128", "set MTE2_V0", "wait MTE2_V0",
                          "V Adds w0+12 r32+12", "set V_MTE20", "wait V_MTE20", "MTE2 a copy w0+64 GM+64/64",
                          "set MTE2_V0", "wait MTE2_V0", "V Duplicate w4+8 w64+4", "set V_MTE20", "barrier V",
                          "S scalar code r64+4", "S scalar code GM+4/4", "wait V_MTE20", "barrier ALL"));
  EXPECT_EQ(values(data)[31], 7);
}

TEST_F(Observers, SeeAStalledPipesWorkWhenItRuns) {
  const auto kernel = [] {
    WaitFlag<HardEvent::S_V>(EVENT_ID3);
    Abs(ub_at(0), ub_at(0), 1);
    ub_at(0).SetValue(0, 1);
    SetFlag<HardEvent::S_V>(EVENT_ID3);
  };
  Diary diary;
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(diary.lines, ElementsAre("S scalar code w0+4", "set S_V3", "wait S_V3", "V Abs w0+4 r0+4"));
}

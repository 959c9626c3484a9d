// Flags between the pipes of one core.
#include "aicore/fixture.h"

using Flags = OnCores;

TEST_F(Flags, AWaitBeforeItsSetHoldsThePipeBack) {
  const auto out = zeros<float>(8);
  const auto store_first = [&] {
    Duplicate(ub_at(0), -1.0F, 8);
    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
    DataCopy(out, ub_at(0), 8);
    Duplicate(ub_at(0), 5.0F, 8);
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
  };
  ASSERT_THAT(run(store_first), Succeeds());
  EXPECT_THAT(values(out), Each(5));
}

TEST_F(Flags, IntrinsicsShareTheFlagsOfSetFlagAndWaitFlag) {
  const auto out = zeros<float>(8);
  const auto store_first = [&] {
    set_flag(PIPE_S, PIPE_V, EVENT_ID2);
    WaitFlag<HardEvent::S_V>(EVENT_ID2);
    Duplicate(ub_at(0), -1.0F, 8);
    wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID1);
    DataCopy(out, ub_at(0), 8);
    pipe_barrier(PIPE_V);
    Duplicate(ub_at(0), 5.0F, 8);
    SetFlag<HardEvent::V_MTE3>(EVENT_ID1);
  };
  ASSERT_THAT(run(store_first), Succeeds());
  EXPECT_THAT(values(out), Each(5));
  EXPECT_THAT(run([] { set_flag(PIPE_ALL, PIPE_V, EVENT_ID0); }), Faults("PIPE_ALL"));
  EXPECT_THAT(run([] { pipe_barrier(PIPE_S); }), Faults("PIPE_S"));
}

TEST_F(Flags, AStallPassesThroughQueuesToLaterPipes) {
  const auto in = zeros<float>(8);
  const auto out = zeros<float>(8);
  std::fill_n(in.GetPhyAddr(), 8, 2.0F);
  const auto load_last = [&] {
    TPipe pipe;
    TBuf<> input;
    TQue<TPosition::VECOUT, 1> results;
    pipe.InitBuffer(input, 32);
    pipe.InitBuffer(results, 1, 32);
    Duplicate(input.Get<float>(), -1.0F, 8);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    const LocalTensor<float> result = results.AllocTensor<float>();
    Adds(result, input.Get<float>(), 1.0F, 8);
    results.EnQue(result);
    DataCopy(out, results.DeQue<float>(), 8);
    results.FreeTensor(result);
    DataCopy(input.Get<float>(), in, 8);
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
  };
  ASSERT_THAT(run(load_last), Succeeds());
  EXPECT_THAT(values(out), Each(3));
}

TEST_F(Flags, AWaitThatIsNeverSetIsADeadlockAtItsOwnLine) {
  const int line = __LINE__ + 3;
  const auto wrong_id = [] {
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID1);
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
  };
  EXPECT_THAT(run(wrong_id), AllOf(Deadlocks("pipe V waits for flag MTE2_V with id 1, which is never set"),
                                   Deadlocks("flag_test.cpp:" + std::to_string(line))));
}

TEST_F(Flags, TheScalarUnitCannotWaitForALaterSet) {
  const auto wait_first = [] {
    WaitFlag<HardEvent::V_S>(EVENT_ID0);
    SetFlag<HardEvent::V_S>(EVENT_ID0);
  };
  EXPECT_THAT(run(wait_first), Deadlocks("V_S"));
  const auto barrier_between = [] {
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    PipeBarrier<PIPE_ALL>();
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
  };
  EXPECT_THAT(run(barrier_between), Deadlocks("MTE2_V"));
  const auto never_ending = [] {
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    for (;;) Abs(ub_at(0), ub_at(0), 8);
  };
  EXPECT_THAT(run(never_ending), Deadlocks("MTE2_V"));
}

TEST_F(Flags, ABlockStartsWithNoFlagSet) {
  const auto rely_on_earlier_block = [] {
    TQueSync<PIPE_V, PIPE_S> sync;
    GetBlockIdx() == 0 ? sync.SetFlag(0) : sync.WaitFlag(0);
  };
  EXPECT_THAT(run(2, rely_on_earlier_block), Deadlocks("vector core 1"));
}

TEST_F(Flags, EventIdsAreLentLowestFirst) {
  std::vector<int> ids;
  const auto borrow = [&] {
    TPipe pipe;
    ids = {pipe.FetchEventID(HardEvent::V_S), pipe.AllocEventID<HardEvent::V_S>(), pipe.AllocEventID<HardEvent::V_S>(),
           GetTPipePtr()->FetchEventID<HardEvent::V_S>(), pipe.FetchEventID(HardEvent::S_V)};
    pipe.ReleaseEventID<HardEvent::V_S>(0);
    for (;;) ids.push_back(pipe.AllocEventID<HardEvent::V_S>());
  };
  EXPECT_THAT(run(borrow), Deadlocks("all 8 event ids"));
  EXPECT_THAT(ids, ElementsAre(0, 0, 1, 2, 0, 0, 2, 3, 4, 5, 6, 7));
}

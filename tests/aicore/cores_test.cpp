// Launch shapes, and cores that wait for each other.
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "aicore/fixture.h"

using Cores = OnCores;

namespace {

// Each round, every core adds its right neighbour's value to its own; `meet` must keep the rounds apart.
template <typename Meet>
void add_neighbours(const GlobalTensor<int32_t>& cells, const Meet& meet) {
  const int64_t me = GetBlockIdx();
  cells.SetValue(me, static_cast<int32_t>(me));
  for (int round = 0; round < 5; ++round) {
    meet();
    const int32_t sum = cells.GetValue(me) + cells.GetValue((me + 1) % GetBlockNum());
    meet();
    cells.SetValue(me, sum);
  }
}

std::vector<int32_t> neighbour_sums(size_t count) {
  std::vector<int32_t> cells(count);
  std::iota(cells.begin(), cells.end(), 0);
  for (int round = 0; round < 5; ++round) {
    const std::vector<int32_t> before = cells;
    for (size_t i = 0; i < count; ++i) cells[i] += before[(i + 1) % count];
  }
  return cells;
}

}  // namespace

TEST_F(Cores, EveryBlockRunsOnce) {
  for (const uint32_t blocks : {1, 2, 3, 40, 41, 1000, 65535, 3, 40}) {
    const auto seen = zeros<int32_t>(blocks);
    ASSERT_THAT(run(blocks, [&] { seen(GetBlockIdx()) += static_cast<int32_t>(GetBlockNum()); }), Succeeds());
    EXPECT_THAT(values(seen), Each(blocks));
  }
}

TEST_F(Cores, TheNumberOfBlocksIsLimited) {
  EXPECT_THAT(run(0, [] {}), FailsWith(ACL_ERROR_RT_PARAM_INVALID, "0 blocks"));
  EXPECT_THAT(run(65536, [] {}), FailsWith(ACL_ERROR_RT_PARAM_INVALID, "1 to 65535"));
}

TEST_F(Cores, AMixedBlockHasACubeCoreAndTwoVectorCores) {
  const auto cubes = zeros<int64_t>(2);
  const auto vectors = zeros<int64_t>(4);
  const auto identify = [&] {
    (g_coreType == AIC ? cubes : vectors)(GetBlockIdx()) +=
        GetBlockNum() * 100 + GetTaskRatio() * 10 + GetSubBlockIdx();
  };
  ASSERT_THAT(run<KERNEL_TYPE_MIX_AIC_1_2>(2, identify), Succeeds());
  EXPECT_THAT(values(cubes), ElementsAre(210, 210));
  EXPECT_THAT(values(vectors), ElementsAre(220, 221, 220, 221));
}

TEST_F(Cores, ACubeCoreSkipsVectorWork) {
  const auto out = zeros<float>(8);
  const auto add_one = [&] {
    Duplicate(ub_at(0), 1.0F, 8);
    SetAtomicAdd<float>();
    DataCopy(out, ub_at(0), 8);
  };
  ASSERT_THAT(run<KERNEL_TYPE_MIX_AIC_1_2>(3, add_one), Succeeds());
  EXPECT_THAT(values(out), Each(6));
}

TEST_F(Cores, EachLiveCoreHasItsOwnUb) {
  const auto out = zeros<int32_t>(40);
  const auto keep = [&] {
    ub_at<int32_t>(0).SetValue(0, GetBlockIdx());
    SyncAll();
    out.SetValue(GetBlockIdx(), ub_at<int32_t>(0).GetValue(0) - static_cast<int32_t>(GetBlockIdx()) + 7);
  };
  ASSERT_THAT(run(40, keep), Succeeds());
  EXPECT_THAT(values(out), Each(7));
}

TEST_F(Cores, SyncAllSeparatesRounds) {
  for (const uint32_t blocks : {1, 2, 7, 40}) {
    const auto cells = zeros<int32_t>(blocks);
    ASSERT_THAT(run(blocks, [&] { add_neighbours(cells, [] { SyncAll(); }); }), Succeeds());
    EXPECT_EQ(values(cells), neighbour_sums(blocks));

    const auto workspace = zeros<int32_t>(blocks * 8);
    const auto soft = [&] { add_neighbours(cells, [&] { SyncAll(workspace, ub_at<int32_t>(0, blocks * 8)); }); };
    ASSERT_THAT(run(blocks, soft), Succeeds());
    EXPECT_EQ(values(cells), neighbour_sums(blocks));
  }
}

TEST_F(Cores, SyncAllJoinsCubeAndVectorCores) {
  const auto marks = zeros<int32_t>(15);
  const auto sums = zeros<int32_t>(15);
  const auto count_marks = [&] {
    const int64_t me = g_coreType == AIC ? 10 + GetBlockIdx() : GetBlockIdx();
    marks.SetValue(me, 1);
    SyncAll<false>();
    for (int i = 0; i < 15; ++i) sums(me) += marks.GetValue(i);
  };
  ASSERT_THAT(run<KERNEL_TYPE_MIX_AIC_1_2>(5, count_marks), Succeeds());
  EXPECT_THAT(values(sums), Each(15));
}

TEST_F(Cores, CrossCoreFlagsPassTurnsWithinEachBlock) {
  constexpr uint32_t blocks = 50;  // more than the chip holds at once
  const auto cells = zeros<int32_t>(2 * blocks);
  const auto take_turns = [&] {
    for (int round = 0; round < 3; ++round) {
      if ASCEND_IS_AIC {
        CrossCoreWaitFlag(1);
        for (int i = 0; i < 2; ++i) cells(2 * GetBlockIdx() + i) *= 10;
        CrossCoreSetFlag<2, PIPE_FIX>(2);
      } else {
        cells(GetBlockIdx()) += 1;
        CrossCoreSetFlag<1, PIPE_MTE3>(0);
        CrossCoreWaitFlag(0);
        if (cells.GetValue(GetBlockIdx() ^ 1) != cells.GetValue(GetBlockIdx())) Trap();
        CrossCoreSetFlag<2, PIPE_MTE3>(1);
        CrossCoreWaitFlag(2);
      }
    }
  };
  ASSERT_THAT(run<KERNEL_TYPE_MIX_AIC_1_2>(blocks, take_turns), Succeeds());
  EXPECT_THAT(values(cells), Each(1110));
}

TEST_F(Cores, ALongLoopThatReadsOneValueIsNoDeadlock) {
  constexpr int32_t kTurns = 10'000'000;
  const auto values = zeros<int32_t>(16);
  values.GetPhyAddr()[0] = 3;
  const auto sum_up = [&] {
    int32_t sum = 0;
    for (int32_t turn = 0; turn < kTurns; ++turn) sum += values.GetValue(0);
    values.GetPhyAddr()[8] = sum;
  };
  EXPECT_THAT(run(1, sum_up), Succeeds());
  EXPECT_EQ(values.GetPhyAddr()[8], 3 * kTurns);
}

TEST_F(Cores, PollingLetsTheOtherCoresRun) {
  // The first core waits for the last, and so on down, by each way of reading a flag.
  const auto flags = zeros<int32_t>(41 * 8);
  flags.GetPhyAddr()[40 * 8] = 1;
  const auto pass_down = [&] {
    const GlobalTensor<int32_t> next = flags[(GetBlockIdx() + 1) * 8];
    int32_t seen = 0;
    while (seen == 0) {
      if (GetBlockIdx() % 3 == 0) {
        seen = next.GetValue(0);
      } else if (GetBlockIdx() % 3 == 1) {
        DataCopy(ub_at<int32_t>(0), next, 8);
        seen = ub_at<int32_t>(0).GetValue(0);
      } else {
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(next);
        seen = *static_cast<volatile int32_t*>(next.GetPhyAddr());
      }
    }
    flags.SetValue(GetBlockIdx() * 8, seen + 1);
  };
  ASSERT_THAT(run(40, pass_down), Succeeds());
  EXPECT_EQ(values(flags)[0], 41);
}

TEST_F(Cores, MoreBlocksThanCoresMayEachWaitForTheLast) {
  const auto counts = zeros<int32_t>(300);
  const auto count_up = [&] {
    while (GetBlockIdx() != 0 && counts.GetValue(GetBlockIdx() - 1) == 0) continue;
    counts.SetValue(GetBlockIdx(), GetBlockIdx() == 0 ? 1 : counts.GetValue(GetBlockIdx() - 1) + 1);
  };
  ASSERT_THAT(run(300, count_up), Succeeds());
  EXPECT_EQ(values(counts).back(), 300);
}

TEST_F(Cores, SignalsInAWorkspaceOrderCores) {
  const auto workspace = zeros<int32_t>(8 * 8 * 2);
  const auto digits = zeros<int64_t>(1);
  const auto append = [&] { digits(0) = digits.GetValue(0) * 10 + GetBlockIdx() + 1; };
  const auto downwards = [&] {
    const auto me = static_cast<int32_t>(GetBlockIdx());
    if (me != 7) IBWait(workspace, ub_at<int32_t>(0), me + 1, 1);
    append();
    if (me != 0) IBSet(workspace, ub_at<int32_t>(0), me, 1);
  };
  ASSERT_THAT(run(8, downwards), Succeeds());
  const auto upwards = [&] {
    InitDetermineComputeWorkspace(workspace, ub_at<int32_t>(0));
    WaitPreBlock(workspace, ub_at<int32_t>(0));
    append();
    NotifyNextBlock(workspace, ub_at<int32_t>(0));
  };
  ASSERT_THAT(run(8, upwards), Succeeds());
  EXPECT_THAT(values(digits), ElementsAre(8765432112345678));
}

TEST_F(Cores, ThreadsThatNeverWakeAreNotDeadlocked) {
  const auto meet = [] { SyncAll(); };
  ASSERT_THAT(run(8, meet), Succeeds());
  static std::atomic<bool> held;
  held = true;
  std::signal(SIGUSR1, [](int) {
    while (held) ::poll(nullptr, 0, 1);
  });
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name == "uncanny-worker") syscall(SYS_tgkill, getpid(), std::stoi(task.path().filename()), SIGUSR1);
  }
  int failures = 0;
  for (int i = 0; i < 200; ++i) failures += run(8, meet).status != ACL_SUCCESS;
  held = false;
  EXPECT_EQ(failures, 0);
}

TEST_F(Cores, ADeadlockIsFoundOnWhicheverThreadIsLeft) {
  for (int64_t waiter = 0; waiter < 4; ++waiter) {
    const auto wait_alone = [waiter] {
      for (int i = 0; i < 20000; ++i) Duplicate(ub_at(0), 0.0F, 1024);
      if (GetBlockIdx() == waiter) SyncAll();
    };
    EXPECT_THAT(run(4, wait_alone), Deadlocks("waits in SyncAll"));
  }
}

TEST_F(Cores, ASkippedSyncAllIsADeadlock) {
  const auto skip_one = [] {
    if (GetBlockIdx() != 3) SyncAll();
  };
  EXPECT_THAT(run(8, skip_one), Deadlocks("waits in SyncAll"));
  EXPECT_THAT(run(41, [] { SyncAll(); }), Deadlocks("41 blocks, but the chip runs only 40"));
  EXPECT_THAT(run(2, [] { CrossCoreWaitFlag(4); }), Deadlocks("cross-core flag 4"));
  EXPECT_THAT(run(40, [] { SyncAll(); }), Succeeds());
}

TEST_F(Cores, OneCoresFaultEndsThoseThatWaitForIt) {
  const auto flag = zeros<int32_t>(8);
  const auto wait_for_first = [&] {
    if (GetBlockIdx() == 0) Trap();
    while (*static_cast<volatile int32_t*>(flag.GetPhyAddr()) == 0) continue;
  };
  EXPECT_THAT(run(8, wait_for_first), FailsWith(ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION, "vector core 0"));
  const auto fault_late = [] {
    if (GetBlockIdx() == 5) Trap();
    SyncAll();
  };
  EXPECT_THAT(run(8, fault_late), FailsWith(ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION, "vector core 5"));
}

TEST_F(Cores, AnEndlessKernelTimesOut) {
  const auto flag = zeros<int32_t>(8);
  ASSERT_OK(aclrtSetOpExecuteTimeOutWithMs(50));
  const auto spin = [&] {
    while (*static_cast<volatile int32_t*>(flag.GetPhyAddr()) == 0) continue;
  };
  EXPECT_THAT(run(4, spin), Deadlocks("time limit of 0.05 s"));
  const auto compute = [] {
    for (;;) Adds(ub_at(0), ub_at(0), 1.0F, 64);
  };
  EXPECT_THAT(run(4, compute), Deadlocks("time limit"));
  ASSERT_OK(aclrtSetOpExecuteTimeOut(1091));
}

TEST_F(Cores, TheHostsRoundingModeDoesNotReachKernels) {
  const auto out = zeros<float>(8);
  const auto add_little = [&] {
    Duplicate(ub_at(0), 1.0F, 8);
    Adds(ub_at(0), ub_at(0), 1e-20F, 8);
    DataCopy(out, ub_at(0), 8);
  };
  std::fesetround(FE_UPWARD);
  const Outcome outcome = run(add_little);
  volatile float little = 1e-20F;
  const volatile float host_sum = 1.0F + little;
  std::fesetround(FE_TONEAREST);
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(values(out), Each(1.0F));
  EXPECT_GT(host_sum, 1.0F);
}

TEST_F(Cores, AForkedChildRunsKernels) {
  const auto meet = [] { SyncAll(); };
  ASSERT_THAT(run(40, meet), Succeeds());
  const pid_t child = fork();
  if (child == 0) {
    const bool ready = aclrtSetDevice(0) == ACL_SUCCESS && aclrtCreateStream(&stream) == ACL_SUCCESS;
    _exit(ready && run(40, meet).status == ACL_SUCCESS ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

using SlowDeadlocks = OnCores;

TEST_F(SlowDeadlocks, PollingThatNoCoreCanAnswer) {
  const auto flag = zeros<int32_t>(8);
  const auto poll = [&] {
    while (flag.GetValue(0) == 0) continue;
  };
  EXPECT_THAT(run(4, poll), Deadlocks("polls global memory"));
}

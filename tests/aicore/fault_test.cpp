// The checks that the device itself makes.
#include "aicore/fixture.h"

using DeviceFaults = OnCores;

namespace {

constexpr uint32_t kUb = TOTAL_UB_SIZE;

[[gnu::noinline]] int recurse(int depth) {
  volatile char frame[1024] = {};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[depth % 1024];
}

}  // namespace

TEST_F(DeviceFaults, AMessageNamesKernelCoreCauseAndLine) {
  const int line = __LINE__ + 2;
  const auto misalign = [] {
    if (GetBlockIdx() == 5) Adds(ub_at(0), ub_at(4), 1.0F, 8);
  };
  EXPECT_THAT(
      run(8, misalign),
      AllOf(Faults("kernel probe, vector core 5: Adds reads src0 at offset 4 of UB, which is not aligned to 32"),
            Faults("fault_test.cpp:" + std::to_string(line))));
  EXPECT_THAT(run(8, [] {}), Succeeds());
}

TEST_F(DeviceFaults, TheStatusFollowsTheKindOfCore) {
  EXPECT_THAT(run<KERNEL_TYPE_AIC_ONLY>(1, [] { Trap(); }),
              FailsWith(ACL_ERROR_RT_AICORE_TRAP_EXCEPTION, "cube core 0"));
  EXPECT_THAT(run<KERNEL_TYPE_MIX_AIC_1_2>(1, [] { Abs(ub_at(4), ub_at(0), 8); }),
              FailsWith(ACL_ERROR_RT_AICORE_EXCEPTION, "vector core 0"));
}

TEST_F(DeviceFaults, OperandsMayReachTheEndOfUbAndNoFurther) {
  const auto global = zeros<float>(1024);
  const auto expect_limit = [&](uint32_t bytes, const auto& use) {
    EXPECT_THAT(run([&] { use(kUb - bytes); }), Succeeds());
    EXPECT_THAT(run([&] { use(kUb - bytes + 32); }), Faults("of UB, which has 196608 bytes"));
  };
  expect_limit(256, [](uint32_t at) { Add(ub_at(0), ub_at(0), ub_at(at), 64); });
  expect_limit(128, [](uint32_t at) { Cast(ub_at(0), ub_at<half>(at), RoundMode::CAST_NONE, 64); });
  expect_limit(256, [](uint32_t at) { Cast(ub_at(at), ub_at<half>(0), RoundMode::CAST_NONE, 64); });
  expect_limit(2 * 640 + 3 * 64 + 32, [](uint32_t at) { Abs(ub_at(at), ub_at(0), 25, 3, {2, 1, 20, 8}); });
  expect_limit(256, [](uint32_t at) { ReduceSum(ub_at(0), ub_at(at), ub_at(0), 64); });
  expect_limit(32, [](uint32_t at) { ReduceSum(ub_at(at + 28), ub_at(0), ub_at(0), 640); });
  expect_limit(32, [](uint32_t at) { WholeReduceMax(ub_at(at), ub_at(0), 64, 4, 1, 1, 8); });
  expect_limit(32, [](uint32_t at) { CompareScalar(ub_at<uint8_t>(at), ub_at(0), 0.0F, CMPMODE::LT, 256); });
  expect_limit(512, [](uint32_t at) { Brcb(ub_at(at), ub_at(0), 2, {}); });
  expect_limit(512, [](uint32_t at) { Transpose(ub_at<half>(at), ub_at<half>(0)); });
  expect_limit(256, [](uint32_t at) { Sort32(ub_at(at), ub_at(0), ub_at<uint32_t>(0), 1); });
  expect_limit(64, [](uint32_t at) {
    LocalTensor<half> rows[16];
    for (uint32_t i = 0; i < 16; ++i) rows[i] = ub_at<half>(i == 9 ? at : 64 * i);
    TransDataTo5HD(rows, rows, {false, false, 2, 1, 1});
  });
  expect_limit(64, [&](uint32_t at) { DataCopy(ub_at(at), global, 16); });
  expect_limit(64, [&](uint32_t at) { DataCopy(global, ub_at(at), 16); });
  expect_limit(
      64, [&](uint32_t at) { DataCopyPad(ub_at(at), global, DataCopyExtParams{1, 28, 0, 0, 0}, {true, 0, 2, 0}); });
  expect_limit(32, [](uint32_t at) { ub_at(at).SetValue(7, 1); });
}

TEST_F(DeviceFaults, ANegativeCountOrOffsetIsOutOfBounds) {
  EXPECT_THAT(run([] { Abs(ub_at(0), ub_at(0), -8); }), Faults("of UB"));
  EXPECT_THAT(run([] { Abs(ub_at(0)[-8], ub_at(0), 8); }), Faults("from offset -32"));
}

TEST_F(DeviceFaults, GatherOffsetsAreChecked) {
  const auto gather_from = [&](uint32_t offset) {
    return run([offset] {
      Duplicate(ub_at<uint32_t>(0), 0U, 64);
      ub_at<uint32_t>(0).SetValue(50, offset);
      Gather(ub_at(256), ub_at(1024), ub_at<uint32_t>(0), 0, 64);
    });
  };
  EXPECT_THAT(gather_from(kUb - 1028), Succeeds());
  EXPECT_THAT(gather_from(kUb - 1024), Faults("offset number 50"));
  EXPECT_THAT(gather_from(6), Faults("not a multiple of 4"));
}

TEST_F(DeviceFaults, AnAllocationIncludesItsPadding) {
  const auto global = zeros<uint8_t>(100);  // 160 bytes with padding
  EXPECT_THAT(run([&] { DataCopy(ub_at<uint8_t>(0), global, 160); }), Succeeds());
  EXPECT_THAT(run([&] { DataCopy(ub_at<uint8_t>(0), global[1], 160); }),
              AllOf(Faults("reads 160 bytes of GM at offset 1 of the allocation of 100 bytes"), Faults("by 1 bytes")));
  EXPECT_THAT(run([&] { DataCopy(global, ub_at<uint8_t>(0), DataCopyParams{2, 1, 0, 4}); }),
              Faults("writes 192 bytes"));
  EXPECT_THAT(run([&] { global.GetValue(159); }), Succeeds());
  EXPECT_THAT(run([&] { global.SetValue(160, 0); }), Faults("scalar code writes 1 bytes"));
  EXPECT_THAT(run([&] { global.GetValue(-1); }), Faults("in no allocation"));
}

TEST_F(DeviceFaults, GlobalMemoryMustBeLiveDeviceMemory) {
  GlobalTensor<float> tensor;
  const auto load = [&] { DataCopy(ub_at(0), tensor, 8); };
  EXPECT_THAT(run(load), Faults("a null pointer"));
  std::vector<float> host(8);
  tensor.SetGlobalBuffer(host.data());
  EXPECT_THAT(run(load), Faults("not device memory"));
  tensor = zeros<float>(8);
  EXPECT_THAT(run(load), Succeeds());
  ASSERT_OK(aclrtFree(tensor.GetPhyAddr()));
  EXPECT_THAT(run(load), Faults("freed"));
}

TEST_F(DeviceFaults, AKernelMayReadItsConstants) {
  static constexpr float kTable[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  GlobalTensor<float> table;
  table.SetGlobalBuffer(const_cast<float*>(kTable));
  const auto out = zeros<float>(8);
  const auto copy = [&] {
    DataCopy(ub_at(0), table, 8);
    DataCopy(out, ub_at(0), 8);
  };
  ASSERT_THAT(run(copy), Succeeds());
  EXPECT_THAT(values(out), testing::ElementsAreArray(kTable));
  EXPECT_THAT(run([&] { table.SetValue(0, 0); }), Faults("not device memory"));
}

TEST_F(DeviceFaults, FieldsHaveRanges) {
  const auto global = zeros<float>(1 << 16);
  EXPECT_THAT(run([&] { DataCopy(ub_at(0), global, DataCopyParams{4096, 1, 0, 0}); }), Faults("blockCount is 4096"));
  EXPECT_THAT(run([&] { DataCopyPad(ub_at(0), global, DataCopyExtParams{1, 4, 0, 0, 0}, {true, 9, 0, 0}); }),
              Faults("pads one side with 36 bytes"));
  EXPECT_THAT(run([] { WholeReduceSum(ub_at(0), ub_at(0), 64, 256, 1, 1, 8); }), Faults("repeats is 256"));
  EXPECT_THAT(run([] { WholeReduceSum(ub_at(0), ub_at(0), 64, 1, 1, 1, -1); }), Faults("a stride is -1"));
  EXPECT_THAT(run([] { SetFlag<HardEvent::V_S>(8); }), Faults("event id 8"));
  EXPECT_THAT(run([] { CrossCoreWaitFlag(16); }), Faults("flag id 16"));
  EXPECT_THAT(run([] { PipeBarrier<PIPE_S>(); }), Faults("PIPE_S"));
}

TEST_F(DeviceFaults, ACastThatTheChipLacksIsNamed) {
  EXPECT_THAT(run([] { Cast(ub_at<int32_t>(0), ub_at(0), RoundMode::CAST_NONE, 8); }),
              Faults("from float32 to int32 does not take CAST_NONE, only CAST_RINT, CAST_FLOOR"));
  EXPECT_THAT(run([] { Cast(ub_at<int8_t>(0), ub_at(0), RoundMode::CAST_RINT, 8); }),
              Faults("no Cast from float32 to int8"));
}

TEST_F(DeviceFaults, ScalarCodeCannotCrashTheProcess) {
  const auto global = zeros<int32_t>(8);
  volatile int32_t* const raw = global.GetPhyAddr();
  EXPECT_THAT(run(4, [&] { raw[int64_t{1} << 32] = 1; }), Faults("a scalar access goes to"));
  EXPECT_THAT(run(4, [&] { raw[1] = *reinterpret_cast<volatile int32_t*>(raw[0] + 64); }), Faults("a null pointer"));
  EXPECT_THAT(run(4, [&] { raw[1] = recurse(raw[0]); }), Faults("the stack overflowed"));
  EXPECT_THAT(run(4, [] { std::abort(); }), FailsWith(ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION, "aborted"));
#ifdef __x86_64__
  EXPECT_THAT(run(4, [&] { raw[1] = raw[2] / raw[0]; }), Faults("division by zero"));
#endif
}

TEST_F(DeviceFaults, TheHostsOwnCrashesAreLeftAlone) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  ASSERT_THAT(run([] {}), Succeeds());
  volatile uintptr_t address = 8;
  EXPECT_EXIT(*reinterpret_cast<volatile int*>(address) = 0, testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT(Abs(ub_at(0), ub_at(0), 8), testing::ExitedWithCode(1), "host code called an Ascend C function");
}

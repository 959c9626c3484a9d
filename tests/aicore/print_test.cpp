#include "aicore/fixture.h"

class Printing : public OnCores {
 protected:
  template <typename Body>
  std::string printed_by(uint32_t blocks, const Body& body) {
    testing::internal::CaptureStdout();
    outcome = run(blocks, body);
    return testing::internal::GetCapturedStdout();
  }

  Outcome outcome;
};

TEST_F(Printing, OutputComesCoreByCore) {
  const auto twice = [] {
    PRINTF("%d", GetBlockIdx());
    SyncAll();
    PRINTF("%c ", 'a' + GetBlockIdx());
  };
  EXPECT_EQ(printed_by(6, twice), "0a 1b 2c 3d 4e 5f ");
}

TEST_F(Printing, AnArgumentsTypeGivesItsSize) {
  const auto print = [] {
    PRINTF("%d %u %x %d %d|", int64_t{-5000000000}, uint64_t{5000000000}, -1, int8_t{-3}, true);
    PRINTF("%f %f %.2f %s %%|", half(1.5), bfloat16_t(-2.0F), 0.125F, "文字");
    PRINTF("%5d %-4s| %03zu %*d %d %y", 42, "ab", size_t{7}, 3, 1);
  };
  EXPECT_EQ(printed_by(1, print),
            "-5000000000 5000000000 ffffffff -3 1|1.500000 -2.000000 0.12 文字 %|   42 ab  | 007   1 %d %y");
}

TEST_F(Printing, HostCodeCanUseTheSameFunction) {
  testing::internal::CaptureStdout();
  AscendC::printf("%s %5.1f\n", "host", 2.25);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "host   2.2\n");
}

TEST_F(Printing, TensorsAreDumpedFlatOrShaped) {
  const auto dump = [] {
    const uint32_t shape[] = {2, 2, 2};
    CreateVecIndex(ub_at<int32_t>(64), -1, 16);
    DumpTensor(ub_at<int32_t>(64), 5, 3);
    DumpTensor(ub_at<int32_t>(64), 6, 7, ShapeInfo(3, shape));
    Duplicate(ub_at<half>(0), half(0.5), 32);
    DumpAccChkPoint(ub_at<half>(0), 7, 16, 2);
  };
  EXPECT_EQ(
      printed_by(1, dump),
      "DumpTensor: desc=5, addr=40, data_type=int32, position=UB, dump_size=3\n[-1, 0, 1]\n"
      "DumpTensor: desc=6, addr=40, data_type=int32, position=UB, dump_size=7\n[[[-1,0],\n[1,2]],\n[[3,4],\n[5,-]]]\n"
      "DumpTensor: desc=7, addr=20, data_type=float16, position=UB, dump_size=2\n[0.500000, 0.500000]\n");
  const auto global = zeros<float>(8);
  EXPECT_EQ(printed_by(1, [&] { DumpTensor(global, 0, 1000); }), "");
  EXPECT_THAT(outcome, Faults("DumpTensor reads 4000 bytes of GM"));
}

TEST_F(Printing, AFailedAssertionTrapsAndKeepsEarlierOutput) {
  const auto check = [] {
    PRINTF("before\n");
    ascendc_assert(GetBlockNum() == 1);
    ascendc_assert(GetBlockNum() == 2, "there are %d", GetBlockNum());
    PRINTF("after\n");
  };
  EXPECT_THAT(
      printed_by(1, check),
      testing::MatchesRegex("before\n.ASSERT. .*print_test.cpp:[0-9]+: Assertion `GetBlockNum.. == 2' there are 1\n"));
  EXPECT_THAT(outcome, FailsWith(ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION, "GetBlockNum() == 2"));
}

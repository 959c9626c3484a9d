#include <malloc.h>

#include <algorithm>
#include <vector>

#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_copy.h"
#include "runtime/fixture.h"

class Operators : public OnDevice {
 protected:
  static constexpr int64_t kCount = 4;

  static float* floats(float value, int64_t count = kCount) {
    auto* memory = reinterpret_cast<float*>(device_bytes(count * sizeof(float)));
    std::fill_n(memory, count, value);
    return memory;
  }
  static aclTensor* tensor(float* memory, int64_t count = kCount) {
    return aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, memory);
  }
  // An executor needs its arguments no longer.
  static aclOpExecutor* plan_copy(float* to, float* from) {
    aclTensor *target = tensor(to), *source = tensor(from);
    uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_OK(aclnnInplaceCopyGetWorkspaceSize(target, source, &bytes, &executor));
    aclDestroyTensor(target);
    aclDestroyTensor(source);
    return executor;
  }
  aclnnStatus run_copy(aclOpExecutor* executor) { return aclnnInplaceCopy(nullptr, 0, executor, stream); }
  static size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }
};

TEST_F(Operators, ATensorTellsWhatItWasGiven) {
  const int64_t shape[] = {2, 3}, strides[] = {1, 5}, storage = 40;
  float memory = 0;
  aclTensor* given = tensor(nullptr);
  ASSERT_OK(aclInitTensor(given, shape, 2, ACL_BF16, strides, 7, ACL_FORMAT_NC, &storage, 1, &memory));
  const auto dims = [&](const auto& getter) {
    int64_t* values = nullptr;
    uint64_t count = 0;
    EXPECT_OK(getter(given, &values, &count));
    const std::unique_ptr<int64_t[]> owned(values);
    return std::vector(values, values + count);
  };
  const auto get = [&]<typename T>(aclnnStatus (*getter)(const aclTensor*, T*)) {
    T value{};
    EXPECT_OK(getter(given, &value));
    EXPECT_EQ(getter(nullptr, &value), ACLNN_ERR_PARAM_NULLPTR);
    return value;
  };
  EXPECT_THAT(dims(aclGetViewShape), testing::ElementsAre(2, 3));
  EXPECT_THAT(dims(aclGetViewStrides), testing::ElementsAre(1, 5));
  EXPECT_THAT(dims(aclGetStorageShape), testing::ElementsAre(40));
  EXPECT_EQ(get(aclGetViewOffset), 7);
  EXPECT_EQ(get(aclGetFormat), ACL_FORMAT_NC);
  EXPECT_EQ(get(aclGetDataType), ACL_BF16);
  EXPECT_EQ(get(aclGetRawTensorAddr), &memory);
  ASSERT_OK(aclSetRawTensorAddr(given, nullptr));
  EXPECT_EQ(get(aclGetRawTensorAddr), nullptr);
  aclDestroyTensor(given);
}

TEST_F(Operators, ArraysAndListsTellTheirSizes) {
  const int64_t ints[] = {1, 2, 3};
  float reals[] = {1, 2};
  const bool truths[] = {true};
  const aclScalar* scalar = aclCreateScalar(reals, ACL_FLOAT);
  const aclScalar* scalars[] = {scalar, scalar, scalar, scalar};
  const aclTensor* tensors[] = {tensor(nullptr), nullptr};
  const auto size_of = [](auto* object, const auto& getter, const auto& destroy) {
    uint64_t size = 0;
    EXPECT_OK(getter(object, &size));
    EXPECT_OK(destroy(object));
    return size;
  };
  EXPECT_EQ(size_of(aclCreateIntArray(ints, 3), aclGetIntArraySize, aclDestroyIntArray), 3U);
  EXPECT_EQ(size_of(aclCreateFloatArray(reals, 2), aclGetFloatArraySize, aclDestroyFloatArray), 2U);
  EXPECT_EQ(size_of(aclCreateBoolArray(truths, 1), aclGetBoolArraySize, aclDestroyBoolArray), 1U);
  EXPECT_EQ(size_of(aclCreateScalarList(scalars, 4), aclGetScalarListSize, aclDestroyScalarList), 4U);
  EXPECT_EQ(size_of(aclCreateTensorList(tensors, 2), aclGetTensorListSize, aclDestroyTensorList), 2U);
}

TEST_F(Operators, InitReadsItsFile) {
  EXPECT_EQ(aclnnInit("/no/such/file"), ACL_ERROR_INVALID_FILE);
  EXPECT_OK(aclnnInit(nullptr));
  EXPECT_OK(aclnnFinalize());
}

TEST_F(Operators, ASecondLaunchNeverReachesAnotherCall) {
  float *source = floats(1), *later = floats(0);
  aclOpExecutor* first = plan_copy(floats(0), source);
  ASSERT_OK(run_copy(first));
  aclOpExecutor* second = plan_copy(later, source);
  EXPECT_FAILS(run_copy(first), ACLNN_ERR_PARAM_INVALID, "already been run");
  EXPECT_EQ(later[0], 0);
  ASSERT_OK(aclDestroyAclOpExecutor(second));
  EXPECT_EQ(run_copy(second), ACLNN_ERR_PARAM_INVALID);
  EXPECT_EQ(run_copy(reinterpret_cast<aclOpExecutor*>(source)), ACLNN_ERR_PARAM_INVALID);
}

TEST_F(Operators, ARefusedLaunchKeepsItsExecutor) {
  aclOpExecutor* executor = plan_copy(nullptr, floats(1));
  EXPECT_FAILS(run_copy(executor), ACLNN_ERR_PARAM_NULLPTR, "selfRef");
  EXPECT_FAILS(aclnnCat(nullptr, 0, executor, stream), ACLNN_ERR_PARAM_INVALID, "is for aclnnInplaceCopy");
  EXPECT_OK(aclDestroyAclOpExecutor(executor));
}

TEST_F(Operators, AnIdleStreamRunsCopiesAndOperatorsAtOnce) {
  float *first = floats(1), *second = floats(0), *third = floats(0);
  ASSERT_OK(aclrtMemcpyAsync(second, 4, first, 4, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
  ASSERT_OK(aclrtRecordEvent(new_event(), stream));
  ASSERT_OK(run_copy(plan_copy(third, second)));
  EXPECT_EQ(third[0], 1);
}

TEST_F(Operators, PendingLaunchesKeepTheirOwnAddresses) {
  float *sources[] = {floats(1), floats(2), floats(3)}, *targets[] = {floats(0), floats(0), floats(0)};
  aclTensor* any = tensor(nullptr);
  aclOpExecutor* executor = plan_copy(nullptr, nullptr);
  EXPECT_FAILS(aclSetInputTensorAddr(executor, 0, any, nullptr), ACLNN_ERR_PARAM_INVALID, "not repeatable");
  ASSERT_OK(aclSetAclOpExecutorRepeatable(executor));
  EXPECT_FAILS(aclSetTensorAddr(executor, 2, any, nullptr), ACLNN_ERR_PARAM_INVALID, "index is 2");
  EXPECT_EQ(aclSetTensorAddr(executor, 0, nullptr, nullptr), ACLNN_ERR_INNER_NULLPTR);

  Gate gate(stream);
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(aclSetOutputTensorAddr(executor, 0, any, targets[i]));
    ASSERT_OK(aclSetTensorAddr(executor, 1, any, sources[i]));
    ASSERT_OK(run_copy(executor));
  }
  ASSERT_OK(aclDestroyAclOpExecutor(executor));
  EXPECT_EQ(targets[0][0], 0);
  gate.open();
  ASSERT_OK(aclrtSynchronizeStream(stream));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(targets[i][kCount - 1], i + 1);
  aclDestroyTensor(any);
}

TEST_F(Operators, MembersOfAListCanMove) {
  aclTensor* members[] = {tensor(nullptr, 1), tensor(nullptr, 1), tensor(nullptr, 1)};
  aclTensorList* list = aclCreateTensorList(members, 3);
  aclTensor* out = tensor(nullptr, 3);
  float* result = floats(0);
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  ASSERT_OK(aclnnCatGetWorkspaceSize(list, 0, out, &bytes, &executor));
  ASSERT_OK(aclSetAclOpExecutorRepeatable(executor));
  ASSERT_OK(aclSetDynamicInputTensorAddr(executor, 0, 0, list, floats(1)));
  ASSERT_OK(aclSetInputTensorAddr(executor, 1, members[1], floats(2)));
  ASSERT_OK(aclSetDynamicTensorAddr(executor, 0, 2, list, floats(3)));
  ASSERT_OK(aclSetTensorAddr(executor, 3, out, result));
  EXPECT_EQ(aclSetDynamicInputTensorAddr(executor, 1, 0, list, result), ACLNN_ERR_PARAM_INVALID);
  EXPECT_EQ(aclSetDynamicInputTensorAddr(executor, 0, 3, list, result), ACLNN_ERR_PARAM_INVALID);
  EXPECT_EQ(aclSetDynamicOutputTensorAddr(executor, 0, 1, list, result), ACLNN_ERR_PARAM_INVALID);
  ASSERT_OK(aclnnCat(device_bytes(bytes + 1), bytes, executor, stream));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_THAT(std::vector(result, result + 3), testing::ElementsAre(1, 2, 3));
  aclDestroyAclOpExecutor(executor);
  aclDestroyTensorList(list);
  aclDestroyTensor(out);
}

TEST_F(Operators, AReplayedOperatorSeesFreshDataThoughItsInputOverlapsItsOutput) {
  float* memory = floats(0, kCount + 1);
  aclmdlRI model = nullptr;
  ASSERT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  ASSERT_OK(run_copy(plan_copy(memory + 1, memory)));
  ASSERT_OK(aclmdlRICaptureEnd(stream, &model));
  for (const float value : {1, 2, 3}) {
    memory[0] = value;
    ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
    ASSERT_OK(aclrtSynchronizeStream(stream));
  }
  EXPECT_THAT(std::vector(memory, memory + kCount + 1), testing::ElementsAre(3, 3, 2, 1, 0));
  EXPECT_OK(aclmdlRIDestroy(model));
}

TEST_F(Operators, AMillionCallsDoNotGrowTheHeap) {
  float *to = floats(0), *from = floats(1);
  const auto call = [&](int times) {
    while (times-- > 0) ASSERT_OK(run_copy(plan_copy(to, from)));
  };
  call(100);
  const size_t before = heap_bytes();
  call(1'000'000);
  EXPECT_LE(heap_bytes(), before);
}

TEST_F(Operators, TheHeapIsBoundedWhenOneThreadPlansAndAnotherLaunches) {
  float *to = floats(0), *from = floats(1);
  std::vector<aclOpExecutor*> executors(100);
  size_t before = 0;
  for (int round = 0; round < 200; ++round) {
    if (round == 10) before = heap_bytes();
    std::thread([&] { std::ranges::generate(executors, [&] { return plan_copy(to, from); }); }).join();
    for (aclOpExecutor* executor : executors) ASSERT_OK(run_copy(executor));
  }
  EXPECT_LT(heap_bytes(), before + 200'000);
}

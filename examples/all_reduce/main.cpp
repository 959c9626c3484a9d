// Runs SumOfSquares on four devices, each from a thread of its own.
#include <future>

#include "../host.h"
#include "aclnn_sum_of_squares.h"
#include "hccl/hccl.h"

constexpr int kRanks = 4;
constexpr int64_t kCount = 1 << 17;

static std::vector<float> run_rank(int32_t device, HcclComm comm, std::vector<float> values) {
  constexpr size_t kBytes = kCount * sizeof(float);
  check(aclrtSetDevice(device));
  void* buffers[2];
  aclTensor* tensors[2];
  for (int i = 0; i < 2; ++i) {
    check(aclrtMalloc(&buffers[i], kBytes, ACL_MEM_MALLOC_HUGE_FIRST));
    tensors[i] = aclCreateTensor(&kCount, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &kCount, 1, buffers[i]);
  }
  check(aclrtMemcpy(buffers[0], kBytes, values.data(), kBytes, ACL_MEMCPY_HOST_TO_DEVICE));

  char group[COMM_NAME_MAX_LENGTH];
  check(HcclGetCommName(comm, group));
  uint64_t workspace_bytes = 0;  // the operator asks for none
  aclOpExecutor* executor = nullptr;
  check(aclnnSumOfSquaresGetWorkspaceSize(tensors[0], group, tensors[1], &workspace_bytes, &executor));
  check(aclnnSumOfSquares(nullptr, workspace_bytes, executor, nullptr));
  check(aclrtSynchronizeStream(nullptr));

  check(aclrtMemcpy(values.data(), kBytes, buffers[1], kBytes, ACL_MEMCPY_DEVICE_TO_HOST));
  for (int i = 0; i < 2; ++i) {
    check(aclDestroyTensor(tensors[i]));
    check(aclrtFree(buffers[i]));
  }
  check(HcclCommDestroy(comm));
  check(aclrtResetDevice(device));
  return values;
}

int main() {
  check(aclInit(nullptr));
  int32_t devices[kRanks] = {0, 1, 2, 3};
  HcclComm comms[kRanks];
  check(HcclCommInitAll(kRanks, devices, comms));

  std::vector<double> wanted(kCount);
  std::vector<std::future<std::vector<float>>> results;
  for (int rank = 0; rank < kRanks; ++rank) {
    const std::vector<float> values = random_values<float>(kCount, 1);
    for (int64_t i = 0; i < kCount; ++i) wanted[i] += double{values[i]} * values[i];
    results.push_back(std::async(std::launch::async, run_rank, devices[rank], comms[rank], values));
  }
  bool right = true;
  for (auto& result : results) right &= compare("sum of squares", result.get(), wanted, 1e-6);
  check(aclFinalize());
  return right ? 0 : 1;
}

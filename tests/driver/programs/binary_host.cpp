// Loads each binary named on the command line in turn, and launches its kernels in every way.
#include <string.h>

#include "device.h"

static void expect_refusal(int status) { puts(status != 0 ? aclGetRecentErrMsg() : "accepted"); }

static void use(const Device& device, const char* path) {
  aclrtBinHandle binary = nullptr;
  aclrtFuncHandle function = nullptr;
  aclrtArgsHandle list = nullptr;
  aclrtParamHandle first = nullptr;
  aclrtParamHandle other = nullptr;
  struct {
    int16_t scale;
    int32_t tiling[3];
    int64_t* out;
  } values = {2, {3, 5, 7}, device.out};

  must(aclrtBinaryLoadFromFile(path, nullptr, &binary));
  must(aclrtBinaryGetFunction(binary, "volume", &function));
  must(aclrtKernelArgsInit(function, &list));
  must(aclrtKernelArgsAppend(list, &values.scale, sizeof values.scale, &first));
  must(aclrtKernelArgsAppend(list, values.tiling, sizeof values.tiling, &other));
  must(aclrtKernelArgsAppend(list, &values.out, sizeof values.out, &other));
  expect_refusal(aclrtLaunchKernelWithConfig(function, 1, device.stream, nullptr, list, nullptr));
  must(aclrtKernelArgsFinalize(list));
  must(aclrtLaunchKernelWithConfig(function, 1, device.stream, nullptr, list, nullptr));
  device.print();

  values.scale = 3;
  must(aclrtKernelArgsParaUpdate(list, first, &values.scale, sizeof values.scale));
  must(aclrtLaunchKernelWithConfig(function, 1, device.stream, nullptr, list, nullptr));
  device.print();

  values.scale = 4;
  expect_refusal(aclrtLaunchKernel(function, 1, &values, 16, device.stream));
  must(aclrtLaunchKernel(function, 1, &values, sizeof values, device.stream));
  device.print();

  expect_refusal(aclrtBinaryGetFunction(binary, "absent", &function));
  must(aclrtBinaryGetFunction(binary, "fetch", &function));
  must(aclrtKernelArgsInit(function, &list));
  must(aclrtKernelArgsAppend(list, &values.out, sizeof values.out, &other));
  must(aclrtKernelArgsAppendPlaceHolder(list, &other));
  const int64_t words[] = {0, 99};
  void* buffer = nullptr;
  must(aclrtKernelArgsGetPlaceHolderBuffer(list, other, sizeof words, &buffer));
  memcpy(buffer, words, sizeof words);
  must(aclrtKernelArgsFinalize(list));
  must(aclrtLaunchKernelWithConfig(function, 1, device.stream, nullptr, list, nullptr));
  memset(buffer, 0, sizeof words);
  must(aclrtBinaryUnLoad(binary));  // with the kernel still queued
  device.print();
  expect_refusal(aclrtKernelArgsInit(function, &list));
}

int main(int argc, char** argv) {
  const Device device;
  for (int index = 1; index < argc; ++index) use(device, argv[index]);
}

// A stream and 64 words of global memory for the test programs.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"

inline void must(int status) {
  if (status == 0) return;
  const char* message = aclGetRecentErrMsg();
  printf("status %d: %s\n", status, message != nullptr ? message : "");
  exit(3);
}

struct Device {
  static constexpr size_t kBytes = 64 * sizeof(int64_t);
  aclrtStream stream = nullptr;
  int64_t* out = nullptr;

  Device() {
    must(aclInit(nullptr));
    must(aclrtSetDevice(0));
    must(aclrtCreateStream(&stream));
    must(aclrtMalloc(reinterpret_cast<void**>(&out), kBytes, ACL_MEM_MALLOC_HUGE_FIRST));
    must(aclrtMemset(out, kBytes, 0, kBytes));
  }

  // Waits, prints the first words on one line, and clears them all.
  void print(int count = 1) const {
    int64_t words[64];
    must(aclrtSynchronizeStream(stream));
    must(aclrtMemcpy(words, kBytes, out, kBytes, ACL_MEMCPY_DEVICE_TO_HOST));
    for (int i = 0; i < count; ++i) printf(i + 1 < count ? "%lld " : "%lld\n", static_cast<long long>(words[i]));
    must(aclrtMemset(out, kBytes, 0, kBytes));
  }
};

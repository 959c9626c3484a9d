#pragma once

#define DLOG_DEBUG 0x0
#define DLOG_INFO 0x1
#define DLOG_WARN 0x2
#define DLOG_ERROR 0x3
#define DLOG_NULL 0x4
#define DLOG_EVENT 0x10

#define MSG_LENGTH 1024

// A module may be combined with one of these, which on a card chooses the log's file.
#define DEBUG_LOG_MASK 0x00010000U
#define SECURITY_LOG_MASK 0x00100000U
#define RUN_LOG_MASK 0x01000000U
#define STDOUT_LOG_MASK 0x10000000U
#define ALL_MODULE 0x0000FFFFU

enum { DLOG_TYPE_DEBUG = 0, DLOG_TYPE_RUN = 1 };

// The modules that host code logs as.
// clang-format off
enum {
  SLOG = 0, HCCL = 3, FMK = 4, DVPP = 6, RUNTIME = 7, CCE = 8, KERNEL = 23, CCECPU = 25, TEFUSION = 30, PROFILING = 31,
  APP = 33, AICPU = 36, FE = 39, GE = 45, ASCENDCL = 48, TBE = 57, TUNE = 60, OP = 63, ASCENDCKERNEL = 69
};
// clang-format on

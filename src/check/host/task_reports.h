// The findings that concern a stream's tasks.
#pragma once

#include "check/host/streams.h"

namespace uncanny::check {

void report_stream_race(const Task& first, const Task& second, const Clash& clash);

// The clash's first area is the task's. `user` is the host's call, and `deed` what it does, as in "frees".
void report_pending(const Task& task, const Clash& clash, const char* user, const char* deed);

void report_failed_task(const Task& task, const Error& error);

// Reports memory of a device that the task's own cannot reach.
void check_devices(const Task& task);

}  // namespace uncanny::check

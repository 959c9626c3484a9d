#pragma once

#include "runs.h"
#include "workshop.h"

namespace uncanny::pass::gpu {

// Numbers the jobs that the program posts, and defines uncanny_gpu_run with a case for each.
void define_jobs(Workshop& workshop, const Runs& runs);

}  // namespace uncanny::pass::gpu

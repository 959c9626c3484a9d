#pragma once

#include "workshop.h"

namespace uncanny::pass::gpu {

// Numbers the jobs that the program posts, and defines uncanny_gpu_run with a case for each.
void define_jobs(Workshop& workshop);

}  // namespace uncanny::pass::gpu

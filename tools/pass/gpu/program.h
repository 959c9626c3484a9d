// Turns a kernel's entry into the program of a thread block's scalar thread.
#pragma once

#include "runs.h"
#include "workshop.h"

namespace uncanny::pass::gpu {

// The variables of the program that are not in registers.
inline constexpr char kFrameName[] = "uncanny_gpu_frame";

// Leaves the module with uncanny_gpu_main, the program that it calls, and the jobs that the program posts. Returns
// the sites, as isa::GpuCode has them.
std::string prepare_program(Workshop& workshop, llvm::Function& entry, Runs& runs);

}  // namespace uncanny::pass::gpu

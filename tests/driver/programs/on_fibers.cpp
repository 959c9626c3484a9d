// Launches a kernel that the pass saved on its way to a GPU.
#include <cstdio>

#include "gpucore/block.h"
#include "gpucore/mailbox.h"

using namespace uncanny::gpucore;

alignas(128) uint8_t uncanny_gpu_ub[kUbBytes];
Mailbox uncanny_gpu_mailbox;
extern "C" {
alignas(128) uint8_t uncanny_gpu_frame[2 * kFrameBytes];
}

// False after a fault, which it prints.
extern "C" bool run_on_fibers(uint32_t blocks, const void* arguments) {
  const Window everything{0, uint64_t{1} << 56};
  Board board{&everything, 1, 0, 0};
  Report report{};
  const Launch launch{&board, &report, nullptr, uint64_t{1} << 40, 1, blocks, {kUbBytes}};
  for (uint32_t block = 0; block < blocks; ++block) {
    if (!fibers::run_block(block, [&] { uncanny_gpu_main(&launch, arguments); })) return false;
  }
  if (report.is_raised != 0) std::puts(report.text);
  return report.is_raised == 0;
}

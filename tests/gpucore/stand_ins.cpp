// Stands in for the compiler's pass and for the launch, so that the tests of the CPU model's instructions run on the
// GPU's vector core instead.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>

#include "aicore/forms/form.h"
#include "ascendc/isa/kernel.h"
#include "gpucore/block.h"
#include "gpucore/mailbox.h"
#include "runtime/memory.h"
#include "simd/formula.h"
#include "simd/gpu_piece.h"
#include "simd/saturate.h"

using namespace uncanny;
using namespace uncanny::gpucore;

alignas(128) uint8_t uncanny_gpu_ub[kUbBytes];
Mailbox uncanny_gpu_mailbox;
Issuer uncanny_gpu_issuer;
const Window uncanny_gpu_constants[1] = {};

simd::Kernels simd::kernels;
void simd::saturate_elements(isa::Type /*type*/, Byte* /*elements*/, size_t /*count*/) { std::abort(); }

namespace {

struct Numbered {
  bool operator==(const Numbered&) const = default;

  Job job;
  uint32_t key;
  Piece piece;
};

std::vector<Numbered> jobs;
isa::CoreState state;
Trail trail;
const isa::Kernel* running = nullptr;

Piece piece_of(uint32_t key) {
  if (key < isa::Opcode::kCount) return simd::kernels.map[key];
  return simd::formula_body(simd::function_of_key(key), isa::Opcode{static_cast<uint16_t>(key), 0}.dst());
}

}  // namespace

isa::CoreState* uncanny_core_state() { return &state; }
uint32_t uncanny_gpu_site() { return 0; }
Trail* uncanny_gpu_trail() { return &trail; }

uint32_t uncanny_gpu_job(Job job, uint32_t key, bool needs_piece) {
  const Numbered wanted{job, key, needs_piece ? piece_of(key) : nullptr};
  auto found = std::ranges::find(jobs, wanted);
  if (found == jobs.end()) found = jobs.insert(found, wanted);
  return kFirstJob + (found - jobs.begin());
}

void uncanny_gpu_run(uint32_t job, const void* fields) {
  if (job < kFirstJob) return;
  const auto [body, key, piece] = jobs.at(job - kFirstJob);
  body(fields, key, piece);
}

void uncanny_gpu_program(const void* arguments) {
  state = {};
  trail = {};
  uncanny_gpu_issuer = {};
  uncanny_gpu_begin();
  running->vector->entry(arguments);
  uncanny_gpu_end();
}

int uncanny_run(const isa::Kernel* kernel, uint32_t blocks, const void* arguments) {
  constexpr int kVectorException = 507035;
  if (std::exchange(running, kernel) == nullptr) {
    simd::install_maps(simd::kernels);
    simd::install_conversions(simd::kernels);
  }
  std::vector<Window> windows;
  for (const runtime::Allocation& live : runtime::device_allocations()) windows.push_back({live.begin, live.bytes});
  Board board{windows.data(), static_cast<uint32_t>(windows.size()), 0, 0};
  Report report{};
  const Launch launch{&board, &report, nullptr, UINT32_MAX, 1, blocks, {kUbBytes}};
  for (uint32_t block = 0; block < blocks; ++block) {
    if (!fibers::run_block(block, [&] { uncanny_gpu_main(&launch, arguments); })) {
      std::fputs("the block's threads wait for each other\n", stderr);
      std::abort();
    }
  }
  if (report.is_raised != 0) std::fprintf(stderr, "%s\n", report.text);
  return report.is_raised != 0 ? kVectorException : 0;
}

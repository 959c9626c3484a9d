#include "aicore/fiber.h"

#include <sys/mman.h>

#include "base/error.h"

namespace uncanny::aicore {
namespace {

// A whole number of pages of any size, and large enough that a big stack frame does not leap over it.
constexpr size_t kGuardBytes = size_t{1} << 20;

}  // namespace

Pages::Pages(size_t bytes) : bytes_(bytes) {
  void* range = mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(range != MAP_FAILED, Status::out_of_host_memory, "the host has no address space left for another core");
  begin_ = static_cast<uint8_t*>(range) + kGuardBytes;
  if (mprotect(begin_, bytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(range, bytes + 2 * kGuardBytes);
    fail(Status::out_of_host_memory, "the host has no memory left for another core");
  }
}

Pages::~Pages() { munmap(begin_ - kGuardBytes, bytes_ + 2 * kGuardBytes); }

}  // namespace uncanny::aicore

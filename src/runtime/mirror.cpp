#include "runtime/mirror.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <vector>

#include "base/error.h"
#include "runtime/memory_state.h"

namespace uncanny::runtime {
namespace {

// It divides the accelerator's own pages, so one that holds a part of an allocation is all there.
constexpr size_t kPageBytes = 256 << 10;

// Bounds the host's memory, and its number of mappings.
constexpr size_t kMostPages = 4096;

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

std::atomic<int> openings = 0;

// Each page that is mirrored, with a copy of what was fetched if it may have been written since. The memory's mutex
// guards it, which also keeps the accelerator's pages from going during a transfer.
std::map<uintptr_t, std::vector<std::byte>>& pages() {
  static auto* instance = new std::map<uintptr_t, std::vector<std::byte>>;
  return *instance;
}

std::byte* bytes_at(uintptr_t page) { return reinterpret_cast<std::byte*>(page); }

bool is_allocated(uintptr_t page) {
  const std::optional<Allocation> last = memory().device.at_or_below(page + kPageBytes - 1);
  return last && last->begin + last->bytes > page;
}

void require_mapping(bool succeeded) {
  require(succeeded, Status::out_of_host_memory, "the host cannot map a copy of the GPU's memory");
}

// It is filled elsewhere and then moved, since other threads may be touching it.
void fetch(uintptr_t page) {
  void* draft = mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, kAnonymous | MAP_POPULATE, -1, 0);
  require_mapping(draft != MAP_FAILED);
  try {
    memory().accelerator->fetch(static_cast<std::byte*>(draft), page, kPageBytes);
    require_mapping(mprotect(draft, kPageBytes, PROT_READ) == 0 &&
                    mremap(draft, kPageBytes, kPageBytes, MREMAP_MAYMOVE | MREMAP_FIXED, bytes_at(page)) != MAP_FAILED);
  } catch (...) {
    munmap(draft, kPageBytes);
    throw;
  }
  pages().try_emplace(page);
}

void drop_pages() {
  for (; !pages().empty(); pages().erase(pages().begin())) {
    const auto& [page, fetched] = *pages().begin();
    if (!fetched.empty() && is_allocated(page)) {
      // A thread that writes from here on waits in its handler.
      require_mapping(mprotect(bytes_at(page), kPageBytes, PROT_READ) == 0);
      memory().accelerator->store_changes(page, bytes_at(page), fetched.data(), kPageBytes);
    }
    require_mapping(mmap(bytes_at(page), kPageBytes, PROT_NONE, kAnonymous | MAP_FIXED | MAP_NORESERVE, -1, 0) !=
                    MAP_FAILED);
  }
}

// A second fault on a page is a write, or a read that raced with the first, for which a copy does no harm.
void serve(uintptr_t page) {
  const auto found = pages().find(page);
  if (found == pages().end()) {
    if (pages().size() == kMostPages) drop_pages();
    return fetch(page);
  }
  if (found->second.empty()) found->second.assign(bytes_at(page), bytes_at(page) + kPageBytes);
  require_mapping(mprotect(bytes_at(page), kPageBytes, PROT_READ | PROT_WRITE) == 0);
}

}  // namespace

void open_mirror() {
  const std::scoped_lock lock(memory().mutex);
  drop_pages();
  ++openings;
}

void close_mirror() {
  const std::scoped_lock lock(memory().mutex);
  --openings;
  drop_pages();
}

void refresh_mirror() {
  if (openings.load(std::memory_order_relaxed) == 0) return;
  const std::scoped_lock lock(memory().mutex);
  drop_pages();
}

// The fault comes from an access to device memory, which neither the allocator nor a holder of the mutex makes. So both
// are safe to use here.
bool mirror_page(uintptr_t address) noexcept {
  if (openings == 0 || !is_device_address(address)) return false;
  const uintptr_t page = address / kPageBytes * kPageBytes;
  try {
    const std::scoped_lock lock(memory().mutex);
    if (!is_allocated(page)) return false;
    serve(page);
    return true;
  } catch (...) {
    print_error(current_error());
    return false;
  }
}

}  // namespace uncanny::runtime

#include "runtime/shared_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "runtime/memory_state.h"

namespace uncanny::runtime {
namespace {

constexpr int kWritable = PROT_READ | PROT_WRITE;
constexpr size_t kChunkBytes = 64 << 10;

std::atomic<uint64_t> moves = 0;

char* bytes_at(uintptr_t address) { return reinterpret_cast<char*>(address); }

bool holds_zeros(const char* data, size_t bytes) { return data[0] == 0 && std::memcmp(data, data + 1, bytes - 1) == 0; }

// `fill` copies the pages' contents to `draft`, a new mapping, which then takes their place.
template <typename Fill>
void replace_pages(uintptr_t begin, size_t bytes, void* draft, const Fill& fill) {
  const auto require_mapped = [&](bool succeeded) {
    require(succeeded, Status::rt_out_of_memory, "the host cannot map {} more bytes", bytes);
  };
  require_mapped(draft != MAP_FAILED);
  ++moves;
  try {
    require_mapped(mprotect(bytes_at(begin), bytes, PROT_READ) == 0);
    fill();
    require_mapped(mremap(draft, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, bytes_at(begin)) != MAP_FAILED);
  } catch (...) {
    mprotect(bytes_at(begin), bytes, kWritable);
    munmap(draft, bytes);
    throw;
  }
}

}  // namespace

// Pools are exported whole and mostly unused, so zeros are left as holes in the file.
SharedPages::SharedPages(uintptr_t begin, uintptr_t end) : begin(begin), end(end), file(end - begin) {
  const size_t bytes = end - begin;
  replace_pages(begin, bytes, mmap(nullptr, bytes, kWritable, MAP_SHARED, file.descriptor(), 0), [&] {
    for (size_t offset = 0; offset < bytes; offset += kChunkBytes) {
      const size_t count = std::min(kChunkBytes, bytes - offset);
      if (!holds_zeros(bytes_at(begin + offset), count)) file.write(offset, bytes_at(begin + offset), count);
    }
  });
}

SharedPages::~SharedPages() {
  const size_t bytes = end - begin;
  void* draft = mmap(nullptr, bytes, kWritable, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  try {
    replace_pages(begin, bytes, draft, [&] {
      for (off_t hole = 0, data = 0; (data = lseek(file.descriptor(), hole, SEEK_DATA)) >= 0;) {
        hole = lseek(file.descriptor(), data, SEEK_HOLE);
        file.read(data, static_cast<char*>(draft) + data, hole - data);
      }
    });
  } catch (...) {
    // The pages stay in the file, and work as before.
    print_error(current_error());
  }
}

void SharedPages::stop_writing_through() const {
  if (mmap(bytes_at(begin), end - begin, kWritable, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file.descriptor(), 0) ==
      MAP_FAILED) {
    mprotect(bytes_at(begin), end - begin, PROT_READ);
  }
}

// The move may be over by now, so any fault in device memory is tried once more after each.
bool await_moved_pages(uintptr_t address) noexcept {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t awaited = 0;
  const uint64_t begun = moves;
  if (awaited == begun || !is_device_address(address)) return false;
  awaited = begun;
  const std::scoped_lock lock(memory().mutex);
  return true;
}

}  // namespace uncanny::runtime

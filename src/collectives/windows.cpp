#include "collectives/windows.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "collectives/group.h"
#include "runtime/ipc.h"
#include "runtime/memory.h"
#include "runtime/per_process.h"

namespace uncanny::collectives {
namespace {

// How the ranks of one process find each other's memory.
struct Lenders {
  std::mutex mutex;
  std::map<std::pair<Id, uint32_t>, std::weak_ptr<std::byte>> by_group_and_rank;
};

// Most of it is never used, so whole pages are dropped and not written.
std::shared_ptr<std::byte> allocate_zeros(size_t bytes) {
  auto* begin = static_cast<std::byte*>(runtime::allocate_internal(bytes));
  const size_t page = getpagesize(), head = -reinterpret_cast<uintptr_t>(begin) % page;
  const size_t whole = (bytes - head) / page * page;
  std::memset(begin, 0, head);
  if (madvise(begin + head, whole, MADV_DONTNEED) != 0) std::memset(begin + head, 0, whole);
  std::memset(begin + head + whole, 0, bytes - head - whole);
  return {begin, runtime::free_device};
}

template <typename T>
std::vector<T> gathered(Communicator& communicator, const T& own) {
  std::vector<T> all(communicator.ranks());
  communicator.run(communicator.caller().all_gather(&own, all.data(), equal_parts(all.size(), sizeof own), Dtype::u8));
  return all;
}

}  // namespace

Windows::Windows(Communicator& communicator) : pairs_(communicator.ranks()) {
  const Id group = communicator.group().id();
  const std::shared_ptr<std::byte> own = allocate_zeros(2 * communicator.buffer_bytes());
  auto& [mutex, lenders] = runtime::per_process<Lenders>();
  std::unique_lock lock(mutex);
  std::erase_if(lenders, [](const auto& entry) { return entry.second.expired(); });
  lenders[{group, communicator.rank()}] = own;
  lock.unlock();

  const std::vector<size_t> sizes = gathered(communicator, communicator.buffer_bytes());
  lock.lock();
  for (uint32_t rank = 0; rank < pairs_.size(); ++rank) pairs_[rank] = {lenders[{group, rank}].lock(), sizes[rank], ""};
  lock.unlock();
  if (std::ranges::any_of(pairs_, [](const Pair& pair) { return !pair.memory; })) share_among_processes(communicator);
  // No rank may leave before the others hold its memory.
  communicator.run({.kind = Kind::barrier});
}

// Most kernels use no peer's window, so one that cannot be shared is no failure yet.
void Windows::share_among_processes(Communicator& communicator) {
  const Pair& own = pairs_[communicator.rank()];
  std::array<char, runtime::kKeyBytes> own_key = {};
  try {
    runtime::export_memory(own.memory.get(), 2 * own.bytes, runtime::Importers::any)
        .copy(own_key.data(), own_key.size() - 1);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the key stays empty
  }
  const auto keys = gathered(communicator, own_key);
  for (uint32_t rank = 0; rank < pairs_.size(); ++rank) {
    if (pairs_[rank].memory) continue;
    const std::string key(keys[rank].data(), strnlen(keys[rank].data(), runtime::kKeyBytes));
    try {
      require(!key.empty(), Status::unsupported, "its host could not share them");
      pairs_[rank].memory = {static_cast<std::byte*>(runtime::import_memory(key, communicator.device()).begin),
                             [key](std::byte*) { runtime::close_key(key); }};
    } catch (const Error& error) {
      pairs_[rank].refusal = error.what();
    }
  }
}

Bytes Windows::of(uint32_t rank, bool is_out) const {
  require(rank < pairs_.size(), Status::invalid_parameter, "the rank is {}, of {} ranks", rank, pairs_.size());
  const Pair& pair = pairs_[rank];
  require(pair.memory != nullptr, Status::unsupported,
          "the windows of rank {} are out of reach, as those on another host are: {}", rank, pair.refusal);
  return {pair.memory.get() + (is_out ? pair.bytes : 0), pair.bytes};
}

const Windows& Communicator::windows() {
  const std::scoped_lock lock(windows_mutex_);
  if (!windows_) windows_ = std::make_shared<Windows>(*this);
  return *windows_;
}

}  // namespace uncanny::collectives

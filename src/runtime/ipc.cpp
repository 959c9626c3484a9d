// A key is the address of a file that describes the export: a Record, its Pieces, and the processes that may import it.
#include "runtime/ipc.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <vector>

#include "base/error.h"
#include "runtime/context.h"
#include "runtime/memory_state.h"
#include "runtime/per_process.h"
#include "runtime/shared_pages.h"
#include "runtime/virtual_memory.h"

namespace uncanny::runtime {
namespace {

constexpr Status kInvalid = Status::rt_invalid_parameter;
constexpr std::string_view kPrefix = "uncanny1";  // the digit is the version of the layout

struct Record {
  uint64_t offset;  // in its first page
  uint64_t requested_bytes, bytes;
  uint64_t pieces;
  int32_t device;
  bool is_internal;
  Importers importers;
};

// Allocations may share a page, and exports may overlap. So an export's pages can lie in several files.
struct Piece {
  MemoryFile::Address file;
  uint64_t offset, bytes;
};

struct Export {
  uintptr_t allocation;
  Imported memory;
  MemoryFile record;
  std::vector<std::shared_ptr<SharedPages>> pages;
  uint32_t own_imports = 0;
};

struct Import {
  uintptr_t span;
  size_t span_bytes;
  Imported memory;
  uint32_t count = 1;
};

// Guarded by the memory's mutex.
struct Tables {
  std::map<std::string, Export> exports;
  std::map<std::string, Import> imports;
};

// A forked child has exported nothing, but allocates from the same pages.
Tables& tables() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    for (const auto& [key, exported] : per_process<Tables>().exports) {
      close(exported.record.descriptor());
      for (const auto& pages : exported.pages) pages->stop_writing_through();
    }
  });
  return per_process<Tables>();
}

uintptr_t round_up(uintptr_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

std::string key_of(const MemoryFile::Address& address) {
  return fmt::format("{}{:08x}{:08x}{:016x}", kPrefix, address.process, address.descriptor, address.token);
}

MemoryFile::Address address_in(const std::string& key) {
  MemoryFile::Address address{};
  if (const char* digits = key.data() + kPrefix.size(); key.size() == key_of(address).size()) {
    std::from_chars(digits, digits + 8, address.process, 16);
    std::from_chars(digits + 8, digits + 16, address.descriptor, 16);
    std::from_chars(digits + 16, digits + 32, address.token, 16);
  }
  require(key_of(address) == key, kInvalid, "{:?} is no key from aclrtIpcMemGetExportKey", key);
  return address;
}

MemoryFile open_file(const MemoryFile::Address& address) {
  std::optional<MemoryFile> file = MemoryFile::open(address);
  if (!file) {
    fail(kInvalid, "process {} has closed the key, has ended, or is another user's or in another container",
         address.process);
  }
  return std::move(*file);
}

void require_hosts_memory() {
  require(memory().accelerator == nullptr, Status::rt_unsupported, "sharing a GPU's memory is not implemented");
}

// Those that begin at the address or hold it, which are new unless another export has them.
std::shared_ptr<SharedPages> pages_from(uintptr_t begin, uintptr_t end) {
  for (const auto& [key, exported] : tables().exports) {
    for (const auto& pages : exported.pages) {
      if (pages->begin <= begin && begin < pages->end) return pages;
      if (pages->begin > begin) end = std::min(end, pages->begin);
    }
  }
  return std::make_shared<SharedPages>(begin, end);
}

template <typename T>
std::vector<T> read_all(const MemoryFile& file, size_t offset, size_t count) {
  std::vector<T> values(count);
  file.read(offset, values.data(), count * sizeof(T));
  return values;
}

// The span stays accessible, so a task that still uses it cannot crash.
void release_span(uintptr_t span, size_t bytes) {
  memory().device.set_mapped(span, bytes, {});
  advance_epoch();
  if (mmap(reinterpret_cast<void*>(span), bytes, PROT_READ | PROT_WRITE,
           MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED) {
    memory().device.give_back_span(span, bytes);
  }
}

Import map_export(const MemoryFile::Address& address, int own_device) {
  const MemoryFile file = open_file(address);
  const Record record = read_all<Record>(file, 0, 1).front();
  const std::vector<Piece> pieces = read_all<Piece>(file, sizeof record, record.pieces);
  const size_t listed_at = sizeof record + std::span(pieces).size_bytes();
  const auto listed = read_all<int32_t>(file, listed_at, (file.bytes() - listed_at) / sizeof(int32_t));
  require(record.importers == Importers::any || std::ranges::count(listed, getpid()) != 0, kInvalid,
          "process {} has not named this one, {}, in aclrtIpcMemSetImportPid", address.process, getpid());

  const size_t span_bytes = round_up(record.offset + record.bytes, kGranularity);
  const std::optional<uintptr_t> span = memory().device.take_span(span_bytes);
  if (!span) memory().refuse_for_lack_of_room(span_bytes);
  try {
    auto* next = reinterpret_cast<char*>(*span);
    for (const Piece& piece : pieces) {
      if (mmap(next, piece.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, open_file(piece.file).descriptor(),
               static_cast<off_t>(piece.offset)) == MAP_FAILED) {
        memory().refuse_for_lack_of_room(piece.bytes);
      }
      next += piece.bytes;
    }
  } catch (...) {
    release_span(*span, span_bytes);
    throw;
  }
  const int device = record.device < device_count() ? record.device : own_device;
  const Allocation allocation{*span + record.offset, record.requested_bytes, record.bytes, device, record.is_internal};
  memory().device.set_mapped(*span, span_bytes, {&allocation, 1});
  advance_epoch();
  return {*span, span_bytes, {reinterpret_cast<void*>(allocation.begin), device}};
}

}  // namespace

std::string export_memory(void* begin, size_t bytes, Importers importers) {
  require(bytes > 0, Status::invalid_parameter, "the size is 0");
  const std::optional<Allocation> allocation = check_range(begin, bytes, "memory to share");
  require(allocation && allocation->device != kHost, kInvalid, "{} is not device memory", begin);
  const std::scoped_lock lock(memory().mutex);
  require_hosts_memory();
  require(!memory().device.is_mapped(allocation->begin), kInvalid, "{} is mapped or imported, not from aclrtMalloc",
          begin);

  // Kernels may use the padding that aclrtMalloc would give.
  const auto address = reinterpret_cast<uintptr_t>(begin);
  const size_t padded = std::min(round_up(bytes, 32) + 32, allocation->begin + allocation->bytes - address);
  const size_t offset = address % getpagesize();
  std::vector<std::shared_ptr<SharedPages>> held;
  std::vector<Piece> pieces;
  for (uintptr_t next = address - offset, end = round_up(address + padded, getpagesize()); next < end;) {
    const SharedPages& pages = *held.emplace_back(pages_from(next, end));
    pieces.push_back({pages.file.address(), next - pages.begin, std::min(end, pages.end) - next});
    next = pages.end;
  }
  const Record record{offset, bytes, padded, pieces.size(), allocation->device, allocation->is_internal, importers};
  MemoryFile file(sizeof record + std::span(pieces).size_bytes());
  file.write(0, &record, sizeof record);
  file.write(sizeof record, pieces.data(), std::span(pieces).size_bytes());
  std::string key = key_of(file.address());
  tables().exports.emplace(key, Export{allocation->begin, {begin, record.device}, std::move(file), std::move(held)});
  return key;
}

void allow_importers(const std::string& key, std::span<const int32_t> processes) {
  const std::scoped_lock lock(memory().mutex);
  const auto found = tables().exports.find(key);
  require(found != tables().exports.end(), kInvalid, "this process has not exported {:?}, or has closed it", key);
  const MemoryFile& record = found->second.record;
  record.write(record.bytes(), processes.data(), processes.size_bytes());
}

Imported import_memory(const std::string& key, int own_device) {
  const MemoryFile::Address address = address_in(key);
  const std::scoped_lock lock(memory().mutex);
  require_hosts_memory();
  if (const auto own = tables().exports.find(key); own != tables().exports.end()) {
    ++own->second.own_imports;
    return own->second.memory;
  }
  if (const auto known = tables().imports.find(key); known != tables().imports.end()) {
    ++known->second.count;
    return known->second.memory;
  }
  return tables().imports.emplace(key, map_export(address, own_device)).first->second.memory;
}

void close_key(const std::string& key) {
  const std::scoped_lock lock(memory().mutex);
  if (const auto own = tables().exports.find(key); own != tables().exports.end()) {
    if (own->second.own_imports-- == 0) tables().exports.erase(own);
    return;
  }
  const auto found = tables().imports.find(key);
  require(found != tables().imports.end(), kInvalid, "{:?} is not open in this process; was it closed already?", key);
  if (--found->second.count != 0) return;
  release_span(found->second.span, found->second.span_bytes);
  tables().imports.erase(found);
}

void close_exports_of(uintptr_t allocation) {
  std::erase_if(tables().exports, [&](const auto& entry) { return entry.second.allocation == allocation; });
}

bool has_live_sharers() {
  const std::scoped_lock lock(memory().mutex);
  const auto is_open = [](const auto& entry) { return MemoryFile::open(address_in(entry.first)).has_value(); };
  return tables().imports.empty() ? !tables().exports.empty() : std::ranges::all_of(tables().imports, is_open);
}

}  // namespace uncanny::runtime

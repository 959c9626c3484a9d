// Device memory that processes of one user share, by keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace uncanny::runtime {

// With its terminator, a key fits in this many characters.
inline constexpr size_t kKeyBytes = 65;

enum class Importers : uint8_t { listed, any };

// Other threads may write the pages meanwhile only if SIGSEGV goes to `await_moved_pages`.
std::string export_memory(void* begin, size_t bytes, Importers importers);
void allow_importers(const std::string& key, std::span<const int32_t> processes);

struct Imported {
  void* begin;
  int device;
};
// It is counted, and gives the same address each time. The exporter itself gets its own. The memory counts as
// `own_device`'s if this process has fewer devices than the exporter.
Imported import_memory(const std::string& key, int own_device);

// Undoes an import, or else the export.
void close_key(const std::string& key);

// For memory that is being freed, under the memory's mutex.
void close_exports_of(uintptr_t allocation);

// Whether a poll may be waiting for another process: memory is shared, and no exporter of it has gone.
bool has_live_sharers();

}  // namespace uncanny::runtime

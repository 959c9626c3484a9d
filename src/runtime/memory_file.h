// A file in memory. It has no name in any folder, so it ends with the last process that has it open or mapped.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace uncanny::runtime {

class MemoryFile {
 public:
  // How another process finds it. The token is random, since process ids and descriptors are used again.
  struct Address {
    pid_t process;
    int descriptor;
    uint64_t token;
  };

  // All zeros. Throws if the host refuses.
  explicit MemoryFile(size_t bytes);
  // Nothing if its maker has closed it, has ended or is another user's.
  static std::optional<MemoryFile> open(const Address& address);

  MemoryFile(MemoryFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), token_(other.token_) {}
  MemoryFile& operator=(MemoryFile&&) = delete;
  ~MemoryFile();

  Address address() const;
  int descriptor() const { return descriptor_; }
  size_t bytes() const;

  // Both throw unless they move every byte.
  void read(size_t offset, void* data, size_t bytes) const;
  void write(size_t offset, const void* data, size_t bytes) const;

 private:
  MemoryFile(int descriptor, uint64_t token) : descriptor_(descriptor), token_(token) {}

  int descriptor_;
  uint64_t token_;
};

}  // namespace uncanny::runtime

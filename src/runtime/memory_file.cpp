#include "runtime/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "base/error.h"

namespace uncanny::runtime {
namespace {

std::string name_of(uint64_t token) { return fmt::format("uncanny-{:016x}", token); }

bool leads_to(const std::string& link, uint64_t token) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored).native().starts_with("/memfd:" + name_of(token));
}

void require_file(bool succeeded) {
  if (!succeeded) {
    fail(Status::rt_out_of_memory, "the host cannot share the memory: {}", std::generic_category().message(errno));
  }
}

template <typename Byte, typename Move>
void move_all(int descriptor, size_t offset, Byte* data, size_t bytes, Move move) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t moved = move(descriptor, data + done, bytes - done, static_cast<off_t>(offset + done));
    require_file(moved > 0);
    done += moved;
  }
}

uint64_t random_token() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

}  // namespace

MemoryFile::MemoryFile(size_t bytes) : MemoryFile(-1, random_token()) {
  // To pass the limit would raise a signal.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  require(bytes <= limit.rlim_cur, Status::rt_out_of_memory, "the host cannot share {} bytes: `ulimit -f` allows {}",
          bytes, limit.rlim_cur);
  descriptor_ = memfd_create(name_of(token_).c_str(), MFD_CLOEXEC);
  require_file(descriptor_ >= 0 && fchmod(descriptor_, S_IRUSR | S_IWUSR) == 0 &&
               ftruncate(descriptor_, static_cast<off_t>(bytes)) == 0);
}

// The link is read first so that no other kind of file is opened, and again in case it changed in between.
std::optional<MemoryFile> MemoryFile::open(const Address& address) {
  const std::string link = fmt::format("/proc/{}/fd/{}", address.process, address.descriptor);
  if (!leads_to(link, address.token)) return std::nullopt;
  MemoryFile file(::open(link.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), address.token);
  struct stat status = {};
  if (fstat(file.descriptor_, &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
  if (!leads_to(fmt::format("/proc/self/fd/{}", file.descriptor_), address.token)) return std::nullopt;
  return file;
}

MemoryFile::~MemoryFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

MemoryFile::Address MemoryFile::address() const { return {getpid(), descriptor_, token_}; }

size_t MemoryFile::bytes() const {
  struct stat status = {};
  require_file(fstat(descriptor_, &status) == 0);
  return status.st_size;
}

void MemoryFile::read(size_t offset, void* data, size_t bytes) const {
  move_all(descriptor_, offset, static_cast<char*>(data), bytes, pread);
}

void MemoryFile::write(size_t offset, const void* data, size_t bytes) const {
  move_all(descriptor_, offset, static_cast<const char*>(data), bytes, pwrite);
}

}  // namespace uncanny::runtime

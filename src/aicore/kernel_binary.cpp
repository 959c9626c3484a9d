#include "aicore/kernel_binary.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "aicore/kernel_binary_format.h"
#include "base/error.h"

namespace uncanny::kernel_binary {
namespace {

constexpr char kAdvice[] = "build it with this toolkit's ascendc_fatbin_library or `uncanny cc --cce-aicore-only`";

std::string read_whole(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  require(!error, Status::invalid_file, "cannot read {}: {}", path, error.message());
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(size));
  require(file.good(), Status::invalid_file, "cannot read {}: {}", path, std::strerror(errno));
  return bytes;
}

void refuse_elf(const std::string& path, std::string_view file) {
  Elf64_Ehdr header{};
  if (!file.starts_with(ELFMAG) || file.size() < sizeof header) return;
  std::memcpy(&header, file.data(), sizeof header);
  const bool is_for_host = header.e_machine == EM_X86_64 || header.e_machine == EM_AARCH64;
  fail(Status::unparsable_file, "{} is {}, not one of Uncanny's kernel binaries; {}", path,
       is_for_host ? "a host object file" : "machine code for a real card or another processor", kAdvice);
}

std::string_view unwrap(const std::string& path, std::string_view file) {
  refuse_elf(path, file);
  require(file.starts_with(std::string_view(kMagic.data(), kMagic.size())), Status::unparsable_file,
          "{} is not a kernel binary; {}", path, kAdvice);
  Header header{};
  require(file.size() >= sizeof header, Status::unparsable_file, "{} is damaged: it ends inside its header", path);
  std::memcpy(&header, file.data(), sizeof header);
  require(header.version == kFormatVersion, Status::unparsable_file,
          "{} is a kernel binary of version {}, and this toolkit reads version {}; {}", path, header.version,
          kFormatVersion, kAdvice);
  const std::string_view library = file.substr(sizeof header);
  require(library.size() == header.library_bytes, Status::unparsable_file,
          "{} is damaged: it holds {} bytes of code, not {}", path, library.size(), header.library_bytes);
  require(checksum(library) == header.library_checksum, Status::unparsable_file,
          "{} is damaged: its checksum does not match", path);
  return library;
}

// The loader and symbolisers remember a library by its path, and descriptors are reused. So no two loads spell
// the path alike.
std::string fresh_path_of(int descriptor) {
  static std::atomic<uint64_t> loads = 0;
  std::string path = fmt::format("/proc/{}/fd/", getpid());
  for (uint64_t bits = loads++; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

}  // namespace

Library::Library(std::string path, size_t offset, size_t bytes) : path_(std::move(path)) {
  const std::string file = read_whole(path_);
  require(offset <= file.size(), Status::unparsable_file, "{} is damaged: it ends too soon", path_);
  const std::string_view library = unwrap(path_, std::string_view(file).substr(offset, bytes));
  descriptor_ = memfd_create("kernel binary", MFD_CLOEXEC);
  const bool copied = write(descriptor_, library.data(), library.size()) == std::ssize(library);
  if (copied) handle_ = dlopen(fresh_path_of(descriptor_).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ != nullptr) return;
  const std::string cause = copied ? dlerror() : std::strerror(errno);
  close(descriptor_);
  fail(Status::unparsable_file, "cannot load {}: {}", path_, cause);
}

Library::~Library() {
  dlclose(handle_);
  close(descriptor_);
}

const isa::KernelSignature& Library::kernel(const std::string& name) const {
  const void* signature = dlsym(handle_, (isa::kKernelSymbolPrefix + name).c_str());
  require(signature != nullptr, Status::rt_invalid_parameter, "{} has no kernel named {}", path_, name);
  return *static_cast<const isa::KernelSignature*>(signature);
}

}  // namespace uncanny::kernel_binary

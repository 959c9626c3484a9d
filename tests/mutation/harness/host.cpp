// usage: host LIBRARY KERNEL BLOCKS OUT_BYTES INPUT_FILE...
// Launches one kernel on a zeroed output and workspace, and writes the output to stdout.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "launch.h"

namespace {

constexpr size_t kWorkspaceBytes = 512 << 10;

std::vector<void*> allocations;

// A failed launch leaves at once, so that it is not also reported for its leaks.
void must(aclError status) {
  if (status != ACL_SUCCESS) std::_Exit(3);
}

uint8_t* upload(const std::vector<char>& bytes) {
  must(aclrtMalloc(&allocations.emplace_back(), bytes.size(), ACL_MEM_MALLOC_HUGE_FIRST));
  must(aclrtMemcpy(allocations.back(), bytes.size(), bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE));
  return static_cast<uint8_t*>(allocations.back());
}

std::vector<char> read_file(const char* path) {
  std::vector<char> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5 || argc > 8) return 2;
  void* library = dlopen(argv[1], RTLD_NOW);
  void* launcher = library == nullptr ? nullptr : dlsym(library, (std::string("launch_") + argv[2]).c_str());
  if (launcher == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }

  Launch launch{};
  launch.blocks = std::stoul(argv[3]);
  must(aclInit(nullptr));
  must(aclrtSetDevice(0));
  must(aclrtCreateStream(&launch.stream));
  std::vector<char> out(std::stoul(argv[4]));
  for (int i = 5; i < argc; ++i) launch.inputs[i - 5] = upload(read_file(argv[i]));
  launch.out = upload(out);
  launch.workspace = upload(std::vector<char>(kWorkspaceBytes));

  reinterpret_cast<void (*)(const Launch&)>(launcher)(launch);
  must(aclrtSynchronizeStream(launch.stream));
  must(aclrtMemcpy(out.data(), out.size(), launch.out, out.size(), ACL_MEMCPY_DEVICE_TO_HOST));
  std::fwrite(out.data(), 1, out.size(), stdout);

  for (void* allocation : allocations) must(aclrtFree(allocation));
  must(aclrtDestroyStream(launch.stream));
  must(aclrtResetDevice(0));
  must(aclFinalize());
}

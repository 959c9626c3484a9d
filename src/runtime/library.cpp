#include "runtime/library.h"

#include <dlfcn.h>

#include <exception>

#include "base/error.h"

namespace uncanny::runtime {
namespace {

// A Python extension such as torch_npu loads this library after its own C++ library, which then serves this one and
// much of the bundled copy too. Other parts must see the same, or the two disagree on state such as call_once's.
void share_cxx_library() {
  Dl_info bound{};
  if (dladdr(reinterpret_cast<const void*>(&std::terminate), &bound) == 0) return;
  if (std::string_view(bound.dli_fname).find("libstdc++.so") == std::string_view::npos) return;
  dlopen(bound.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

}  // namespace

std::filesystem::path library_path(std::string_view name) {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&library_path), &self);
  return std::filesystem::canonical(self.dli_fname).replace_filename(fmt::format("libuncanny_{}.so", name));
}

void* load_library(const std::filesystem::path& path) {
  share_cxx_library();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Status::rt_unsupported, "cannot load {}: {}", path.filename().string(), dlerror());
  return library;
}

}  // namespace uncanny::runtime

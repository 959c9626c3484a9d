#include "primitives/backend.h"

#include <dlfcn.h>

#include <filesystem>
#include <string>

#include "simd/kernels.h"

namespace uncanny::prim {
namespace {

using Finder = decltype(&uncanny_backend_kernel);

// It lies beside this library.
Finder load_backend() {
  simd::load_kernels();
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&load_backend), &self);
  const auto path = std::filesystem::canonical(self.dli_fname).replace_filename("libuncanny_cpu.so");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Status::op_internal, "cannot load the back end: {}", dlerror());
  return reinterpret_cast<Finder>(dlsym(library, "uncanny_backend_kernel"));
}

}  // namespace

Kernel kernel_named(std::string_view name) {
  static const Finder find = load_backend();
  const Kernel kernel = find(std::string(name).c_str());
  require(kernel != nullptr, Status::op_unsupported, "the back end does not implement the primitive {}", name);
  return kernel;
}

}  // namespace uncanny::prim

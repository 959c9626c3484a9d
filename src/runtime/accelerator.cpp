#include "runtime/accelerator.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace uncanny::runtime {
namespace {

thread_local constinit Queue* running_queue = nullptr;

std::string_view backend_name() {
  static const std::string name = [] {
    const char* setting = std::getenv("UNCANNY_BACKEND");
    const std::string chosen = setting != nullptr && *setting != '\0' ? setting : "cpu";
    require(chosen == "cpu" || chosen == "cuda", Status::rt_invalid_parameter,
            "UNCANNY_BACKEND is '{}'; it must be cpu or cuda", chosen);
    return chosen;
  }();
  return name;
}

// It lies beside this library.
void* load_backend() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&load_backend), &self);
  const auto path =
      std::filesystem::canonical(self.dli_fname).replace_filename(fmt::format("libuncanny_{}.so", backend_name()));
  require(exists(path), Status::rt_unsupported, "this toolkit was built without the {} back end", backend_name());
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Status::rt_unsupported, "cannot load the {} back end: {}", backend_name(), dlerror());
  return library;
}

Accelerator* start_accelerator() {
  if (backend_name() == "cpu") return nullptr;
  return reinterpret_cast<decltype(&uncanny_backend_accelerator)>(backend_symbol("uncanny_backend_accelerator"))();
}

}  // namespace

void* backend_symbol(const char* name) {
  static void* const library = load_backend();
  return dlsym(library, name);
}

Accelerator* accelerator() {
  static Accelerator* const started = start_accelerator();
  return started;
}

Queue* current_queue() { return running_queue; }

QueueScope::QueueScope(Queue* queue) : outer_(std::exchange(running_queue, queue)) {}

QueueScope::~QueueScope() { running_queue = outer_; }

}  // namespace uncanny::runtime

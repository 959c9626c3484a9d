#include "runtime/accelerator.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <utility>

#include "base/error.h"
#include "runtime/library.h"

namespace uncanny::runtime {
namespace {

using namespace std::literals;

thread_local constinit Queue* running_queue = nullptr;

// The first call settles it.
std::string_view backend_name(const char* wanted = std::getenv("UNCANNY_BACKEND")) {
  static const auto* const name = new std::string(wanted == nullptr || *wanted == '\0' ? "cpu" : wanted);
  return *name;
}

void* load_backend() {
  require(backend_name().find('/') == std::string_view::npos && exists(library_path(backend_name())),
          Status::rt_unsupported,
          "UNCANNY_BACKEND is '{}', but this toolkit has no such back end; it has cpu, and cuda after `./x build cuda`",
          backend_name());
  return load_library(library_path(backend_name()));
}

Accelerator* start_accelerator() {
  if (backend_name() == "cpu") return nullptr;
  return reinterpret_cast<decltype(&uncanny_backend_accelerator)>(backend_symbol("uncanny_backend_accelerator"))();
}

template <typename Condition>
bool holds_by(std::chrono::steady_clock::time_point deadline, const Condition& condition) {
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= deadline) return false;
    // A nap takes 50 µs at least, which only a long wait can afford.
    now - start < 1ms ? std::this_thread::yield() : std::this_thread::sleep_for(20us);
  }
  return true;
}

}  // namespace

bool keep_to_cpu() { return backend_name("cpu") == "cpu"; }

void* backend_symbol(const char* name) {
  static void* const library = load_backend();
  return dlsym(library, name);
}

Accelerator* accelerator() {
  static Accelerator* const started = start_accelerator();
  return started;
}

Queue* current_queue() { return running_queue; }

void drain_current_queue() {
  if (running_queue != nullptr) running_queue->drain();
}

Queue* QueueScope::exchange(Queue* queue) { return std::exchange(running_queue, queue); }

bool Queue::drain_by(std::chrono::steady_clock::time_point deadline) {
  if (!holds_by(deadline, [&] { return is_idle(); })) return false;
  drain();
  return true;
}

bool Marker::wait_until(std::chrono::steady_clock::time_point deadline) const {
  return holds_by(deadline, [&] { return has_happened(); });
}

}  // namespace uncanny::runtime

#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace uncanny::runtime {

// This process's T. It is never destroyed, because static destructors and detached threads use it. A forked child gets
// a new one: the parent's refers to threads that the child does not have, and to locks that they may hold.
template <typename T>
T& per_process() {
  // A static's own guard stays locked in a child that is forked while another thread holds it. call_once starts again.
  static constinit std::atomic<T*> instance = nullptr;
  static constinit std::once_flag is_made;
  if (T* made = instance.load(std::memory_order_acquire)) return *made;
  std::call_once(is_made, [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new T(); });
    instance = new T();
  });
  return *instance;
}

}  // namespace uncanny::runtime

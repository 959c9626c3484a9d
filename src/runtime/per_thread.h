#pragma once

#include <pthread.h>

namespace uncanny::runtime {

// This thread's T. Unlike a thread_local, the main thread's outlives static destructors, which often call the runtime.
template <typename T>
T& per_thread() {
  static thread_local T* instance = nullptr;
  if (instance == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      pthread_key_t created{};
      pthread_key_create(&created, [](void* ended) {
        instance = nullptr;
        delete static_cast<T*>(ended);
      });
      return created;
    }();
    instance = new T();
    pthread_setspecific(key, instance);
  }
  return *instance;
}

}  // namespace uncanny::runtime

#pragma once

#include <pthread.h>

namespace uncanny::runtime {

// This process's T. It is never destroyed, because static destructors and detached threads use it. A forked child gets
// a new one: the parent's refers to threads that the child does not have, and to locks that they may hold.
template <typename T>
T& per_process() {
  static T* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new T(); });
    return new T();
  }();
  return *instance;
}

}  // namespace uncanny::runtime
